//! What is particular to PostgreSQL.

mod address;
mod listener;
mod parameters;
pub(crate) mod pooler;
mod servers;
mod tls;
mod tunnel;
mod verifier;

use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor, PgConnection, Postgres};

pub(crate) use self::address::Address;
pub(crate) use self::listener::open_listener;
pub(crate) use self::servers::Servers;
use super::row::gather;
use super::statement::{Query, Statement, query};
use super::{Dialect, Fault, Input, Result, Row, Value, millis};
use crate::SqlOptions;

/// What `pg_stat_activity` calls the store, unless its URL gives a name.
const APPLICATION_NAME: &str = "a2akit";

pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
    now: "(SELECT CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT))",
    for_update: "FOR UPDATE",
    skip_locked: "FOR UPDATE SKIP LOCKED",
    // A role's limit on statements is meant for its everyday work.
    migration_lock: "SET LOCAL statement_timeout = 0;
        SELECT pg_advisory_xact_lock(hashtext('a2akit'), hashtext(current_schema()))",
    has_tables: "SELECT count(*) FROM pg_tables
        WHERE schemaname = current_schema() AND tablename = 'a2akit_schema'",
    has_roles: true,
    sweep_lock: "pg_try_advisory_xact_lock(CAST(CAST('a2akit_tasks' AS regclass) AS BIGINT))",
    serial_key: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    bytes_type: "BYTEA",
    bytes_literal: |hex| format!("decode('{hex}', 'hex')"),
    position: |part, whole| format!("position({part} IN {whole})"),
    notifies: true,
    chains_writes: true,
    lanes: 2,
    write_connections: 3,
    count_shards: 32,
};

/// Every statement here is meant to walk an index. A plan that is kept from when the tables were
/// small, or made from old statistics, would scan them whole.
const PLANNER: [&str; 7] = [
    "plan_cache_mode = force_custom_plan",
    "jit = off",
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "max_parallel_workers_per_gather = 0",
];

/// Whose the server's session is, and so what may be left on it.
pub(super) enum Tenure {
    /// The store's own. It keeps the store's settings and prepared statements.
    Own,
    /// The host's. Each transaction begins with these settings, which end with it.
    Lent { settings: String },
    /// A pooler's. The same, and no statement is kept, since the next may run in another session.
    Pooled { settings: String },
}

impl Tenure {
    pub(super) fn lent(options: &SqlOptions) -> Self {
        Self::Lent { settings: settings(Lasting::Transaction, options, &[]) }
    }

    pub(super) fn transaction_settings(&self) -> Option<&str> {
        match self {
            Self::Own => None,
            Self::Lent { settings } | Self::Pooled { settings } => Some(settings),
        }
    }
}

enum Lasting {
    Session,
    Transaction,
}

/// The statements that give the store its settings.
fn settings(lasting: Lasting, options: &SqlOptions, of_address: &[(&str, String)]) -> String {
    let lock = millis(options.timeout).clamp(2, i32::MAX.into());
    let mut settings = Vec::from(PLANNER.map(String::from));
    settings.push("client_min_messages = warning".into());
    settings.push("default_transaction_isolation = 'read committed'".into());
    settings.push(format!("lock_timeout = {lock}"));
    // A replica that freezes within a transaction loses its locks before the others give up on them.
    settings.push(format!("idle_in_transaction_session_timeout = {}", lock / 2));
    if !options.fsync {
        settings.push("synchronous_commit = off".into());
    }
    let is_local = matches!(lasting, Lasting::Transaction);
    let set = if is_local { "SET LOCAL" } else { "SET" };
    let mut script: String = settings.iter().map(|setting| format!("{set} {setting};")).collect();
    for (name, value) in of_address {
        // SET would take a quoted search path for the name of one schema.
        let value = value.replace('\\', "\\\\").replace('\'', "''");
        script += &format!("SELECT set_config('{name}', E'{value}', {is_local});");
    }
    script
}

pub(super) async fn connect(
    address: &Address,
    options: &SqlOptions,
) -> Result<(PgConnection, Tenure)> {
    let (mut connection, _) = address.servers.connect(options.timeout).await?;
    let settings = |lasting| settings(lasting, options, &address.settings);
    if address.is_pooled || !pooler::is_direct(&mut connection).await? {
        return Ok((connection, Tenure::Pooled { settings: settings(Lasting::Transaction) }));
    }
    connection.execute(sqlx::raw_sql(AssertSqlSafe(settings(Lasting::Session)))).await?;
    Ok((connection, Tenure::Own))
}

/// A connection is sound if the server answered with an error that does not end it.
pub(super) fn survives(fault: &Fault) -> bool {
    match fault {
        Fault::Full(_) | Fault::Refused(_) => true,
        // The wait for a lock ran out.
        Fault::Down(sqlx::Error::Database(error)) => {
            error.code().is_some_and(|code| code == "55P03")
        }
        _ => false,
    }
}

pub(super) async fn run(
    connection: &mut PgConnection,
    tenure: &Tenure,
    statement: Statement<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let keeps = !matches!(tenure, Tenure::Pooled { .. });
    let answer = match statement {
        Statement::Script(sql) => connection.fetch(sqlx::raw_sql(AssertSqlSafe(sql))),
        Statement::Single(sql, values) => connection.fetch(query(sql, values).persistent(keeps)),
        Statement::Bulk(sql, input) => connection.fetch(bulk_query(sql, input).persistent(keeps)),
    };
    let rows = gather(answer, Row::Postgres, patience).await?;
    // Or each connection would keep, outside any budget, the room for the largest task it has seen.
    sqlx::Connection::shrink_buffers(connection);
    Ok(rows)
}

/// Sends each column as one array, so that the statement is the same for any number of rows.
fn bulk_query(sql: &str, Input { names, values }: &Input<'_>) -> Query<Postgres> {
    let arrays: Vec<_> = (1..=names.len()).map(|number| format!("${number}")).collect();
    let input =
        format!("input({}) AS (SELECT * FROM unnest({}))", names.join(", "), arrays.join(", "));
    let mut query = query(&format!("WITH {input} {sql}"), &[]);
    for column in 0..names.len() {
        let mut numbers = Vec::new();
        let mut blobs = Vec::new();
        for value in values[column..].iter().step_by(names.len()) {
            match *value {
                Value::Int(number) => numbers.push(number),
                Value::Bytes(bytes) => blobs.push(bytes),
            }
        }
        query = if blobs.is_empty() { query.bind(numbers) } else { query.bind(blobs) };
    }
    query
}
