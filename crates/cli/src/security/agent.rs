//! Who may call one agent, and how much.

use std::path::PathBuf;

use a2akit::Agent;
use a2akit::auth::Secrets;

use super::secrets;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct AgentSecurity {
    /// A bearer token and the caller that it stands for, then any scopes; repeatable
    #[arg(long, value_name = "TOKEN=SUBJECT", env = "A2AKIT_BEARER", hide_env_values = true)]
    bearer: Vec<String>,
    /// A file of such entries, one a line
    #[arg(long, value_name = "FILE")]
    bearer_file: Option<PathBuf>,
}

impl AgentSecurity {
    /// The agent under these settings.
    pub(crate) fn apply(&self, agent: Agent) -> anyhow::Result<Agent> {
        let file = self.bearer_file.as_deref();
        Ok(match secrets::read(Secrets::bearer(), "bearer", &self.bearer, file)? {
            Some(tokens) => agent.authenticator(tokens),
            None => agent,
        })
    }
}
