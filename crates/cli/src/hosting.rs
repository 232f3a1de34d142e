//! The flags that every command that serves an agent takes.

use std::process::ExitCode;
use std::time::Duration;

use a2akit::{Agent, AgentCard, AllowedHost, Executor, Server, Settings, Version};
use anyhow::Context;

use crate::agentcore::AgentCoreHosting;
use crate::security::{AgentSecurity, ServerSecurity};
use crate::storage::Storage;

#[derive(clap::Args)]
pub(crate) struct Hosting {
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:9000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    agentcore: AgentCoreHosting,
    /// The address that the card advertises
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Protocol versions served
    #[arg(long, value_delimiter = ',', default_value = "1.0,0.3", value_parser = served_version)]
    versions: Vec<Version>,
    /// Read a request with no A2A-Version as 0.3, whatever its method
    #[arg(long)]
    strict_version: bool,
    /// On 0.3 REST and gRPC, put base64 text in a file's bytes, as the Python SDKs do
    #[arg(long)]
    python_bytes: bool,
    /// How long a dead process holds its tasks
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    lease: Duration,
    /// How long a shutdown lets running tasks finish
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    drain: Duration,
    /// Run a task again when its process stops, instead of failing it: after any shutdown, and
    /// after up to CRASHES crashes (3 if not given)
    #[arg(long, value_name = "CRASHES", num_args = 0..=1, require_equals = true, default_missing_value = "3")]
    rerun: Option<u32>,
    /// Answer a repeated messageId with the first one's task, instead of running it again
    #[arg(long)]
    deduplicate: bool,
    #[command(flatten)]
    storage: Storage,
    /// A host or CIDR range that push may reach although it is private; repeatable
    #[arg(long, value_name = "HOST")]
    allow_webhook: Vec<AllowedHost>,
    /// Capabilities to turn off
    #[arg(long, value_delimiter = ',', value_name = "CAPABILITY")]
    disable: Vec<Capability>,
    #[command(flatten)]
    agent_security: AgentSecurity,
    #[command(flatten)]
    server_security: ServerSecurity,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Capability {
    Streaming,
    Push,
    ExtendedCard,
}

impl Hosting {
    pub(crate) fn offers(&self, capability: Capability) -> bool {
        // An extended card is only for callers who have authenticated (§13.3).
        let is_possible =
            capability != Capability::ExtendedCard || self.agent_security.authenticates();
        is_possible && !self.disable.contains(&capability)
    }

    /// An agent under these flags.
    pub(crate) fn agent(&self, mut card: AgentCard, executor: impl Executor) -> Agent {
        card.capabilities.streaming = Some(self.offers(Capability::Streaming));
        card.capabilities.push_notifications = Some(self.offers(Capability::Push));
        Agent::new(card, executor)
    }

    /// Serves until a signal. The first line printed holds the address.
    pub(crate) async fn serve(self, agent: Agent) -> anyhow::Result<ExitCode> {
        let mut agent = self.agent_security.apply(agent)?;
        if let Some(crashes) = self.rerun {
            agent = agent.rerun(crashes);
        }
        let name = agent.card().name.clone();
        let mut settings = Settings::default();
        (settings.versions.served, settings.versions.strict) = (self.versions, self.strict_version);
        (settings.lease, settings.allowed_webhook_hosts) = (self.lease, self.allow_webhook);
        settings.deduplicate = self.deduplicate;
        let mut server = Server::host(agent)
            .store(self.storage.open().await?)
            .drain(self.drain)
            .python_bytes(self.python_bytes);
        server = self.server_security.apply(server, settings)?;
        if let Some(url) = self.public_url {
            server = server.public_url(url);
        }
        let listen = self.agentcore.listen(self.listen)?;
        let running = self
            .agentcore
            .apply(server)
            .bind(&listen)
            .await
            .with_context(|| format!("cannot serve on {listen}"))?;
        let url = running.url();
        println!("{name} is listening on {url}\nTry: a2akit send -a {url} --text hello");
        running.until_signal().await?;
        Ok(ExitCode::SUCCESS)
    }
}

fn served_version(text: &str) -> Result<Version, &'static str> {
    text.parse().ok().filter(|version| Version::ALL.contains(version)).ok_or("use 1.0, 0.3 or both")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("use a number of seconds above 0")
}
