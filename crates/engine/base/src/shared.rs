//! What the operations, the turns and the background jobs of one engine share.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Account, Error, ErrorKind, Result, Timestamp};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::background::{Jobs, Leases, Webhooks};
use crate::load::TaskCache;
use crate::lookup::BusyTenants;
use crate::neighbours::Neighbours;
use crate::run::Tickets;
use crate::size_limits::SizeLimits;
use crate::store::{Commit, CommitError, Entry, Head, Store, TaskKey, Watch};
use crate::task::{Progress, Seen, Terms};
use crate::{Observation, Settings, Tenants};

/// How often a store with no queue is asked again for a turn that found no slot.
const QUEUE_RETRY: Duration = Duration::from_millis(500);
/// The entries that readers share are charged once they weigh this much. Below it, they are part of
/// what each reader's connection costs.
const CHARGED_BYTES: u64 = 16 << 10;

pub(crate) struct Shared {
    pub(crate) tenants: Box<dyn Tenants>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Settings,
    pub(crate) terms: Terms,
    pub(crate) size_limits: SizeLimits,
    pub(crate) neighbours: Neighbours,
    pub(crate) busy_tenants: BusyTenants,
    pub(crate) webhooks: Webhooks,
    pub(crate) leases: Leases,
    pub(crate) tickets: Tickets,
    pub(crate) cache: TaskCache,
    pub(crate) jobs: Jobs,
    pub(crate) turns: TaskTracker,
    /// The steps of a shutdown: executors are told, then dropped, and then readers are cut off.
    pub(crate) draining: CancellationToken,
    pub(crate) stopped: CancellationToken,
    pub(crate) closed: CancellationToken,
}

impl Shared {
    pub(crate) fn new(
        tenants: Box<dyn Tenants>,
        store: Arc<dyn Store>,
        settings: Settings,
    ) -> Self {
        let terms = Terms {
            lease: settings.lease,
            idle: settings.idle_timeout,
            queued: if store.queue().is_some() { settings.unhosted_timeout } else { QUEUE_RETRY },
            unhosted: settings.unhosted_timeout,
        };
        Self {
            tenants,
            store,
            terms,
            size_limits: SizeLimits::new(&settings),
            neighbours: Neighbours::default(),
            busy_tenants: BusyTenants::default(),
            webhooks: Webhooks::new(&settings),
            leases: Leases::new(settings.lease),
            tickets: Tickets::default(),
            cache: TaskCache::new(&settings.budget),
            jobs: Jobs::default(),
            settings,
            turns: TaskTracker::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            closed: CancellationToken::new(),
        }
    }

    pub(crate) fn watch(&self, key: &TaskKey) -> Watch {
        self.store.watchers().watch(key)
    }

    /// The account of the task's owner.
    pub(crate) fn account(&self, key: &TaskKey) -> Account {
        self.settings.budget.account(key.tenant(), key.owner())
    }

    pub(crate) fn seen<'a>(
        &self,
        key: &'a TaskKey,
        context_id: &'a str,
        head: Head,
        progress: &'a Progress,
    ) -> Seen<'a> {
        Seen { key, context_id, head, progress, terms: self.terms, now: Timestamp::now() }
    }

    pub(crate) async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let head = match catch_store_panic(self.store.commit(commit)).await {
            Err(CommitError::Failed(error)) => Box::pin(self.landed(commit)).await.ok_or(error)?,
            result => result?,
        };
        self.after_commit(&commit.key, &head);
        Ok(head)
    }

    pub(crate) async fn commit_and_publish(
        &self,
        watch: &Watch,
        commit: Commit,
    ) -> Result<Head, CommitError> {
        let head = self.commit(&commit).await?;
        self.publish(watch, head.sequence, commit.entries);
        Ok(head)
    }

    /// Tells those whom a stored commit gives work.
    pub(crate) fn after_commit(&self, key: &TaskKey, head: &Head) {
        if head.has_webhooks {
            self.webhooks.due.notify_one();
        }
        if head.is_queued() {
            self.store.watchers().wake_queue();
        }
        if head.state.is_terminal() && head.listed {
            self.cache.remove(key);
            self.settings.report(Observation::TaskEnded { task: key, state: head.state });
        }
    }

    /// Hands stored entries, which end at `sequence`, to the task's readers on this replica.
    pub(crate) fn publish(&self, watch: &Watch, sequence: u64, entries: Vec<Entry>) {
        let weight = entries.iter().map(Entry::weight).sum();
        let charge = (weight >= CHARGED_BYTES).then(|| {
            let mut charge = self.account(watch.key()).empty_charge();
            charge.force(weight);
            charge
        });
        watch.publish(sequence, entries, charge);
    }

    /// The head after a commit that reported a failure, if the log shows that it was stored.
    async fn landed(&self, commit: &Commit) -> Option<Head> {
        let head = catch_store_panic(self.store.peek(&commit.key)).await.ok()??.head;
        let is_ours =
            commit.could_lead_to(&head) && self.log_ends_with(commit, head.sequence).await;
        if !is_ours {
            // It may be stored all the same, under a later commit.
            self.store.watchers().wake(&commit.key, head.sequence);
        }
        is_ours.then_some(head)
    }

    async fn log_ends_with(&self, commit: &Commit, sequence: u64) -> bool {
        let length = commit.entries.len();
        let Some(after) = sequence.checked_sub(length as u64).filter(|_| length > 0) else {
            return false;
        };
        let tail = catch_store_panic(self.read_up_to(&commit.key, after, length)).await;
        tail.is_ok_and(|tail| tail.is_some_and(|tail| tail == commit.entries))
    }

    /// The `count` entries after `after`, or as many as there are. `None` if the log is gone.
    pub(crate) async fn read_up_to(
        &self,
        key: &TaskKey,
        after: u64,
        count: usize,
    ) -> Result<Option<Vec<Entry>>> {
        let mut entries = Vec::new();
        while entries.len() < count {
            let at = after + entries.len() as u64;
            match self.store.read(key, at, count - entries.len()).await? {
                None => return Ok(None),
                Some(more) if more.is_empty() => break,
                Some(more) => entries.extend(more),
            }
        }
        Ok(Some(entries))
    }

    /// Runs `work` in a task of its own, so that a caller who leaves cannot part a commit from what
    /// must follow it.
    pub(crate) async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        self.turns.spawn(work).await.map_err(|error| match error.is_panic() {
            true => Error::new(ErrorKind::Internal, "the server failed with an internal error"),
            false => shutting_down(),
        })
    }
}

/// Turns a store's panic into an error, so that it leaves no sender waiting.
pub(crate) async fn catch_store_panic<T, E: From<Error>>(
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let result = AssertUnwindSafe(call).catch_unwind().await;
    result.unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "the task store failed").into()))
}

pub(crate) fn shutting_down() -> Error {
    Error::new(ErrorKind::Unavailable, "this server is shutting down")
}
