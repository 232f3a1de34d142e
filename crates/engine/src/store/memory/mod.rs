//! The store that keeps tasks in this process.

mod listing;
mod log;
mod outbox;
mod schedule;
mod snapshot;
mod tasks;

use std::time::Duration;

use a2akit_core::Result;
use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::snapshot::Snapshot;
use self::tasks::Tasks;
use super::*;

/// Keeps tasks in memory, within a [`Retention`]. They end with the process.
pub struct MemoryStore {
    tasks: Mutex<Tasks>,
    watchers: Watchers,
    epoch: Instant,
}

impl MemoryStore {
    /// An empty store.
    pub fn new(retention: Retention) -> Self {
        let watchers = Watchers::default();
        let tasks = Mutex::new(Tasks::new(retention, watchers.clone()));
        Self { tasks, watchers, epoch: Instant::now() }
    }

    fn now(&self) -> i64 {
        millis(self.epoch.elapsed())
    }

    fn after(&self, delay: Duration) -> i64 {
        self.now().saturating_add(millis(delay))
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new(Retention::default())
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
        let (snapshot, now) = (commit.snapshot.as_ref().map(Snapshot::new), self.now());
        self.tasks.lock().commit(commit, snapshot, now)
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        let found =
            self.tasks.lock().records.get(key).map(|it| (it.view(true), it.progress.clone()));
        found.map(|(view, progress)| Ok(Stored::new(view.head, view.fold()?, progress))).transpose()
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        Ok(self.tasks.lock().records.get(key).and_then(|record| record.read(after, limit)))
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        let (views, more, total) = self.tasks.lock().list(query);
        let tasks = views.iter().map(|view| Ok((view.head, view.fold()?)));
        Ok(Page { tasks: tasks.collect::<Result<_>>()?, more, total })
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        let context = key.sibling(context_id);
        Ok(self.tasks.lock().listing.context_state(&context).and_then(|state| state.clone()))
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        let (expires, mut tasks) = (self.after(ttl), self.tasks.lock());
        leases.iter().for_each(|(key, lease)| tasks.renew(key, *lease, expires));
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
        let tasks = &mut *self.tasks.lock();
        let Some(record) = tasks.records.get_mut(key) else { return Ok(WebhookPut::NoTask) };
        let known = tasks.outbox.webhooks(key);
        let replaces = known.iter().any(|other| other.config.id == webhook.config.id);
        if !replaces && known.len() >= limit {
            return Ok(WebhookPut::Full);
        }
        record.head.has_webhooks = true;
        tasks.outbox.put(key, webhook, record.head.sequence);
        Ok(if replaces { WebhookPut::Replaced } else { WebhookPut::Added })
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        let tasks = self.tasks.lock();
        Ok(tasks.records.contains_key(key).then(|| tasks.outbox.webhooks(key)))
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.tasks.lock().outbox.delete(key, id);
        Ok(())
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        Ok(self.tasks.lock().outbox.claim(limit, self.now(), self.after(early), self.after(ttl)))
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
        self.tasks.lock().sweep(self.now(), 4096);
        Ok(())
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        let tasks = self.tasks.lock();
        Ok(tasks.records.get(key).map(|record| Peeked::new(record.head, record.progress.clone())))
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
