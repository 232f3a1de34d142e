//! One way to run a statement on either database.
//!
//! Every column is a 64-bit integer or bytes, so any text survives and sorts alike on both.

mod fault;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::Duration;

use a2akit_core::{Error, ErrorKind};
use futures_util::{Stream, StreamExt};
use sqlx::{AssertSqlSafe, Row as _};

pub(crate) use self::fault::{Fault, Result};
pub(crate) use self::pool::{Pool, Session};
use crate::SqlOptions;

/// The little that the two databases spell differently.
pub(crate) struct Dialect {
    pub(crate) begin: &'static str,
    /// The database's clock, in milliseconds since 1970.
    pub(crate) now: &'static str,
    pub(crate) for_update: &'static str,
    pub(crate) skip_locked: &'static str,
    /// Waits until no other transaction is migrating.
    pub(crate) migration_lock: &'static str,
    /// True unless another transaction is sweeping.
    pub(crate) sweep_lock: &'static str,
    pub(crate) serial_key: &'static str,
    pub(crate) bytes_type: &'static str,
    /// How many group commits may be under way at once.
    pub(crate) lanes: usize,
    pub(crate) write_connections: usize,
    /// How many rows each count is spread over, so that transactions seldom wait for one.
    pub(crate) count_shards: u64,
}

/// Where a database is.
pub(crate) enum Address {
    #[cfg(feature = "sqlite")]
    Sqlite(Box<sqlx::sqlite::SqliteConnectOptions>),
    #[cfg(feature = "postgres")]
    Postgres(Box<sqlx::postgres::PgConnectOptions>),
}

impl Address {
    /// The errors never repeat the address, which may hold a password.
    pub(crate) fn parse(address: &str, options: &SqlOptions) -> Result<Self, Error> {
        let problem = match address.split_once(':') {
            #[cfg(feature = "sqlite")]
            Some(("sqlite", path)) => match sqlite::address(path, options) {
                Ok(address) => return Ok(Self::Sqlite(address.into())),
                Err(problem) => problem.into(),
            },
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => match postgres::address(address) {
                Ok(address) => return Ok(Self::Postgres(address.into())),
                Err(error) => format!("the PostgreSQL URL is not valid: {error}"),
            },
            #[cfg(not(all(feature = "sqlite", feature = "postgres")))]
            Some((name, _)) if ["sqlite", "postgres", "postgresql"].contains(&name) => {
                _ = options;
                format!("this program was built without the {name} store")
            }
            _ => "a SQL store is sqlite:PATH or postgres://USER:PASSWORD@HOST/DATABASE".into(),
        };
        Err(Error::new(ErrorKind::InvalidParams, problem))
    }

    pub(crate) fn dialect(&self) -> &'static Dialect {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(_) => &sqlite::DIALECT,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => &postgres::DIALECT,
        }
    }

    async fn connect(&self, options: &SqlOptions) -> Result<Connection> {
        Ok(match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(address) => Connection::Sqlite(sqlite::connect(address, options).await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => {
                Connection::Postgres(postgres::connect(address, options).await?)
            }
        })
    }
}

/// A parameter of a statement.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Int(Option<i64>),
    Bytes(&'a [u8]),
}

pub(crate) fn int(number: impl TryInto<i64>) -> Value<'static> {
    Value::Int(Some(number.try_into().unwrap_or(i64::MAX)))
}

/// A duration that can be added to the clock with no overflow.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(1 << 60) as i64
}

#[derive(Clone, Copy)]
enum Statement<'a> {
    /// Any number of statements, with no parameters.
    Script(&'a str),
    /// One statement, with the parameters `$1`, `$2` and so on.
    Single(&'a str, &'a [Value<'a>]),
    /// One statement that reads `values` as the table `input`, which has these columns.
    Bulk { columns: &'a [&'a str], values: &'a [Value<'a>], sql: &'a str },
}

enum Connection {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::SqliteConnection),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::PgConnection),
}

impl Connection {
    async fn run(&mut self, statement: Statement<'_>, patience: Duration) -> Result<Vec<Row>> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => sqlite::run(connection, statement, patience).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(connection) => postgres::run(connection, statement, patience).await,
        }
    }
}

type Query<D> = sqlx::query::Query<'static, D, <D as sqlx::Database>::Arguments>;

/// `sql` is made only of this crate's own text and of numbers.
fn query<D: sqlx::Database>(sql: &str, values: &[Value<'_>]) -> Query<D>
where
    for<'a> Option<i64>: sqlx::Encode<'a, D> + sqlx::Type<D>,
    for<'a> &'a [u8]: sqlx::Encode<'a, D> + sqlx::Type<D>,
{
    values.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, value| match *value {
        Value::Int(number) => query.bind(number),
        Value::Bytes(bytes) => query.bind(bytes),
    })
}

/// Gathers an answer of any length, as long as it keeps coming.
async fn gather<R>(
    mut answer: impl Stream<Item = sqlx::Result<R>> + Unpin,
    wrap: fn(R) -> Row,
    patience: Duration,
) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    while let Some(row) = tokio::time::timeout(patience, answer.next()).await? {
        rows.push(wrap(row?));
    }
    Ok(rows)
}

pub(crate) enum Row {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::sqlite::SqliteRow),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::postgres::PgRow),
}

macro_rules! getter {
    ($name:ident -> $type:ty) => {
        pub(crate) fn $name(&self, column: usize) -> Result<$type> {
            Ok(match self {
                #[cfg(feature = "sqlite")]
                Self::Sqlite(row) => row.try_get(column)?,
                #[cfg(feature = "postgres")]
                Self::Postgres(row) => row.try_get(column)?,
            })
        }
    };
}

impl Row {
    getter!(int -> i64);
    getter!(nullable -> Option<i64>);
    getter!(bytes -> &[u8]);
}

/// The number that a statement such as `SELECT count(*)` answers with. NULL or no row is 0.
pub(crate) fn scalar(rows: &[Row]) -> Result<i64> {
    Ok(rows.first().map(|row| row.nullable(0)).transpose()?.flatten().unwrap_or(0))
}
