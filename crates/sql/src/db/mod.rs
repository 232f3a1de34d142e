//! One way to run a statement on either database.
//!
//! Every column is a 64-bit integer or bytes, so any text survives and sorts alike on both.

mod advice;
mod connection;
mod fault;
mod gate;
mod pool;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod row;
mod source;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
mod statement;

use std::time::Duration;

pub(crate) use self::advice::MIGRATE_AS_OWNER;
pub(crate) use self::fault::{Fault, Result};
pub(crate) use self::gate::Turn;
pub(crate) use self::pool::{Pool, Session};
pub(crate) use self::row::{Row, scalar};
pub(crate) use self::source::Source;
pub(crate) use self::statement::{Column, Input, Value, blob, int};

/// The little that the two databases spell differently.
pub(crate) struct Dialect {
    pub(crate) begin: &'static str,
    /// The database's clock, in milliseconds since 1970.
    pub(crate) now: &'static str,
    pub(crate) for_update: &'static str,
    pub(crate) skip_locked: &'static str,
    /// Waits until no other transaction is migrating.
    pub(crate) migration_lock: &'static str,
    /// Answers 0 for a database that has never been migrated. It needs no rights.
    pub(crate) has_tables: &'static str,
    /// Whether it has GRANT.
    pub(crate) has_roles: bool,
    /// True unless another transaction is sweeping.
    pub(crate) sweep_lock: &'static str,
    pub(crate) serial_key: &'static str,
    pub(crate) bytes_type: &'static str,
    /// Spells bytes that are given in hexadecimal.
    pub(crate) bytes_literal: fn(hex: &str) -> String,
    /// Spells where one run of bytes is within another, which is 0 if it is not there.
    pub(crate) position: fn(part: &str, whole: &str) -> String,
    /// Whether it has LISTEN and NOTIFY.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    pub(crate) notifies: bool,
    /// Whether one statement can write to two tables.
    pub(crate) chains_writes: bool,
    /// How many group commits may be under way at once.
    pub(crate) lanes: usize,
    pub(crate) write_connections: usize,
    /// How many rows each count is spread over, so that transactions seldom wait for one.
    pub(crate) count_shards: u64,
}

/// A duration that can be added to the clock with no overflow.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(1 << 60) as i64
}
