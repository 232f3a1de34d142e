//! What is committed when a turn ends.

use std::time::Duration;

use a2akit_core::{Error, Message, Metadata, TaskState};

use super::{Change, Input, Progress, Seen, Status};
use crate::store::{Entry, Hold, Mark, Note, StoredError};

/// How an executor ended its turn.
#[derive(Debug)]
pub(crate) enum Ending {
    /// A direct reply if the task never started; otherwise it completes the task.
    Reply(Message),
    /// A protocol error if the task never started; otherwise it fails the task.
    Refuse(Error),
    /// A state that is not terminal leaves the task waiting.
    Status(TaskState, Option<Message>),
    HandOver,
    /// What ran the turn has died. The message is the reason, if the task fails for it.
    Crash(Message),
}

/// A turn that is ending.
pub(crate) struct Finish<'a> {
    pub(crate) ending: &'a Ending,
    /// For the event of the last status.
    pub(crate) metadata: &'a Metadata,
    pub(crate) timer: Option<Duration>,
    /// Whether the timer is one that the turn kept, and has run out already.
    pub(crate) is_overdue: bool,
    /// Whether the task has been WORKING, or is about to be.
    pub(crate) started: bool,
    /// The oldest input that the turn has not read.
    pub(crate) unread: Option<&'a Input>,
    /// How many artifacts the task has.
    pub(crate) artifacts: usize,
    /// After how many crashes the agent runs a turn again, if it ever does.
    pub(crate) reruns: Option<u32>,
    /// Whether the agent's turns need the headers of their calls.
    pub(crate) needs_headers: bool,
}

/// What the turn's last commit holds, after the executor's own updates.
pub(crate) struct Closing {
    pub(crate) entries: Vec<Entry>,
    /// `Keep` for a task that has not ended means that its next turn has begun.
    pub(crate) hold: Hold,
    /// The private record, unless the task ends.
    pub(crate) progress: Option<Progress>,
}

pub(crate) fn close(seen: &Seen<'_>, finish: &Finish<'_>) -> Closing {
    let status = |state, message, mark| {
        let status = Status { state, message, mark, metadata: finish.metadata.clone() };
        status.into_entry(seen.key.id(), seen.context_id, seen.now)
    };
    // A task that was queued has been shown, and so stays listed. Its sender still gets the answer.
    let hidden = (!finish.started && !seen.head.listed).then_some(Mark::Reply);
    let last = match finish.ending {
        Ending::Reply(message) => {
            let completed = status(TaskState::Completed, Some(message.clone()), hidden);
            if finish.started || hidden.is_some() {
                completed
            } else {
                completed.with_note(Note::Replied)
            }
        }
        Ending::Refuse(error) => {
            let stored = StoredError::from(error);
            let reason =
                if hidden.is_some() { stored.to_message() } else { error.message().into() };
            let failed = status(TaskState::Failed, Some(reason), hidden);
            if finish.started { failed } else { failed.with_note(Note::Refused(stored)) }
        }
        Ending::Status(state, message) if state.is_terminal() => {
            status(*state, message.clone(), None)
        }
        Ending::Status(state, message) => {
            let pause = Mark::Pause { read: seen.progress.read, alive: false };
            let mark = state.is_interrupted().then_some(pause);
            return wait(seen, finish, *state, status(*state, message.clone(), mark));
        }
        Ending::HandOver if finish.reruns.is_some() && seen.progress.is_portable() => {
            return queue_again(seen, seen.progress.crashes);
        }
        Ending::HandOver => {
            let reason = "The server shut down before the task finished.";
            seen.status(TaskState::Failed, Some(reason.into()))
        }
        Ending::Crash(_) if seen.progress.may_rerun_after_crash(finish.reruns) => {
            return queue_again(seen, seen.progress.crashes + 1);
        }
        Ending::Crash(reason) => status(TaskState::Failed, Some(reason.clone()), None),
    };
    Closing { entries: vec![last], hold: Hold::Keep, progress: None }
}

/// Queues the turn's next attempt, which follows this many crashes.
fn queue_again(seen: &Seen<'_>, crashes: u32) -> Closing {
    let mut progress = Progress { queued: true, crashes, ..seen.progress.for_rerun() };
    progress.note_turn(seen.now);
    Closing {
        entries: vec![seen.status(TaskState::Submitted, None)],
        hold: Hold::Pause(Some(seen.terms.queued)),
        progress: Some(progress),
    }
}

/// Leaves the task waiting after `status`, unless its next turn is due already.
fn wait(seen: &Seen<'_>, finish: &Finish<'_>, state: TaskState, status: Entry) -> Closing {
    let mut progress = seen.progress.clone();
    let timer = finish.timer.map(|timer| timer.as_millis().try_into().unwrap_or(u64::MAX));
    progress.story.note(seen.now, Change::Wait(state, timer));
    // An overdue timer goes before the inbox, or a run of bad answers could put it off for ever.
    let mut next = match finish.unread {
        Some(input) if finish.is_overdue => {
            progress.for_timer(input.number - 1, input.sequence - 1)
        }
        None if finish.is_overdue => progress.for_timer(seen.head.messages, seen.head.sequence),
        Some(input) => progress.for_input(input, finish.needs_headers),
        None => {
            return Closing {
                entries: vec![status],
                hold: Hold::Pause(finish.timer.or(seen.terms.idle)),
                progress: Some(Progress { timer: finish.timer.is_some(), ..progress }),
            };
        }
    };
    next.note_turn(seen.now);
    Closing {
        entries: vec![status, seen.status(TaskState::Working, None)],
        hold: Hold::Keep,
        progress: Some(Progress { artifacts: finish.artifacts, ..next }),
    }
}
