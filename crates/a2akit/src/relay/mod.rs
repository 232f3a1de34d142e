//! An executor that hands its work to another agent.

mod exchange;
mod headers;
mod ids;
mod relayed;
mod remote;
mod several;
mod upstream;

use a2akit_core::{AgentCard, Error, Message, async_trait};
use a2akit_engine_base::{Executor, Outcome, Request, Result, Turn, Work};

use self::headers::Headers;
use self::ids::Link;
pub use self::relayed::Relayed;
use self::relayed::Stage;
use crate::Client;

/// Hands a turn to an upstream agent, and relays its progress, artifacts, replies, questions,
/// failures and refusals. A cancel goes the other way.
///
/// The task is ours, so ownership, listing, push and resuming are too, and the upstream's task and
/// context ids stay private. A reference to one of the context's last 100 tasks reaches the
/// upstream under its own id, and any other is dropped. Metadata passes both ways, and the caller's
/// headers only if they are [listed](Self::forward_header).
///
/// The upstream has the client's [timeout](crate::ClientBuilder::timeout), or else 60 s, for its
/// first event, unless it does not stream. After as long a silence later on, it must answer a read of its task in that time.
///
/// Alone, it is a proxy:
///
/// ```no_run
/// # use a2akit::{Relay, prelude::*};
/// # async fn proxy() -> Result<()> {
/// let relay = Relay::new(Client::connect("http://127.0.0.1:9001").await?);
/// let agent = Agent::new(relay.card(), relay).accept_any_media();
/// Server::host(agent).serve("127.0.0.1:9000").await?;
/// # Ok(()) }
/// ```
///
/// Inside another executor, [`forward`](Self::forward) and [`delegate`](Self::delegate) give the
/// result to go on with, and [`all`](Self::all) and [`first`](Self::first) call several agents at
/// once. That executor's `canceled` hook must call the relay's.
#[derive(Clone, Debug)]
pub struct Relay {
    client: Client,
    /// Tells this upstream's saved ids from another's.
    agent: String,
    headers: Headers,
}

impl Relay {
    /// A relay to the client's agent.
    pub fn new(client: Client) -> Self {
        let agent = match client.interface() {
            Some(interface) => format!("{} {}", interface.url, interface.tenant),
            None => client.card().name.clone(),
        };
        Self { client, agent, headers: Headers::default() }
    }

    /// Passes this header of the caller's request on to the upstream, unless the client sets it.
    ///
    /// It is an error to name a header that belongs to one hop, such as `Host` or `A2A-Version`.
    pub fn forward_header(mut self, name: &str) -> Result<Self, Error> {
        self.headers.forwarded.push(headers::name(name)?);
        Ok(self)
    }

    /// Tells the upstream the caller's subject in this header, which no caller can set itself. An
    /// anonymous caller has none. Spaces, `%` and all but printable ASCII are percent-encoded.
    pub fn caller_header(mut self, name: &str) -> Result<Self, Error> {
        self.headers.caller = Some(headers::name(name)?);
        Ok(self)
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
    /// reply stays direct and a refusal stays a protocol error. But a sender that asked to return
    /// at once gets its task at once.
    pub async fn forward(&self, request: &Request, turn: Turn) -> Result<Relayed> {
        exchange::run(self, request, Stage::Turn(turn), request.message().clone()).await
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
        exchange::run(self, request, Stage::Work(work), message.into()).await
    }

    /// The client for calls on behalf of this request.
    fn client_for(&self, request: &Request) -> Client {
        let call = request.context();
        let mut client = self.client.clone().with_extensions(&call.extensions);
        client.charge_to(request);
        self.headers.apply(call, client.headers_mut());
        // An upstream that does not stream says nothing until it has finished.
        if client.own_timeout().is_none() && client.streams() {
            client.set_timeout(remote::SILENCE);
        }
        client
    }
}

#[async_trait]
impl Executor for Relay {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        Ok(self.forward(&request, turn).await?.outcome())
    }

    async fn canceled(&self, request: Request) {
        if let Some(link) = Link::of(&request, &self.agent).filter(|link| link.open) {
            self.client_for(&request).abandon(&link.task_id).await;
        }
    }
}
