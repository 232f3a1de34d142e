//! What is particular to SQLite.

use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Executor, SqliteConnection};

use super::{Dialect, Result, Row, Statement, gather, query};
use crate::SqlOptions;

const PAGE_BYTES: u32 = 4096;
const ROWS_A_STATEMENT: usize = 64;

/// A write transaction has the whole file to itself, so nothing else needs a lock.
pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN IMMEDIATE",
    now: "(SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER))",
    for_update: "",
    skip_locked: "",
    migration_lock: "1",
    sweep_lock: "TRUE",
    serial_key: "INTEGER PRIMARY KEY",
    bytes_type: "BLOB",
    lanes: 1,
    write_connections: 1,
    count_shards: 1,
};

pub(super) fn address(
    path: &str,
    options: &SqlOptions,
) -> Result<SqliteConnectOptions, &'static str> {
    let path = path.strip_prefix("//").unwrap_or(path);
    // SQLite would give each connection a database of its own for these.
    if path.is_empty() || path.starts_with(":memory:") || path.starts_with("file:") {
        return Err("a SQLite store needs the path of a file, as in sqlite:tasks.db");
    }
    let address = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .page_size(PAGE_BYTES)
        .synchronous(if options.fsync {
            SqliteSynchronous::Full
        } else {
            SqliteSynchronous::Normal
        })
        .busy_timeout((options.timeout / 2).min(Duration::from_secs(3600)))
        .pragma("journal_size_limit", (64 << 20).to_string())
        .statement_cache_capacity(256)
        .disable_statement_logging();
    Ok(match options.max_file_bytes {
        Some(bytes) => {
            address.pragma("max_page_count", (bytes / u64::from(PAGE_BYTES)).max(1).to_string())
        }
        None => address,
    })
}

pub(super) async fn connect(
    address: &SqliteConnectOptions,
    options: &SqlOptions,
) -> Result<SqliteConnection> {
    let (mut connection, began) = (address.connect().await?, std::time::Instant::now());
    // The change to WAL does not wait for a lock, so processes that start together must try again.
    while let Err(error) = connection.execute("PRAGMA journal_mode = WAL").await {
        let busy = error.as_database_error().and_then(|it| it.code()).is_some_and(|it| it == "5");
        if !busy || began.elapsed() > options.timeout / 2 {
            return Err(error.into());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(connection)
}

pub(super) async fn run(
    connection: &mut SqliteConnection,
    statement: Statement<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let answer = match statement {
        Statement::Script(sql) => connection.fetch(query(sql, &[])),
        Statement::Single(sql, values) => connection.fetch(query(sql, values)),
        Statement::Bulk { columns, mut values, sql } => {
            let (names, row) =
                (columns.join(", "), format!("({})", vec!["?"; columns.len()].join(",")));
            let mut rows = Vec::new();
            while !values.is_empty() {
                // Powers of two, so that few statements need preparing.
                let count = 1 << (values.len() / columns.len()).min(ROWS_A_STATEMENT).ilog2();
                let (now, later) = values.split_at(count * columns.len());
                let input = vec![row.as_str(); count].join(",");
                let sql = format!("WITH input({names}) AS (VALUES {input}) {sql}");
                rows.extend(
                    gather(connection.fetch(query(&sql, now)), Row::Sqlite, patience).await?,
                );
                values = later;
            }
            return Ok(rows);
        }
    };
    gather(answer, Row::Sqlite, patience).await
}
