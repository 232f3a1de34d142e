//! A memory store, one of whose commits goes wrong.

use std::sync::Arc;
use std::time::Duration;

use a2akit::store::*;
use a2akit::{Error, ErrorKind, Result, async_trait};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// It fails, and nothing is stored.
    Lost(ErrorKind),
    /// It is stored, and reports a failure.
    Unacknowledged,
    /// It is stored, and returns only when [`FaultyStore::release`] is notified.
    Slow,
    /// It fails only when [`FaultyStore::release`] is notified, and nothing is stored.
    SlowlyLost,
}

#[derive(Default)]
pub(crate) struct FaultyStore {
    inner: MemoryStore,
    planned: Mutex<Option<(usize, Fault)>>,
    pub(crate) release: Notify,
}

impl FaultyStore {
    pub(crate) fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Lets `good` commits through, and gives the next one the fault.
    pub(crate) fn plan(&self, good: usize, fault: Fault) {
        *self.planned.lock() = Some((good, fault));
    }

    pub(crate) fn has_struck(&self) -> bool {
        self.planned.lock().is_none()
    }

    fn due(&self) -> Option<Fault> {
        let mut planned = self.planned.lock();
        let (good, fault) = planned.take()?;
        *planned = good.checked_sub(1).map(|good| (good, fault));
        planned.is_none().then_some(fault)
    }
}

#[async_trait]
impl Store for FaultyStore {
    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let failure = |kind| Err(Error::new(kind, "the store failed").into());
        let fault = self.due();
        if let Some(Fault::Lost(kind)) = fault {
            return failure(kind);
        }
        if let Some(Fault::SlowlyLost) = fault {
            self.release.notified().await;
            return failure(ErrorKind::Unavailable);
        }
        let head = self.inner.commit(commit).await?;
        match fault {
            Some(Fault::Unacknowledged) => return failure(ErrorKind::Unavailable),
            Some(_) => self.release.notified().await,
            None => {}
        }
        Ok(head)
    }

    fn watchers(&self) -> &Watchers {
        self.inner.watchers()
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        self.inner.load(key).await
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        self.inner.read(key, after, limit).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.inner.list(query).await
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        self.inner.context_state(key, context_id).await
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        self.inner.renew(leases, ttl).await
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        self.inner.expired(limit).await
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        self.inner.put_webhook(key, webhook).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        self.inner.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.inner.delete_webhook(key, id).await
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        self.inner.claim_deliveries(limit, ttl, early).await
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        self.inner.update_delivery(delivery, delay, release).await
    }

    async fn sweep(&self) -> Result<()> {
        self.inner.sweep().await
    }
}
