//! Loading and listing tasks, and their leases.

use std::collections::HashMap;
use std::time::Duration;

use a2akit_core::{Task, TaskState};
use a2akit_engine::store::{Entry, Lease, Page, Peeked, Query, Stored, TaskKey, fold};
use bytes::Bytes;

use crate::db::{Pool, Result, Row, Value, int, millis, scalar};
use crate::record::*;

pub(crate) async fn load(pool: &Pool, key: &TaskKey) -> Result<Option<Stored>> {
    let chosen = "SELECT * FROM a2akit_tasks WHERE digest = $1";
    Ok(read(pool, chosen, &[Value::Bytes(&task_digest(key))], true, PROGRESS).await?.pop())
}

pub(crate) async fn peek(pool: &Pool, key: &TaskKey) -> Result<Option<Peeked>> {
    let sql = format!(
        "SELECT {HEAD}, place, body FROM a2akit_tasks
        LEFT JOIN a2akit_records ON task = number AND place = {PROGRESS} WHERE digest = $1"
    );
    let rows = pool.query(&sql, &[Value::Bytes(&task_digest(key))]).await?;
    let Some(row) = rows.first() else { return Ok(None) };
    let progress = row.nullable(9)?.map(|_| row.bytes(10)).transpose()?;
    Ok(Some(Peeked::new(read_head(row)?, progress.map(Bytes::copy_from_slice))))
}

/// Folds the tasks that `chosen` selects, from their records at `lowest` and above. It is one
/// statement, so each head agrees with its task.
async fn read(
    pool: &Pool,
    chosen: &str,
    values: &[Value<'_>],
    artifacts: bool,
    lowest: i64,
) -> Result<Vec<Stored>> {
    let records = format!(
        "SELECT {HEAD}, number, place, body FROM chosen CROSS JOIN a2akit_records
        WHERE task = number AND only_artifacts <= {}",
        u8::from(artifacts)
    );
    let sql = format!(
        "WITH chosen AS MATERIALIZED ({chosen})
        {records} AND place BETWEEN {lowest} AND 0 UNION ALL {records} AND place > folded"
    );
    let mut tasks: HashMap<i64, Vec<(i64, Row)>> = HashMap::new();
    for row in pool.query(&sql, values).await? {
        tasks.entry(row.int(9)?).or_default().push((row.int(10)?, row));
    }
    tasks.into_values().map(assemble).collect()
}

fn assemble(mut records: Vec<(i64, Row)>) -> Result<Stored> {
    records.sort_unstable_by_key(|(place, _)| *place);
    let head = read_head(&records[0].1)?;
    let (mut task, mut progress) = (Task::default(), None);
    for (place, row) in records {
        let body = row.bytes(11)?;
        match place {
            PROGRESS => progress = Some(Bytes::copy_from_slice(body)),
            ARTIFACTS => task.artifacts = serde_json::from_slice(body)?,
            SNAPSHOT => {
                let artifacts = std::mem::take(&mut task.artifacts);
                task = serde_json::from_slice(body)?;
                task.artifacts = artifacts;
            }
            _ => task = fold(task, &serde_json::from_slice::<Vec<Entry>>(body)?),
        }
    }
    Ok(Stored::new(head, task, progress))
}

pub(crate) async fn list(pool: &Pool, query: &Query) -> Result<Page> {
    let states: Vec<_> = match query.state {
        Some(state) => vec![state as i32],
        None => (1..).take_while(|number| TaskState::from_number(*number).is_some()).collect(),
    };
    let any_state = states.iter().map(i32::to_string).collect::<Vec<_>>().join(", ");
    // Each range is one stretch of an index, in the order of the page.
    let (within, ranges) = match &query.context_id {
        Some(id) => {
            let listed = u8::from(!query.unlisted);
            let range = format!("context = $1 AND state IN ({any_state}) AND listed >= {listed}");
            (digest(&[&query.tenant, &query.owner, id]), vec![range])
        }
        None => {
            let range = |state| format!("scope = $1 AND state = {state} AND listed = 1");
            (digest(&[&query.tenant, &query.owner]), states.iter().map(range).collect())
        }
    };
    let (below, below_id) = query.below.as_ref().map_or((i64::MAX, ""), |(at, id)| (*at, id));
    let values = [
        Value::Bytes(&within),
        int(query.updated_from.unwrap_or(i64::MIN)),
        int(below),
        Value::Bytes(below_id.as_bytes()),
        int(query.limit.saturating_add(1)),
    ];

    // The index orders by time alone. It finds the oldest time on the page, so that whatever the
    // planner believes, little more than a page is sorted.
    let top = |range| {
        let rest =
            format!("a2akit_tasks WHERE {range} AND updated <= $3 AND (updated < $3 OR id < $4)");
        format!(
            "SELECT * FROM {rest} AND updated >= (SELECT min(updated) FROM (SELECT updated
            FROM {rest} AND updated >= $2 ORDER BY updated DESC LIMIT $5) AS newest)"
        )
    };
    let chosen = format!(
        "{} ORDER BY updated DESC, id DESC LIMIT $5",
        ranges.iter().map(top).collect::<Vec<_>>().join(" UNION ALL ")
    );
    let mut tasks = read(pool, &chosen, &values, query.artifacts, ARTIFACTS).await?;
    tasks.sort_by(|a, b| (b.head.updated, &b.task.id).cmp(&(a.head.updated, &a.task.id)));

    let total = if query.context_id.is_none() && query.updated_from.is_none() {
        let sql = format!(
            "SELECT CAST(sum(tasks) AS BIGINT) FROM a2akit_counts
            WHERE scope = $1 AND state IN ({any_state})"
        );
        pool.query(&sql, &values[..1]).await?
    } else {
        let count =
            |range| format!("(SELECT count(*) FROM a2akit_tasks WHERE {range} AND updated >= $2)");
        let counts: Vec<_> = ranges.iter().map(count).collect();
        pool.query(&format!("SELECT {}", counts.join(" + ")), &values[..2]).await?
    };
    let mut page = Page::default();
    (page.more, page.total) = (tasks.len() > query.limit, scalar(&total)? as u64);
    page.tasks = tasks.into_iter().take(query.limit).map(|it| (it.head, it.task)).collect();
    Ok(page)
}

pub(crate) async fn context_state(pool: &Pool, key: &TaskKey, id: &str) -> Result<Option<Bytes>> {
    let context = digest(&[key.tenant(), key.owner(), id]);
    let sql = "SELECT body FROM a2akit_contexts WHERE context = $1";
    let rows = pool.query(sql, &[Value::Bytes(&context)]).await?;
    rows.first().map(|row| row.bytes(0).map(Bytes::copy_from_slice)).transpose()
}

pub(crate) async fn renew(pool: &Pool, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
    let mut leases: Vec<_> =
        leases.iter().map(|(key, lease)| (task_digest(key), lease.0)).collect();
    leases.sort_unstable();
    let sql = format!(
        "UPDATE a2akit_tasks SET expires = {} + {} WHERE number IN (SELECT number FROM a2akit_tasks
        WHERE (digest, lease) IN (SELECT wanted, held FROM input) ORDER BY digest {})",
        pool.dialect.now,
        millis(ttl),
        pool.dialect.for_update
    );
    // In pieces, so that commits do not wait long for these rows.
    for leases in leases.chunks(1024) {
        let rows: Vec<_> =
            leases.iter().map(|(task, lease)| [Value::Bytes(task), int(*lease)]).collect();
        let mut session = pool.session().await?;
        session.begin().await?;
        session.bulk(["wanted", "held"], &rows, &sql).await?;
        session.commit().await?;
    }
    Ok(())
}

pub(crate) async fn expired(pool: &Pool, limit: usize) -> Result<Vec<TaskKey>> {
    let sql = format!(
        "SELECT tenant, owner, id FROM a2akit_tasks WHERE expires <= {} ORDER BY expires LIMIT $1",
        pool.dialect.now
    );
    pool.query(&sql, &[int(limit)]).await?.iter().map(read_key).collect()
}
