//! Where tasks are kept: one append-only log a task, with a snapshot folded from it.
//!
//! A store holds data and makes commits atomic. The rules of a commit live in
//! [`Commit::advance`], so every store applies the same ones.

mod commit;
mod key;
#[cfg(feature = "test-kit")]
pub mod kit;
mod memory;
mod records;
mod watch;

use std::time::Duration;

use a2akit_core::Result;
use async_trait::async_trait;
use bytes::Bytes;

pub use commit::{Commit, CommitError, Entry, Head, Lease, Refusal, fold};
pub(crate) use commit::{Guard, Hold, Mark};
use key::KeyMap;
pub use key::TaskKey;
pub use memory::MemoryStore;
pub use records::{Delivery, Page, Query, Retention, Stored, Webhook};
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

    /// One page of a caller's tasks.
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
}
