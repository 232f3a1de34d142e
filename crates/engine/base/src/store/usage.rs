//! What tasks add up to, and the one rule for counting a commit.

use std::ops::AddAssign;
use std::time::Duration;

use a2akit_core::TaskState;

use super::Head;

/// The length of the periods that usage is counted in. They begin at whole minutes and days of UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Span {
    /// A minute, counted for each tenant.
    Minute,
    /// A day, counted for each caller of each tenant.
    #[default]
    Day,
}

impl Span {
    /// Its length in milliseconds.
    pub fn millis(self) -> i64 {
        match self {
            Self::Minute => 60_000,
            Self::Day => 86_400_000,
        }
    }

    /// The start of the period that holds `time`. Both are in milliseconds since 1970.
    pub fn start_of(self, time: i64) -> i64 {
        time - time.rem_euclid(self.millis())
    }

    /// How long the stores here keep its periods.
    #[doc(hidden)]
    pub fn kept_for(self) -> Duration {
        match self {
            Self::Minute => Duration::from_secs(2 * 3600),
            Self::Day => Duration::from_secs(400 * 24 * 3600),
        }
    }
}

/// The counts of one period.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// When the period begins, in milliseconds since 1970.
    pub start: i64,
    /// The tenant.
    pub tenant: String,
    /// The caller's subject. It is empty for a [minute](Span::Minute).
    pub subject: String,
    /// The counts.
    pub tally: Tally,
}

impl Usage {
    /// Gathers one row of a report.
    pub fn new(start: i64, tenant: String, subject: String, tally: Tally) -> Self {
        Self { start, tenant, subject, tally }
    }
}

/// Counts of tasks. A direct reply counts as a task that has completed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The tasks that began.
    pub started: u64,
    /// Those that ended as COMPLETED.
    pub completed: u64,
    /// Those that ended as FAILED.
    pub failed: u64,
    /// Those that ended as CANCELED.
    pub canceled: u64,
    /// Those that ended as REJECTED.
    pub rejected: u64,
    /// The [`Head::bytes`] of those that ended.
    pub bytes: u64,
    /// The first messages that got their answer: an ending other than a cancel, or a question.
    pub answers: u64,
    /// How long those waited for it, in all.
    pub answer_millis: u64,
}

impl Tally {
    /// What a commit adds, if anything, when it takes a task from `old` to `new`. It belongs to the
    /// periods of `new.updated`. `created` is as in [`Found`](super::Found::created).
    pub fn of_commit(old: Option<&Head>, new: &Head, created: i64) -> Option<Self> {
        let mut tally = Self { started: old.is_none().into(), ..Self::default() };
        match new.state {
            TaskState::Completed => tally.completed = 1,
            TaskState::Failed => tally.failed = 1,
            TaskState::Canceled => tally.canceled = 1,
            TaskState::Rejected => tally.rejected = 1,
            _ => {}
        }
        if new.state.is_terminal() {
            tally.bytes = new.bytes;
        }
        let awaited = new.messages == 0 && old.is_none_or(|old| !old.state.is_interrupted());
        let answers = new.state.is_interrupted() || new.state.is_terminal();
        if awaited && answers && tally.canceled == 0 && created > 0 {
            tally.answers = 1;
            tally.answer_millis = (new.updated / 1000 - created).max(0).cast_unsigned();
        }
        (tally != Self::default()).then_some(tally)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.started += other.started;
        self.completed += other.completed;
        self.failed += other.failed;
        self.canceled += other.canceled;
        self.rejected += other.rejected;
        self.bytes += other.bytes;
        self.answers += other.answers;
        self.answer_millis += other.answer_millis;
    }
}
