//! One entry of a task's log: an event, and what only engines need to know about it.

use std::sync::Arc;

use a2akit_core::{
    Caller, ContentSize, Error, ErrorKind, Event, Message, Metadata, Part, Task, TaskState,
    TaskStatus, TaskStatusUpdateEvent, Version, Weight, apply,
};
use http::header::WWW_AUTHENTICATE;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a task's log. Store it whole, through serde.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub(crate) event: Arc<Event>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mark: Option<Mark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<Arc<Note>>,
}

/// How an entry is shown to a sender who waits, on any replica.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Mark {
    /// The task is not shown yet: the next entry may be a direct answer.
    Provisional,
    /// The task was never shown, and stays unlisted. The status message is a direct reply, which
    /// later turns of the context recall, unless the entry has a [`Note::Refused`].
    Reply,
    /// The turn has read the messages up to number `read`, and waits for the client. If it is
    /// `alive`, it waits without ending.
    Pause { read: u64, alive: bool },
}

/// What an entry holds that the protocol has no place for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Note {
    /// The call that sent this message, for the turn that the message may begin.
    SentBy(StoredCall),
    /// The entry is a signal from the host. `value` is JSON text.
    Signal { id: String, value: String },
    /// A random number. After a failed commit a replica looks for its entries in the log, and must
    /// not take another call's equal entry for its own.
    Nonce(i64),
    /// The entry only adds to the task's metadata.
    Metadata(Metadata),
    /// The executor replied with this status message, and never started the task.
    Replied,
    /// The executor answered with this error, and never started the task.
    Refused(StoredError),
}

/// A call without its headers and host values, which may hold credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredCall {
    /// By this, the replica that took the call finds the rest of it.
    pub(crate) id: i64,
    pub(crate) caller: Caller,
    pub(crate) version: Version,
    pub(crate) extensions: Vec<String>,
    pub(crate) output_modes: Vec<String>,
    pub(crate) metadata: Metadata,
}

/// An error, for a sender who may be waiting on another replica.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredError {
    message: String,
    details: Value,
    challenge: Option<String>,
}

impl Entry {
    pub(crate) fn new(event: impl Into<Event>, mark: Option<Mark>) -> Self {
        Self { event: Arc::new(event.into()), mark, note: None }
    }

    /// An entry that no client sees. Its event is a status with no state, which a fold ignores.
    pub(crate) fn silent(task_id: &str, context_id: &str, note: Note) -> Self {
        let event = TaskStatusUpdateEvent::new(task_id, context_id, TaskStatus::default());
        Self::new(event, None).with_note(note)
    }

    /// Makes the entry unlike any other call's. See [`Note::Nonce`].
    pub(crate) fn make_unique(&mut self) {
        let nonce: i64 = rand::random();
        if self.note.is_none() {
            self.note = Some(Arc::new(Note::Nonce(nonce)));
        } else if self.is_silent()
            && let Event::StatusUpdate(unseen) = Arc::make_mut(&mut self.event)
        {
            unseen.metadata.insert("nonce".into(), nonce.to_string().into());
        }
    }

    pub(crate) fn with_note(self, note: Note) -> Self {
        Self { note: Some(Arc::new(note)), ..self }
    }

    /// The event. Read a task from its entries with [`fold`], since an entry holds more than this.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// About how many bytes the entry holds in memory.
    pub fn weight(&self) -> u64 {
        self.event.weight() + self.note().map_or(0, Note::weight)
    }

    /// About how many bytes a task gains when the entry is folded into it.
    pub(crate) fn folded_weight(&self) -> u64 {
        match self.event() {
            Event::ArtifactUpdate(update) if update.append => update.artifact.parts.heap_weight(),
            _ => self.weight(),
        }
    }

    /// What the entry counts for against the limit on a task's size.
    pub(crate) fn content_size(&self) -> u64 {
        let noted = match self.note() {
            Some(Note::Signal { id, value }) => id.content_size() + value.content_size(),
            Some(Note::Metadata(metadata)) => metadata.content_size(),
            Some(Note::SentBy(call)) => call.metadata.content_size(),
            Some(Note::Nonce(_) | Note::Replied | Note::Refused(_)) | None => 0,
        };
        self.event.content_size() + noted
    }

    /// Whether the entry is its event and nothing more.
    pub(crate) fn is_plain(&self) -> bool {
        self.mark.is_none() && self.note.is_none()
    }

    /// Whether it is an artifact's update and nothing more.
    pub(crate) fn is_chunk(&self) -> bool {
        self.is_plain() && matches!(self.event(), Event::ArtifactUpdate(_))
    }

    pub(crate) fn note(&self) -> Option<&Note> {
        self.note.as_deref()
    }

    pub(crate) fn is_silent(&self) -> bool {
        matches!(self.note(), Some(Note::Signal { .. } | Note::Metadata(_)))
    }

    /// Whether it is of a task that clients cannot see.
    pub(crate) fn is_hidden(&self) -> bool {
        matches!(self.mark, Some(Mark::Provisional | Mark::Reply))
    }

    pub(crate) fn is_message(&self) -> bool {
        matches!(self.event(), Event::Message(_))
    }

    /// The id and the JSON of the signal that the entry is, if it is one.
    pub(crate) fn signal(&self) -> Option<(&str, &str)> {
        match self.note()? {
            Note::Signal { id, value } => Some((id, value)),
            _ => None,
        }
    }

    /// Whether it came from outside the executor, and can begin a turn.
    pub(crate) fn is_input(&self) -> bool {
        self.is_message() || self.signal().is_some()
    }

    /// The state that the entry sets, if any.
    pub(crate) fn state(&self) -> Option<TaskState> {
        self.event.state().filter(|_| !self.is_silent())
    }
}

/// Folds the entries that follow a snapshot onto it, or a whole log onto `Task::default()`.
pub fn fold<'a>(mut task: Task, entries: impl IntoIterator<Item = &'a Entry>) -> Task {
    for entry in entries {
        fold_into(&mut task, entry);
    }
    task
}

pub(crate) fn fold_into(task: &mut Task, entry: &Entry) {
    match entry.note() {
        Some(Note::Metadata(metadata)) => task.metadata.extend(metadata.clone()),
        Some(Note::Signal { .. }) => {}
        // `Commit::advance` admits nothing after a terminal state, so no entry is illegal.
        _ => _ = apply(task, &entry.event),
    }
}

impl Weight for Note {
    fn heap_weight(&self) -> u64 {
        match self {
            Self::SentBy(call) => {
                let lists = call.extensions.heap_weight() + call.output_modes.heap_weight();
                call.caller.heap_weight() + call.metadata.heap_weight() + lists
            }
            Self::Signal { id, value } => id.heap_weight() + value.heap_weight(),
            Self::Metadata(metadata) => metadata.heap_weight(),
            Self::Nonce(_) | Self::Replied => 0,
            Self::Refused(error) => error.message.heap_weight() + error.details.heap_weight(),
        }
    }
}

impl StoredError {
    /// The status message of a hidden task that was refused. It keeps the error once the log is gone.
    pub(crate) fn to_message(&self) -> Message {
        let whole = serde_json::to_value(self).unwrap_or_default();
        Message::agent(self.message.as_str()).with_part(Part::data(whole))
    }

    pub(crate) fn from_message(message: &Message) -> Error {
        let data = message.parts.iter().find_map(Part::as_data);
        match data.and_then(|data| Self::deserialize(data).ok()) {
            Some(stored) => Error::from(&stored),
            None => Error::new(ErrorKind::Internal, message.text()),
        }
    }
}

impl From<&Error> for StoredError {
    fn from(error: &Error) -> Self {
        let challenge = error.meta().headers.get(WWW_AUTHENTICATE);
        Self {
            message: error.message().into(),
            details: error.details().into(),
            challenge: challenge.and_then(|value| value.to_str().ok()).map(Into::into),
        }
    }
}

impl From<&StoredError> for Error {
    fn from(stored: &StoredError) -> Self {
        let mut error = Self::from_details(ErrorKind::Internal, &stored.message, &stored.details);
        if let Some(challenge) = stored.challenge.as_ref().and_then(|text| text.parse().ok()) {
            error.meta_mut().headers.insert(WWW_AUTHENTICATE, challenge);
        }
        error
    }
}
