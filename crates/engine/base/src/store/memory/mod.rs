//! The store that keeps tasks in this process.
//!
//! One lock guards [`Tasks`]. Whatever costs as much as a task, such as folding or encoding it,
//! is done outside that lock, on a [`View`](record::View).

mod ledger;
mod listing;
mod log;
mod outbox;
mod oversight;
mod record;
mod retention;
mod schedule;
mod snapshot;
mod tasks;
#[cfg(test)]
mod tests;
mod usage;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Result, Weight};
use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::oversight::Books;
use self::record::Wanted;
use self::snapshot::Snapshot;
use self::tasks::Tasks;
use super::{
    Commit, CommitError, Delivery, Entry, Head, Lease, Oversight, Owner, PAGE_BYTES, Page, Peeked,
    Query, Queue, Retention, Store, Stored, TaskKey, Watchers, Webhook, WebhookPut,
};

/// Keeps tasks in memory, within a [`Retention`]. They end with the process.
pub struct MemoryStore {
    tasks: Mutex<Tasks>,
    books: Mutex<Books>,
    watchers: Watchers,
    epoch: Instant,
}

impl MemoryStore {
    /// An empty store.
    pub fn new(retention: Retention) -> Self {
        let watchers = Watchers::default();
        let tasks = Mutex::new(Tasks::new(retention, watchers.clone()));
        Self { tasks, books: Mutex::default(), watchers, epoch: Instant::now() }
    }

    fn now(&self) -> i64 {
        millis(self.epoch.elapsed())
    }

    fn after(&self, delay: Duration) -> i64 {
        self.now().saturating_add(millis(delay))
    }

    /// The snapshot of a task whose ending brought none, as a cancel or an expiry does.
    fn fold_snapshot(&self, key: &TaskKey) -> Option<Snapshot> {
        let view = self.tasks.lock().records.get(key)?.view(Wanted::ALL);
        Some(Snapshot::new(&Arc::new(view.fold().ok()?)))
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new(Retention::default())
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

#[async_trait]
impl Store for MemoryStore {
    fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let now = self.now();
        let ended = commit.snapshot.as_ref().filter(|task| task.status.state.is_terminal());
        let snapshot = ended.map(Snapshot::new);
        let head = self.tasks.lock().commit(commit, snapshot, now)?;
        if head.state.is_terminal()
            && ended.is_none()
            && let Some(snapshot) = self.fold_snapshot(&commit.key)
        {
            self.tasks.lock().offer_snapshot(&commit.key, &head, snapshot, now);
        }
        Ok(head)
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        let (view, progress) = match self.tasks.lock().records.get(key) {
            Some(record) => (record.view(Wanted::ALL), record.progress.clone()),
            None => return Ok(None),
        };
        Ok(Some(Stored::new(view.head, view.fold()?, progress)))
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        let tasks = self.tasks.lock();
        Ok(tasks.records.get(key).map(|record| Peeked::new(record.head, record.progress.clone())))
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        Ok(self.tasks.lock().records.get(key).and_then(|record| record.read(after, limit)))
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.list_recent(query, usize::MAX).await
    }

    async fn list_recent(&self, query: &Query, history: usize) -> Result<Page> {
        let wanted = Wanted { messages: history, artifacts: query.artifacts };
        let (views, mut page) = self.tasks.lock().list(query, wanted);
        let mut bytes = 0;
        for view in views {
            if bytes >= PAGE_BYTES {
                page.more = true;
                break;
            }
            let head = view.head;
            let task = view.fold()?;
            bytes += task.weight();
            page.tasks.push((head, task));
        }
        Ok(page)
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        let context = key.sibling(context_id);
        Ok(self.tasks.lock().listing.context(&context).and_then(|context| context.state.clone()))
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        let expires = self.after(ttl);
        let mut tasks = self.tasks.lock();
        for (key, lease) in leases {
            tasks.renew(key, *lease, expires);
        }
        Ok(())
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(self.tasks.lock().expiries.earliest(self.now(), limit))
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        Ok(self.put_webhook_within(key, webhook, usize::MAX).await? != WebhookPut::NoTask)
    }

    async fn put_webhook_within(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut> {
        self.tasks.lock().put_webhook(key, webhook, limit, self.now())
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        let tasks = self.tasks.lock();
        let webhooks = || tasks.outbox.webhooks(key).cloned().collect();
        Ok(tasks.records.contains_key(key).then(webhooks))
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.tasks.lock().change(key, |tasks| tasks.outbox.delete(key, id));
        Ok(())
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        self.claim_deliveries_except(limit, ttl, early, &[]).await
    }

    async fn claim_deliveries_except(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
        busy: &[Owner],
    ) -> Result<Vec<Delivery>> {
        let outbox = &mut self.tasks.lock().outbox;
        let due = outbox.due(limit, self.now(), self.after(early), busy);
        Ok(outbox.claim(due, self.after(ttl)))
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        Ok(self.tasks.lock().outbox.update(delivery, self.after(delay), release))
    }

    async fn sweep(&self) -> Result<()> {
        self.tasks.lock().sweep(self.now(), retention::FULL_SWEEP);
        Ok(())
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    fn oversight(&self) -> Option<&dyn Oversight> {
        Some(self)
    }
}

#[async_trait]
impl Queue for MemoryStore {
    async fn queued_tenants(&self) -> Result<Vec<String>> {
        Ok(self.tasks.lock().queued.tenants(i64::MAX))
    }

    async fn queued(&self, tenant: &str, limit: usize) -> Result<Vec<(TaskKey, Head)>> {
        let tasks = self.tasks.lock();
        let oldest = tasks.queued.until(tenant, i64::MAX).take(limit);
        Ok(oldest.map(|(_, key)| (key.clone(), tasks.records[key].head)).collect())
    }

    async fn queue_length(&self, tenant: &str) -> Result<u64> {
        Ok(self.tasks.lock().queued.count(tenant) as u64)
    }

    async fn overdue_tenants(&self) -> Result<Vec<String>> {
        Ok(self.tasks.lock().expiries.tenants(self.now()))
    }

    async fn overdue(&self, tenant: &str, limit: usize) -> Result<Vec<TaskKey>> {
        let tasks = self.tasks.lock();
        let overdue = tasks.expiries.until(tenant, self.now()).map(|(_, key)| (key, key));
        Ok(schedule::in_turns(overdue, limit).into_iter().cloned().collect())
    }

    async fn pending_deliveries(&self) -> Result<u64> {
        Ok(self.tasks.lock().outbox.pending() as u64)
    }
}
