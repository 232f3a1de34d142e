//! What an executor and its writer share for one turn: the bounded buffer, the inbox, and the word
//! to stop. This file is the engine's side, and [`updates`] the executor's.

mod memory;
mod updates;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use a2akit_core::{Charge, Error, ErrorKind, Metadata, Task, TaskState};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::memory::TurnMemory;
use super::Origin;
use crate::Outcome;
use crate::shared::Shared;
use crate::size_limits::SizeLimits;
use crate::store::{Entry, TaskKey};
use crate::task::{Ending, Input, Progress};

pub(crate) struct Mailbox {
    pub(crate) key: TaskKey,
    pub(crate) context_id: String,
    limits: SizeLimits,
    /// Whether a sender waits to hear that the task has started.
    start_is_awaited: bool,
    draining: CancellationToken,
    state: Mutex<State>,
    for_writer: Notify,
    for_executor: Notify,
}

struct State {
    batch: Batch,
    batch_weight: u64,
    /// Counts changes to the batch, so that a flush knows what it waits for.
    revision: u64,
    committed: u64,
    /// The size of the task's log, with what is buffered.
    task_bytes: u64,
    memory: TurnMemory,
    /// When the executor last let the writer run.
    yielded_at: Instant,
    started: bool,
    progress: Progress,
    progress_changed: bool,
    artifact_ids: HashSet<String>,
    earlier_artifacts: Vec<EarlierArtifact>,
    inbox: VecDeque<Input>,
    stop: Option<Error>,
    over: Option<Over>,
}

/// What an earlier attempt of this turn wrote.
struct EarlierArtifact {
    name: String,
    id: String,
    parts: usize,
}

/// How the executor's part of the turn came to its end.
#[derive(Clone, Copy, PartialEq)]
enum Over {
    /// It ended the task, or another replica will carry on.
    Finished,
    /// It expects another turn.
    ToBeContinued,
    /// It was canceled, timed out, or failed.
    CutShort,
}

/// What the writer takes to commit.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) entries: Vec<Entry>,
    /// To add to the task's.
    pub(super) metadata: Metadata,
    pub(super) progress: Option<Bytes>,
    pub(super) context_state: Option<Bytes>,
    pub(super) outcome: Option<Outcome>,
    pub(super) revision: u64,
}

/// What the writer needs to know of a turn that is ending.
pub(super) struct Summary {
    pub(super) progress: Progress,
    pub(super) started: bool,
    pub(super) unread: Option<Input>,
    pub(super) artifacts: usize,
}

impl Mailbox {
    /// The mailbox of a turn on `task`, for which `charge` has been made. Its input weighs
    /// `input_weight`.
    pub(super) fn new(
        engine: &Shared,
        key: TaskKey,
        task: &Task,
        progress: Progress,
        charge: Charge,
        input_weight: u64,
        origin: &Origin,
    ) -> Arc<Self> {
        let earlier_artifacts =
            task.artifacts.iter().skip(progress.artifacts).map(|artifact| EarlierArtifact {
                name: artifact.name.clone().unwrap_or_default(),
                id: artifact.artifact_id.clone(),
                parts: artifact.parts.len(),
            });
        let state = State {
            batch: Batch::default(),
            batch_weight: 0,
            revision: 0,
            committed: 0,
            task_bytes: 0,
            memory: TurnMemory::new(charge, input_weight, engine.size_limits),
            yielded_at: Instant::now(),
            started: task.status.state != TaskState::Submitted,
            artifact_ids: task.artifacts.iter().map(|it| it.artifact_id.clone()).collect(),
            earlier_artifacts: earlier_artifacts.collect(),
            progress,
            progress_changed: false,
            inbox: VecDeque::new(),
            stop: None,
            over: None,
        };
        Arc::new(Self {
            key,
            context_id: task.context_id.clone(),
            limits: engine.size_limits,
            start_is_awaited: origin.awaits_start(),
            draining: engine.draining.clone(),
            state: Mutex::new(state),
            for_writer: Notify::new(),
            for_executor: Notify::new(),
        })
    }

    /// Counts bytes of the log that the executor did not write in this turn.
    pub(super) fn count_bytes(&self, bytes: u64) {
        self.state.lock().task_bytes += bytes;
    }

    pub(super) fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub(super) fn summary(&self) -> Summary {
        let state = self.state.lock();
        Summary {
            progress: state.progress.clone(),
            started: state.started,
            unread: state.inbox.front().cloned(),
            artifacts: state.artifact_ids.len(),
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state.lock().stop.is_some()
    }

    /// Whether the executor has returned, and expects another turn.
    pub(super) fn expects_another_turn(&self) -> bool {
        self.state.lock().over == Some(Over::ToBeContinued)
    }

    /// Ends the turn as the executor chose, unless it is over.
    pub(super) fn end(&self, outcome: Outcome) {
        let over = match &outcome.ending {
            Ending::Status(state, _) if !state.is_terminal() => Over::ToBeContinued,
            Ending::HandOver | Ending::Crash(_) => Over::ToBeContinued,
            _ => Over::Finished,
        };
        self.end_as(outcome, over);
    }

    /// Ends the turn against the executor's will, unless it is over.
    pub(super) fn cut_short(&self, outcome: Outcome) {
        self.end_as(outcome, Over::CutShort);
    }

    /// A handle that outlives the turn gets errors from here on.
    fn end_as(&self, outcome: Outcome, over: Over) {
        self.tell_executor(|state| {
            if state.over.is_none() {
                state.over = Some(over);
                state.batch.outcome = Some(outcome);
                state.stop =
                    Some(Error::new(ErrorKind::UnsupportedOperation, "the turn has ended"));
                self.changed(state);
            }
        });
    }

    /// Tells the executor that nothing more can be committed, and whether the task is over.
    pub(super) fn stop(&self, reason: Error, task_is_lost: bool) {
        self.tell_executor(|state| {
            state.stop.get_or_insert(reason);
            state.over.get_or_insert(if task_is_lost { Over::CutShort } else { Over::Finished });
        });
    }

    /// Waits for something to commit. A save alone does not show a task. Cancel safe.
    pub(super) async fn take(&self, is_shown: bool) -> Batch {
        loop {
            match self.tell_executor(|state| state.take_batch(is_shown)) {
                Some(batch) => return batch,
                None => self.for_writer.notified().await,
            }
        }
    }

    /// Waits until there may be something to commit. Cancel safe.
    pub(super) async fn has_news(&self) {
        while self.state.lock().is_all_taken() {
            self.for_writer.notified().await;
        }
    }

    /// Says that everything up to `revision` is stored, and what the task now weighs.
    pub(super) fn committed(&self, revision: u64, task_weight: u64) {
        self.tell_executor(|state| {
            state.committed = revision;
            state.memory.settle(task_weight, state.batch_weight);
        });
    }

    pub(super) fn deliver(&self, inputs: impl IntoIterator<Item = Input>) {
        self.tell_executor(|state| {
            for input in inputs {
                state.memory.hold_input(input.entry.weight());
                state.inbox.push_back(input);
            }
        });
    }

    /// The unread inputs and the charge, for the next turn. Handles may outlive this one.
    pub(super) fn take_leftovers(&self) -> (VecDeque<Input>, Charge) {
        let mut state = self.state.lock();
        (std::mem::take(&mut state.inbox), state.memory.take_charge())
    }

    /// Frees what the last turn of a run held.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.inbox.clear();
        state.batch.entries.clear();
        state.memory.release();
    }

    fn changed(&self, state: &mut State) {
        // The writer has been told already unless it has taken everything.
        if state.is_all_taken() {
            self.for_writer.notify_one();
        }
        state.revision += 1;
    }

    fn tell_executor<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.for_executor.notify_waiters();
        result
    }
}

impl State {
    fn is_all_taken(&self) -> bool {
        self.revision == self.batch.revision
    }

    fn take_batch(&mut self, is_shown: bool) -> Option<Batch> {
        let has_events = !self.batch.entries.is_empty() || self.batch.outcome.is_some();
        let has_changed = self.revision > self.batch.revision;
        self.batch.revision = self.revision;
        if !(has_events || (has_changed && is_shown)) {
            return None;
        }
        let empty = Batch { revision: self.revision, ..Batch::default() };
        let mut batch = std::mem::replace(&mut self.batch, empty);
        if std::mem::take(&mut self.progress_changed) {
            batch.progress = self.progress.encode();
        }
        self.batch_weight = 0;
        Some(batch)
    }
}
