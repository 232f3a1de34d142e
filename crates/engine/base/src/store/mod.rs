//! Where tasks are kept: one append-only log a task, with a snapshot folded from it.
//!
//! A store holds data and makes commits atomic. The rules of a commit live in
//! [`Commit::advance`], so every store applies the same ones.

mod commit;
mod entry;
mod key;
#[cfg(any(test, feature = "test-kit"))]
pub mod kit;
mod memory;
mod oversight;
mod queue;
mod records;
mod usage;
mod watch;

use std::time::Duration;

use a2akit_core::Result;
use async_trait::async_trait;
use bytes::Bytes;

#[doc(hidden)]
pub use commit::Chunks;
pub use commit::{Commit, CommitError, Head, Lease, Refusal};
pub(crate) use commit::{Guard, Hold};
pub use entry::{Entry, fold};
pub(crate) use entry::{Mark, Note, StoredCall, StoredError, fold_into};
pub(crate) use key::KeyMap;
pub use key::TaskKey;
pub use memory::MemoryStore;
pub use oversight::{
    AuditEntry, Cursor, Erased, Erasure, Found, Oversight, Search, UsageQuery, Workload,
};
pub use queue::Queue;
pub use records::{Delivery, Owner, Page, Peeked, Query, Retention, Stored, Webhook, WebhookPut};
#[doc(hidden)]
pub use records::{PAGE_BYTES, READ_BYTES};
pub use usage::{Span, Tally, Usage};
pub(crate) use watch::Watch;
pub use watch::Watchers;

/// Storage for tasks, which any number of engines may share.
///
/// Fail with `ErrorKind::Unavailable` for what may pass, such as a lost connection: an engine
/// tries those commits again. Error messages reach clients, so keep internals in the logs.
/// Leases and due times are measured on the store's own clock.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The readers of this process. Wake them for commits that other processes make.
    fn watchers(&self) -> &Watchers;

    /// Atomically checks the task's head with [`Commit::advance`], and stores the new head and all
    /// that the commit carries. Returns once that is durable.
    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError>;

    /// A task and its head, in one consistent read.
    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>>;

    /// The entries that follow sequence number `after`: at most `limit`, and at least one if there
    /// is any. `None` if the task or its log is gone. An unfinished task keeps its whole log.
    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>>;

    /// One page of a caller's tasks. A page of large tasks may be short, but has at least one.
    async fn list(&self, query: &Query) -> Result<Page>;

    /// The last `context_state` committed by the same tenant and owner as `key` in this context.
    /// It is kept while any task of the context is.
    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>>;

    /// Makes each task expire `ttl` from now, if the lease given still holds it.
    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()>;

    /// Up to `limit` tasks whose [`Head::expires`] has come, the longest overdue first.
    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>>;

    /// Adds a webhook with its cursor at the task's head, and sets [`Head::has_webhooks`]. If one
    /// has the same id, replaces it, keeps its cursor and ends its lease. False if there is no task.
    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool>;

    /// A task's webhooks, in the byte order of their ids. `None` if there is no task.
    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>>;

    /// Removes a webhook, if it is there.
    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()>;

    /// Leases, for `ttl`, up to `limit` webhooks whose cursor is behind their task's head and that
    /// are due. One that is waiting to retry, and not leased, counts as due `early` before its time.
    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>>;

    /// If `delivery.lease` still holds the webhook, stores its cursor and failures, makes it due
    /// after `delay`, and ends the lease if `release`. False if it does not.
    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool>;

    /// Applies the store's [`Retention`], a little at a time. Called about once a second.
    async fn sweep(&self) -> Result<()>;

    /// Whether the store can take commits now.
    async fn ready(&self) -> Result<()> {
        Ok(())
    }

    /// The store's [`Queue`], if it has one. Without one, queued turns are found only as they
    /// expire, about once a second.
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }

    /// The store's [`Oversight`], if it has one. Without one, the admin API says that it is missing.
    fn oversight(&self) -> Option<&dyn Oversight> {
        None
    }

    /// A task's head and private record, in one consistent read. Replace this with a read whose
    /// cost does not grow with the task.
    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        Ok(self.load(key).await?.map(|stored| Peeked::new(stored.head, stored.progress)))
    }

    /// As [`list`](Self::list), where each task needs only the last `history` messages of its
    /// history. Replace this with a read that leaves the others in the store.
    async fn list_recent(&self, query: &Query, history: usize) -> Result<Page> {
        let _ = history;
        self.list(query).await
    }

    /// As [`put_webhook`](Self::put_webhook), unless the task has `limit` others. Replace this with
    /// one atomic step: it adds and then counts, so two that race for the last place may both lose.
    async fn put_webhook_within(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut> {
        let id = &webhook.config.id;
        let Some(known) = self.webhooks(key).await? else { return Ok(WebhookPut::NoTask) };
        let replaces = known.iter().any(|other| other.config.id == *id);
        if !replaces && known.len() >= limit {
            return Ok(WebhookPut::Full);
        }
        if !self.put_webhook(key, webhook).await? {
            return Ok(WebhookPut::NoTask);
        }
        if replaces {
            return Ok(WebhookPut::Replaced);
        }
        if self.webhooks(key).await?.unwrap_or_default().len() > limit {
            self.delete_webhook(key, id).await?;
            return Ok(WebhookPut::Full);
        }
        Ok(WebhookPut::Added)
    }

    /// As [`claim_deliveries`](Self::claim_deliveries), but passes over the owners that are `busy`,
    /// and takes the others in turn. An engine hands back what it has no room for.
    async fn claim_deliveries_except(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
        busy: &[Owner],
    ) -> Result<Vec<Delivery>> {
        let _ = busy;
        self.claim_deliveries(limit, ttl, early).await
    }
}
