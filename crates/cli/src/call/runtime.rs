//! Calling a Bedrock AgentCore runtime: its session, and how a call to it is authorised.

use a2akit::agentcore::Runtime;
use a2akit::{Client, ClientBuilder};

use super::failure::Failure;
use super::target::{Target, of_discovery};
use super::terminal;

impl Target {
    pub(super) async fn connect_runtime(
        &mut self,
        mut runtime: Runtime,
        mut builder: ClientBuilder,
    ) -> anyhow::Result<Client> {
        if let Some(qualifier) = &self.qualifier {
            runtime = runtime.with_qualifier(qualifier);
        }
        if !self.has_credentials() {
            builder = signed(builder, runtime.region()).await?;
        }
        match &self.session_id {
            Some(id) => {
                runtime = runtime.with_session_id(id).map_err(|it| Failure::usage(it.message()))?
            }
            None => {
                let id = self.session_id.insert(runtime.session_id().into());
                terminal::note(
                    "session",
                    &format!("{id} (pass it as --session-id to come back to a task)"),
                );
            }
        }
        builder.connect_agentcore(&runtime).await.map_err(of_discovery)
    }
}

#[cfg(feature = "sigv4")]
async fn signed(builder: ClientBuilder, region: &str) -> Result<ClientBuilder, Failure> {
    Ok(builder.credentials(a2akit::agentcore::SigV4::from_default_chain(region).await))
}

#[cfg(not(feature = "sigv4"))]
async fn signed(_: ClientBuilder, _: &str) -> Result<ClientBuilder, Failure> {
    Err(Failure::credentials_missing("this build of a2akit cannot sign with AWS credentials")
        .hint("pass --bearer, or build a2akit with `--features sigv4`"))
}
