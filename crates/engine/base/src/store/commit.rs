//! A task's head, and the one rule for adding to its log.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2akit_core::{Error, Event, Task, TaskState};
use bytes::Bytes;

use super::{Entry, TaskKey, Webhook};

/// A random token that proves who holds a task or a webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease(pub i64);

impl Lease {
    /// A new token.
    pub fn random() -> Self {
        Self(rand::random())
    }
}

/// The small, changing part of a task. A store keeps every field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Head {
    /// How many entries the log has had. The first has sequence number 1.
    pub sequence: u64,
    /// How many of them are follow-up messages or signals.
    pub messages: u64,
    /// About how long their JSON is. Decoded, they may take many times as much memory.
    pub bytes: u64,
    /// The task's state.
    pub state: TaskState,
    /// When the status was set, in microseconds since 1970.
    pub updated: i64,
    /// Whether clients can see the task. The record of a direct reply is not listed.
    pub listed: bool,
    /// Whether the task has ever had a webhook.
    pub has_webhooks: bool,
    /// The lease of the replica that runs the turn, or that holds it in its own queue.
    pub lease: Option<Lease>,
    /// When the lease, or a wait, runs out: in milliseconds on the store's clock.
    pub expires: Option<i64>,
}

impl Head {
    /// Whether the task's next turn waits in the store, for any replica that has a free slot.
    pub fn is_queued(&self) -> bool {
        self.state == TaskState::Submitted && self.lease.is_none()
    }
}

/// What must be true of the head for a commit to go ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Guard {
    /// There is no such task.
    New,
    /// This lease holds the task, and the log ends at `at`.
    Owner { lease: Lease, at: u64 },
    /// No replica holds the task, and the log ends at `at`.
    Paused { at: u64 },
    /// A replica holds the task, which has had this many inputs. The log may have moved: a commit
    /// that checked its end could lose to a fast stream for ever.
    Running { messages: u64 },
    /// The lease or wait has run out, and the log ends at `at`.
    Expired { at: u64 },
    /// As `Expired`, and at least this long ago.
    Overdue { at: u64, by: Duration },
}

/// Who holds the task after a commit that does not end it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hold {
    /// Whoever held it before.
    Keep,
    /// This lease, for this long.
    Lease(Lease, Duration),
    /// No one. The task is next looked at after this long, if ever.
    Pause(Option<Duration>),
}

/// An atomic, conditional change to one task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Commit {
    /// The task.
    pub key: TaskKey,
    /// The entries to append. There may be none.
    pub entries: Vec<Entry>,
    /// The fold of the whole log, these entries included. It comes when a turn ends; a task that
    /// is canceled or expires may end without one.
    pub snapshot: Option<Arc<Task>>,
    /// Replaces the task's private record.
    pub progress: Option<Bytes>,
    /// Replaces the private state of the task's context.
    pub context_state: Option<Bytes>,
    /// A webhook to add as `Store::put_webhook` does, but with its cursor before these entries.
    pub webhook: Option<Webhook>,
    pub(crate) guard: Guard,
    pub(crate) hold: Hold,
}

/// A commit that goes ahead if `lease` holds a listed task whose log ends at `after`. It then adds
/// to [`Head::sequence`] and [`Head::bytes`], and changes nothing else.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Chunks {
    pub lease: Lease,
    pub after: u64,
    pub entries: u64,
    pub bytes: u64,
}

impl Commit {
    pub(crate) fn new(key: TaskKey, guard: Guard, hold: Hold, entries: Vec<Entry>) -> Self {
        Self {
            key,
            entries,
            snapshot: None,
            progress: None,
            context_state: None,
            webhook: None,
            guard,
            hold,
        }
    }

    /// The task's context, if this is the commit that creates the task.
    pub fn creates_in_context(&self) -> Option<&str> {
        match (self.guard, self.entries.first()?.event()) {
            (Guard::New, Event::Task(task)) => Some(&task.context_id),
            _ => None,
        }
    }

    /// When the task was created, in milliseconds since 1970, if this is the commit that creates it.
    pub fn created(&self) -> Option<i64> {
        let first = self.entries.first().filter(|_| self.guard == Guard::New)?;
        Some(first.event.status()?.timestamp?.to_millis())
    }

    /// What the commit does, if it only adds chunks to a running turn's artifacts.
    #[doc(hidden)]
    pub fn only_chunks(&self) -> Option<Chunks> {
        let Self {
            key: _,
            entries,
            snapshot: None,
            progress: None,
            context_state: None,
            webhook: None,
            guard: Guard::Owner { lease, at },
            hold: Hold::Keep,
        } = self
        else {
            return None;
        };
        (!entries.is_empty() && entries.iter().all(Entry::is_chunk)).then(|| Chunks {
            lease: *lease,
            after: *at,
            entries: entries.len() as u64,
            bytes: entries.iter().map(Entry::content_size).sum(),
        })
    }

    /// The head that this commit leads to from `current`, or why it may not go ahead.
    ///
    /// `now` is the store's clock, in milliseconds.
    pub fn advance(&self, current: Option<&Head>, now: i64) -> Result<Head, Refusal> {
        let mut head = self.check(current, now)?;
        for entry in &self.entries {
            if head.state.is_terminal() {
                return Err(Refusal::Ended);
            }
            head.sequence += 1;
            head.bytes += entry.content_size();
            head.messages += u64::from(entry.is_input());
            head.listed = !entry.is_hidden();
            head.state = entry.state().unwrap_or(head.state);
        }
        if let Some(set) = self.entries.iter().rev().find_map(|it| it.event.status()?.timestamp) {
            head.updated = refine(set.to_millis());
        }
        head.has_webhooks |= self.webhook.is_some();
        let after = |wait: Duration| now.saturating_add(millis(wait));
        (head.lease, head.expires) = match self.hold {
            _ if head.state.is_terminal() => (None, None),
            Hold::Keep => (head.lease, head.expires),
            Hold::Lease(lease, ttl) => (Some(lease), Some(after(ttl))),
            Hold::Pause(idle) => (None, idle.map(after)),
        };
        Ok(head)
    }

    /// Whether `head` is just where this commit would leave it. Equal entries do not prove that a
    /// commit was stored: the one before it, or another replica's, may hold the same.
    pub(crate) fn could_lead_to(&self, head: &Head) -> bool {
        let ends = |at: u64| head.sequence == at + self.entries.len() as u64;
        let in_place = match self.guard {
            Guard::New => ends(0),
            Guard::Owner { at, .. }
            | Guard::Paused { at }
            | Guard::Expired { at }
            | Guard::Overdue { at, .. } => ends(at),
            Guard::Running { messages } => head.messages > messages || head.state.is_terminal(),
        };
        match self.hold {
            Hold::Lease(lease, _) if head.lease.is_some() => in_place && head.lease == Some(lease),
            _ => in_place,
        }
    }

    fn check(&self, current: Option<&Head>, now: i64) -> Result<Head, Refusal> {
        let head = match (self.guard, current) {
            (Guard::New, None) => return Ok(Head::default()),
            (Guard::New, Some(_)) => return Err(Refusal::Moved),
            (_, None) => return Err(Refusal::Missing),
            (_, Some(head)) if head.state.is_terminal() => return Err(Refusal::Ended),
            (_, Some(head)) => *head,
        };
        let is_overdue = |by| head.expires.is_some_and(|due| due.saturating_add(millis(by)) <= now);
        let holds = match self.guard {
            Guard::Owner { lease, .. } if head.lease != Some(lease) => {
                return Err(Refusal::LeaseLost);
            }
            Guard::Owner { at, .. } => head.sequence == at,
            Guard::Paused { at } => head.sequence == at && head.lease.is_none(),
            Guard::Running { messages } => head.messages == messages && head.lease.is_some(),
            Guard::Expired { at } => head.sequence == at && is_overdue(Duration::ZERO),
            Guard::Overdue { at, by } => head.sequence == at && is_overdue(by),
            Guard::New => true,
        };
        if holds { Ok(head) } else { Err(Refusal::Moved) }
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// Timestamps on the wire stop at milliseconds. The clock orders tasks within one.
fn refine(millis: i64) -> i64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64);
    now.clamp(millis * 1000, millis * 1000 + 999)
}

/// Why a commit was not allowed. Nothing was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// Another commit came first.
    Moved,
    /// The committer no longer holds the task.
    LeaseLost,
    /// The task has ended.
    Ended,
    /// There is no such task.
    Missing,
}

/// Why a commit did not succeed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum CommitError {
    /// [`Commit::advance`] refused it.
    Refused(Refusal),
    /// The store failed, and the commit may or may not have been stored.
    Failed(Error),
}

impl From<Refusal> for CommitError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for CommitError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
