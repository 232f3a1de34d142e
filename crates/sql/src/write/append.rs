//! A short way for the commits that only add chunks, which are nearly all of a stream's.
//!
//! One statement checks each task and appends to its log, where a group commit takes five. It
//! passes over a task that is locked, or that is not just as the commit expects. Such a commit then
//! goes the long way, which decides it.

use std::sync::Arc;

use a2akit_engine::store::{Chunks, Commit, Head, TaskKey};

use crate::batch::{Job, fail};
use crate::database::Database;
use crate::db::{Input, Result, blob, int};
use crate::digest::{Digest, key_digest};
use crate::layout::{PASSED_RECORD_BYTES, SMALL_BYTES};
use crate::news::News;
use crate::task_row::{head_names, read_head};
use crate::turns::Party;

pub(crate) struct Append {
    key: TaskKey,
    task: Digest,
    chunks: Chunks,
    record: Vec<u8>,
}

impl Append {
    pub(crate) fn new(commit: &Commit, chunks: Chunks) -> Result<Self> {
        let record = serde_json::to_vec(&commit.entries)?;
        Ok(Self { key: commit.key.clone(), task: key_digest(&commit.key), chunks, record })
    }
}

/// Answers each job with its task's new head, or with `None` if nothing was stored.
pub(crate) async fn run(
    database: Arc<Database>,
    jobs: Vec<Job<Append, Option<Head>>>,
) -> a2akit_core::Result<()> {
    let heads = match append(&database, jobs.iter().map(|job| &job.request)).await {
        Ok(heads) => heads,
        Err(fault) if fault.depends_on_contents() => vec![None; jobs.len()],
        Err(fault) => {
            let error = fault.into();
            fail(jobs, &error);
            return Err(error);
        }
    };
    let mut news = News::default();
    for (job, head) in jobs.into_iter().zip(heads) {
        news.grown.extend(head.map(|head| (job.request.key.clone(), head.sequence)));
        job.answer(Ok(head));
    }
    news.announce(&database).await;
    Ok(())
}

async fn append(
    database: &Database,
    appends: impl ExactSizeIterator<Item = &Append>,
) -> Result<Vec<Option<Head>>> {
    let mut heads = vec![None; appends.len()];
    let mut input = Input::default();
    for (index, Append { task, chunks, record, .. }) in appends.enumerate() {
        input.push([
            ("job", int(index)),
            ("wanted", blob(task)),
            ("held", int(chunks.lease.0)),
            ("since", int(chunks.after)),
            ("more_entries", int(chunks.entries)),
            ("more_bytes", int(chunks.bytes)),
            ("record", blob(record)),
        ]);
    }
    // It waits for no lock, so it cannot deadlock. The layout changes as in `Layout::append`, and
    // only while the outline is not due.
    let head = head_names();
    let sql = format!(
        ", locked AS (SELECT input.*, found FROM input, LATERAL (SELECT number AS found FROM a2akit_tasks
            WHERE key_digest = wanted AND lease = held AND sequence = since
            AND listed = 1 AND has_webhooks = 0
            AND unoutlined_bytes + {PASSED_RECORD_BYTES} <= greatest(outline_bytes, {SMALL_BYTES})
            FOR UPDATE SKIP LOCKED) AS task),
        grown AS (UPDATE a2akit_tasks SET sequence = sequence + more_entries, bytes = bytes + more_bytes,
            unfolded_bytes = unfolded_bytes + length(record),
            unoutlined_bytes = unoutlined_bytes + {PASSED_RECORD_BYTES}
            FROM locked WHERE number = found RETURNING job, number, record, {head}),
        written AS (INSERT INTO a2akit_records (task, place, only_artifacts, body)
            SELECT number, sequence, 1, record FROM grown)
        SELECT job, {head} FROM grown"
    );
    let mut session = database.writers.session(Party::STORE).await?;
    for row in session.bulk_once(&sql, &input).await? {
        heads[row.count("job")? as usize] = Some(read_head(&row)?);
    }
    Ok(heads)
}
