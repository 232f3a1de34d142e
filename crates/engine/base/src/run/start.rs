//! Starting a turn: gathering what it needs, and committing its lease.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Charge, Error, ErrorKind, Result};
use tokio::time::Instant;

use super::driver::{Run, TurnPlan};
use super::writer::Writer;
use super::{Origin, Slot, Ticket};
use crate::Agent;
use crate::load::{HeldTask, Loaded, LogReader};
use crate::shared::Shared;
use crate::store::{CommitError, Entry, Head, Lease, Peeked, TaskKey, Watch};
use crate::task::{Cause, Input, Place, Progress, Step};

/// All that a turn needs, but the commit that lets it run.
pub(crate) struct Start {
    pub(crate) agent: Agent,
    pub(crate) origin: Arc<Origin>,
    pub(crate) slot: Slot,
    pub(crate) lease: Lease,
    /// The task before that commit, and what is charged for it.
    pub(crate) task: HeldTask,
    pub(crate) charge: Charge,
    pub(crate) inputs: Inputs,
}

/// The inputs that a turn begins with.
#[derive(Default)]
pub(crate) struct Inputs {
    /// The one that it is for. A timer's turn has none.
    pub(crate) own: Option<Entry>,
    pub(crate) unread: VecDeque<Input>,
}

impl Start {
    pub(crate) fn place(&mut self) -> Place {
        Place::Slot { lease: self.lease, artifacts: self.task.current().artifacts.len() }
    }

    pub(crate) fn context_id(&mut self) -> String {
        self.task.current().context_id.clone()
    }

    /// Runs the first turn of a task that `step` creates only when the executor acts.
    pub(crate) fn run_unstored(self, engine: &Arc<Shared>, watch: Watch, step: Step) {
        let writer = Writer::creating(engine.clone(), watch, self.lease, step.commit);
        let (run, plan) = self.into_run(engine, writer, step.progress);
        run.begin_here(plan);
    }

    /// Commits `step`, and runs the turn. If the store's answer is lost, the turn still runs once
    /// the commit is seen to be there.
    pub(crate) async fn commit_and_run(
        self,
        engine: &Arc<Shared>,
        watch: &Watch,
        step: Step,
    ) -> Result<Head, CommitError> {
        let lease = self.lease;
        let ticket = Ticket::for_slot(&self.agent, &self.origin, &self.slot);
        let result = self.try_commit_and_run(engine, watch, step).await;
        if let Err(CommitError::Failed(_)) = &result {
            ticket.wait_if_stored(engine, watch.key(), lease);
        }
        result
    }

    async fn try_commit_and_run(
        mut self,
        engine: &Arc<Shared>,
        watch: &Watch,
        step: Step,
    ) -> Result<Head, CommitError> {
        let asked_at = Instant::now();
        let head = engine.commit(&step.commit).await?;
        // The cache must let go of the task, or the turn's first change would copy it.
        engine.cache.remove(watch.key());
        let mut task = std::mem::take(&mut self.task);
        task.extend(&step.commit.entries);
        engine.publish(watch, head.sequence, step.commit.entries);
        let renewal = engine.leases.hold(watch.key(), self.lease, asked_at);
        let writer = Writer::holding(engine.clone(), watch.clone(), renewal, head, task);
        let (run, plan) = self.into_run(engine, writer, step.progress);
        run.spawn(plan);
        Ok(head)
    }

    fn into_run(self, engine: &Arc<Shared>, writer: Writer, progress: Progress) -> (Run, TurnPlan) {
        let run = Run { engine: engine.clone(), agent: self.agent, writer, _slot: self.slot };
        (run, TurnPlan { origin: self.origin, progress, inputs: self.inputs, charge: self.charge })
    }

    /// Gathers a turn that is known only from the store, and whose record is `progress`.
    async fn from_store(
        engine: &Shared,
        key: &TaskKey,
        loaded: Loaded,
        progress: &Progress,
        claim: Claim,
    ) -> Result<Self> {
        let Claim { agent, mut slot, lease, mut origin } = claim;
        let call = progress.call.as_ref();
        if progress.cause == Cause::Message
            && let Some(ticket) = call.and_then(|call| engine.tickets.shared(call.id))
        {
            origin = Some(ticket.origin);
            slot.caller = ticket.place.caller;
        }
        let restore = || Arc::new(Origin::restore(loaded.charge.account(), key, call));
        Ok(Self {
            agent,
            origin: origin.unwrap_or_else(restore),
            slot,
            lease: lease.unwrap_or_else(Lease::random),
            inputs: read_inputs(engine, key, &loaded.peeked.head, progress).await?,
            task: loaded.task,
            charge: loaded.charge,
        })
    }
}

/// Gathers a turn that no caller waits for, if it can run here at once. If not, it is to be queued
/// in the store. `progress` is its record, and `peeked` the task that this was decided on.
pub(crate) async fn start_if_free(
    engine: &Shared,
    agent: &Agent,
    key: &TaskKey,
    peeked: Peeked,
    progress: &Progress,
) -> Option<Start> {
    let slot = agent.0.capacity.free_slot().filter(|_| !engine.draining.is_cancelled())?;
    let sequence = peeked.head.sequence;
    let loaded = engine.load(key, peeked, Duration::ZERO).await.ok()?;
    if loaded.peeked.head.sequence != sequence {
        return None;
    }
    let claim = Claim { agent: agent.clone(), slot, lease: None, origin: None };
    Start::from_store(engine, key, loaded, progress, claim).await.ok()
}

/// Finds a turn's inputs in the log, reading only from where the turn began.
async fn read_inputs(
    engine: &Shared,
    key: &TaskKey,
    head: &Head,
    progress: &Progress,
) -> Result<Inputs> {
    let has_input = progress.cause != Cause::Timer;
    let mut sequence = progress.begins_after.unwrap_or(0);
    let mut number = if sequence == 0 { 0 } else { progress.turn - u64::from(has_input) };
    let mut inputs = Inputs::default();
    let mut log = LogReader::new(engine, key, sequence, head.sequence);
    while let Some(entries) = log.next_batch().await? {
        for entry in entries {
            sequence += 1;
            // The first entry is the task, with message number 0 in it.
            if sequence > 1 && !entry.is_input() {
                continue;
            }
            number += u64::from(sequence > 1);
            let input = Input { number, sequence, entry };
            if has_input && number == progress.turn {
                inputs.own = Some(input.entry);
            } else if progress.is_unread(&input) {
                inputs.unread.push_back(input);
            }
        }
    }
    // An input that is not committed yet is given by whoever commits it.
    if has_input && inputs.own.is_none() && progress.turn <= head.messages {
        return Err(Error::new(ErrorKind::Internal, "the task's log lacks the input of its turn"));
    }
    Ok(inputs)
}

/// A slot that is offered to a turn.
pub(crate) struct Claim {
    pub(crate) agent: Agent,
    pub(crate) slot: Slot,
    /// The lease by which this replica holds the turn already.
    pub(crate) lease: Option<Lease>,
    pub(crate) origin: Option<Arc<Origin>>,
}

/// Runs a turn that has not begun, unless it has been canceled or taken. After an error it is
/// still queued.
pub(crate) async fn take_up(engine: &Arc<Shared>, key: &TaskKey, claim: Claim) -> Result<()> {
    let watch = engine.watch(key);
    let held_by = claim.lease;
    let is_ours = |head: &Head| match held_by {
        Some(lease) => head.lease == Some(lease),
        None => head.is_queued(),
    };
    let Some(peeked) = engine.store.peek(key).await?.filter(|peeked| is_ours(&peeked.head)) else {
        return Ok(());
    };
    let head = peeked.head;
    let (mut start, head, progress) = match gather(engine, key, peeked, claim).await {
        Ok(gathered) => gathered,
        Err(error) if error.kind().is_transient() => return Err(error),
        Err(error) => return give_up(engine, &watch, head, &error).await,
    };
    if !is_ours(&head) {
        return Ok(());
    }
    let context_id = start.context_id();
    let step = engine.seen(key, &context_id, head, &progress).move_turn(start.place());
    let result = match held_by {
        // The holder tries again by itself, and a second waiter would run the turn twice.
        Some(_) => start.try_commit_and_run(engine, &watch, step).await,
        None => start.commit_and_run(engine, &watch, step).await,
    };
    match result {
        Ok(_) => {
            engine.tickets.forget(&head, &progress);
            Ok(())
        }
        Err(CommitError::Refused(_)) => {
            Err(Error::new(ErrorKind::Unavailable, "the task changed as its turn was starting"))
        }
        Err(CommitError::Failed(error)) => Err(error),
    }
}

async fn gather(
    engine: &Shared,
    key: &TaskKey,
    peeked: Peeked,
    claim: Claim,
) -> Result<(Start, Head, Progress)> {
    // With no patience: the slot is better given to another caller's turn.
    let loaded = engine.load(key, peeked, Duration::ZERO).await?;
    let head = loaded.peeked.head;
    let progress = Progress::decode(key, loaded.peeked.progress.as_ref())?;
    let start = Start::from_store(engine, key, loaded, &progress, claim).await?;
    Ok((start, head, progress))
}

/// Fails a task whose turn can never start.
async fn give_up(engine: &Shared, watch: &Watch, head: Head, error: &Error) -> Result<()> {
    let key = watch.key();
    tracing::error!(task_id = key.id(), %error, "a queued turn cannot start");
    let context_id = engine.context_id(key).await?;
    let reason = format!("The task could not start: {}.", error.message());
    let commit = engine.seen(key, &context_id, head, &Progress::default()).fail_now(&reason);
    match engine.commit_and_publish(watch, commit).await {
        Ok(_) => Ok(()),
        Err(_) => Err(error.clone()),
    }
}
