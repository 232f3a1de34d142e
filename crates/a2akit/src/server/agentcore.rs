//! Serving on Amazon Bedrock AgentCore Runtime.

use std::io;

use a2akit_agentcore::host;
use a2akit_core::Binding;

use super::Server;

impl Server {
    /// Keeps AgentCore's contract: JSON-RPC alone, with every error as HTTP 200; a `/ping` that is
    /// busy while turns run; and a card that both generations of client can read without naming a
    /// version. The card advertises `AGENTCORE_RUNTIME_URL` unless a public URL is given.
    pub fn agentcore(mut self) -> Self {
        self.agentcore = true;
        self.public_url = self.public_url.or_else(host::public_url);
        self.bindings(&[Binding::JsonRpc])
    }

    /// Serves [for AgentCore](Self::agentcore) at [its address](host::address), until a signal.
    ///
    /// ```no_run
    /// # use a2akit::prelude::*;
    /// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
    /// # async fn run() -> Result<()> {
    /// Server::new(AgentCard::new("Hello", "Greets you"), hello).serve_agentcore().await?;
    /// # Ok(()) }
    /// ```
    pub async fn serve_agentcore(self) -> io::Result<()> {
        self.agentcore().serve(host::address()?).await
    }
}
