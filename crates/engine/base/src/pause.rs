//! Remembering how a task last paused, so that a turn can leave it as it was.
//!
//! A refused answer must not cost the task its question, the question's id, or its timer. Otherwise
//! a caller could put off a deadline for ever by sending nonsense.

use std::fmt;
use std::time::Duration;

use a2akit_core::{Message, Question, Role, TaskState, Timestamp};
use serde::{Deserialize, Serialize};

use crate::run::Mailbox;
use crate::task::Ending;
use crate::{Cause, Outcome, Request, Result, Work};

/// The name of the [`Record`] in a task's private state.
const SAVED_AS: &str = "a2akit/pause";

#[derive(Serialize, Deserialize)]
struct Record {
    state: TaskState,
    /// What was said at first, without the reasons for asking again. It is in the task's history.
    message_id: Option<String>,
    /// When the timer runs out, in Unix milliseconds.
    due: Option<i64>,
}

/// How a task was waiting before a turn.
pub(crate) struct Pause {
    record: Record,
    message: Option<Message>,
}

/// An error that leaves the task as it was, with this reason.
#[derive(Debug)]
pub(crate) struct BadAnswer(pub(crate) Message);

/// An error that leaves the task as it was. The caller is not told, since it sees no signal.
#[derive(Debug)]
pub(crate) struct BadSignal(pub(crate) serde_json::Error);

impl Work {
    /// Leaves the task waiting as it was before this turn, and says why: for an answer that will
    /// not do, or for a reminder.
    ///
    /// The question is repeated after `reason`, with its schema and id. A timer that has not run
    /// out keeps its time, unless you [set another](Outcome::wake_after). If the task has not
    /// waited before, this is [`ask`](Self::ask).
    pub fn ask_again(self, reason: impl Into<Message>) -> Outcome {
        again(TaskState::InputRequired, Some(reason.into()))
    }
}

/// Repeats the last pause. `state` is for a task that has had none.
fn again(state: TaskState, reason: Option<Message>) -> Outcome {
    let mut outcome = Ending::Status(state, reason).into_outcome();
    outcome.repeats_pause = true;
    outcome
}

impl Pause {
    pub(crate) fn before(request: &Request) -> Option<Self> {
        let mut record: Record = request.saved_named(SAVED_AS).ok()??;
        if request.cause() == Cause::Timer {
            record.due = None;
        }
        let message = record.message_id.as_ref().and_then(|id| {
            // A caller chooses its own ids, so it must not be able to stand in for the question.
            let mut said = request.task().history.iter().filter(|it| it.role == Role::Agent);
            said.rfind(|message| message.message_id == *id).cloned()
        });
        Some(Self { record, message })
    }

    pub(crate) fn question(&self) -> Option<Question> {
        self.message.as_ref().and_then(Question::in_message)
    }

    /// Makes `outcome` wait as this did. Returns the id of the message that it repeats.
    fn repeat(self, outcome: &mut Outcome) -> Option<String> {
        if let Ending::Status(state, said) = &mut outcome.ending {
            *state = self.record.state;
            if let Some(earlier) = self.message {
                let blank = || Message::new(Role::Agent, Vec::new());
                said.get_or_insert_with(blank).parts.extend(earlier.parts);
            }
        }
        if let (None, Some(due)) = (outcome.timer, self.record.due) {
            let left = u64::try_from(due.saturating_sub(now())).unwrap_or(0);
            outcome.timer = Some(Duration::from_millis(left));
            outcome.is_overdue = left == 0;
        }
        self.record.message_id
    }
}

/// Repeats the `earlier` pause if the executor's result asks for that, and records the new one.
pub(crate) fn settle(
    result: Result<Outcome>,
    earlier: Option<Pause>,
    mailbox: &Mailbox,
) -> Result<Outcome> {
    let mut outcome = result.or_else(|error| match (error.find(), error.find::<BadSignal>()) {
        (Some(BadAnswer(reason)), _) => Ok(again(TaskState::InputRequired, Some(reason.clone()))),
        (None, Some(bad)) => {
            tracing::warn!("{bad}; the task waits on");
            Ok(again(TaskState::Working, None))
        }
        (None, None) => Err(error),
    })?;
    let earlier = earlier.filter(|_| outcome.repeats_pause);
    let repeated = earlier.map(|pause| pause.repeat(&mut outcome));
    if let Ending::Status(state, message) = &outcome.ending
        && !state.is_terminal()
    {
        let own_id = || message.as_ref().map(|message| message.message_id.clone());
        let millis = |delay: Duration| i64::try_from(delay.as_millis()).unwrap_or(i64::MAX);
        let record = Record {
            state: *state,
            message_id: repeated.unwrap_or_else(own_id),
            due: outcome.timer.map(|delay| now().saturating_add(millis(delay))),
        };
        mailbox.save(Some(SAVED_AS), &record)?;
    }
    Ok(outcome)
}

fn now() -> i64 {
    Timestamp::now().to_millis()
}

impl fmt::Display for BadAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text())
    }
}

impl std::error::Error for BadAnswer {}

impl fmt::Display for BadSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a signal is not of the type that the executor reads: {}", self.0)
    }
}

impl std::error::Error for BadSignal {}
