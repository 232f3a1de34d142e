//! The engine: the checks that every call passes, and the life of the whole.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::push::Webhooks;
use crate::store::{Commit, CommitError, Head, Lease, MemoryStore, Store, TaskKey, Watch};
use crate::{Agent, Settings, Tenants, ops, push, quota, recovery};

/// Runs the executors of one or many agents on a store. Clones are the same engine.
///
/// Engines that share a store are replicas: any of them can answer any request.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub(crate) tenants: Box<dyn Tenants>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Settings,
    pub(crate) webhooks: Webhooks,
    pub(crate) deliveries_due: Notify,
    /// The leases to renew.
    pub(crate) leases: Mutex<HashMap<Lease, TaskKey>>,
    pub(crate) turns: TaskTracker,
    /// The steps of a shutdown: executors are told, then dropped, and then readers are cut off.
    pub(crate) draining: CancellationToken,
    pub(crate) stopped: CancellationToken,
    pub(crate) closed: CancellationToken,
}

impl Engine {
    /// An engine with the memory store and the default settings. It needs a tokio runtime.
    pub fn new(agents: impl Tenants) -> Self {
        Self::with_store(agents, Arc::new(MemoryStore::default()), Settings::default())
    }

    /// An engine that at once begins to recover the store's tasks and deliver its notifications.
    /// It needs a tokio runtime.
    pub fn with_store(agents: impl Tenants, store: Arc<dyn Store>, settings: Settings) -> Self {
        let shared = Arc::new(Shared {
            tenants: Box::new(agents),
            store,
            webhooks: Webhooks::new(&settings),
            settings,
            deliveries_due: Notify::new(),
            leases: Mutex::default(),
            turns: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            closed: CancellationToken::new(),
        });
        tokio::spawn(background(shared.clone()));
        Self { shared }
    }

    /// The engine's settings.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// How many turns are running or queued on this replica.
    pub fn running(&self) -> usize {
        self.shared.turns.len()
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
            let agent = self.shared.tenants.agent(&context.tenant).await?;
            agent.ok_or_else(|| Error::invalid("tenant", "names no agent here"))?
        } else {
            return Err(Error::invalid("tenant", "differs from the tenant in the path"));
        };
        agent.check_rules()?;
        if let Some(authenticator) = &agent.0.authenticator {
            context.caller = authenticator.authenticate(context).await?;
        }
        agent.authorize(&context.caller, call)?;
        let declared = &agent.card().capabilities.extensions;
        context.extensions.retain(|uri| declared.iter().any(|extension| extension.uri == *uri));
        Ok(agent)
    }

    async fn agent(&self, tenant: &str) -> Result<Agent> {
        self.shared.tenants.agent(tenant).await?.ok_or_else(|| {
            Error::new(
                ErrorKind::MethodNotFound,
                format!("no agent is served for tenant {tenant:?}"),
            )
        })
    }
}

#[async_trait]
impl A2aService for Engine {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let (mut context, mut call) = (Box::new(context), Box::new(call));
        let agent = self.admit(&mut context, &mut call).await?;
        let stream = agent.0.quotas.admit(&context.caller, call.operation())?;
        let mut meta = ResponseMeta::default();
        meta.extensions.clone_from(&context.extensions);
        let deadline = context.deadline;
        let answer = ops::run(&self.shared, agent, context, call);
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

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new(self.agent(&context.tenant).await?.card().clone()))
    }

    async fn ready(&self) -> Result<()> {
        if self.shared.draining.is_cancelled() {
            return Err(shutting_down());
        }
        self.shared.store.ready().await
    }
}

impl Shared {
    pub(crate) async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let head = match self.store.commit(commit).await {
            Err(CommitError::Failed(error)) => Box::pin(self.landed(commit)).await.ok_or(error)?,
            result => result?,
        };
        if head.has_webhooks {
            self.deliveries_due.notify_one();
        }
        Ok(head)
    }

    /// The head after a commit that reported a failure, if the log shows that it was stored.
    async fn landed(&self, commit: &Commit) -> Option<Head> {
        let length = commit.entries.len();
        let head = self.store.load(&commit.key).await.ok()??.head;
        let tail = self.store.read(&commit.key, head.sequence.checked_sub(length as u64)?, length);
        let is_ours =
            length > 0 && commit.could_lead_to(&head) && tail.await.ok()?? == commit.entries;
        if !is_ours {
            // It may be stored all the same, under a later commit.
            self.store.watchers().wake(&commit.key, head.sequence);
        }
        is_ours.then_some(head)
    }

    pub(crate) async fn commit_and_publish(
        &self,
        watch: &Watch,
        commit: Commit,
    ) -> Result<Head, CommitError> {
        let head = self.commit(&commit).await?;
        watch.publish(head.sequence, commit.entries);
        Ok(head)
    }

    pub(crate) fn watch(&self, key: &TaskKey) -> Watch {
        self.store.watchers().watch(key)
    }
}

/// Runs until a shutdown, or until no engine, turn or stream is left to work for.
async fn background(engine: Arc<Shared>) {
    let abandoned = async {
        while Arc::strong_count(&engine) > 1 {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    tokio::select! {
        () = recovery::run(&engine) => {}
        () = push::run(&engine) => {}
        () = engine.closed.cancelled() => {}
        () = abandoned => {}
    }
}

pub(crate) fn shutting_down() -> Error {
    Error::new(ErrorKind::Unavailable, "this server is shutting down")
}
