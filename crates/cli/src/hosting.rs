//! The flags that every command that serves an agent takes.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use a2akit::{
    Agent, AgentCard, AllowedHost, Binding, Executor, Server, Settings, Tenants, Version,
};
use anyhow::Context;

use crate::agentcore::AgentCoreHosting;
use crate::call::failure::Failure;
use crate::call::terminal;
use crate::limits::LimitFlags;
use crate::security::{AgentSecurity, ServerSecurity};
use crate::storage::Storage;
use crate::telemetry;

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
    /// Bindings served and listed in the card
    #[arg(long, value_delimiter = ',', default_value = "jsonrpc,rest,grpc", value_parser = binding)]
    transport: Vec<Binding>,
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
    /// Answer a repeated messageId with the first one's task, instead of running it again
    #[arg(long)]
    deduplicate: bool,
    #[command(flatten)]
    storage: Storage,
    /// A host or CIDR range that push may reach although it is private; repeatable
    #[arg(long, value_name = "HOST")]
    allow_webhook: Vec<AllowedHost>,
    /// Serve Prometheus metrics at /metrics on this address
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    server_security: ServerSecurity,
    #[command(flatten)]
    limits: LimitFlags,
}

/// Those that each agent of a config file can have its own of.
#[derive(clap::Args)]
pub(crate) struct AgentFlags {
    /// Run a task again when its process stops, instead of failing it: after any shutdown, and
    /// after up to CRASHES crashes (3 if not given)
    #[arg(long, value_name = "CRASHES", num_args = 0..=1, require_equals = true, default_missing_value = "3")]
    rerun: Option<u32>,
    /// Let any replica run the turns that wait for a slot, without their calls' headers; --rerun
    /// implies it
    #[arg(long)]
    shared_queue: bool,
    /// Capabilities to turn off
    #[arg(long, value_delimiter = ',', value_name = "CAPABILITY")]
    disable: Vec<Capability>,
    #[command(flatten)]
    security: AgentSecurity,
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
            capability != Capability::ExtendedCard || self.agent.security.authenticates();
        is_possible && !self.agent.disable.contains(&capability)
    }

    /// An agent under these flags.
    pub(crate) fn agent(&self, mut card: AgentCard, executor: impl Executor) -> Agent {
        card.capabilities.streaming = Some(self.offers(Capability::Streaming));
        card.capabilities.push_notifications = Some(self.offers(Capability::Push));
        Agent::new(card, executor)
    }

    /// The agent with its callers, limits and reruns.
    pub(crate) fn guard(&self, agent: Agent) -> anyhow::Result<Agent> {
        let mut agent = self.agent.security.apply(agent)?;
        if self.agent.shared_queue {
            agent = agent.shared_queue();
        }
        Ok(self.agent.rerun.into_iter().fold(agent, Agent::rerun))
    }

    /// Serves one agent until a signal.
    pub(crate) async fn serve(self, agent: Agent) -> anyhow::Result<ExitCode> {
        let name = terminal::one_line(&agent.card().name);
        let greeting = |url: &str| {
            format!("{name} is listening on {url}\nTry: a2akit send -a {url} --text hello")
        };
        let server = self.server(self.guard(agent)?)?;
        self.listen(server, "", greeting).await
    }

    /// A server that has opened nothing yet.
    pub(crate) fn server(&self, agents: impl Tenants) -> anyhow::Result<Server> {
        if self.agentcore.is_on() && !self.transport.contains(&Binding::JsonRpc) {
            return Err(Failure::usage(
                "--agentcore serves JSON-RPC, so --transport must list jsonrpc",
            )
            .into());
        }
        let mut settings = Settings::default();
        settings.versions.served.clone_from(&self.versions);
        settings.allowed_webhook_hosts.clone_from(&self.allow_webhook);
        settings.versions.strict = self.strict_version;
        settings.lease = self.lease;
        settings.deduplicate = self.deduplicate;
        let server = Server::host(agents).drain(self.drain).python_bytes(self.python_bytes);
        let server = server.bindings(&self.transport);
        let server = self.server_security.apply(self.limits.apply(server, settings))?;
        Ok(self.agentcore.apply(self.public_url.iter().fold(server, Server::public_url)))
    }

    /// Opens the store and serves until a signal. The greeting's first line must end in the URL.
    /// `agent_path` is where an agent is under that URL, as the banner shows it.
    pub(crate) async fn listen(
        &self,
        server: Server,
        agent_path: &str,
        greeting: impl FnOnce(&str) -> String,
    ) -> anyhow::Result<ExitCode> {
        let server = self.storage.apply(server).await?;
        let (server, metrics) = telemetry::observe(server, self.metrics.as_deref()).await?;
        let listen = self.agentcore.listen(self.listen.clone())?;
        let running =
            server.bind(&listen).await.with_context(|| format!("cannot serve on {listen}"))?;
        let metrics = metrics.map(|url| format!("Metrics are at {url}\n")).unwrap_or_default();
        let adk = self.adk_line(running.url(), agent_path);
        announce(&format!("{}\n{metrics}{adk}", greeting(running.url())));
        running.until_signal().await?;
        Ok(ExitCode::SUCCESS)
    }

    /// Google ADK refuses the usual card for its gRPC address, so it is given the one without.
    fn adk_line(&self, listening: &str, agent_path: &str) -> String {
        if self.transport.iter().all(|binding| *binding == Binding::Grpc) {
            return String::new();
        }
        let url = self.public_url.as_deref().unwrap_or(listening).trim_end_matches('/');
        format!("For Google ADK: {url}{agent_path}/.well-known/agent.json\n")
    }
}

/// Prints in one write. A closed stdout must not stop a server.
pub(crate) fn announce(lines: &str) {
    _ = std::io::stdout().write_all(lines.as_bytes());
}

fn binding(text: &str) -> Result<Binding, &'static str> {
    text.parse().map_err(|_| "use jsonrpc, rest or grpc, with commas between several")
}

fn served_version(text: &str) -> Result<Version, &'static str> {
    text.parse().ok().filter(|version| Version::ALL.contains(version)).ok_or("use 1.0, 0.3 or both")
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("use a number of seconds above 0")
}
