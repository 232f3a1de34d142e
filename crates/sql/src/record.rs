//! How keys, heads and counts are laid out in the tables.

use std::collections::BTreeMap;

use a2akit_core::TaskState;
use a2akit_engine::store::{Head, Lease, TaskKey};
use sha2::{Digest as _, Sha256};

use crate::db::{Fault, Result, Row, Session, Value, int};

/// The places in `a2akit_records` that are not part of the log.
pub(crate) const SNAPSHOT: i64 = 0;
pub(crate) const ARTIFACTS: i64 = -1;
pub(crate) const PROGRESS: i64 = -2;

/// Stands for a list of names of any length. At 128 bits, no caller can find a name that has the
/// digest of another caller's.
pub(crate) type Digest = [u8; 16];

pub(crate) fn digest(names: &[&str]) -> Digest {
    let mut hash = Sha256::new();
    for name in names {
        hash.update((name.len() as u64).to_be_bytes());
        hash.update(name);
    }
    let hash = hash.finalize();
    std::array::from_fn(|index| hash[index])
}

pub(crate) fn task_digest(key: &TaskKey) -> Digest {
    digest(&[key.tenant(), key.owner(), key.id()])
}

pub(crate) fn read_digest(row: &Row, column: usize) -> Result<Digest> {
    row.bytes(column)?.try_into().map_err(|_| Fault::Unreadable("a digest's length".into()))
}

/// Reads the columns `tenant, owner, id`, which begin the row.
pub(crate) fn read_key(row: &Row) -> Result<TaskKey> {
    let text = |column| row.bytes(column).map(String::from_utf8_lossy);
    Ok(TaskKey::new(text(0)?, text(1)?, text(2)?))
}

pub(crate) const HEAD: &str =
    "sequence, messages, bytes, state, updated, listed, has_webhooks, lease, expires";

/// Reads the columns of [`HEAD`], which begin the row.
pub(crate) fn read_head(row: &Row) -> Result<Head> {
    let mut head = Head::default();
    head.sequence = row.int(0)? as u64;
    head.messages = row.int(1)? as u64;
    head.bytes = row.int(2)? as u64;
    head.state = TaskState::from_number(row.int(3)? as i32)
        .ok_or_else(|| Fault::Unreadable("an unknown state".into()))?;
    head.updated = row.int(4)?;
    head.listed = row.int(5)? == 1;
    head.has_webhooks = row.int(6)? == 1;
    head.lease = row.nullable(7)?.map(Lease);
    head.expires = row.nullable(8)?;
    Ok(head)
}

/// The scope that counts every finished task.
pub(crate) const FINISHED: Digest = [0; 16];

/// A transaction's changes to `a2akit_counts`.
#[derive(Default)]
pub(crate) struct Counts(BTreeMap<(Digest, i64), i64>);

impl Counts {
    pub(crate) fn add(&mut self, scope: Digest, head: &Head, change: i64) {
        if head.listed {
            *self.0.entry((scope, head.state as i64)).or_default() += change;
        }
        if head.state.is_terminal() {
            *self.0.entry((FINISHED, 0)).or_default() += change;
        }
    }

    /// Comes last in a transaction and locks its rows in order, so it cannot deadlock.
    pub(crate) async fn store(&self, session: &mut Session<'_>) -> Result<()> {
        let shard = Lease::random().0 as u64 % session.dialect().count_shards;
        let mut rows = Vec::new();
        for ((scope, state), change) in self.0.iter().filter(|(_, change)| **change != 0) {
            rows.push([Value::Bytes(scope), int(*state), int(shard), int(*change)]);
        }
        let sql = "INSERT INTO a2akit_counts SELECT * FROM input WHERE TRUE
            ON CONFLICT (scope, state, shard) DO UPDATE SET tasks = a2akit_counts.tasks + excluded.tasks";
        session.bulk(["scope", "state", "shard", "tasks"], &rows, sql).await.map(drop)
    }
}
