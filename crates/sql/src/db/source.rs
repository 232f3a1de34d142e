//! Where connections come from: an address, or a pool of the host's own.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind};
use sqlx::pool::PoolConnection;

#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "sqlite")]
use super::sqlite;
use super::statement::Statement;
use super::{Dialect, Fault, Result, Row};
use crate::SqlOptions;

pub(crate) enum Source {
    #[cfg(feature = "sqlite")]
    SqliteFile(Box<sqlx::sqlite::SqliteConnectOptions>),
    #[cfg(feature = "sqlite")]
    SqlitePool(sqlx::SqlitePool),
    #[cfg(feature = "postgres")]
    PostgresServer(Box<sqlx::postgres::PgConnectOptions>),
    #[cfg(feature = "postgres")]
    PostgresPool(sqlx::PgPool),
}

impl Source {
    /// The errors never repeat the address, which may hold a password.
    pub(crate) fn parse(address: &str, options: &SqlOptions) -> Result<Self, Error> {
        let problem = match address.split_once(':') {
            #[cfg(feature = "sqlite")]
            Some(("sqlite", path)) => match sqlite::address(path, options) {
                Ok(address) => return Ok(Self::SqliteFile(address.into())),
                Err(problem) => problem.into(),
            },
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => match postgres::address(address) {
                Ok(address) => return Ok(Self::PostgresServer(address.into())),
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
            Self::SqliteFile(_) | Self::SqlitePool(_) => &sqlite::DIALECT,
            #[cfg(feature = "postgres")]
            Self::PostgresServer(_) | Self::PostgresPool(_) => &postgres::DIALECT,
        }
    }

    /// Whether its connections are the host's, which the store gives back as it found them.
    pub(super) fn lends(&self) -> bool {
        match self {
            #[cfg(feature = "sqlite")]
            Self::SqliteFile(_) => false,
            #[cfg(feature = "postgres")]
            Self::PostgresServer(_) => false,
            _ => true,
        }
    }

    /// The settings that each transaction needs, because a lent connection cannot keep them.
    #[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
    pub(super) fn transaction_settings(&self, options: &SqlOptions) -> Option<String> {
        match self {
            #[cfg(feature = "postgres")]
            Self::PostgresPool(_) => Some(postgres::settings("SET LOCAL", options)),
            _ => None,
        }
    }

    /// What a connection that is opened only to migrate does first.
    pub(crate) fn migration_settings(&self) -> Option<&'static str> {
        match self {
            // A new index is sorted there, and may not fit in memory.
            #[cfg(feature = "sqlite")]
            Self::SqliteFile(_) => Some("PRAGMA temp_store = FILE"),
            _ => None,
        }
    }

    /// Where to open a connection that listens to other replicas, if the database has those.
    #[cfg(feature = "postgres")]
    pub(crate) fn listener_address(&self) -> Option<sqlx::postgres::PgConnectOptions> {
        match self {
            Self::PostgresServer(address) => Some((**address).clone()),
            Self::PostgresPool(pool) => Some((*pool.connect_options()).clone()),
            #[cfg(feature = "sqlite")]
            _ => None,
        }
    }

    pub(super) async fn connect(&self, options: &SqlOptions) -> Result<Connection> {
        Ok(match self {
            #[cfg(feature = "sqlite")]
            Self::SqliteFile(address) => {
                Connection::Sqlite(Held::Own(sqlite::connect(address, options).await?))
            }
            #[cfg(feature = "sqlite")]
            Self::SqlitePool(pool) => Connection::Sqlite(Held::Lent(pool.acquire().await?)),
            #[cfg(feature = "postgres")]
            Self::PostgresServer(address) => {
                Connection::Postgres(Held::Own(postgres::connect(address, options).await?))
            }
            #[cfg(feature = "postgres")]
            Self::PostgresPool(pool) => Connection::Postgres(Held::Lent(pool.acquire().await?)),
        })
    }
}

pub(super) enum Held<D: sqlx::Database> {
    Own(D::Connection),
    /// Dropping it gives it back to the host's pool.
    Lent(PoolConnection<D>),
}

impl<D: sqlx::Database> Held<D> {
    fn get(&mut self) -> &mut D::Connection {
        match self {
            Self::Own(connection) => connection,
            Self::Lent(connection) => connection,
        }
    }

    fn close(self) {
        if let Self::Lent(connection) = self {
            drop(connection.detach());
        }
    }
}

pub(super) enum Connection {
    #[cfg(feature = "sqlite")]
    Sqlite(Held<sqlx::Sqlite>),
    #[cfg(feature = "postgres")]
    Postgres(Held<sqlx::Postgres>),
}

impl Connection {
    pub(super) async fn run(
        &mut self,
        statement: Statement<'_>,
        patience: Duration,
    ) -> Result<Vec<Row>> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(held) => sqlite::run(held.get(), statement, patience).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(held) => postgres::run(held.get(), statement, patience).await,
        }
    }

    /// Whether the connection can still be used after this fault.
    pub(super) fn survives(&self, fault: &Fault) -> bool {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(_) => sqlite::survives(fault),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => postgres::survives(fault),
        }
    }

    /// Closes it even if it is lent, since it may be within a transaction.
    pub(super) fn close(self) {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(held) => held.close(),
            #[cfg(feature = "postgres")]
            Self::Postgres(held) => held.close(),
        }
    }
}
