//! How readers learn of other processes' commits: at once through LISTEN and NOTIFY where there are
//! those, and in any case through a rescan of the heads that they watch.

use std::sync::Arc;
use std::time::Duration;

use a2akit_engine::store::TaskKey;

use crate::db::{Result, Value, int};
use crate::record::task_digest;
use crate::store::Database;

const RESCAN: Duration = Duration::from_secs(1);

/// Wakes this process's readers, for ever.
pub(crate) async fn follow(database: Arc<Database>) {
    let rescans = async {
        loop {
            tokio::time::sleep(RESCAN).await;
            if let Err(fault) = rescan(&database).await {
                tracing::debug!(%fault, "could not look for other replicas' commits");
            }
        }
    };
    #[cfg(feature = "postgres")]
    let rescans = futures_util::future::join(rescans, notify::listen(&database));
    rescans.await;
}

async fn rescan(database: &Database) -> Result<()> {
    for keys in database.watchers.keys().chunks(1024) {
        let digests: Vec<_> = keys.iter().map(task_digest).collect();
        let row = |(index, task): (usize, _)| [int(index), Value::Bytes(task)];
        let rows: Vec<_> = digests.iter().map(|it| &it[..]).enumerate().map(row).collect();
        let sql = "SELECT asker, sequence FROM input CROSS JOIN a2akit_tasks WHERE digest = wanted";
        let heads = database.readers.session().await?.bulk(["asker", "wanted"], &rows, sql).await?;
        for head in heads {
            database.watchers.wake(&keys[head.int(0)? as usize], head.int(1)? as u64);
        }
    }
    Ok(())
}

/// Tells other replicas that these tasks' logs have reached these sequence numbers, and
/// whether a turn has been queued.
#[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
pub(crate) async fn announce(database: &Database, grown: &[(TaskKey, u64)], queued: bool) {
    #[cfg(feature = "postgres")]
    if let Err(fault) = notify::send(database, grown, queued).await {
        tracing::debug!(%fault, "could not notify other replicas");
    }
}

#[cfg(feature = "postgres")]
mod notify {
    use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
    use tokio::time::timeout;

    use super::*;
    use crate::db::Address;

    /// PostgreSQL refuses a payload of 8,000 bytes.
    const PAYLOAD_BYTES: usize = 7900;
    /// The line that says that a turn has been queued.
    const QUEUED: &str = "queued";
    /// After this long with no word, the listener checks that its connection is alive.
    const QUIET: Duration = Duration::from_secs(10);

    fn address(database: &Database) -> Option<&PgConnectOptions> {
        match &*database.address {
            Address::Postgres(address) => Some(address),
            #[cfg(feature = "sqlite")]
            Address::Sqlite(_) => None,
        }
    }

    /// A payload is a line that names its sender, then a line of JSON for each task.
    ///
    /// It is sent after the commit. Within one, NOTIFY would hold a lock on the whole database while
    /// the disk is written, and a listener that has frozen could in the end make commits fail.
    pub(super) async fn send(
        database: &Database,
        grown: &[(TaskKey, u64)],
        queued: bool,
    ) -> Result<()> {
        if (grown.is_empty() && !queued) || address(database).is_none() {
            return Ok(());
        }
        let mut payloads: Vec<String> = Vec::new();
        payloads.extend(queued.then(|| format!("{}\n{QUEUED}", database.name)));
        for (key, sequence) in grown {
            let line = serde_json::to_string(&(key.tenant(), key.owner(), key.id(), sequence))?;
            match payloads.last_mut() {
                // The rescan finds a task whose key is too long to send.
                _ if line.len() > PAYLOAD_BYTES => {}
                Some(payload) if payload.len() + line.len() < PAYLOAD_BYTES => {
                    payload.extend(["\n", &line]);
                }
                _ => payloads.push(format!("{}\n{line}", database.name)),
            }
        }
        let rows: Vec<_> = payloads.iter().map(|it| [Value::Bytes(it.as_bytes())]).collect();
        let sql = "SELECT pg_notify('a2akit_' || CAST(CAST('a2akit_tasks' AS regclass) AS oid),
            convert_from(payload, 'UTF8')) FROM input";
        database.writers.session().await?.bulk(["payload"], &rows, sql).await.map(drop)
    }

    pub(super) async fn listen(database: &Database) {
        let Some(address) = address(database) else { return };
        loop {
            if let Err(fault) = hear(database, address).await {
                tracing::debug!(%fault, "stopped hearing from other replicas");
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    /// Listens until the connection is lost.
    async fn hear(database: &Database, address: &PgConnectOptions) -> Result<()> {
        let patience = database.options.timeout;
        // Stores in two schemas of one database may use the same keys, so each has its own channel.
        let sql = "SELECT CAST(CAST('a2akit_tasks' AS regclass) AS BIGINT)";
        let channel =
            format!("a2akit_{}", crate::db::scalar(&database.readers.query(sql, &[]).await?)?);
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(address.clone());
        let mut listener = timeout(patience, PgListener::connect_with(&pool)).await??;
        listener.eager_reconnect(false);
        timeout(patience, listener.listen(&channel)).await??;
        loop {
            while let Ok(heard) = timeout(QUIET, listener.try_recv()).await {
                let Some(notification) = heard? else { return Ok(()) };
                let mut lines = notification.payload().lines();
                if lines.next() == Some(&database.name) {
                    continue;
                }
                for line in lines {
                    if line == QUEUED {
                        database.watchers.wake_queue();
                        continue;
                    }
                    let (tenant, owner, id, sequence): (String, String, String, u64) =
                        serde_json::from_str(line)?;
                    database.watchers.wake(&TaskKey::new(tenant, owner, id), sequence);
                }
            }
            timeout(patience, sqlx::raw_sql("SELECT 1").execute(&mut listener)).await??;
        }
    }
}
