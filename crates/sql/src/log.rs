//! Reads the logs of many followers in one query.

use std::collections::HashMap;
use std::sync::Arc;

use a2akit_engine::store::Entry;

use crate::batch::{Job, fail};
use crate::db::{Result, Row, Value, int};
use crate::record::Digest;
use crate::store::Database;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Read {
    pub(crate) task: Digest,
    pub(crate) after: u64,
    pub(crate) limit: usize,
}

pub(crate) type Entries = Option<Vec<Entry>>;

/// A record holds a whole commit, so a read ends with the first that reaches its limit. Both ends
/// are found first, or PostgreSQL would scan the task's whole log and filter it.
const SQL: &str = ", span AS MATERIALIZED (SELECT asker, number, sequence, since, coalesce(
        (SELECT min(place) FROM a2akit_records WHERE task = number AND place >= upto), sequence
    ) AS till FROM input CROSS JOIN a2akit_tasks WHERE digest = wanted)
    SELECT asker, sequence, place, body FROM span
    LEFT JOIN a2akit_records ON task = number AND place > since AND place <= till";

pub(crate) async fn run(
    database: Arc<Database>,
    jobs: Vec<Job<Read, Entries>>,
) -> a2akit_core::Result<()> {
    // The followers of one task mostly ask for the same entries.
    let mut askers = HashMap::new();
    let mut reads = Vec::new();
    for (read, _) in &jobs {
        askers.entry(*read).or_insert_with(|| {
            reads.push(*read);
            reads.len() - 1
        });
    }
    match fetch(&database, &reads).await {
        Ok(found) => {
            let decode = |(read, rows)| entries(read, rows).map_err(a2akit_core::Error::from);
            let answers: Vec<_> = reads.iter().zip(found).map(decode).collect();
            for (read, reply) in jobs {
                _ = reply.send(answers[askers[&read]].clone());
            }
            Ok(())
        }
        Err(fault) => {
            let error = fault.into();
            fail(jobs, &error);
            Err(error)
        }
    }
}

async fn fetch(database: &Database, reads: &[Read]) -> Result<Vec<Vec<Row>>> {
    let mut input = Vec::with_capacity(reads.len());
    for (asker, Read { task, after, limit }) in reads.iter().enumerate() {
        let upto = after.saturating_add(*limit as u64);
        input.push([int(asker), Value::Bytes(task), int(*after), int(upto)]);
    }
    let mut session = database.readers.session().await?;
    let mut found: Vec<_> = reads.iter().map(|_| Vec::new()).collect();
    for row in session.bulk(["asker", "wanted", "since", "upto"], &input, SQL).await? {
        found[row.int(0)? as usize].push(row);
    }
    Ok(found)
}

fn entries(read: &Read, mut rows: Vec<Row>) -> Result<Entries> {
    let Some(first) = rows.first() else { return Ok(None) };
    if read.after >= first.int(1)? as u64 {
        return Ok(Some(Vec::new()));
    }
    rows.sort_by_cached_key(|row| row.int(2).ok());
    let (mut entries, mut last) = (Vec::new(), 0);
    for row in rows {
        let Some(place) = row.nullable(2)? else { return Ok(None) };
        entries.append(&mut serde_json::from_slice::<Vec<Entry>>(row.bytes(3)?)?);
        last = place as u64;
    }
    // With fewer than these, the start of the log has been dropped.
    let Some(seen) = entries.len().checked_sub((last - read.after) as usize) else {
        return Ok(None);
    };
    entries.drain(..seen);
    entries.truncate(read.limit);
    Ok(Some(entries))
}
