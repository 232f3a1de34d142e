//! A few shared connections, on which every wait is bounded.
//!
//! sqlx's pool pings a connection on its return, with no time limit. That doubles the round trips of
//! a read, and a database that has gone silent can hold every connection for ever.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::{Address, Connection, Dialect, Fault, Result, Row, Statement, Value, scalar};
use crate::SqlOptions;

/// A large write gets one more second for each of these.
const SLOW_BYTES_A_SECOND: usize = 4 << 20;

/// After a connection fails to open, requests fail for this long without trying another. A busy
/// replica would otherwise swamp a database that is starting up.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Pool {
    pub(crate) dialect: &'static Dialect,
    address: Arc<Address>,
    options: SqlOptions,
    places: Semaphore,
    idle: Mutex<Vec<Connection>>,
    last_refusal: Mutex<Option<Instant>>,
}

impl Pool {
    pub(crate) fn new(address: Arc<Address>, options: SqlOptions, size: usize) -> Self {
        let places = Semaphore::new(size.clamp(1, 1024));
        let (idle, last_refusal) = Default::default();
        Self { dialect: address.dialect(), address, options, places, idle, last_refusal }
    }

    async fn connect(&self) -> Result<Connection> {
        if self.last_refusal.lock().is_some_and(|at| at.elapsed() < RECONNECT_PAUSE) {
            return Err(Fault::StillDown);
        }
        let connection = timeout(self.options.timeout, self.address.connect(&self.options)).await?;
        connection.inspect_err(|_| *self.last_refusal.lock() = Some(Instant::now()))
    }

    pub(crate) async fn session(&self) -> Result<Session<'_>> {
        let place = timeout(self.options.timeout, self.places.acquire()).await?;
        let _place = place.map_err(|_| Fault::Silent)?;
        let connection = self.idle.lock().pop();
        let (patience, untried) = (self.options.timeout, connection.is_some());
        Ok(Session { pool: self, connection, patience, untried, in_transaction: false, _place })
    }

    /// Runs one statement, which must be harmless to repeat.
    pub(crate) async fn query(&self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        self.session().await?.query(sql, values).await
    }
}

/// The use of one connection. If it ends within a statement or a transaction, the connection is
/// closed, and so the database rolls back.
pub(crate) struct Session<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    pub(crate) patience: Duration,
    /// Whether the connection has only been idle, and so may have died unnoticed.
    untried: bool,
    in_transaction: bool,
    _place: SemaphorePermit<'a>,
}

impl Session<'_> {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.pool.dialect
    }

    /// Begins a transaction, and returns the database's clock.
    pub(crate) async fn begin(&mut self) -> Result<i64> {
        let Dialect { begin, now, .. } = self.dialect();
        let clock = self.script(&format!("{begin}; SELECT {now}")).await?;
        self.in_transaction = true;
        scalar(&clock)
    }

    pub(crate) async fn commit(&mut self) -> Result<()> {
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    pub(crate) async fn script(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.run(Statement::Script(sql)).await
    }

    pub(crate) async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        self.run(Statement::Single(sql, values)).await
    }

    /// Runs `sql` on `rows`, which it reads as the table `input`. With no rows it does nothing.
    pub(crate) async fn bulk<const N: usize>(
        &mut self,
        columns: [&str; N],
        rows: &[[Value<'_>; N]],
        sql: &str,
    ) -> Result<Vec<Row>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let values = rows.as_flattened();
        let size = |value: &Value| if let Value::Bytes(bytes) = value { bytes.len() } else { 0 };
        let extra = values.iter().map(size).sum::<usize>() / SLOW_BYTES_A_SECOND;
        self.patience = self.patience.saturating_add(Duration::from_secs(extra as u64));
        self.run(Statement::Bulk { columns: &columns, values, sql }).await
    }

    async fn run(&mut self, statement: Statement<'_>) -> Result<Vec<Row>> {
        loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => Box::pin(self.pool.connect()).await?,
            };
            let untried = std::mem::take(&mut self.untried);
            match connection.run(statement, self.patience).await {
                Ok(rows) => {
                    self.connection = Some(connection);
                    return Ok(rows);
                }
                // On a full disk, a closed connection might not open again.
                Err(fault) if fault.stored_nothing() => {
                    let undone = connection.run(Statement::Script("ROLLBACK"), self.patience).await;
                    if !matches!(undone, Err(Fault::Silent)) {
                        (self.connection, self.in_transaction) = (Some(connection), false);
                    }
                    return Err(fault);
                }
                Err(fault) => {
                    self.pool.idle.lock().clear();
                    if !(untried && matches!(fault, Fault::Down(_))) {
                        return Err(fault);
                    }
                }
            }
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if !self.in_transaction {
            self.pool.idle.lock().extend(self.connection.take());
        }
    }
}
