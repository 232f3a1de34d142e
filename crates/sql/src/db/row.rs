//! The rows that a statement answers with, read by the names of their columns.

use std::borrow::Cow;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use sqlx::Row as _;

use super::{Fault, Result};
use crate::digest::Digest;

pub(crate) enum Row {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::sqlite::SqliteRow),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::postgres::PgRow),
}

macro_rules! get {
    ($row:expr, $column:expr) => {
        Ok(match $row {
            #[cfg(feature = "sqlite")]
            Row::Sqlite(row) => row.try_get($column)?,
            #[cfg(feature = "postgres")]
            Row::Postgres(row) => row.try_get($column)?,
        })
    };
}

impl Row {
    pub(crate) fn int(&self, column: &str) -> Result<i64> {
        get!(self, column)
    }

    /// An integer that is never negative.
    pub(crate) fn count(&self, column: &str) -> Result<u64> {
        self.int(column)?.try_into().map_err(|_| Fault::Unreadable(format!("{column} is negative")))
    }

    pub(crate) fn nullable_int(&self, column: &str) -> Result<Option<i64>> {
        get!(self, column)
    }

    pub(crate) fn bytes(&self, column: &str) -> Result<&[u8]> {
        get!(self, column)
    }

    pub(crate) fn nullable_bytes(&self, column: &str) -> Result<Option<&[u8]>> {
        get!(self, column)
    }

    pub(crate) fn text(&self, column: &str) -> Result<Cow<'_, str>> {
        self.bytes(column).map(String::from_utf8_lossy)
    }

    pub(crate) fn digest(&self, column: &str) -> Result<Digest> {
        let digest = self.bytes(column)?.try_into();
        digest.map_err(|_| Fault::Unreadable(format!("{column} has the wrong length")))
    }

    fn only_value(&self) -> Result<Option<i64>> {
        get!(self, 0)
    }
}

/// The number that a statement such as `SELECT count(*)` answers with. NULL or no row is 0.
pub(crate) fn scalar(rows: &[Row]) -> Result<i64> {
    Ok(rows.first().map(Row::only_value).transpose()?.flatten().unwrap_or(0))
}

/// Gathers an answer of any length, as long as it keeps coming.
pub(super) async fn gather<R>(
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
