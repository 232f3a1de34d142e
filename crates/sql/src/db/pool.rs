//! A few shared connections, on which every wait is bounded.
//!
//! sqlx's pool pings a connection on its return, with no time limit. That doubles the round trips of
//! a read, and a database that has gone silent can hold every connection for ever. It also serves
//! its waiters in the order that they came, where this one has them take turns.
//!
//! Connections are opened at the start and closed only if they break, so the store goes on when
//! the process has run out of file descriptors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::connection::{Connection, Step};
use super::gate::{Gate, Permit};
use super::statement::Statement;
use super::{Dialect, Fault, Input, Result, Row, Source, Turn, Value, scalar};
use crate::SqlOptions;

/// A large write gets one more second for each of these.
const SLOW_BYTES_A_SECOND: usize = 4 << 20;

/// After a connection fails to open, requests fail for this long without trying another. A busy
/// replica would otherwise swamp a database that is starting up.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Pool {
    pub(crate) dialect: &'static Dialect,
    source: Arc<Source>,
    options: SqlOptions,
    size: usize,
    gate: Gate,
    idle: Mutex<Vec<Connection>>,
    last_refusal: Mutex<Option<Instant>>,
}

impl Pool {
    pub(crate) fn new(source: Arc<Source>, options: SqlOptions, size: usize) -> Arc<Self> {
        let size = size.clamp(1, 1024);
        Arc::new(Self {
            dialect: source.dialect(),
            source,
            options,
            size,
            gate: Gate::new(size),
            idle: Mutex::default(),
            last_refusal: Mutex::default(),
        })
    }

    /// Opens all its connections. Any that the database has no room for are tried when needed.
    pub(crate) async fn fill(&self) {
        if self.source.lends() {
            return;
        }
        let open = self.idle.lock().len();
        for _ in open..self.size {
            match self.source_connection().await {
                Ok(connection) => self.keep(connection),
                Err(fault) => return tracing::warn!(%fault, "the task store lacks a connection"),
            }
        }
    }

    async fn source_connection(&self) -> Result<Connection> {
        timeout(self.options.timeout, self.source.connect(&self.options)).await?
    }

    async fn connect(&self) -> Result<Connection> {
        if self.last_refusal.lock().is_some_and(|at| at.elapsed() < RECONNECT_PAUSE) {
            return Err(Fault::StillDown);
        }
        let connection = self.source_connection().await;
        if matches!(connection, Err(ref fault) if !matches!(fault, Fault::Silent)) {
            *self.last_refusal.lock() = Some(Instant::now());
        }
        connection
    }

    fn keep(&self, connection: Connection) {
        if !self.source.lends() {
            self.idle.lock().push(connection);
        }
    }

    pub(crate) async fn session(self: &Arc<Self>, turn: impl Into<Turn>) -> Result<Session> {
        let permit = timeout(self.options.timeout, self.gate.enter(turn.into())).await?;
        let connection = self.idle.lock().pop();
        Ok(Session {
            pool: self.clone(),
            untried: connection.is_some(),
            connection,
            patience: self.options.timeout,
            in_statement: false,
            in_transaction: false,
            permit,
        })
    }

    /// Runs one statement, which must be harmless to repeat.
    pub(crate) async fn query(
        self: &Arc<Self>,
        turn: impl Into<Turn>,
        sql: &str,
        values: &[Value<'_>],
    ) -> Result<Vec<Row>> {
        self.session(turn).await?.query(sql, values).await
    }
}

/// The use of one connection. If it ends within a statement or a transaction, that is rolled back.
pub(crate) struct Session {
    pool: Arc<Pool>,
    connection: Option<Connection>,
    /// How long the database may stay silent.
    pub(crate) patience: Duration,
    /// Whether the connection has only been idle, and so may have died unnoticed.
    untried: bool,
    in_statement: bool,
    in_transaction: bool,
    permit: Option<Permit>,
}

impl Session {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.pool.dialect
    }

    /// Begins a transaction, and returns the database's clock.
    pub(crate) async fn begin(&mut self) -> Result<i64> {
        self.in_transaction = true;
        scalar(&self.send(Step::Begin).await?)
    }

    pub(crate) async fn commit(&mut self) -> Result<()> {
        self.send(Step::Within(Statement::Script("COMMIT"))).await?;
        self.in_transaction = false;
        Ok(())
    }

    pub(crate) async fn script(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.run(Statement::Script(sql)).await
    }

    pub(crate) async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        self.run(Statement::Single(sql, values)).await
    }

    /// Runs `sql`, which reads the table `input`. With no rows it does nothing.
    pub(crate) async fn bulk(&mut self, sql: &str, input: &Input<'_>) -> Result<Vec<Row>> {
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let extra = Duration::from_secs((input.bytes() / SLOW_BYTES_A_SECOND) as u64);
        self.patience = self.patience.saturating_add(extra);
        self.run(Statement::Bulk(sql, input)).await
    }

    /// As [`bulk`](Self::bulk), for a write that must not be repeated if its answer is lost.
    pub(crate) async fn bulk_once(&mut self, sql: &str, input: &Input<'_>) -> Result<Vec<Row>> {
        self.untried = false;
        self.bulk(sql, input).await
    }

    async fn run(&mut self, statement: Statement<'_>) -> Result<Vec<Row>> {
        let step = if self.in_transaction { Step::Within } else { Step::Alone };
        self.send(step(statement)).await
    }

    async fn send(&mut self, step: Step<'_>) -> Result<Vec<Row>> {
        loop {
            let connection = match &mut self.connection {
                Some(connection) => connection,
                None => self.connection.insert(Box::pin(self.pool.connect()).await?),
            };
            let untried = std::mem::take(&mut self.untried);
            self.in_statement = true;
            let fault = match connection.take(step, self.pool.dialect, self.patience).await {
                Ok(rows) => {
                    self.in_statement = false;
                    return Ok(rows);
                }
                Err(fault) if connection.survives(&fault) => return Err(fault),
                Err(fault) => fault,
            };
            // What broke this connection has most likely broken the idle ones too.
            self.pool.idle.lock().clear();
            if let Some(broken) = self.connection.take() {
                broken.close();
            }
            if !(untried && matches!(fault, Fault::Down(_))) {
                return Err(fault);
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if !self.in_statement && !self.in_transaction {
            return self.pool.keep(connection);
        }
        let unsettled = Unsettled(Some(connection));
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(unsettled.roll_back(self.pool.clone(), self.permit.take()));
        }
    }
}

/// A connection that was left within a statement or a transaction. Dropping it closes it.
struct Unsettled(Option<Connection>);

impl Unsettled {
    /// Saves the connection if it can: with no descriptor or disk to spare, another might not open.
    async fn roll_back(mut self, pool: Arc<Pool>, _permit: Option<Permit>) {
        let Some(connection) = &mut self.0 else { return };
        let settled =
            match connection.run(Statement::Script("ROLLBACK"), pool.options.timeout).await {
                Ok(_) => true,
                Err(Fault::Silent) => false,
                // SQLite objects if there was no transaction.
                Err(fault) => connection.survives(&fault),
            };
        if let Some(connection) = self.0.take_if(|_| settled) {
            pool.keep(connection);
        }
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        if let Some(connection) = self.0.take() {
            connection.close();
        }
    }
}
