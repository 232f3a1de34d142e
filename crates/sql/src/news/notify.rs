//! News through PostgreSQL's LISTEN and NOTIFY.
//!
//! A payload is a line that names its sender. Then comes the line [`QUEUED`] if a turn has been
//! queued, and a line of JSON for each task that has grown.

use std::time::Duration;

use a2akit_engine::store::TaskKey;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::time::timeout;

use super::News;
use crate::database::Database;
use crate::db::{Input, Result, blob, scalar};
use crate::turns::Party;

const QUEUED: &str = "queued";
/// PostgreSQL refuses a payload of 8,000 bytes.
const PAYLOAD_BYTES: usize = 7900;
/// After this long with no word, the listener checks that its connection is alive.
const QUIET: Duration = Duration::from_secs(10);
const RELISTEN_PAUSE: Duration = Duration::from_millis(250);
/// Stores in two schemas of one database may use the same keys, so each has its own channel, which
/// is named for this number.
const CHANNEL_NUMBER: &str = "CAST(CAST('a2akit_tasks' AS regclass) AS BIGINT)";

/// News is sent after its commit. Within one, NOTIFY would hold a lock on the whole database while
/// the disk is written, and a listener that has frozen could in the end make commits fail.
pub(super) async fn send(database: &Database, news: &News) -> Result<()> {
    if !database.dialect().notifies || (news.grown.is_empty() && !news.queued) {
        return Ok(());
    }
    let payloads = payloads(&database.name, news)?;
    let input: Input = payloads.iter().map(|payload| [("payload", blob(payload))]).collect();
    let sql = format!(
        "SELECT pg_notify('a2akit_' || {CHANNEL_NUMBER}, convert_from(payload, 'UTF8')) FROM input"
    );
    database.writers.session(Party::STORE).await?.bulk(&sql, &input).await.map(drop)
}

fn payloads(sender: &str, news: &News) -> Result<Vec<String>> {
    let mut payloads = Vec::new();
    if news.queued {
        payloads.push(format!("{sender}\n{QUEUED}"));
    }
    for (key, sequence) in &news.grown {
        let line = serde_json::to_string(&(key.tenant(), key.owner(), key.id(), sequence))?;
        match payloads.last_mut() {
            // The rescan finds a task whose key is too long to send.
            _ if line.len() > PAYLOAD_BYTES => {}
            Some(payload) if payload.len() + line.len() < PAYLOAD_BYTES => {
                payload.extend(["\n", &line]);
            }
            _ => payloads.push(format!("{sender}\n{line}")),
        }
    }
    Ok(payloads)
}

pub(super) async fn listen(database: &Database) {
    while let Some(address) = database.source.listener_address() {
        if let Err(fault) = hear(database, address).await {
            tracing::debug!(%fault, "stopped hearing from other replicas");
        }
        tokio::time::sleep(RELISTEN_PAUSE).await;
    }
}

/// Listens until the connection is lost.
async fn hear(database: &Database, address: PgConnectOptions) -> Result<()> {
    let patience = database.options.timeout;
    let number =
        database.readers.query(Party::STORE, &format!("SELECT {CHANNEL_NUMBER}"), &[]).await?;
    let channel = format!("a2akit_{}", scalar(&number)?);
    let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(address);
    let mut listener = timeout(patience, PgListener::connect_with(&pool)).await??;
    listener.eager_reconnect(false);
    timeout(patience, listener.listen(&channel)).await??;
    // A turn may have been queued while no one listened.
    database.watchers.wake_queue();
    loop {
        while let Ok(heard) = timeout(QUIET, listener.try_recv()).await {
            let Some(notification) = heard? else { return Ok(()) };
            wake(database, notification.payload())?;
        }
        timeout(patience, sqlx::raw_sql("SELECT 1").execute(&mut listener)).await??;
    }
}

fn wake(database: &Database, payload: &str) -> Result<()> {
    let mut lines = payload.lines();
    if lines.next() == Some(&database.name) {
        return Ok(());
    }
    for line in lines {
        if line == QUEUED {
            database.watchers.wake_queue();
        } else {
            let (tenant, owner, id, sequence): (String, String, String, u64) =
                serde_json::from_str(line)?;
            database.watchers.wake(&TaskKey::new(tenant, owner, id), sequence);
        }
    }
    Ok(())
}
