//! `shelf-vision [ADDRESS]`. With `YOLO_PREDICT_URL` and `YOLO_API_KEY`, that endpoint detects.
//! `PUBLIC_HOST` is the `host:port` for the card, where clients cannot use the address itself.

use std::env::var;

use a2akit::prelude::*;
use a2akit_examples::shelf_vision::{self, Yolo};

#[tokio::main]
async fn main() -> Result<()> {
    let yolo = match (var("YOLO_PREDICT_URL"), var("YOLO_API_KEY")) {
        (Ok(url), Ok(key)) => Some(Yolo::new(&url, &key)?),
        (Err(_), Err(_)) => None,
        _ => return Err("set both YOLO_PREDICT_URL and YOLO_API_KEY, or neither".into()),
    };
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9001".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    let host = var("PUBLIC_HOST").unwrap_or(listener.local_addr()?.to_string());
    let routes = shelf_vision::routes(&host, yolo)?;
    println!("Listening on http://{host}{}", shelf_vision::PREFIX);
    Ok(axum::serve(listener, routes).await?)
}
