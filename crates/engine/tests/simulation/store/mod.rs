//! One process's view of the database: the shared `MemoryStore`, over a connection that can fail.

mod commits;
mod connection;
mod released;

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Result, async_trait};
use a2akit_engine::store::{
    Commit, CommitError, Delivery, Entry, Head, Lease, Owner, Page, Peeked, Query, Queue, Store,
    Stored, TaskKey, Watchers, Webhook, WebhookPut,
};
use bytes::Bytes;

use self::connection::Operation::{Poll, Read, Renew, Write};
pub(crate) use self::released::ReleasedStore;
use crate::process::Process;
use crate::world::World;

#[derive(Clone)]
pub(crate) struct FaultyStore {
    pub(crate) world: Arc<World>,
    pub(crate) process: Arc<Process>,
}

impl FaultyStore {
    fn database(&self) -> &dyn Store {
        &self.world.database
    }

    fn database_queue(&self) -> &dyn Queue {
        self.database().queue().expect("the memory store has a queue")
    }

    fn number(&self, key: &TaskKey) -> Option<usize> {
        self.world.record.lock().numbers.get(key).copied()
    }

    /// The database breaks ties by random ids and the wall clock, which no replay would repeat.
    fn in_order<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> &TaskKey) -> Vec<T> {
        items.sort_by_key(|item| self.number(key(item)));
        items
    }

    fn deliveries_in_order(&self, mut deliveries: Vec<Delivery>) -> Vec<Delivery> {
        deliveries.sort_by(|a, b| a.webhook.config.id.cmp(&b.webhook.config.id));
        deliveries
    }
}

#[async_trait]
impl Store for FaultyStore {
    fn watchers(&self) -> &Watchers {
        &self.process.watchers
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        self.call(Write, Some(&commit.key), self.commit_and_record(commit)).await
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        self.call(Read, Some(key), self.database().load(key)).await
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        self.call(Read, Some(key), async { Ok(self.read_recorded(key, after, limit)) }).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.call(Read, None, self.database().list(query)).await
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        self.call(Read, Some(key), self.database().context_state(key, context_id)).await
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        self.call(Renew, None, self.database().renew(leases, ttl)).await
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        let keys = self.call(Poll, None, self.database().expired(limit)).await?;
        Ok(self.in_order(keys, |key| key))
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        self.call(Write, Some(key), self.database().put_webhook(key, webhook)).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        self.call(Read, Some(key), self.database().webhooks(key)).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.call(Write, Some(key), self.database().delete_webhook(key, id)).await
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        let claim = self.database().claim_deliveries(limit, ttl, early);
        Ok(self.deliveries_in_order(self.call(Poll, None, claim).await?))
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        let update = self.database().update_delivery(delivery, delay, release);
        self.call(Write, Some(&delivery.key), update).await
    }

    async fn sweep(&self) -> Result<()> {
        self.call(Poll, None, self.database().sweep()).await
    }

    async fn ready(&self) -> Result<()> {
        self.call(Poll, None, self.database().ready()).await
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        self.call(Read, Some(key), self.database().peek(key)).await
    }

    async fn list_recent(&self, query: &Query, history: usize) -> Result<Page> {
        self.call(Read, None, self.database().list_recent(query, history)).await
    }

    async fn put_webhook_within(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut> {
        self.call(Write, Some(key), self.database().put_webhook_within(key, webhook, limit)).await
    }

    async fn claim_deliveries_except(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
        busy: &[Owner],
    ) -> Result<Vec<Delivery>> {
        let claim = self.database().claim_deliveries_except(limit, ttl, early, busy);
        Ok(self.deliveries_in_order(self.call(Poll, None, claim).await?))
    }
}

#[async_trait]
impl Queue for FaultyStore {
    async fn queued_tenants(&self) -> Result<Vec<String>> {
        let mut tenants = self.call(Poll, None, self.database_queue().queued_tenants()).await?;
        tenants.sort();
        Ok(tenants)
    }

    async fn queued(&self, tenant: &str, limit: usize) -> Result<Vec<(TaskKey, Head)>> {
        let all = self.call(Read, None, self.database_queue().queued(tenant, usize::MAX)).await?;
        Ok(self.in_order(all, |(key, _)| key).into_iter().take(limit).collect())
    }

    async fn queue_length(&self, tenant: &str) -> Result<u64> {
        self.call(Poll, None, self.database_queue().queue_length(tenant)).await
    }

    async fn overdue_tenants(&self) -> Result<Vec<String>> {
        let mut tenants = self.call(Poll, None, self.database_queue().overdue_tenants()).await?;
        tenants.sort();
        Ok(tenants)
    }

    async fn overdue(&self, tenant: &str, limit: usize) -> Result<Vec<TaskKey>> {
        let all = self.call(Read, None, self.database_queue().overdue(tenant, usize::MAX)).await?;
        Ok(self.in_order(all, |key| key).into_iter().take(limit).collect())
    }

    async fn pending_deliveries(&self) -> Result<u64> {
        self.call(Poll, None, self.database_queue().pending_deliveries()).await
    }
}
