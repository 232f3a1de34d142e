//! Reads the logs of many followers in one query.

use std::collections::HashMap;
use std::sync::Arc;

use a2akit_engine::store::{Entry, READ_BYTES, TaskKey};

use crate::batch::{Job, fail};
use crate::database::Database;
use crate::db::{Input, Result, Row, blob, int};
use crate::digest::{Digest, key_digest};
use crate::turns::Party;

/// A statement takes no more records once it has this much. The reads that it leaves go again.
const STATEMENT_BYTES: u64 = 4 << 20;
/// The most entries of one read, which bounds the records that are measured for it.
const READ_ENTRIES: usize = 4096;
/// What counts as the tail of a log, and how many such records fill a statement.
const TAIL_ENTRIES: u64 = 32;
const TAIL_RECORD_BYTES: u64 = 4 << 10;
const TAIL_RECORDS: usize = (STATEMENT_BYTES / TAIL_RECORD_BYTES) as usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Read {
    task: Digest,
    after: u64,
    limit: usize,
}

impl Read {
    pub(crate) fn new(key: &TaskKey, after: u64, limit: usize) -> Self {
        Self { task: key_digest(key), after, limit: limit.clamp(1, READ_ENTRIES) }
    }
}

pub(crate) type Entries = Option<Vec<Entry>>;

/// A read, and the jobs that ask for it. The followers of one task mostly ask for the same entries.
type Shared = (Read, Vec<Job<Read, Entries>>);

pub(crate) async fn run(
    database: Arc<Database>,
    jobs: Vec<Job<Read, Entries>>,
) -> a2akit_core::Result<()> {
    let mut waiting = share(jobs);
    let mut is_first_try = true;
    while !waiting.is_empty() {
        let found = match std::mem::take(&mut is_first_try) {
            true => fetch_tails(&database, &waiting).await,
            false => fetch(&database, &waiting).await,
        };
        let found = match found {
            Ok(found) => found,
            Err(fault) => {
                let error = fault.into();
                fail(waiting.into_iter().flat_map(|(_, jobs)| jobs), &error);
                return Err(error);
            }
        };
        let mut left = Vec::new();
        for ((read, jobs), rows) in waiting.into_iter().zip(found) {
            if rows.is_empty() {
                left.push((read, jobs));
                continue;
            }
            let answer = entries(&read, rows).map_err(a2akit_core::Error::from);
            for job in jobs {
                job.answer(answer.clone());
            }
        }
        waiting = left;
    }
    Ok(())
}

/// Groups equal reads, and keeps their order.
fn share(jobs: Vec<Job<Read, Entries>>) -> Vec<Shared> {
    let mut indexes = HashMap::new();
    let mut reads: Vec<Shared> = Vec::new();
    for job in jobs {
        let index = *indexes.entry(job.request).or_insert(reads.len());
        if index == reads.len() {
            reads.push((job.request, Vec::new()));
        }
        reads[index].1.push(job);
    }
    reads
}

/// The rows of each read that wants only a few small records from the end of a log, as a follower
/// does who keeps up. Any other has none. With nothing to measure, this is far quicker to plan.
async fn fetch_tails(database: &Database, reads: &[Shared]) -> Result<Vec<Vec<Row>>> {
    let sql = format!(
        ", near AS MATERIALIZED (SELECT reader, number, sequence, since FROM input CROSS JOIN a2akit_tasks
            WHERE key_digest = wanted AND sequence - {TAIL_ENTRIES} <= since)
        SELECT reader, sequence, place, CASE WHEN length(body) <= {TAIL_RECORD_BYTES} THEN body END AS body
        FROM near CROSS JOIN a2akit_records WHERE task = number AND place > since LIMIT {TAIL_RECORDS}"
    );
    let mut found = rows_by_read(database, &sql, reads).await?;
    let is_cut = found.iter().map(Vec::len).sum::<usize>() == TAIL_RECORDS;
    for rows in &mut found {
        if is_cut || rows.iter().any(|row| !matches!(row.nullable_bytes("body"), Ok(Some(_)))) {
            rows.clear();
        }
    }
    Ok(found)
}

/// The rows of each read. One that the statement had no room for has none; the first always has some.
async fn fetch(database: &Database, reads: &[Shared]) -> Result<Vec<Vec<Row>>> {
    // A record holds a whole commit, so a read ends with the first that reaches its limit. Both ends
    // are found first, or PostgreSQL would scan the task's whole log and filter it. The records are
    // then measured, and only those that fit are read.
    let sql = format!(
        ", span AS MATERIALIZED (SELECT reader, number, sequence, since, coalesce(
            (SELECT min(place) FROM a2akit_records WHERE task = number AND place >= upto), sequence
        ) AS till FROM input LEFT JOIN a2akit_tasks ON key_digest = wanted),
        sized AS MATERIALIZED (SELECT reader, number, sequence, place AS found, coalesce(length(body), 0) AS size
            FROM span LEFT JOIN a2akit_records ON task = number AND place > since AND place <= till),
        each_read AS (SELECT *, sum(size) OVER (PARTITION BY reader ORDER BY found) - size AS read_bytes FROM sized),
        all_reads AS (SELECT *, sum(size) OVER (ORDER BY reader, found) - size AS statement_bytes
            FROM each_read WHERE read_bytes < {READ_BYTES})
        SELECT reader, sequence, place, body FROM all_reads
        LEFT JOIN a2akit_records ON task = number AND place = found
        WHERE statement_bytes < {STATEMENT_BYTES}"
    );
    rows_by_read(database, &sql, reads).await
}

async fn rows_by_read(database: &Database, sql: &str, reads: &[Shared]) -> Result<Vec<Vec<Row>>> {
    let mut input = Input::default();
    for (index, (read, _)) in reads.iter().enumerate() {
        input.push([
            ("reader", int(index)),
            ("wanted", blob(&read.task)),
            ("since", int(read.after)),
            ("upto", int(read.after.saturating_add(read.limit as u64))),
        ]);
    }
    let mut found: Vec<_> = reads.iter().map(|_| Vec::new()).collect();
    let mut session = database.readers.session(Party::STORE).await?;
    for row in session.bulk(sql, &input).await? {
        found[row.count("reader")? as usize].push(row);
    }
    Ok(found)
}

fn entries(read: &Read, rows: Vec<Row>) -> Result<Entries> {
    let mut records = Vec::new();
    for row in rows {
        // With no sequence, there is no such task.
        let Some(sequence) = row.nullable_int("sequence")? else { return Ok(None) };
        if read.after >= sequence.cast_unsigned() {
            return Ok(Some(Vec::new()));
        }
        // With no record, the log has been dropped.
        let Some(place) = row.nullable_int("place")? else { return Ok(None) };
        records.push((place.cast_unsigned(), row));
    }
    records.sort_unstable_by_key(|(place, _)| *place);

    let mut entries = Vec::new();
    let mut weight = 0;
    let mut next = read.after;
    for (place, row) in records {
        let record: Vec<Entry> = serde_json::from_slice(row.bytes("body")?)?;
        // If the record begins after `next`, the start of the log has been dropped.
        let Some(seen) = record.len().checked_sub((place - next) as usize) else { return Ok(None) };
        for entry in record.into_iter().skip(seen) {
            weight += entry.weight();
            entries.push(entry);
            if entries.len() == read.limit {
                return Ok(Some(entries));
            }
        }
        // Decoded, entries can be many times their JSON. A record is not split for that, since the
        // next read would decode it all again.
        if weight >= READ_BYTES {
            break;
        }
        next = place;
    }
    Ok(Some(entries))
}
