//! The life of a task: its phases, and what each input commits. Nothing here reads a clock or a
//! store, so every case is a row of a table in the tests.
//!
//! # Phases
//!
//! | Phase | In the head | Left by |
//! |---|---|---|
//! | Queued | SUBMITTED. It has a lease only if one replica holds it for itself | a free slot, or a cancel |
//! | Running | a lease | the turn's ending, a cancel, or the lease running out |
//! | Waiting | no lease, and any other state | a message, a signal, its timer, a cancel, or idling out |
//! | Ended | a terminal state | retention |
//!
//! A message or a signal is an *input*. One that finds the task waiting begins a turn. One that
//! finds it queued or running joins the inbox, and begins a turn when those before it have had
//! theirs.
//!
//! # Invariants
//!
//! 1. Every commit has a guard that names the phase it was decided on. If the task has moved, the
//!    store refuses the commit, and the decision is made again.
//! 2. Nothing follows a terminal state.
//! 3. Only the holder of the lease writes a turn's events. Others add inputs, or end the turn.
//! 4. A waiting task has no unread input.
//! 5. A queued turn has had no effect, so it may start anywhere that it can find its call.
//! 6. A turn runs as the call that sent its message, and never as another.
//!
//! # A race: the answer that comes as the question is asked
//!
//! A turn on replica A ends with a question while its caller's next message reaches replica B.
//! Both saw the task running, with a log of 7 entries. A commits the pause, on condition that the
//! log ends at 7. B commits the message, on condition that a replica holds the task.
//!
//! - If A is first, the lease is gone and B is refused. B looks again, finds the task waiting, and
//!   commits the message together with a lease of its own.
//! - If B is first, the log ends at 8 and A is refused. A reads entry 8 and decides again. Its
//!   commit now holds both the question and the start of the next turn.
//!
//! Either way the message gets one turn, and invariant 4 holds.

mod ending;
mod progress;
mod steps;
mod story;
#[cfg(test)]
mod tests;

use std::time::Duration;

use a2akit_core::{
    Message, Metadata, Role, TaskState, TaskStatus, TaskStatusUpdateEvent, Timestamp,
};

pub(crate) use self::ending::{Closing, Ending, Finish, close};
pub use self::progress::Cause;
pub(crate) use self::progress::Progress;
pub(crate) use self::steps::{Expiry, Place, Step, create};
pub use self::story::{Change, Moment, Story};
use crate::store::{Entry, Head, Lease, Mark, TaskKey};

/// Where a task is in its life.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    /// Its next turn waits for a slot: on the replica with this lease, or on any.
    Queued {
        held_by: Option<Lease>,
    },
    Running(Lease),
    Waiting,
    Ended,
}

impl Phase {
    pub(crate) fn of(head: &Head, progress: &Progress) -> Self {
        match head.lease {
            _ if head.state.is_terminal() => Self::Ended,
            Some(lease) if progress.queued => Self::Queued { held_by: Some(lease) },
            Some(lease) => Self::Running(lease),
            None if head.is_queued() => Self::Queued { held_by: None },
            None => Self::Waiting,
        }
    }
}

/// How long each phase may last.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub(crate) lease: Duration,
    pub(crate) idle: Option<Duration>,
    /// How long a turn is queued in the store before recovery looks at it.
    pub(crate) queued: Duration,
    /// How long a task is left overdue, for a replica that hosts its agent.
    pub(crate) unhosted: Duration,
}

/// A task as it was last seen, which is all that a decision needs.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub(crate) key: &'a TaskKey,
    pub(crate) context_id: &'a str,
    pub(crate) head: Head,
    pub(crate) progress: &'a Progress,
    pub(crate) terms: Terms,
    /// The time for the statuses that a decision sets.
    pub(crate) now: Timestamp,
}

impl Seen<'_> {
    pub(crate) fn phase(&self) -> Phase {
        Phase::of(&self.head, self.progress)
    }

    fn status(&self, state: TaskState, message: Option<Message>) -> Entry {
        let status = Status { state, message, mark: None, metadata: Metadata::new() };
        status.into_entry(self.key.id(), self.context_id, self.now)
    }
}

/// A message or a signal, with its place in the log.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    /// 0 for the task's first message, and one more for each later input.
    pub(crate) number: u64,
    pub(crate) sequence: u64,
    pub(crate) entry: Entry,
}

/// A change of status that is about to be logged.
pub(crate) struct Status {
    pub(crate) state: TaskState,
    pub(crate) message: Option<Message>,
    pub(crate) mark: Option<Mark>,
    pub(crate) metadata: Metadata,
}

impl Status {
    /// Its entry, whose message is marked as the agent's and as this task's.
    pub(crate) fn into_entry(self, task_id: &str, context_id: &str, now: Timestamp) -> Entry {
        let mut status = TaskStatus::default();
        status.state = self.state;
        status.timestamp = Some(now);
        status.message = self.message;
        if let Some(message) = &mut status.message {
            message.role = Role::Agent;
            message.context_id = Some(context_id.into());
            message.task_id = (self.mark != Some(Mark::Reply)).then(|| task_id.into());
        }
        let mut update = TaskStatusUpdateEvent::new(task_id, context_id, status);
        update.metadata = self.metadata;
        Entry::new(update, self.mark)
    }
}
