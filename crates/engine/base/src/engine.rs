//! The engine: the checks that every call passes, and the life of the whole.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    A2aService, AgentCard, Answer, Call, CallContext, Catalog, Error, ErrorKind, Meter, Reply,
    ResponseMeta, Result, async_trait,
};
use futures_util::future::Either;

use crate::quota::SharedEntrance;
use crate::shared::{Shared, shutting_down};
use crate::store::{MemoryStore, Store};
use crate::{Agent, Settings, Tenants, background, catalog, ops, quota};

/// Runs the executors of one or many agents on a store. Clones are the same engine.
///
/// Engines that share a store are replicas: any of them can answer any request.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
}

impl Engine {
    /// An engine with the memory store and the default settings. It needs a tokio runtime.
    pub fn new(agents: impl Tenants) -> Self {
        Self::with_store(agents, Arc::new(MemoryStore::default()), Settings::default())
    }

    /// An engine that at once begins to recover the store's tasks and deliver its notifications.
    /// It needs a tokio runtime.
    pub fn with_store(agents: impl Tenants, store: Arc<dyn Store>, settings: Settings) -> Self {
        let shared = Arc::new(Shared::new(Box::new(agents), store, settings));
        background::start(&shared);
        Self { shared }
    }

    /// Its agents.
    #[doc(hidden)]
    pub fn tenants(&self) -> &dyn Tenants {
        &*self.shared.tenants
    }

    /// The engine's settings.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// How many turns are running or queued on this replica.
    pub fn running(&self) -> usize {
        self.shared.turns.len() + self.shared.tickets.shared_count()
    }

    /// Begins a shutdown: fails readiness and tells executors, but goes on answering.
    pub fn drain(&self) {
        self.shared.draining.cancel();
    }

    /// [Drains](Self::drain), and lets running turns finish for up to `grace`. The rest
    /// then pass to another replica if they may be run again, and otherwise fail. Last, open
    /// streams end with an `Unavailable` error.
    pub async fn shutdown(&self, grace: Duration) {
        /// How long the last commits may take.
        const LAST_COMMITS: Duration = Duration::from_secs(5);

        let Shared { turns, stopped, closed, .. } = &*self.shared;
        self.drain();
        turns.close();
        _ = tokio::time::timeout(grace, turns.wait()).await;
        stopped.cancel();
        _ = tokio::time::timeout(LAST_COMMITS, turns.wait()).await;
        _ = tokio::time::timeout(Duration::from_secs(1), self.shared.webhooks.quiet()).await;
        closed.cancel();
    }

    /// Finds the agent and the caller, and leaves in `context` only what has been checked.
    async fn admit(&self, context: &mut CallContext, call: &mut Call) -> Result<Agent> {
        self.shared.settings.versions.negotiate(context)?;
        let in_body = std::mem::take(call.tenant_mut());
        let agent = if in_body.is_empty() || in_body == context.tenant {
            self.agent(&context.tenant).await?
        } else if context.tenant.is_empty() {
            context.tenant = in_body;
            let agent = self.shared.answering(&context.tenant).await?;
            agent.ok_or_else(|| Error::invalid("tenant", "names no agent here"))?
        } else {
            return Err(Error::invalid("tenant", "differs from the tenant in the path"));
        };
        agent.authenticate(context).await?;
        if !context.caller.subject.is_empty() {
            // The call's span began before anyone knew.
            tracing::Span::current().record("caller", context.caller.subject.as_str());
        }
        agent.authorize(&context.caller, call)?;
        let declared = &agent.card().capabilities.extensions;
        context.extensions.retain(|uri| declared.iter().any(|extension| extension.uri == *uri));
        Ok(agent)
    }

    /// Where a call must wait behind its caller's others. A caller who is alone has no such limit.
    fn entrance(&self, agent: &Agent, context: &CallContext) -> Option<SharedEntrance> {
        let CallContext { tenant, caller, .. } = context;
        let neighbours = &self.shared.neighbours;
        neighbours.note_request(tenant, &caller.subject);
        neighbours.any_beside(tenant, &caller.subject).then(|| agent.0.quotas.entrance(caller))
    }

    async fn agent(&self, tenant: &str) -> Result<Agent> {
        match self.shared.answering(tenant).await? {
            Some(agent) => Ok(agent),
            None => Err(self.shared.no_such_agent(tenant).await),
        }
    }

    async fn answer(
        &self,
        mut context: Box<CallContext>,
        mut call: Box<Call>,
    ) -> Result<Reply<Answer>> {
        let agent = self.admit(&mut context, &mut call).await?;
        let stream = agent.0.quotas.admit(&context.caller, call.operation())?;
        let account = self.settings().budget.account(&context.tenant, &context.caller.subject);
        let request_bytes = Meter::identify(&mut context.values, &account)?;
        if call.operation().only_reads() {
            account.pace_read().await;
        }
        let mut meta = ResponseMeta::default();
        meta.extensions.clone_from(&context.extensions);
        let deadline = context.deadline;
        let entrance = self.entrance(&agent, &context);
        let answer = ops::run(&self.shared, agent, context, account, call, request_bytes);
        let answer = match entrance {
            None => Either::Left(answer),
            Some(entrance) => Either::Right(Box::pin(entrance.pass(answer))),
        };
        let answer = match deadline {
            None => answer.await,
            Some(deadline) => {
                Box::pin(tokio::time::timeout_at(deadline.into(), answer)).await.unwrap_or_else(
                    |_| Err(Error::new(ErrorKind::Timeout, "the call's deadline passed")),
                )
            }
        };
        match answer {
            Ok(answer) => Ok(Reply::with_meta(quota::counted(answer, stream), meta)),
            Err(mut error) => {
                error.meta_mut().extensions = meta.extensions;
                Err(error)
            }
        }
    }
}

#[async_trait]
impl A2aService for Engine {
    // As `async_trait` declares it, but the future holds boxes. It would copy the values many times.
    fn call<'life0, 'async_trait>(
        &'life0 self,
        context: CallContext,
        call: Call,
    ) -> Pin<Box<dyn Future<Output = Result<Reply<Answer>>> + Send + 'async_trait>>
    where
        Self: 'async_trait,
        'life0: 'async_trait,
    {
        Box::pin(self.answer(Box::new(context), Box::new(call)))
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new(self.agent(&context.tenant).await?.card().clone()))
    }

    async fn catalog(&self, context: CallContext) -> Result<Catalog> {
        catalog::gather(&*self.shared.tenants, &context).await
    }

    async fn ready(&self) -> Result<()> {
        if self.shared.draining.is_cancelled() {
            return Err(shutting_down());
        }
        self.shared.jobs.check()?;
        self.shared.store.ready().await
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("running", &self.running())
            .field("settings", self.settings())
            .finish_non_exhaustive()
    }
}
