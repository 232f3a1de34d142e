//! `checkout ADDRESS PROFILE_URL...`, with the profile of each platform that may shop.
//! `PUBLIC_URL` is the shop's own URL, where platforms cannot use the address itself.

use std::net::TcpListener;

use a2akit::prelude::Result;
use a2akit_examples::checkout::{self, Platforms};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((address, profiles @ [_, ..])) = arguments.split_first() else {
        return Err("usage: checkout ADDRESS PROFILE_URL...".into());
    };
    let platforms = Platforms::new(profiles)?;
    // The shop's links hold its port, so port 0 must be settled before the server is made.
    let address = TcpListener::bind(address)?.local_addr()?;
    let origin = std::env::var("PUBLIC_URL").unwrap_or(format!("http://{address}"));
    let server = checkout::server(&origin, platforms).bind(address).await?;
    println!("Listening on {}", server.url());
    Ok(server.until_signal().await?)
}
