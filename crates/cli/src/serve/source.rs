//! What an agent of `serve` is made from: a program, or another agent.

use std::path::PathBuf;
use std::time::Duration;

use a2akit::{Agent, AgentCard, AgentSkill};
use anyhow::{Context, bail, ensure};

use super::exec::Exec;
use super::proxy::ProxyFlags;
use crate::call::target;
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
    #[command(flatten)]
    proxy_flags: ProxyFlags,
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
                let relay = self.proxy_flags.relay(upstream).await;
                let relay = relay.context("cannot use the proxy's upstream")?;
                let agent = hosting.agent(self.card(relay.card())?, relay);
                // Many agents take more than their cards list, but the host's own card is meant.
                if self.card.is_some() { agent } else { agent.accept_any_media() }
            }
            _ => bail!("an agent needs exec or proxy"),
        };
        Ok(agent.timeout(Some(self.timeout)))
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
