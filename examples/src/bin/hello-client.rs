//! The smallest client.

use a2akit::Client;

#[tokio::main]
async fn main() -> a2akit::Result<()> {
    let url = std::env::args().nth(1).unwrap_or("http://127.0.0.1:9000".into());
    let client = Client::connect(&url).await?;
    println!("{}", client.send("world").await?.text());
    Ok(())
}
