//! A task's private record: what another turn or replica needs to carry on.

use std::collections::BTreeMap;

use a2akit_core::{Error, ErrorKind, Result, Timestamp};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Change, Input, Story};
use crate::store::{Note, StoredCall, TaskKey};

/// Why a turn is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// The caller sent a message.
    #[default]
    Message,
    /// The host sent a [signal](crate::Engine::signal).
    Signal,
    /// The last turn's [timer](crate::Outcome::wake_after) ran out.
    Timer,
}

/// Stored as JSON. A task that has stored none is at the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Progress {
    pub(crate) cause: Cause,
    /// The number of the turn's input. For a timer, that of the last input before it.
    pub(crate) turn: u64,
    /// How many entries came before the turn's input. Format 1 lacks it.
    pub(crate) begins_after: Option<u64>,
    /// The number of the last message that a turn has read.
    pub(crate) read: u64,
    /// The number of the last signal that has had a turn.
    pub(crate) signaled: u64,
    /// Whether the turn still waits for a slot.
    pub(crate) queued: bool,
    /// Whether the task's wait ends with a turn, instead of a failure.
    pub(crate) timer: bool,
    /// How many artifacts the task had when the turn began.
    pub(crate) artifacts: usize,
    /// How often the turn has been run again, and how often that was after a crash.
    pub(crate) reruns: u32,
    pub(crate) crashes: u32,
    /// Format 1 handed a turn over with this and a lease that had run out.
    pub(crate) handed_over: bool,
    /// The executor's own state, as JSON text: its depth then cannot make this record unreadable.
    pub(crate) saved: Option<String>,
    /// The same, for the libraries that an executor uses, each under its own name.
    pub(crate) saved_by_name: BTreeMap<String, String>,
    /// The call that sent the task's last message to have a turn.
    #[serde(rename = "origin")]
    pub(crate) call: Option<StoredCall>,
    /// Whether the turn needs the headers of that call, which only one replica has.
    pub(crate) needs_headers: bool,
    #[serde(skip_serializing_if = "Story::is_empty")]
    pub(crate) story: Story,
}

impl Progress {
    /// An unreadable record is an error: taking it for none would lose the executor's state.
    pub(crate) fn decode(key: &TaskKey, stored: Option<&Bytes>) -> Result<Self> {
        let Some(json) = stored else { return Ok(Self::default()) };
        serde_json::from_slice(json).map_err(|error| {
            tracing::error!(task_id = key.id(), %error, "a task's private record is unreadable");
            Error::new(ErrorKind::Internal, "the task's saved state is unreadable")
        })
    }

    pub(crate) fn encode(&self) -> Option<Bytes> {
        serde_json::to_vec(self).ok().map(Bytes::from)
    }

    /// Whether this is the first attempt at the task's first message.
    pub(crate) fn is_first_attempt(&self) -> bool {
        self.turn == 0 && self.cause == Cause::Message && self.reruns == 0
    }

    /// Whether any replica may run the turn.
    pub(crate) fn is_portable(&self) -> bool {
        self.call.is_some() && !self.needs_headers
    }

    /// Whether the turn gets another attempt, from an agent that allows for this many crashes.
    pub(crate) fn may_rerun_after_crash(&self, allowed: Option<u32>) -> bool {
        self.is_portable() && allowed.is_some_and(|allowed| self.crashes < allowed)
    }

    pub(crate) fn is_unread(&self, input: &Input) -> bool {
        let last_read = if input.entry.is_message() { self.read } else { self.signaled };
        input.number > last_read
    }

    /// The record of the turn that `input` begins.
    pub(crate) fn for_input(&self, input: &Input, needs_headers: bool) -> Self {
        let mut next = self.next_turn(input.number, input.sequence - 1);
        if input.entry.is_message() {
            next.read = input.number;
            next.needs_headers = needs_headers;
            next.call = match input.entry.note() {
                Some(Note::SentBy(call)) => Some(call.clone()),
                _ => None,
            };
        } else {
            next.cause = Cause::Signal;
            next.signaled = input.number;
        }
        next
    }

    /// The record of the turn that a timer begins, after this many inputs and entries.
    pub(super) fn for_timer(&self, inputs: u64, entries: u64) -> Self {
        Self { cause: Cause::Timer, ..self.next_turn(inputs, entries) }
    }

    /// Adds to the story that the turn has begun, or has joined a queue.
    pub(super) fn note_turn(&mut self, time: Timestamp) {
        let begun = Change::Turn(self.cause, self.reruns + 1);
        self.story.note(time, if self.queued { Change::Queued } else { begun });
    }

    /// The record of this turn's next attempt.
    pub(super) fn for_rerun(&self) -> Self {
        Self { reruns: self.reruns + 1, handed_over: false, ..self.clone() }
    }

    fn next_turn(&self, turn: u64, begins_after: u64) -> Self {
        Self {
            turn,
            begins_after: Some(begins_after),
            read: self.read,
            signaled: self.signaled,
            saved: self.saved.clone(),
            saved_by_name: self.saved_by_name.clone(),
            call: Some(self.call.clone().unwrap_or_default()),
            story: self.story.clone(),
            ..Self::default()
        }
    }
}
