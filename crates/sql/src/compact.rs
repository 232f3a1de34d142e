//! Folds the artifacts of tasks whose commits brought no snapshot, such as canceled ones.
//!
//! A commit only marks its task, so one that a crash leaves behind is found by any replica.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;
use a2akit_engine::store::TaskKey;
use futures_util::future::try_join_all;

use crate::batch::Batcher;
use crate::content::Wanted;
use crate::database::Database;
use crate::db::{self, Fault, blob, int, scalar};
use crate::digest::key_digest;
use crate::layout::FOLDED_BYTES;
use crate::task_row::{KEY, read_key};
use crate::tasks;
use crate::turns::Party;
use crate::write::{Action, Compaction, Outcome, Write};

/// How often to look for tasks that other processes marked.
const LOOK_EVERY: Duration = Duration::from_secs(10);
/// A round takes at most this many tasks, and no more once they have this much content.
const ROUND_TASKS: usize = 32;
const ROUND_BYTES: u64 = 1 << 20;

/// Compacts tasks, for ever.
pub(crate) async fn run(database: Arc<Database>, writes: Arc<Batcher<Write, Outcome>>) {
    loop {
        match round(&database, &writes).await {
            Ok(0) => _ = tokio::time::timeout(LOOK_EVERY, database.compaction_due.notified()).await,
            Ok(_) => {}
            // The cause is in the log already, and the tasks can still be read.
            Err(_) => tokio::time::sleep(LOOK_EVERY).await,
        }
    }
}

/// Returns how many tasks it found.
async fn round(database: &Database, writes: &Batcher<Write, Outcome>) -> Result<usize> {
    let keys = marked(database).await?;
    try_join_all(keys.iter().map(|key| compact(database, writes, key))).await?;
    Ok(keys.len())
}

/// The newest come first, so that those that a migration marked delay none of today's.
async fn marked(database: &Database) -> db::Result<Vec<TaskKey>> {
    let sql = format!(
        "SELECT {KEY}, bytes FROM a2akit_tasks WHERE needs_compaction = 1
        ORDER BY number DESC LIMIT {ROUND_TASKS}"
    );
    let mut keys = Vec::new();
    let mut bytes = 0;
    for row in database.readers.query(Party::STORE, &sql, &[]).await? {
        if bytes < ROUND_BYTES {
            bytes += row.count("bytes")?;
            keys.push(read_key(&row)?);
        }
    }
    Ok(keys)
}

async fn compact(
    database: &Database,
    writes: &Batcher<Write, Outcome>,
    key: &TaskKey,
) -> Result<()> {
    let compaction = match fold(database, key).await {
        Ok(Some(compaction)) => compaction,
        Ok(None) => return Ok(unmark(database, key).await?),
        Err(fault @ Fault::Unreadable(_)) => {
            tracing::warn!(%fault, task_id = key.id(), "a task cannot be compacted");
            return Ok(unmark(database, key).await?);
        }
        Err(fault) => return Err(fault.into()),
    };
    let bytes = compaction.artifacts.len() as u64;
    writes.ask(key, bytes, || Ok(Write::new(key, Action::Compaction(compaction)))).await.map(drop)
}

/// `None` if the task is gone, or if folding it would hold too much.
async fn fold(database: &Database, key: &TaskKey) -> db::Result<Option<Compaction>> {
    let wanted = Wanted { messages: 0, artifacts: true, progress: false };
    if stored_bytes(database, key, wanted).await? > FOLDED_BYTES {
        return Ok(None);
    }
    let Some(stored) = tasks::load(database, key, wanted).await? else { return Ok(None) };
    let artifacts = serde_json::to_vec(&stored.task.artifacts)?;
    Ok(Some(Compaction { sequence: stored.head.sequence, artifacts }))
}

async fn stored_bytes(database: &Database, key: &TaskKey, wanted: Wanted) -> db::Result<u64> {
    let size = wanted.size("$2");
    let sql = format!("SELECT CAST({size} AS BIGINT) FROM a2akit_tasks WHERE key_digest = $1");
    let task = key_digest(key);
    let values = [blob(&task), int(wanted.messages)];
    Ok(scalar(&database.readers.query(Party::STORE, &sql, &values).await?)?.cast_unsigned())
}

/// Gives up on a task, which would otherwise be in every round.
async fn unmark(database: &Database, key: &TaskKey) -> db::Result<()> {
    let sql = "UPDATE a2akit_tasks SET needs_compaction = 0 WHERE key_digest = $1";
    database.writers.query(Party::STORE, sql, &[blob(&key_digest(key))]).await.map(drop)
}
