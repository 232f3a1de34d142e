//! The store: opening it, and which part answers each call.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use a2akit_core::{Error, ErrorKind, Result};
use a2akit_engine::store::*;
use async_trait::async_trait;
use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;

use crate::batch::Batcher;
use crate::db::{self, Address, Pool, Value, int};
use crate::record::task_digest;
use crate::{SqlOptions, commit, log, news, queue, schema, sweep, tasks, webhooks};

/// How long the result of a readiness probe is used, so that asking often costs little.
const PROBE_LASTS: Duration = Duration::from_millis(500);
/// The most that a probe writes after a commit has found no room.
const LARGEST_PROBE: usize = 8 << 20;
/// What a probe then adds for that commit's index entries.
const INDEX_BYTES: usize = 128 << 10;

/// Keeps tasks in SQLite or PostgreSQL. Any number of processes may share one database.
pub struct SqlStore {
    database: Arc<Database>,
    commits: Batcher<commit::Encoded, commit::Verdict>,
    reads: Batcher<log::Read, log::Entries>,
    probe: tokio::sync::Mutex<Option<(Instant, Result<()>)>>,
    _news: AbortOnDropHandle<()>,
}

#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(crate) struct Database {
    pub(crate) address: Arc<Address>,
    pub(crate) options: SqlOptions,
    /// Tells this store's notifications from those of others.
    pub(crate) name: String,
    pub(crate) readers: Pool,
    pub(crate) writers: Pool,
    pub(crate) watchers: Watchers,
    /// The size of the last commit that found no room. The store is not ready until that fits.
    pub(crate) unfit_bytes: AtomicUsize,
}

impl SqlStore {
    /// Opens `sqlite:PATH`, which is created if it is missing, or `postgres://…`, and creates or
    /// migrates the tables. It needs a tokio runtime.
    pub async fn open(address: &str) -> Result<Self> {
        Self::open_with(address, SqlOptions::default()).await
    }

    /// As [`open`](Self::open), with other options.
    pub async fn open_with(address: &str, options: SqlOptions) -> Result<Self> {
        let address = Arc::new(Address::parse(address, &options)?);
        let dialect = address.dialect();
        let database = Arc::new(Database {
            readers: Pool::new(address.clone(), options, options.read_connections),
            writers: Pool::new(address.clone(), options, dialect.write_connections),
            address,
            options,
            name: a2akit_core::new_id(),
            watchers: Watchers::default(),
            unfit_bytes: AtomicUsize::new(0),
        });
        let found = schema::migrate(&database.writers).await.map_err(|fault| {
            Error::new(ErrorKind::Unavailable, format!("the store cannot be opened: {fault}"))
        })?;
        if found > schema::VERSION {
            let problem = format!(
                "the store has schema version {found}, and this program knows only up to {}: \
                 upgrade the program",
                schema::VERSION
            );
            return Err(Error::new(ErrorKind::UnsupportedOperation, problem));
        }
        let (writing, reading) = (database.clone(), database.clone());
        Ok(Self {
            commits: Batcher::new(dialect.lanes, options.timeout, move |jobs| {
                commit::run(writing.clone(), jobs)
            }),
            reads: Batcher::new(2, options.timeout, move |jobs| log::run(reading.clone(), jobs)),
            probe: tokio::sync::Mutex::default(),
            _news: AbortOnDropHandle::new(tokio::spawn(news::follow(database.clone()))),
            database,
        })
    }

    /// Writes a record of no task and removes it, which a full or read-only database refuses.
    async fn try_a_write(&self, bytes: usize) -> db::Result<()> {
        // Random, so that it cannot be compressed.
        let body: Vec<_> = (0..=bytes / 8).flat_map(|_| Lease::random().0.to_le_bytes()).collect();
        let values = [int(Lease::random().0), Value::Bytes(&body)];
        let mut session = self.database.writers.session().await?;
        session.begin().await?;
        session.query("INSERT INTO a2akit_records VALUES (0, $1, 0, $2)", &values).await?;
        let undo = "DELETE FROM a2akit_records WHERE task = 0 AND place = $1";
        session.query(undo, &values[..1]).await?;
        session.commit().await
    }
}

#[async_trait]
impl Store for SqlStore {
    fn watchers(&self) -> &Watchers {
        &self.database.watchers
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let encoded = commit::Encoded::new(commit).map_err(Error::from)?;
        Ok(self.commits.ask(encoded).await??)
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        Ok(tasks::load(&self.database.readers, key).await?)
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        self.reads.ask(log::Read { task: task_digest(key), after, limit: limit.max(1) }).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        Ok(tasks::list(&self.database.readers, query).await?)
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        Ok(tasks::context_state(&self.database.readers, key, context_id).await?)
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        Ok(tasks::renew(&self.database.writers, leases, ttl).await?)
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(tasks::expired(&self.database.readers, limit).await?)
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
        Ok(webhooks::put(&self.database.writers, key, webhook, limit).await?)
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        Ok(tasks::peek(&self.database.readers, key).await?)
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        Ok(webhooks::list(&self.database.readers, key).await?)
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        Ok(webhooks::delete(&self.database.writers, key, id).await?)
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        Ok(webhooks::claim(&self.database.writers, limit, ttl, early).await?)
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        Ok(webhooks::update(&self.database.writers, delivery, delay, release).await?)
    }

    async fn sweep(&self) -> Result<()> {
        Ok(sweep::run(&self.database.writers, &self.database.options.retention).await?)
    }

    async fn ready(&self) -> Result<()> {
        let (mut probe, unfit) = (self.probe.lock().await, &self.database.unfit_bytes);
        let room = unfit.load(Relaxed);
        if let Some((at, result)) = &*probe
            && at.elapsed() < PROBE_LASTS
            && (room == 0 || result.is_err())
        {
            return result.clone();
        }
        let bytes = if room == 0 { 0 } else { (room + INDEX_BYTES).min(LARGEST_PROBE) };
        let result = self.try_a_write(bytes).await.map_err(Error::from);
        if result.is_ok() {
            unfit.store(0, Relaxed);
        }
        *probe = Some((Instant::now(), result.clone()));
        result
    }
}

#[async_trait]
impl Queue for SqlStore {
    async fn queued_tenants(&self) -> Result<Vec<String>> {
        Ok(queue::queued_tenants(&self.database.readers).await?)
    }

    async fn queued(&self, tenant: &str, limit: usize) -> Result<Vec<(TaskKey, Head)>> {
        Ok(queue::queued(&self.database.readers, tenant, limit).await?)
    }

    async fn queue_length(&self, tenant: &str) -> Result<u64> {
        Ok(queue::length(&self.database.readers, tenant).await?)
    }

    async fn overdue_tenants(&self) -> Result<Vec<String>> {
        Ok(queue::overdue_tenants(&self.database.readers).await?)
    }

    async fn overdue(&self, tenant: &str, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(queue::overdue(&self.database.readers, tenant, limit).await?)
    }

    async fn pending_deliveries(&self) -> Result<u64> {
        Ok(queue::pending_deliveries(&self.database.readers).await?)
    }
}
