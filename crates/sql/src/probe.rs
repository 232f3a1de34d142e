//! Whether the database can take a commit now.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use a2akit_core::{Error, Result};
use a2akit_engine::store::Lease;
use tokio::sync::Mutex;

use crate::database::Database;
use crate::db::{self, Turn, blob, int};

/// How long a result is used, so that asking often costs little.
const RESULT_LASTS: Duration = Duration::from_millis(500);
/// The most that a probe writes after a commit has found no room.
const LARGEST_PROBE: usize = 8 << 20;
/// What a probe then adds for that commit's index entries.
const INDEX_BYTES: usize = 128 << 10;

#[derive(Default)]
pub(crate) struct Probe {
    last: Mutex<Option<(Instant, Result<()>)>>,
}

impl Probe {
    pub(crate) async fn ready(&self, database: &Database) -> Result<()> {
        let mut last = self.last.lock().await;
        let unfit = database.unfit_bytes.load(Relaxed);
        if let Some((at, result)) = &*last
            && at.elapsed() < RESULT_LASTS
            && (unfit == 0 || result.is_err())
        {
            return result.clone();
        }
        let bytes = if unfit == 0 { 0 } else { (unfit + INDEX_BYTES).min(LARGEST_PROBE) };
        let result = try_a_write(database, bytes).await.map_err(Error::from);
        if result.is_ok() {
            database.unfit_bytes.store(0, Relaxed);
        }
        *last = Some((Instant::now(), result.clone()));
        result
    }
}

/// Writes a message of no task and removes it, which a full or read-only database refuses.
async fn try_a_write(database: &Database, bytes: usize) -> db::Result<()> {
    // Random, so that it cannot be compressed.
    let body: Vec<_> = (0..=bytes / 8).flat_map(|_| Lease::random().0.to_le_bytes()).collect();
    let place = int(Lease::random().0);
    let mut session = database.urgent_writer().session(Turn::First).await?;
    session.begin().await?;
    let insert = "INSERT INTO a2akit_messages (task, place, body) VALUES (0, $1, $2)";
    session.query(insert, &[place, blob(&body)]).await?;
    session.query("DELETE FROM a2akit_messages WHERE task = 0 AND place = $1", &[place]).await?;
    session.commit().await
}
