//! Reading one task, and renewing leases.

use std::time::Duration;

use a2akit_engine::store::{Lease, Peeked, Stored, TaskKey};
use bytes::Bytes;

use crate::content::{self, Wanted};
use crate::database::Database;
use crate::db::{Dialect, Input, Result, Turn, blob, int, millis};
use crate::digest::{context_digest, key_digest};
use crate::layout::PROGRESS;
use crate::task_row::{head_names, read_head};
use crate::turns::Party;

/// Leases are renewed in pieces, so that commits do not wait long for their rows.
const LEASES_A_TRANSACTION: usize = 1024;

pub(crate) async fn load(
    database: &Database,
    key: &TaskKey,
    wanted: Wanted,
) -> Result<Option<Stored>> {
    let sql = format!(
        "WITH chosen AS MATERIALIZED (SELECT * FROM a2akit_tasks WHERE key_digest = $1) {}",
        wanted.select("$2", "")
    );
    let task = key_digest(key);
    let rows =
        database.readers.query(Party::of(key), &sql, &[blob(&task), int(wanted.messages)]).await?;
    content::by_task(rows)?.pop().map(|parts| parts.assemble(wanted)).transpose()
}

pub(crate) async fn peek(database: &Database, key: &TaskKey) -> Result<Option<Peeked>> {
    let sql = format!(
        "SELECT {}, body FROM a2akit_tasks
        LEFT JOIN a2akit_records ON task = number AND place = {PROGRESS} WHERE key_digest = $1",
        head_names()
    );
    let rows = database.readers.query(Party::of(key), &sql, &[blob(&key_digest(key))]).await?;
    let Some(row) = rows.first() else { return Ok(None) };
    let progress = row.nullable_bytes("body")?.map(Bytes::copy_from_slice);
    Ok(Some(Peeked::new(read_head(row)?, progress)))
}

pub(crate) async fn context_state(
    database: &Database,
    key: &TaskKey,
    id: &str,
) -> Result<Option<Bytes>> {
    let context = context_digest(key.tenant(), key.owner(), id);
    let sql = "SELECT body FROM a2akit_contexts WHERE context_digest = $1";
    let rows = database.readers.query(Party::of(key), sql, &[blob(&context)]).await?;
    rows.first().map(|row| row.bytes("body").map(Bytes::copy_from_slice)).transpose()
}

pub(crate) async fn renew(
    database: &Database,
    leases: &[(TaskKey, Lease)],
    ttl: Duration,
) -> Result<()> {
    let pool = database.urgent_writer();
    let Dialect { now, for_update, .. } = pool.dialect;
    let sql = format!(
        "UPDATE a2akit_tasks SET expires = {now} + {} WHERE number IN (SELECT number FROM a2akit_tasks
        WHERE (key_digest, lease) IN (SELECT wanted, held FROM input) ORDER BY key_digest {for_update})",
        millis(ttl),
    );
    let mut leases: Vec<_> = leases.iter().map(|(key, lease)| (key_digest(key), lease.0)).collect();
    leases.sort_unstable();
    for leases in leases.chunks(LEASES_A_TRANSACTION) {
        let input: Input = leases
            .iter()
            .map(|(task, lease)| [("wanted", blob(task)), ("held", int(*lease))])
            .collect();
        let mut session = pool.session(Turn::First).await?;
        session.begin().await?;
        session.bulk(&sql, &input).await?;
        session.commit().await?;
    }
    Ok(())
}
