//! A stream that is open and silent. Its agent may be at work, or may have finished and left it open.
//!
//! The stored task tells which. Where there is none, only time can, so a stream that holds what
//! looks like an answer is given up after a long quiet.

use std::time::Duration;

use a2akit_core::{Result, TaskState};
use tokio::time::Instant;

use super::{Source, TaskStream};
use crate::client::answer;

/// The quiet after which we give up. It must outlast a model's or a tool's pause.
const QUIET: Duration = Duration::from_secs(30);
/// The same, once a direct reply is known to come a token at a time.
const QUIET_IN_TOKENS: Duration = Duration::from_secs(60);
/// A short timeout shortens the quiet, but not below this.
const SHORTEST_QUIET: Duration = Duration::from_secs(3);
/// How long a task's stream is silent before we ask whether the task has ended. It then doubles.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Silence {
    /// When the last event came.
    began: Instant,
    /// When we last asked for the task, or `began` if we have not since.
    checked: Instant,
    /// How long after `checked` we ask again.
    patience: Duration,
}

impl Silence {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self { began: now, checked: now, patience: FIRST_PATIENCE }
    }

    pub(super) fn restart(&mut self) {
        self.began = Instant::now();
        self.checked = self.began;
    }
}

/// What a read of the task showed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stored {
    In(TaskState),
    /// The agent does not give its tasks, or has made none.
    Absent,
    /// The read failed, and a later one may not.
    Unreadable,
}

impl TaskStream {
    /// When to look into the silence, if ever.
    pub(super) fn next_check(&self) -> Option<Instant> {
        let give_up_at = self.give_up_at();
        if self.task().is_none() {
            return give_up_at;
        }
        if self.assembly.is_paused() {
            return None;
        }
        let Silence { checked, patience, .. } = self.silence;
        let still_ahead = give_up_at.filter(|at| *at > checked);
        still_ahead.into_iter().chain([checked + patience]).min()
    }

    /// `None` while nothing that has come looks like the answer.
    fn give_up_at(&self) -> Option<Instant> {
        let in_tokens = self.task().is_none()
            && matches!(&*self.assembly.said, [_, .., last] if answer::has_content(last));
        let quiet = match self.client.options.timeout {
            _ if in_tokens => QUIET_IN_TOKENS,
            // The answer must be returned before the timeout throws it away.
            Some(timeout) => (timeout / 2).clamp(SHORTEST_QUIET, QUIET),
            None => QUIET,
        };
        self.seems_answered().then(|| self.silence.began + quiet)
    }

    /// Decides what the silence means.
    pub(super) fn silent(&mut self, stored: Stored) -> Result<()> {
        let now = Instant::now();
        // The Python SDK leaves a task SUBMITTED for ever when its executor replies with a message.
        let never_began = self.assembly.state() == TaskState::Submitted
            && self.assembly.has_spoken()
            && matches!(stored, Stored::In(TaskState::Submitted) | Stored::Unreadable);
        let is_overdue = self.give_up_at().is_some_and(|at| at <= now);
        if is_overdue && (stored == Stored::Absent || never_began) {
            self.doubt("a stream that stays open and silent after its answer")?;
            return self.conclude();
        }
        let has_ended = matches!(stored, Stored::In(state) if state.is_terminal());
        let asks = stored == Stored::In(TaskState::InputRequired) && !self.assembly.stale_pause;
        if has_ended || (asks && !self.through_pauses) {
            self.client.options.tolerance.note("a stream that does not report its task's end", "");
            self.source = Source::Polling;
        }
        self.silence.checked = now;
        self.silence.patience = (self.silence.patience * 2).min(LONGEST_PATIENCE);
        Ok(())
    }
}
