//! The optional ability to find, tenant by tenant, the tasks that wait for a replica.

use a2akit_core::Result;
use async_trait::async_trait;

use super::{Head, TaskKey};

/// Finds the tasks that need a replica, so that one tenant's backlog hides no other's.
///
/// It only reads. An engine takes a task with an ordinary commit, which the store's lock on the
/// task decides. After another process commits a head that [is queued](Head::is_queued), call
/// [`Watchers::wake_queue`](super::Watchers::wake_queue) if you can; engines also look by themselves.
///
/// Engines ask for the tenants several times a second, so those answers must cost little, however
/// many tasks are queued or waiting.
#[async_trait]
pub trait Queue: Send + Sync {
    /// The tenants that have a task whose head [is queued](Head::is_queued).
    async fn queued_tenants(&self) -> Result<Vec<String>>;

    /// Up to `limit` of a tenant's queued tasks, in ascending order of [`Head::updated`].
    async fn queued(&self, tenant: &str, limit: usize) -> Result<Vec<(TaskKey, Head)>>;

    /// How many queued tasks a tenant has.
    async fn queue_length(&self, tenant: &str) -> Result<u64>;

    /// The tenants that have a task whose [`Head::expires`] has come.
    async fn overdue_tenants(&self) -> Result<Vec<String>>;

    /// Up to `limit` of those tasks of one tenant: each owner's longest overdue, then each owner's
    /// next, and so on.
    async fn overdue(&self, tenant: &str, limit: usize) -> Result<Vec<TaskKey>>;

    /// How many webhooks have a cursor behind their task's head.
    async fn pending_deliveries(&self) -> Result<u64>;
}
