//! Group commit: many tasks' writes in one transaction of a few statements.
//!
//! No two transactions can deadlock, since each takes its locks in one order: tasks by their
//! digests, then contexts, then counters, then usage. A webhook is written only under its task's lock.

pub(crate) mod append;
mod capped;
mod change;
mod outline;
mod request;
mod transaction;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use a2akit_core::Result;

pub(crate) use self::request::{Action, Compaction, EncodedCommit, Outcome, Write, commit_weight};
use self::transaction::transact;
use crate::batch::{Job, fail};
use crate::database::Database;
use crate::db::Fault;
use crate::news::News;

type WriteJob = Job<Write, Outcome>;

/// Writes a batch in as few transactions as will hold it.
pub(crate) async fn run(database: Arc<Database>, mut jobs: Vec<WriteJob>) -> Result<()> {
    jobs.sort_by_key(|job| job.request.target());
    let mut news = News::default();
    // How many of the next jobs get a transaction each.
    let mut suspects = 0;
    while !jobs.is_empty() {
        let group = if suspects > 0 {
            suspects -= 1;
            vec![jobs.remove(0)]
        } else {
            next_group(&mut jobs)
        };
        let writes: Vec<_> = group.iter().map(|job| &job.request).collect();
        match transact(&database, &writes).await {
            Ok(outcomes) => {
                for (job, outcome) in group.into_iter().zip(outcomes) {
                    note(&mut news, &job.request, outcome);
                    job.answer(Ok(outcome));
                }
            }
            // One write may be to blame, and must not fail the others.
            Err(fault) if fault.depends_on_contents() && group.len() > 1 => {
                suspects = group.len();
                jobs.splice(..0, group);
            }
            Err(fault) if fault.depends_on_contents() => {
                if matches!(fault, Fault::Full(_)) {
                    database.unfit_bytes.store(writes[0].bytes(), Ordering::Relaxed);
                }
                fail(group, &fault.into());
            }
            Err(fault) => {
                let error = fault.into();
                fail(group.into_iter().chain(jobs), &error);
                return Err(error);
            }
        }
    }
    news.announce(&database).await;
    Ok(())
}

/// Takes from sorted jobs the first for each target: a statement cannot change a row twice.
fn next_group(jobs: &mut Vec<WriteJob>) -> Vec<WriteJob> {
    let mut previous = None;
    let is_first = |job: &mut WriteJob| {
        let target = job.request.target();
        previous.replace(target) != Some(target)
    };
    jobs.extract_if(.., is_first).collect()
}

/// Notes what other replicas should hear of a write.
fn note(news: &mut News, write: &Write, outcome: Outcome) {
    if let (Action::Commit(encoded), Ok(head)) = (&write.action, outcome) {
        news.queued |= head.is_queued();
        // No other replica can be waiting on a task that did not exist.
        if encoded.creates.is_none() {
            news.grown.push((encoded.commit.key.clone(), head.sequence));
        }
    }
}
