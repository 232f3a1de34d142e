//! `orchestrator [ADDRESS [CALCULATOR_URL [SHELF_URL]]]`. It starts the inventory agent itself.

use a2akit::prelude::*;
use a2akit_examples::{inventory, orchestrator};

#[tokio::main]
async fn main() -> Result<()> {
    let argument = |n, default: &str| std::env::args().nth(n).unwrap_or(default.into());
    let calculator = argument(2, "http://127.0.0.1:9000");
    let shelf = argument(3, "http://127.0.0.1:9001/a2a/v1");
    let inventory = Server::host(inventory::agent()).bind("127.0.0.1:0").await?;
    let agent = orchestrator::discover(&calculator, &shelf, inventory.url()).await?;
    let server = Server::host(agent).bind(argument(1, "127.0.0.1:9003")).await?;
    println!("Listening on {}", server.url());
    Ok(server.until_signal().await?)
}
