//! The work that no request asks for: renewing leases, and dealing with those that ran out.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2akit_core::{Event, Result, TaskState};
use futures_util::StreamExt;

use crate::Agent;
use crate::engine::Shared;
use crate::follow::READ_BATCH;
use crate::run::{Mailbox, Progress, Run, Writer, status_entry};
use crate::store::*;

const TICK: Duration = Duration::from_secs(1);
const BATCH: usize = 256;

pub(crate) async fn run(engine: &Arc<Shared>) {
    let lease = engine.settings.lease;
    let store_was_away = AtomicBool::new(false);
    tokio::join!(
        every(lease / 3, "renew leases", || renew(engine)),
        every(TICK.min(lease / 3), "recover tasks", || recover_all(engine, &store_was_away)),
        every(TICK, "apply retention", || engine.store.sweep()),
    );
}

async fn every<F: Future<Output = Result<()>>>(period: Duration, job: &str, run: impl Fn() -> F) {
    loop {
        let wait = match run().await {
            Ok(()) => period,
            Err(error) => {
                tracing::warn!(%error, "could not {job}");
                period.min(TICK)
            }
        };
        tokio::time::sleep(wait.max(Duration::from_millis(10))).await;
    }
}

async fn renew(engine: &Shared) -> Result<()> {
    let held: Vec<_> =
        engine.leases.lock().iter().map(|(lease, key)| (key.clone(), *lease)).collect();
    if held.is_empty() { Ok(()) } else { engine.store.renew(&held, engine.settings.lease).await }
}

async fn recover_all(engine: &Arc<Shared>, store_was_away: &AtomicBool) -> Result<()> {
    while !engine.draining.is_cancelled() {
        let expired = engine.store.expired(BATCH).await;
        let returned = store_was_away.swap(expired.is_err(), Relaxed);
        let expired = expired?;
        // No owner could renew its leases meanwhile, so each gets the time of a whole one.
        if returned {
            tokio::time::sleep(engine.settings.lease).await;
            continue;
        }
        let results = futures_util::stream::iter(expired).map(|key| recover(engine, key));
        let results: Vec<_> = results.buffer_unordered(16).collect().await;
        if results.into_iter().sum::<Result<usize>>()? < BATCH / 2 {
            break;
        }
    }
    Ok(())
}

/// Runs an abandoned task again or fails it, unless another replica is first. Counts its commits.
async fn recover(engine: &Arc<Shared>, key: TaskKey) -> Result<usize> {
    let watch = engine.watch(&key);
    let Some(stored) = engine.store.load(&key).await? else { return Ok(0) };
    // A lease of our own has only missed a renewal, while the store was away.
    if stored.head.lease.is_some_and(|lease| engine.leases.lock().contains_key(&lease)) {
        return Ok(0);
    }
    let progress = Progress::decode(stored.progress.as_ref());
    let reason = if stored.head.lease.is_none() {
        "The task waited too long for an answer."
    } else if progress.origin.is_some()
        && let Some(agent) = engine.tenants.agent(key.tenant()).await?
        && agent.0.reruns.is_some_and(|crashes| progress.handed_over || progress.crashes < crashes)
    {
        return rerun(engine, agent, watch, stored, progress).await;
    } else {
        "The server that was running the task stopped."
    };
    let entry = status_entry(
        key.id(),
        &stored.task.context_id,
        TaskState::Failed,
        Some(reason.into()),
        None,
    );
    let guard = Guard::Expired { at: stored.head.sequence };
    let mut commit = Commit::new(key, guard, Hold::Keep, vec![entry]);
    commit.snapshot = Some(Arc::new(fold(stored.task, &commit.entries)));
    Ok(usize::from(take_over(engine, &watch, commit).await?.is_some()))
}

async fn rerun(
    engine: &Arc<Shared>,
    agent: Agent,
    watch: Watch,
    stored: Stored,
    mut progress: Progress,
) -> Result<usize> {
    // With no room here, the task waits for a later round or another replica.
    let Ok(ticket) = agent.0.capacity.admit() else { return Ok(0) };
    let key = watch.key().clone();
    let mut messages = messages(engine, &key, stored.head.sequence).await?;
    let unread = messages.split_off(messages.len().min(progress.read as usize + 1));
    let (Some(entry), Some(origin)) =
        (messages.get(progress.turn as usize), progress.origin.clone())
    else {
        return Ok(0);
    };
    progress.reruns += 1;
    progress.crashes += u32::from(!std::mem::take(&mut progress.handed_over));

    // An entry marks the takeover, so that a frozen owner sees it when it wakes.
    let lease = Lease::random();
    let state = if ticket.is_queued() { TaskState::Submitted } else { TaskState::Working };
    let entries = vec![status_entry(key.id(), &stored.task.context_id, state, None, None)];
    let (guard, task) = (Guard::Expired { at: stored.head.sequence }, fold(stored.task, &entries));
    let mut commit =
        Commit::new(key.clone(), guard, Hold::Lease(lease, engine.settings.lease), entries);
    commit.progress = progress.encode();
    let Some(head) = take_over(engine, &watch, commit).await? else { return Ok(0) };

    let origin = Arc::new(origin.restore(key.tenant()));
    let mailbox = Mailbox::new(engine, key, &task, head.bytes, progress);
    mailbox.deliver(unread);
    let writer = Writer::holding(engine.clone(), watch, lease, head, task);
    Run { engine: engine.clone(), agent, origin, entry: entry.clone(), mailbox, writer, ticket }
        .spawn();
    Ok(1)
}

/// The entries that hold the client's messages, in order: the task's first, then the follow-ups.
async fn messages(engine: &Shared, key: &TaskKey, sequence: u64) -> Result<Vec<Arc<Event>>> {
    let (mut messages, mut at) = (Vec::new(), 0);
    while at < sequence {
        let entries = engine.store.read(key, at, READ_BATCH).await?.unwrap_or_default();
        at = if entries.is_empty() { sequence } else { at + entries.len() as u64 };
        let events = entries.into_iter().map(|entry| entry.event);
        messages
            .extend(events.filter(|event| matches!(**event, Event::Task(_) | Event::Message(_))));
    }
    Ok(messages)
}

async fn take_over(engine: &Shared, watch: &Watch, commit: Commit) -> Result<Option<Head>> {
    match engine.commit_and_publish(watch, commit).await {
        Ok(head) => Ok(Some(head)),
        Err(CommitError::Refused(_)) => Ok(None),
        Err(CommitError::Failed(error)) => Err(error),
    }
}
