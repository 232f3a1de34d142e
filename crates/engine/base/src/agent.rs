//! One agent as an engine runs it, and how an engine finds a tenant's.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{AgentCard, Authenticator, Caller, Error, Result};
use async_trait::async_trait;

use crate::Executor;
use crate::access::Access;
use crate::methods::Method;
use crate::quota::Quotas;
use crate::run::Capacity;

type ExtendCard = dyn Fn(AgentCard, &Caller) -> AgentCard + Send + Sync;

/// A card, its executor, and the rules that they run under. Clones are cheap.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Parts>);

#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) card: AgentCard,
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) authenticator: Option<Arc<dyn Authenticator>>,
    pub(crate) extend_card: Option<Arc<ExtendCard>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) reruns: Option<u32>,
    pub(crate) shared_queue: bool,
    pub(crate) accepts_any_media: bool,
    pub(crate) reveals_errors: bool,
    pub(crate) capacity: Capacity,
    pub(crate) access: Access,
    pub(crate) methods: BTreeMap<String, Method>,
    pub(crate) quotas: Arc<Quotas>,
    /// What every message is refused with, if the agent is [closed](Agent::closed).
    pub(crate) refusal: Option<Error>,
}

impl Agent {
    /// An agent open to anyone. Streaming and push are on unless the card turns them off.
    pub fn new(mut card: AgentCard, executor: impl Executor) -> Self {
        card.capabilities.streaming.get_or_insert(true);
        let pushes = card.capabilities.push_notifications.get_or_insert(true);
        *pushes &= cfg!(feature = "full");
        Self(Arc::new(Parts {
            card,
            executor: Arc::new(executor),
            authenticator: None,
            extend_card: None,
            timeout: Some(Duration::from_secs(3600)),
            reruns: None,
            shared_queue: false,
            accepts_any_media: false,
            reveals_errors: false,
            capacity: Capacity::new(50_000, 10_000),
            access: Access::default(),
            methods: BTreeMap::new(),
            quotas: Arc::default(),
            refusal: None,
        }))
        .with(|_| {})
    }

    /// The public card.
    pub fn card(&self) -> &AgentCard {
        &self.0.card
    }

    /// Its [executor's health](Executor::health), unless the agent [fails its check](Tenants::check).
    pub fn health(&self) -> Result<()> {
        self.check_rules()?;
        self.0.executor.health()
    }

    /// Those of its authenticator.
    #[doc(hidden)]
    pub fn issuers(&self) -> Vec<String> {
        self.0.authenticator.iter().flat_map(|it| it.issuers()).collect()
    }

    /// Requires every operation to pass `authenticator`, and declares its schemes in the card.
    pub fn authenticator(self, authenticator: impl Authenticator) -> Self {
        self.with(|parts| {
            authenticator.declare(&mut parts.card);
            parts.authenticator = Some(Arc::new(authenticator));
        })
    }

    /// Serves an extended card, made from the public one for each caller.
    pub fn extended_card(
        self,
        extend: impl Fn(AgentCard, &Caller) -> AgentCard + Send + Sync + 'static,
    ) -> Self {
        self.with(|parts| {
            parts.card.capabilities.extended_agent_card = Some(true);
            parts.extend_card = Some(Arc::new(extend));
        })
    }

    /// How long one turn may run before its task fails; `None` for no limit. Default one hour.
    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        self.with(|parts| parts.timeout = timeout)
    }

    /// Lets a turn be run again, instead of failing, when its process stops: after any number of
    /// graceful shutdowns, and up to `crashes` crashes. Its side effects may then repeat.
    ///
    /// It implies [`shared_queue`](Self::shared_queue).
    pub fn rerun(self, crashes: u32) -> Self {
        self.with(|parts| parts.reruns = Some(crashes))
    }

    /// Lets any replica with a free slot run the turns that wait for one here, even after this
    /// replica has died. On another replica a turn has its caller, but no headers or host values.
    pub fn shared_queue(self) -> Self {
        self.with(|parts| parts.shared_queue = true)
    }

    /// Passes parts of any media type to the executor, whatever input modes the card lists.
    pub fn accept_any_media(self) -> Self {
        self.with(|parts| parts.accepts_any_media = true)
    }

    /// Tells callers the real cause when the executor fails or panics. It is for tests: a cause may
    /// hold secrets.
    pub fn reveal_errors(self) -> Self {
        self.with(|parts| parts.reveals_errors = true)
    }

    /// How many turns run at once on one replica, and how many more wait as SUBMITTED. Past both, a
    /// send is refused as rate limited. Default 50,000 and 10,000.
    pub fn concurrency(self, running: usize, queued: usize) -> Self {
        self.with(|parts| parts.capacity = Capacity::new(running, queued))
    }

    /// Refuses every message with `refusal`, and runs no turn: the tasks that it has are left as
    /// they are, to be read or canceled. Call it after [`concurrency`](Self::concurrency).
    #[doc(hidden)]
    pub fn closed(self, refusal: Error) -> Self {
        self.with(|parts| {
            parts.refusal = Some(refusal);
            parts.capacity = Capacity::none();
        })
    }

    pub(crate) fn shares_queue(&self) -> bool {
        self.0.shared_queue || self.0.reruns.is_some()
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        let parts = Arc::make_mut(&mut self.0);
        change(parts);
        parts.settle_access();
        self
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("name", &self.card().name).finish_non_exhaustive()
    }
}

/// Finds the agent of a tenant. It is asked on every call, so tenants can come and go.
#[async_trait]
pub trait Tenants: Send + Sync + 'static {
    /// The tenant's agent, or `None` if there is no such tenant. The default tenant's name is empty.
    ///
    /// Return clones of one [`Agent`] a tenant, since it counts that tenant's running turns.
    async fn agent(&self, tenant: &str) -> Result<Option<Agent>>;

    /// The tenants that a catalog or an operator is shown. By default, only the default tenant if
    /// there is one.
    async fn listed(&self) -> Result<Vec<String>> {
        Ok(Vec::from_iter(self.agent("").await?.map(|_| String::new())))
    }

    /// What answers for a tenant that was removed, for as long as it has unfinished tasks.
    #[doc(hidden)]
    fn retired(&self, _tenant: &str) -> Option<Agent> {
        None
    }

    /// Why a server must not start, if it must not. An [`Agent`] fails this when its card declares
    /// security that nothing enforces, and then refuses every call too.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// A lone agent is the default tenant.
#[async_trait]
impl Tenants for Agent {
    async fn agent(&self, tenant: &str) -> Result<Option<Agent>> {
        Ok(tenant.is_empty().then(|| self.clone()))
    }

    fn check(&self) -> Result<()> {
        self.check_rules()
    }
}
