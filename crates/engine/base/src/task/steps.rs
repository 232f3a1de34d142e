//! What is committed for everything that happens to a task from outside its turn.

use a2akit_core::{Task, TaskState};

use super::{Input, Phase, Progress, Seen, Terms};
use crate::store::{Commit, Entry, Guard, Hold, Lease, TaskKey};

/// Where a turn goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// It runs now, under this lease, on a task with this many artifacts.
    Slot { lease: Lease, artifacts: usize },
    /// It waits for a slot on the replica with this lease.
    ReplicaQueue(Lease),
    /// It waits for a slot on any replica.
    StoreQueue,
}

/// A commit that places a turn, and the private record that it stores.
pub(crate) struct Step {
    pub(crate) commit: Commit,
    pub(crate) progress: Progress,
}

/// What becomes of a task whose time has run out.
#[derive(Debug, PartialEq)]
pub(crate) enum Expiry {
    /// It gets a turn, with this record.
    Turn(Box<Progress>),
    /// It has waited too long for an input.
    IdledOut,
    /// Its replica stopped, and its turn may not run elsewhere.
    Lost,
}

impl Place {
    fn hold(self, terms: Terms) -> Hold {
        match self {
            Self::Slot { lease, .. } | Self::ReplicaQueue(lease) => Hold::Lease(lease, terms.lease),
            Self::StoreQueue => Hold::Pause(Some(terms.queued)),
        }
    }

    fn state(self) -> TaskState {
        match self {
            Self::Slot { .. } => TaskState::Working,
            Self::ReplicaQueue(_) | Self::StoreQueue => TaskState::Submitted,
        }
    }

    fn record_in(self, progress: &mut Progress) {
        progress.queued = self.state() == TaskState::Submitted;
        // A later attempt must find what the earlier ones wrote, so it keeps their count.
        if let Self::Slot { artifacts, .. } = self
            && progress.reruns == 0
        {
            progress.artifacts = artifacts;
        }
    }
}

/// Creates a task, with its first turn.
pub(crate) fn create(
    key: TaskKey,
    task: Task,
    mut progress: Progress,
    place: Place,
    terms: Terms,
) -> Step {
    place.record_in(&mut progress);
    if let Some(created) = task.status.timestamp.filter(|_| progress.queued) {
        progress.note_turn(created);
    }
    // With room for a quick turn's start, artifact and ending.
    let mut entries = Vec::with_capacity(4);
    entries.push(Entry::new(task, None));
    let mut commit = Commit::new(key, Guard::New, place.hold(terms), entries);
    if progress.queued || progress.call.is_some() {
        commit.progress = progress.encode();
    }
    Step { commit, progress }
}

impl Seen<'_> {
    /// `entry`, as the task's next input.
    pub(crate) fn next_input(&self, entry: Entry) -> Input {
        Input { number: self.head.messages + 1, sequence: self.head.sequence + 1, entry }
    }

    /// Begins a turn of a waiting task.
    pub(crate) fn wake(&self, input: &Input, needs_headers: bool, place: Place) -> Step {
        let entries = vec![input.entry.clone(), self.status(place.state(), None)];
        let progress = self.progress.for_input(input, needs_headers);
        self.place(Guard::Paused { at: self.head.sequence }, entries, progress, place)
    }

    /// Adds an input to the inbox of a queued or running task.
    pub(crate) fn join(&self, input: &Input) -> Commit {
        let guard = match self.head.lease {
            Some(_) => Guard::Running { messages: self.head.messages },
            None => Guard::Paused { at: self.head.sequence },
        };
        Commit::new(self.key.clone(), guard, Hold::Keep, vec![input.entry.clone()])
    }

    /// About how many inputs are in the inbox.
    pub(crate) fn unread(&self) -> u64 {
        self.head.messages.saturating_sub(self.progress.read.max(self.progress.signaled))
    }

    /// Moves a turn that has not begun, and that is this replica's or no one's, to `place`.
    pub(crate) fn move_turn(&self, place: Place) -> Step {
        let entries = self.announce(place).into_iter().collect();
        self.place(self.exact_guard(), entries, self.progress.clone(), place)
    }

    /// Ends the task as canceled.
    pub(crate) fn cancel(&self) -> Commit {
        let guard = match self.phase() {
            Phase::Running(_) => Guard::Running { messages: self.head.messages },
            _ => self.exact_guard(),
        };
        let canceled = self.status(TaskState::Canceled, None);
        Commit::new(self.key.clone(), guard, Hold::Keep, vec![canceled])
    }

    /// Whether the executor has worked on the task, and has no turn now in which to learn of its end.
    pub(crate) fn needs_cancel_hook(&self) -> bool {
        match self.phase() {
            Phase::Waiting => true,
            Phase::Queued { .. } => !self.progress.is_first_attempt(),
            Phase::Running(_) | Phase::Ended => false,
        }
    }

    /// Decides for an agent that may run a turn again after this many crashes, if at all.
    pub(crate) fn expiry(&self, reruns: Option<u32>) -> Expiry {
        let progress = self.progress;
        let next = match (self.phase(), reruns) {
            (Phase::Waiting, _) if progress.timer => {
                progress.for_timer(self.head.messages, self.head.sequence)
            }
            (Phase::Waiting, _) => return Expiry::IdledOut,
            _ if !progress.is_portable() => return Expiry::Lost,
            (Phase::Queued { .. }, _) => progress.clone(),
            (Phase::Running(_), Some(_)) if progress.handed_over => progress.for_rerun(),
            (Phase::Running(_), Some(crashes)) if progress.crashes < crashes => {
                Progress { crashes: progress.crashes + 1, ..progress.for_rerun() }
            }
            (Phase::Running(_) | Phase::Ended, _) => return Expiry::Lost,
        };
        Expiry::Turn(Box::new(next))
    }

    /// Places the turn of an [`Expiry::Turn`].
    pub(crate) fn take_over(&self, progress: Progress, place: Place) -> Step {
        let entry = match self.phase() {
            Phase::Queued { .. } => self.announce(place),
            // There is always an entry, so that an owner who was only frozen sees it when it wakes.
            _ => Some(self.status(place.state(), None)),
        };
        let guard = Guard::Expired { at: self.head.sequence };
        self.place(guard, entry.into_iter().collect(), progress, place)
    }

    /// Fails a task whose time has run out.
    pub(crate) fn fail_expired(&self, reason: &str) -> Commit {
        self.fail(Guard::Expired { at: self.head.sequence }, reason)
    }

    /// Fails a task of an agent that is not hosted here, if no other replica has come for it.
    pub(crate) fn fail_unhosted(&self) -> Commit {
        let guard = Guard::Overdue { at: self.head.sequence, by: self.terms.unhosted };
        self.fail(guard, "No server hosts the task's agent.")
    }

    /// Fails a task that is this replica's or no one's.
    pub(crate) fn fail_now(&self, reason: &str) -> Commit {
        self.fail(self.exact_guard(), reason)
    }

    fn fail(&self, guard: Guard, reason: &str) -> Commit {
        let failed = self.status(TaskState::Failed, Some(reason.into()));
        Commit::new(self.key.clone(), guard, Hold::Keep, vec![failed])
    }

    /// Holds only if neither the log nor its holder has changed.
    fn exact_guard(&self) -> Guard {
        let at = self.head.sequence;
        match self.head.lease {
            Some(lease) => Guard::Owner { lease, at },
            None => Guard::Paused { at },
        }
    }

    /// The status that shows a turn's move to `place`. A first turn gets none: its executor says
    /// when the task starts, and may answer without starting it.
    fn announce(&self, place: Place) -> Option<Entry> {
        let is_shown = self.head.state != place.state() && !self.progress.is_first_attempt();
        is_shown.then(|| self.status(place.state(), None))
    }

    fn place(
        &self,
        guard: Guard,
        entries: Vec<Entry>,
        mut progress: Progress,
        place: Place,
    ) -> Step {
        place.record_in(&mut progress);
        progress.note_turn(self.now);
        let mut commit = Commit::new(self.key.clone(), guard, place.hold(self.terms), entries);
        commit.progress = progress.encode();
        Step { commit, progress }
    }
}
