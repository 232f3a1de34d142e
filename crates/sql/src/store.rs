//! The store: opening it, and which part answers each call.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;
use a2akit_engine::store::{
    Commit, CommitError, Delivery, Entry, Head, Lease, Oversight, Owner, Page, Peeked, Query,
    Queue, Store, Stored, TaskKey, Watchers, Webhook, WebhookPut,
};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use crate::batch::Batcher;
use crate::content::Wanted;
use crate::database::Database;
use crate::db::Source;
use crate::probe::Probe;
use crate::webhooks::CursorUpdate;
use crate::write::append::{self, Append};
use crate::write::{Action, EncodedCommit, Outcome, Write, commit_weight};
use crate::{
    SqlOptions, compact, list, log, news, oversight, queue, sweep, tasks, webhooks, write,
};

/// How many batches of log reads may be under way at once.
const READ_LANES: usize = 2;
/// With one batch of appends at a time, each is as large as it can be.
const APPEND_LANES: usize = 1;
/// A larger commit gains nothing from the short way, and is not worth sending twice.
const APPEND_BYTES: u64 = 64 << 10;

/// Keeps tasks in SQLite or PostgreSQL. Any number of processes may share one database.
pub struct SqlStore {
    database: Arc<Database>,
    writes: Arc<Batcher<Write, Outcome>>,
    appends: Batcher<Append, Option<Head>>,
    reads: Batcher<log::Read, log::Entries>,
    probe: Probe,
    _background: [AbortOnDropHandle<()>; 2],
    #[cfg(feature = "postgres")]
    listener: AbortOnDropHandle<()>,
}

impl SqlStore {
    /// Opens `sqlite:PATH`, which is created if it is missing, or `postgres://…`, and creates or
    /// migrates the tables. It needs a tokio runtime. After a [`Migration`](crate::Migration), it
    /// needs no right to create tables.
    pub async fn open(address: &str) -> Result<Self> {
        Self::open_with(address, SqlOptions::default()).await
    }

    /// As [`open`](Self::open), with other options.
    pub async fn open_with(address: &str, options: SqlOptions) -> Result<Self> {
        Self::start(Source::parse(address)?, options).await
    }

    /// As [`open_with`](Self::open_with), on your own pool.
    ///
    /// The store borrows a connection for each statement or transaction, and leaves no setting on
    /// it. It opens one more with the pool's connect options, to listen to other replicas. Lease
    /// renewals wait for the pool like any other work, so leave it connections to spare. Behind a
    /// pooler in transaction mode, give its connections a `statement_cache_capacity` of 0.
    ///
    /// ```no_run
    /// # use a2akit_sql::{SqlOptions, SqlStore};
    /// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
    /// let pool = sqlx::PgPool::connect("postgres://localhost/app").await?;
    /// let store = SqlStore::from_postgres_pool(pool.clone(), SqlOptions::default()).await?;
    /// # Ok(()) }
    /// ```
    #[cfg(feature = "postgres")]
    pub async fn from_postgres_pool(pool: sqlx::PgPool, options: SqlOptions) -> Result<Self> {
        Self::start(Source::PostgresPool(pool), options).await
    }

    /// As [`open_with`](Self::open_with), on your own pool.
    ///
    /// The store borrows a connection for each statement or transaction, and changes none of its
    /// pragmas, so [`SqlOptions::fsync`] and [`SqlOptions::max_file_bytes`] do nothing. Use WAL
    /// mode, or reads and writes will wait for each other.
    #[cfg(feature = "sqlite")]
    pub async fn from_sqlite_pool(pool: sqlx::SqlitePool, options: SqlOptions) -> Result<Self> {
        Self::start(Source::SqlitePool(pool), options).await
    }

    /// Hears of other replicas' commits at `address`, a direct URL of the same PostgreSQL database.
    ///
    /// This is for a store that is opened through a pooler in transaction mode, which cannot pass
    /// notifications on. Such a store otherwise learns of those commits within a second.
    #[cfg(feature = "postgres")]
    pub fn listen_at(mut self, address: &str) -> Result<Self> {
        let servers = news::notify::direct_servers(&self.database.source, address)?;
        self.listener = news::notify::listen(self.database.clone(), Some(servers));
        Ok(self)
    }

    // Boxed here, or the whole store would be compiled again in each crate that opens one.
    fn start(source: Source, options: SqlOptions) -> BoxFuture<'static, Result<Self>> {
        Box::pin(Database::open(source, options).map_ok(Self::on))
    }

    fn on(database: Database) -> Self {
        let (options, database) = (database.options, Arc::new(database));
        let writes = Arc::new(Batcher::new(database.dialect().lanes, options.timeout, {
            let database = database.clone();
            move |jobs| write::run(database.clone(), jobs)
        }));
        let appends = Batcher::new(APPEND_LANES, options.timeout, {
            let database = database.clone();
            move |jobs| append::run(database.clone(), jobs)
        });
        let reads = Batcher::new(READ_LANES, options.timeout, {
            let database = database.clone();
            move |jobs| log::run(database.clone(), jobs)
        });
        let background = [
            tokio::spawn(news::follow(database.clone())),
            tokio::spawn(compact::run(database.clone(), writes.clone())),
        ];
        let _background = background.map(AbortOnDropHandle::new);
        Self {
            #[cfg(feature = "postgres")]
            listener: news::notify::listen(database.clone(), None),
            database,
            writes,
            appends,
            reads,
            probe: Probe::default(),
            _background,
        }
    }
}

/// Shows no address, which may hold a password.
impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").field("options", &self.database.options).finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for SqlStore {
    fn watchers(&self) -> &Watchers {
        &self.database.watchers
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        let weight = commit_weight(commit);
        if self.database.dialect().chains_writes
            && weight <= APPEND_BYTES
            && let Some(chunks) = commit.only_chunks()
            && let Some(head) =
                self.appends.ask(&commit.key, weight, || Append::new(commit, chunks)).await?
        {
            return Ok(head);
        }
        let encode = || {
            let encoded = Box::new(EncodedCommit::new(commit)?);
            Ok(Write::new(&commit.key, Action::Commit(encoded)))
        };
        Ok(self.writes.ask(&commit.key, weight, encode).await??)
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        Ok(tasks::load(&self.database, key, Wanted::ALL).await?)
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        Ok(tasks::peek(&self.database, key).await?)
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        self.reads.ask(key, 0, || Ok(log::Read::new(key, after, limit))).await
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.list_recent(query, usize::MAX).await
    }

    async fn list_recent(&self, query: &Query, history: usize) -> Result<Page> {
        Ok(list::list(&self.database, query, history).await?)
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        Ok(tasks::context_state(&self.database, key, context_id).await?)
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        Ok(tasks::renew(&self.database, leases, ttl).await?)
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(queue::expired(&self.database, limit).await?)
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
        Ok(webhooks::put(&self.database, key, webhook, limit).await?)
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        Ok(webhooks::list(&self.database, key).await?)
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        Ok(webhooks::delete(&self.database, key, id).await?)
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
        let found = webhooks::find_due(&self.database, limit, early, busy).await?;
        Ok(webhooks::claim(&self.database, &found, ttl, early).await?)
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        let update = CursorUpdate::new(delivery, delay, release);
        let write = || Ok(Write::new(&delivery.key, Action::Cursor(update)));
        Ok(self.writes.ask(&delivery.key, 0, write).await?.is_ok())
    }

    async fn sweep(&self) -> Result<()> {
        sweep::run(&self.database).await?;
        Ok(oversight::prune(&self.database).await?)
    }

    async fn ready(&self) -> Result<()> {
        self.probe.ready(&self.database).await
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    fn oversight(&self) -> Option<&dyn Oversight> {
        Some(&*self.database)
    }
}

#[async_trait]
impl Queue for SqlStore {
    async fn queued_tenants(&self) -> Result<Vec<String>> {
        Ok(queue::queued_tenants(&self.database).await?)
    }

    async fn queued(&self, tenant: &str, limit: usize) -> Result<Vec<(TaskKey, Head)>> {
        Ok(queue::queued(&self.database, tenant, limit).await?)
    }

    async fn queue_length(&self, tenant: &str) -> Result<u64> {
        Ok(queue::length(&self.database, tenant).await?)
    }

    async fn overdue_tenants(&self) -> Result<Vec<String>> {
        Ok(queue::overdue_tenants(&self.database).await?)
    }

    async fn overdue(&self, tenant: &str, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(queue::overdue(&self.database, tenant, limit).await?)
    }

    async fn pending_deliveries(&self) -> Result<u64> {
        Ok(queue::pending_deliveries(&self.database).await?)
    }
}
