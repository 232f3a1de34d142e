//! A calculator for Amazon Bedrock AgentCore, on port 9000.

use a2akit_examples::calculator;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    a2akit::Server::host(calculator::agent()).serve_agentcore().await
}
