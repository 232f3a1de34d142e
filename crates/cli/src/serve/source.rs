//! What an agent of `serve` is made from: a program, or another agent.

use std::path::PathBuf;
use std::time::Duration;

use a2akit::{Agent, AgentCard, AgentSkill, Binding, Relay, Version};
use anyhow::{Context, bail, ensure};

use super::exec::Exec;
use crate::call::credentials::Credentials;
use crate::call::target::{self, Target};
use crate::hosting::Hosting;
use crate::input;

#[derive(clap::Args)]
#[command(next_help_heading = "The agent")]
pub(super) struct Source {
    /// Run this in the shell for each message: its text is stdin, and stdout is the answer
    #[arg(long, value_name = "COMMAND", conflicts_with = "proxy")]
    exec: Option<String>,
    /// Give the program the whole request as JSON, and read one instruction a line from it
    #[arg(long, requires = "exec")]
    json_lines: bool,
    /// End the output by replacing its chunks with the whole text, which Google ADK needs
    #[arg(long, requires = "exec")]
    join: bool,
    /// The folder that the program runs in
    #[arg(long, value_name = "DIR", requires = "exec")]
    dir: Option<PathBuf>,
    /// Relay each message to this agent: a URL, a card's file or an AgentCore ARN
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// The binding to reach it by: jsonrpc, rest or grpc
    #[arg(long, value_name = "BINDING", requires = "proxy", value_parser = target::binding)]
    proxy_transport: Option<Binding>,
    /// The version to speak to it
    #[arg(long, value_name = "VERSION", requires = "proxy", value_parser = target::version)]
    proxy_version: Option<Version>,
    /// A header to send it; repeatable
    #[arg(long, value_name = "NAME:VALUE", requires = "proxy")]
    proxy_header: Vec<String>,
    /// The environment variable that holds a bearer token for it
    #[arg(long, value_name = "NAME", requires = "proxy")]
    proxy_bearer_env: Option<String>,
    /// The authorities to trust for its TLS, in PEM
    #[arg(long, value_name = "FILE", requires = "proxy")]
    proxy_ca: Option<PathBuf>,
    /// It is a Python SDK on 0.3 REST or gRPC, which puts base64 text in a file's bytes
    #[arg(long, requires = "proxy")]
    proxy_python_bytes: bool,
    /// The card to serve, in JSON. Its interfaces are replaced by the real ones
    #[arg(long, value_name = "FILE")]
    card: Option<PathBuf>,
    /// The name in the card
    #[arg(long)]
    name: Option<String>,
    /// The description in the card
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// How long one turn may run before its task fails
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = input::duration)]
    timeout: Duration,
}

impl Source {
    pub(super) fn is_given(&self) -> bool {
        self.exec.is_some() || self.proxy.is_some()
    }

    /// `tenant` names a program's agent where nothing else does, and `home` is where it runs.
    pub(super) async fn agent(
        &self,
        hosting: &Hosting,
        tenant: &str,
        home: Option<PathBuf>,
    ) -> anyhow::Result<Agent> {
        let agent = match (&self.exec, &self.proxy) {
            (Some(command), _) => {
                ensure!(!command.trim().is_empty(), "exec is empty");
                if let Some(dir) = &self.dir {
                    ensure!(dir.is_dir(), "dir: {} is not a folder", dir.display());
                }
                let (command, dir) = (command.clone(), self.dir.clone().or(home));
                let exec = Exec { command, dir, json_lines: self.json_lines, join: self.join };
                hosting.agent(self.card(self.program_card(tenant))?, exec)
            }
            (_, Some(upstream)) => {
                let relay =
                    self.relay(upstream).await.context("cannot use the proxy's upstream")?;
                hosting.agent(self.card(relay.card())?, relay)
            }
            _ => bail!("an agent needs exec or proxy"),
        };
        Ok(agent.timeout(Some(self.timeout)))
    }

    async fn relay(&self, upstream: &str) -> anyhow::Result<Relay> {
        let token =
            |name: &String| std::env::var(name).with_context(|| format!("cannot read {name}"));
        let mut credentials = Credentials::default();
        credentials.bearer = self.proxy_bearer_env.as_ref().map(token).transpose()?;
        credentials.ca.clone_from(&self.proxy_ca);
        let mut target = Target {
            agent: Some(upstream.into()),
            transport: self.proxy_transport.into_iter().collect(),
            a2a_version: self.proxy_version,
            svc_param: self.proxy_header.clone(),
            credentials,
            python_bytes: self.proxy_python_bytes,
            ..Target::default()
        };
        Ok(Relay::new(target.connect(None).await?))
    }

    /// The command stays out of the card, since it may hold a secret.
    fn program_card(&self, tenant: &str) -> AgentCard {
        let description = self.description.as_deref().unwrap_or("Answers by running a program");
        let card = AgentCard::new(if tenant.is_empty() { "Program" } else { tenant }, description)
            .with_skill(AgentSkill::new("run", description));
        let any = ["text/plain", "application/json", "*/*"];
        if self.json_lines { card.with_input_modes(any).with_output_modes(any) } else { card }
    }

    fn card(&self, default: AgentCard) -> anyhow::Result<AgentCard> {
        let mut card = self.card.as_deref().map(target::read_card).transpose()?.unwrap_or(default);
        card.name = self.name.clone().unwrap_or(card.name);
        card.description = self.description.clone().unwrap_or(card.description);
        // These are the server's to state, from what it really serves and enforces.
        card.supported_interfaces.clear();
        card.security_schemes.clear();
        card.security_requirements.clear();
        card.skills.iter_mut().for_each(|skill| skill.security_requirements.clear());
        card.signatures.clear();
        card.capabilities.extended_agent_card = None;
        Ok(card)
    }
}
