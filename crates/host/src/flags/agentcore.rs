//! The flag that serves an agent for Amazon Bedrock AgentCore Runtime.

use a2akit::Server;

#[derive(clap::Args)]
pub(crate) struct AgentCoreHosting {
    /// Keep the contract of Bedrock AgentCore: JSON-RPC on port 9000 (or A2A_PORT), on every
    /// interface in a container, with /ping, and AGENTCORE_RUNTIME_URL in the card
    #[arg(long, conflicts_with = "strict_version")]
    agentcore: bool,
}

impl AgentCoreHosting {
    pub(crate) fn is_on(&self) -> bool {
        self.agentcore
    }

    pub(crate) fn apply(&self, server: Server) -> Server {
        if self.agentcore { server.agentcore() } else { server }
    }

    /// Where to listen: as `given`, or else by default.
    pub(crate) fn listen(&self, given: Option<String>) -> std::io::Result<String> {
        Ok(match given {
            Some(given) => given,
            None if self.agentcore => a2akit::agentcore::host::address()?.to_string(),
            None => "127.0.0.1:9000".into(),
        })
    }
}
