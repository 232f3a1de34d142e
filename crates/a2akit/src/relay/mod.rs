//! An executor that hands its work to another agent.

mod follow;
mod ids;
mod relayed;

use a2akit_core::{AgentCard, Message, async_trait};
use a2akit_engine::{Executor, Outcome, Request, Result, Turn, Work};

use self::follow::Exchange;
use self::ids::Link;
pub use self::relayed::Relayed;
use self::relayed::Stage;
use crate::Client;

/// Hands a turn to an upstream agent, and relays its progress, artifacts, replies, questions,
/// failures and refusals. A cancel goes the other way.
///
/// The task is ours, so ownership, listing, push and resuming are too, and the upstream's task and
/// context ids stay private. They are kept in the task's and the context's saved state, so an
/// executor that uses a relay saves nothing there itself. A reference to one of the context's last
/// 100 tasks reaches the upstream under its own id, and any other is dropped. The caller's headers
/// are not passed on.
///
/// Alone, it is a proxy:
///
/// ```no_run
/// # use a2akit::{Relay, prelude::*};
/// # async fn proxy() -> Result<()> {
/// let relay = Relay::new(Client::connect("http://127.0.0.1:9001").await?);
/// Server::new(relay.card(), relay).serve("127.0.0.1:9000").await?;
/// # Ok(()) }
/// ```
///
/// Inside another executor, [`forward`](Self::forward) and [`delegate`](Self::delegate) give the
/// result to go on with. That executor's `canceled` hook must call the relay's.
#[derive(Clone, Debug)]
pub struct Relay {
    client: Client,
    /// Tells this upstream's saved ids from another's.
    agent: String,
}

impl Relay {
    /// A relay to the client's agent.
    pub fn new(client: Client) -> Self {
        let agent = match client.interface() {
            Some(interface) => format!("{} {}", interface.url, interface.tenant),
            None => client.card().name.clone(),
        };
        Self { client, agent }
    }

    /// The client of the upstream.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The upstream's card, less what a server states for itself: interfaces, security, signatures,
    /// and every capability but extensions.
    pub fn card(&self) -> AgentCard {
        let mut card = self.client.card().clone();
        let extensions = std::mem::take(&mut card.capabilities).extensions;
        card.capabilities.extensions = extensions;
        card.supported_interfaces.clear();
        card.signatures.clear();
        card.security_schemes.clear();
        card.security_requirements.clear();
        card.skills.iter_mut().for_each(|skill| skill.security_requirements.clear());
        card
    }

    /// Whether the request's task has one open at this upstream, as it has after a question.
    pub fn is_open(&self, request: &Request) -> bool {
        Link::of(request, &self.agent).is_some_and(|link| link.open)
    }

    /// Passes on the request's message. No task is made until the upstream makes one, so a direct
    /// reply stays direct and a refusal stays a protocol error.
    pub async fn forward(&self, request: &Request, turn: Turn) -> Result<Relayed> {
        Exchange::new(self, request).run(Stage::Turn(turn), request.message().clone()).await
    }

    /// Sends `message` as a step of work that has started. The request's own message continues the
    /// [open](Self::is_open) task, and any other begins a new one.
    ///
    /// The artifacts get ids of their own, so that one step cannot replace another's.
    pub async fn delegate(
        &self,
        request: &Request,
        work: Work,
        message: impl Into<Message>,
    ) -> Result<Relayed> {
        Exchange::new(self, request).run(Stage::Work(work), message.into()).await
    }
}

#[async_trait]
impl Executor for Relay {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        Ok(self.forward(&request, turn).await?.outcome())
    }

    async fn canceled(&self, request: Request) {
        if let Some(link) = Link::of(&request, &self.agent).filter(|link| link.open) {
            self.client.abandon(&link.task_id).await;
        }
    }
}
