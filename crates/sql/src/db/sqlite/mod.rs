//! What is particular to SQLite.

mod location;

use std::time::{Duration, Instant};

use sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Executor, SqliteConnection};

pub(crate) use self::location::Location;
use super::row::gather;
use super::statement::{Statement, query};
use super::{Dialect, Fault, Input, Result, Row};
use crate::SqlOptions;

const PAGE_BYTES: u32 = 4096;
const ROWS_A_STATEMENT: usize = 64;
/// The code of the error that says that another connection has the lock.
const BUSY: &str = "5";

/// A write transaction has the whole file to itself, so nothing else needs a lock.
pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN IMMEDIATE",
    now: "(SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER))",
    for_update: "",
    skip_locked: "",
    migration_lock: "SELECT 1",
    has_tables: "SELECT count(*) FROM sqlite_schema WHERE name = 'a2akit_schema'",
    has_roles: false,
    sweep_lock: "TRUE",
    serial_key: "INTEGER PRIMARY KEY",
    bytes_type: "BLOB",
    bytes_literal: |hex| format!("x'{hex}'"),
    position: |part, whole| format!("instr({whole}, {part})"),
    notifies: false,
    chains_writes: false,
    lanes: 1,
    write_connections: 1,
    count_shards: 1,
};

fn connect_options(location: &Location, options: &SqlOptions) -> SqliteConnectOptions {
    let address = SqliteConnectOptions::new()
        .filename(&location.path)
        .create_if_missing(location.creates)
        .page_size(PAGE_BYTES)
        .synchronous(if options.fsync {
            SqliteSynchronous::Full
        } else {
            SqliteSynchronous::Normal
        })
        // On macOS a plain fsync leaves the data in the drive's cache. Elsewhere these do nothing.
        .pragma("fullfsync", if options.fsync { "ON" } else { "OFF" })
        .pragma("checkpoint_fullfsync", "ON")
        .busy_timeout((options.timeout / 2).min(Duration::from_secs(3600)))
        .pragma("journal_size_limit", (64 << 20).to_string())
        // A temporary file would need a descriptor, and there may be none left.
        .pragma("temp_store", "MEMORY")
        .statement_cache_capacity(256)
        .disable_statement_logging();
    match options.max_file_bytes {
        Some(bytes) => {
            address.pragma("max_page_count", (bytes / u64::from(PAGE_BYTES)).max(1).to_string())
        }
        None => address,
    }
}

pub(super) async fn connect(location: &Location, options: &SqlOptions) -> Result<SqliteConnection> {
    let began = Instant::now();
    let mut connection = connect_options(location, options).connect().await?;
    // The change to WAL does not wait for a lock, so processes that start together must try again.
    while let Err(error) = connection.execute("PRAGMA journal_mode = WAL").await {
        let code = error.as_database_error().and_then(|error| error.code());
        if code.as_deref() != Some(BUSY) || began.elapsed() > options.timeout / 2 {
            return Err(error.into());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    // The first read opens the log's files.
    connection.execute("SELECT count(*) FROM sqlite_schema").await?;
    Ok(connection)
}

/// There is no network to fail, so a connection is sound for as long as its thread lives.
pub(super) fn survives(fault: &Fault) -> bool {
    !matches!(fault, Fault::Down(sqlx::Error::WorkerCrashed))
}

pub(super) async fn run(
    connection: &mut SqliteConnection,
    statement: Statement<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let answer = match statement {
        Statement::Script(sql) => connection.fetch(query(sql, &[])),
        Statement::Single(sql, values) => connection.fetch(query(sql, values)),
        Statement::Bulk(sql, input) => return run_bulk(connection, sql, input, patience).await,
    };
    gather(answer, Row::Sqlite, patience).await
}

/// SQLite has no arrays, so this runs the statement on a few rows at a time.
async fn run_bulk(
    connection: &mut SqliteConnection,
    sql: &str,
    Input { names, values }: &Input<'_>,
    patience: Duration,
) -> Result<Vec<Row>> {
    let placeholders = format!("({})", vec!["?"; names.len()].join(","));
    let mut answer = Vec::new();
    let mut rest = &values[..];
    while !rest.is_empty() {
        // Powers of two, so that few statements need preparing.
        let count = 1 << (rest.len() / names.len()).min(ROWS_A_STATEMENT).ilog2();
        let (now, later) = rest.split_at(count * names.len());
        let rows = vec![placeholders.as_str(); count].join(",");
        let sql = format!("WITH input({}) AS (VALUES {rows}) {sql}", names.join(", "));
        answer.extend(gather(connection.fetch(query(&sql, now)), Row::Sqlite, patience).await?);
        rest = later;
    }
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn commits_ask_for_a_full_fsync() {
        let folder = tempfile::tempdir().unwrap();
        let location = Location { path: folder.path().join("tasks.db"), creates: true };
        for fsync in [true, false] {
            let options = SqlOptions { fsync, ..SqlOptions::default() };
            let mut connection = connect(&location, &options).await.unwrap();
            let sql = "SELECT * FROM pragma_fullfsync, pragma_checkpoint_fullfsync";
            let set: (bool, bool) = sqlx::query_as(sql).fetch_one(&mut connection).await.unwrap();
            assert_eq!(set, (fsync, true));
            let level = sqlx::query_scalar::<_, i64>("PRAGMA synchronous");
            let (normal, full) = (1, 2);
            let expected = if fsync { full } else { normal };
            assert_eq!(level.fetch_one(&mut connection).await.unwrap(), expected);
        }
    }
}
