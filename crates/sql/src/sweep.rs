//! Retention: drops the logs of finished tasks, and later the tasks, in small transactions.

use std::time::{Duration, Instant};

use a2akit_engine::store::Retention;

use crate::db::{Pool, Result, Row, Session, Value, int, millis, scalar};
use crate::record::*;

const BATCH_TASKS: i64 = 256;
/// A batch takes no more tasks once their logs are this long.
const BATCH_ENTRIES: u64 = 20_000;
const TIME_A_SWEEP: Duration = Duration::from_millis(500);

pub(crate) async fn run(pool: &Pool, retention: &Retention) -> Result<()> {
    let began = Instant::now();
    loop {
        let session = &mut pool.session().await?;
        let now = session.begin().await?;
        // Two replicas that both saw the same excess would remove it twice.
        let alone = session.script(&format!("SELECT 1 WHERE {}", pool.dialect.sweep_lock)).await?;
        let unread_by = now - millis(retention.stalled_reader);
        let swept = match alone.is_empty() {
            true => 0,
            false => {
                trim(session, unread_by).await? + remove(session, retention, now, unread_by).await?
            }
        };
        session.commit().await?;
        if swept == 0 || began.elapsed() > TIME_A_SWEEP {
            return Ok(());
        }
    }
}

/// Locks the oldest tasks whose time in `column` is at most `before` and that no webhook needs.
async fn oldest(
    session: &mut Session<'_>,
    column: &str,
    before: i64,
    limit: i64,
) -> Result<Vec<Row>> {
    let sql = format!(
        "SELECT {HEAD}, number, scope, context, folded, untrimmed FROM a2akit_tasks
        WHERE {column} <= $1
        AND NOT EXISTS (SELECT 1 FROM a2akit_webhooks WHERE task = number AND delivered < head)
        ORDER BY {column} LIMIT $2 {}",
        session.dialect().skip_locked
    );
    let (mut batch, mut entries) = (Vec::new(), 0);
    for row in session.query(&sql, &[int(before), int(limit)]).await? {
        if entries < BATCH_ENTRIES {
            let trimmed = if row.nullable(13)?.is_none() { row.int(12)? } else { 0 };
            entries += (row.int(0)? - trimmed) as u64;
            batch.push(row);
        }
    }
    Ok(batch)
}

/// Drops the entries that a snapshot covers.
async fn trim(session: &mut Session<'_>, before: i64) -> Result<usize> {
    let mut rows = Vec::new();
    for task in oldest(session, "untrimmed", before, BATCH_TASKS).await? {
        rows.push([int(task.int(9)?), int(task.int(12)?)]);
    }
    for sql in [
        "DELETE FROM a2akit_records WHERE (task, place) IN (SELECT task, place
        FROM input CROSS JOIN a2akit_records WHERE task = chosen AND place BETWEEN 1 AND upto)",
        "UPDATE a2akit_tasks SET untrimmed = NULL WHERE number IN (SELECT chosen FROM input)",
    ] {
        session.bulk(["chosen", "upto"], &rows, sql).await?;
    }
    Ok(rows.len())
}

async fn remove(
    session: &mut Session<'_>,
    retention: &Retention,
    now: i64,
    unread_by: i64,
) -> Result<usize> {
    let sql = "SELECT CAST(sum(tasks) AS BIGINT) FROM a2akit_counts WHERE scope = $1";
    let finished = scalar(&session.query(sql, &[Value::Bytes(&FINISHED)]).await?)?;
    let excess = finished - retention.finished_tasks.try_into().unwrap_or(i64::MAX);
    let (before, limit) = match retention.age {
        _ if excess > 0 => (unread_by, excess.min(BATCH_TASKS)),
        Some(age) => (unread_by.min(now - millis(age)), BATCH_TASKS),
        None => return Ok(0),
    };
    let tasks = oldest(session, "finished", before, limit).await?;
    let (mut numbers, mut contexts, mut counts) = (Vec::new(), Vec::new(), Counts::default());
    for task in &tasks {
        numbers.push([int(task.int(9)?)]);
        counts.add(read_digest(task, 10)?, &read_head(task)?, -1);
        contexts.push([Value::Bytes(task.bytes(11)?), int(unread_by)]);
    }
    for (table, column) in [("records", "task"), ("webhooks", "task"), ("tasks", "number")] {
        let sql =
            format!("DELETE FROM a2akit_{table} WHERE {column} IN (SELECT chosen FROM input)");
        session.bulk(["chosen"], &numbers, &sql).await?;
    }
    // A state that is locked, or newly written, belongs to a task that cannot be seen yet.
    let sql = format!(
        "DELETE FROM a2akit_contexts WHERE context IN (SELECT context FROM a2akit_contexts AS kept
        WHERE context IN (SELECT chosen FROM input) AND written <= (SELECT min(upto) FROM input)
        AND NOT EXISTS (SELECT 1 FROM a2akit_tasks WHERE context = kept.context) {})",
        session.dialect().skip_locked
    );
    session.bulk(["chosen", "upto"], &contexts, &sql).await?;
    counts.store(session).await?;
    Ok(tasks.len())
}
