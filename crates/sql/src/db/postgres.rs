//! What is particular to PostgreSQL.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, PgConnection};

use super::{Dialect, Result, Row, Statement, Value, gather, millis, query};
use crate::SqlOptions;

pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN",
    now: "(SELECT CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT))",
    for_update: "FOR UPDATE",
    skip_locked: "FOR UPDATE SKIP LOCKED",
    migration_lock: "pg_advisory_xact_lock(hashtext('a2akit'), hashtext(current_schema()))",
    sweep_lock: "pg_try_advisory_xact_lock(CAST(CAST('a2akit_tasks' AS regclass) AS BIGINT))",
    serial_key: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    bytes_type: "BYTEA",
    lanes: 2,
    write_connections: 4,
    count_shards: 32,
};

/// Every statement here is meant to walk an index. A plan that is kept from when the tables were
/// small, or made from old statistics, would scan them whole.
const PLANNER: &str = "SET plan_cache_mode = force_custom_plan; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET max_parallel_workers_per_gather = 0";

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
    // A replica that freezes within a transaction loses its locks before the others give up on them.
    let lock = millis(options.timeout).clamp(2, i32::MAX.into());
    let settings = format!(
        "{PLANNER}; SET default_transaction_isolation = 'read committed';
        SET client_min_messages = warning; SET lock_timeout = {lock};
        SET idle_in_transaction_session_timeout = {}; {}",
        lock / 2,
        if options.fsync { "" } else { "SET synchronous_commit = off" }
    );
    connection.execute(sqlx::raw_sql(AssertSqlSafe(settings))).await?;
    Ok(connection)
}

pub(super) async fn run(
    connection: &mut PgConnection,
    statement: Statement<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let answer = match statement {
        Statement::Script(sql) => connection.fetch(sqlx::raw_sql(AssertSqlSafe(sql))),
        Statement::Single(sql, values) => connection.fetch(query(sql, values)),
        Statement::Bulk { columns, values, sql } => {
            let arrays: Vec<_> = (1..=columns.len()).map(|number| format!("${number}")).collect();
            let (names, arrays) = (columns.join(", "), arrays.join(", "));
            let sql = format!("WITH input({names}) AS (SELECT * FROM unnest({arrays})) {sql}");
            let mut query = query(&sql, &[]);
            for column in 0..columns.len() {
                let (mut numbers, mut blobs) = (Vec::new(), Vec::new());
                for value in values[column..].iter().step_by(columns.len()) {
                    match *value {
                        Value::Int(number) => numbers.push(number),
                        Value::Bytes(bytes) => blobs.push(bytes),
                    }
                }
                query = if blobs.is_empty() { query.bind(numbers) } else { query.bind(blobs) };
            }
            connection.fetch(query)
        }
    };
    gather(answer, Row::Postgres, patience).await
}
