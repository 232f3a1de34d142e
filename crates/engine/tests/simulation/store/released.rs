//! A store as someone wrote it for the first release. Each later method keeps its default body.

use std::time::Duration;

use a2akit_core::{Result, async_trait};
use a2akit_engine::store::{
    Commit, CommitError, Delivery, Entry, Head, Lease, Page, Query, Store, Stored, TaskKey,
    Watchers, Webhook,
};
use bytes::Bytes;

use super::FaultyStore;

pub(crate) struct ReleasedStore(pub(crate) FaultyStore);

#[async_trait]
impl Store for ReleasedStore {
    fn watchers(&self) -> &Watchers {
        self.0.watchers()
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        self.0.commit(commit).await
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        self.0.load(key).await
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        self.0.read(key, after, limit).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.0.list(query).await
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        self.0.context_state(key, context_id).await
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        self.0.renew(leases, ttl).await
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        self.0.expired(limit).await
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        self.0.put_webhook(key, webhook).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        self.0.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.0.delete_webhook(key, id).await
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        self.0.claim_deliveries(limit, ttl, early).await
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        self.0.update_delivery(delivery, delay, release).await
    }

    async fn sweep(&self) -> Result<()> {
        self.0.sweep().await
    }
}
