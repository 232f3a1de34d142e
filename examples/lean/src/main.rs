//! The smallest agent, on the feature `lean-server`.

use a2akit::prelude::*;

async fn hello(request: Request, turn: Turn) -> Result<Outcome> {
    Ok(turn.reply(format!("Hello, {}!", request.text())))
}

fn server() -> Server {
    Server::new(AgentCard::new("Hello", "Greets whoever writes"), hello)
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    server().serve(std::env::args().nth(1).unwrap_or("127.0.0.1:9000".into())).await
}

#[cfg(test)]
mod tests;
