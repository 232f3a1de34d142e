//! The smallest agent.

use a2akit::prelude::*;

async fn hello(request: Request, turn: Turn) -> Result<Outcome> {
    Ok(turn.reply(format!("Hello, {}!", request.text())))
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9000".into());
    let card = AgentCard::new("Hello", "Greets whoever writes")
        .with_skill(AgentSkill::new("greet", "Says hello"));
    Server::new(card, hello).serve(address).await
}
