//! What is particular to PostgreSQL.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, PgConnection, Postgres};

use super::row::gather;
use super::statement::{Query, Statement, query};
use super::{Dialect, Fault, Input, Result, Row, Value, millis};
use crate::SqlOptions;

pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
    now: "(SELECT CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT))",
    for_update: "FOR UPDATE",
    skip_locked: "FOR UPDATE SKIP LOCKED",
    migration_lock: "pg_advisory_xact_lock(hashtext('a2akit'), hashtext(current_schema()))",
    sweep_lock: "pg_try_advisory_xact_lock(CAST(CAST('a2akit_tasks' AS regclass) AS BIGINT))",
    serial_key: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    bytes_type: "BYTEA",
    bytes_literal: |hex| format!("decode('{hex}', 'hex')"),
    position: |part, whole| format!("position({part} IN {whole})"),
    notifies: true,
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

/// The statements that give the store its settings. Each begins with `set`.
pub(super) fn settings(set: &str, options: &SqlOptions) -> String {
    let lock = millis(options.timeout).clamp(2, i32::MAX.into());
    let mut settings = Vec::from(PLANNER.map(String::from));
    settings.push("client_min_messages = warning".into());
    settings.push(format!("lock_timeout = {lock}"));
    // A replica that freezes within a transaction loses its locks before the others give up on them.
    settings.push(format!("idle_in_transaction_session_timeout = {}", lock / 2));
    if !options.fsync {
        settings.push("synchronous_commit = off".into());
    }
    settings.iter().map(|setting| format!("{set} {setting};")).collect()
}

pub(super) fn address(url: &str) -> sqlx::Result<PgConnectOptions> {
    let address = url.parse::<PgConnectOptions>()?.disable_statement_logging();
    Ok(match address.get_application_name() {
        Some(_) => address,
        None => address.application_name("a2akit"),
    })
}

pub(super) async fn connect(
    address: &PgConnectOptions,
    options: &SqlOptions,
) -> Result<PgConnection> {
    let mut connection = address.connect().await?;
    let script = settings("SET", options) + "SET default_transaction_isolation = 'read committed'";
    connection.execute(sqlx::raw_sql(AssertSqlSafe(script))).await?;
    Ok(connection)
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
    statement: Statement<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let answer = match statement {
        Statement::Script(sql) => connection.fetch(sqlx::raw_sql(AssertSqlSafe(sql))),
        Statement::Single(sql, values) => connection.fetch(query(sql, values)),
        Statement::Bulk(sql, input) => connection.fetch(bulk_query(sql, input)),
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
