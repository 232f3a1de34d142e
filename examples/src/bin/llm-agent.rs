//! `llm-agent [ADDRESS]`: the model `OPENAI_MODEL` at `OPENAI_BASE_URL`, with `OPENAI_API_KEY`.

use a2akit::prelude::*;
use a2akit_examples::llm_agent;
use async_openai::config::OpenAIConfig;

#[tokio::main]
async fn main() -> Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9002".into());
    let model = std::env::var("OPENAI_MODEL").map_err(|_| "set OPENAI_MODEL to a model's name")?;
    let agent = llm_agent::agent(OpenAIConfig::new(), model).await?;
    let server = Server::host(agent).bind(address).await?;
    println!("Listening on {}", server.url());
    Ok(server.until_signal().await?)
}
