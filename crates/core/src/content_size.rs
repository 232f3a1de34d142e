//! How much a task contains, for the limit on a task's size.
//!
//! This is not its [`Weight`](crate::Weight). A table of small objects weighs ten times its size,
//! and stores keep the size of each task, so the measure cannot follow the layout of memory.

use serde_json::Value;

use crate::{Artifact, Content, Event, Message, Metadata, Part, TaskStatus};

/// What a part or a status counts before its content.
const OVERHEAD: u64 = 96;
/// What a JSON value or a string counts before its content.
const VALUE_OVERHEAD: u64 = 16;
/// An id of up to this length is covered by the overheads.
const USUAL_ID: u64 = 64;

/// About the length of a value's JSON. Text counts with its escapes, and a file by its own bytes.
pub trait ContentSize {
    /// In bytes.
    fn content_size(&self) -> u64;
}

fn id_size(id: &str) -> u64 {
    text_size(id).saturating_sub(USUAL_ID)
}

/// Whether JSON cannot hold this text as it is.
pub(crate) fn needs_escapes(text: &str) -> bool {
    let is_escaped = |byte: &u8| (*byte < 0x20) | (*byte == b'"') | (*byte == b'\\');
    // With no branch, the compiler tests a block at once.
    let has_one = |block: &[u8; 16]| block.iter().fold(false, |has, byte| has | is_escaped(byte));
    let bytes = text.as_bytes();
    match bytes.last_chunk() {
        Some(last) => has_one(last) || bytes.as_chunks().0.iter().any(has_one),
        None => bytes.iter().any(is_escaped),
    }
}

/// The length of a text in JSON, without its quotes.
fn text_size(text: &str) -> u64 {
    if !needs_escapes(text) {
        return text.len() as u64;
    }
    // Narrow sums with no branch let the compiler take many bytes at a time. A block's fits a `u16`.
    let mut size = text.len() as u64;
    for block in text.as_bytes().chunks(4096) {
        let mut added: u16 = 0;
        for &byte in block {
            // `\b`, `\t`, `\n`, `\f` and `\r` take two bytes. The other controls take six.
            let is_named = (byte > 0x07) & (byte < 0x0e) & (byte != 0x0b);
            let is_short = is_named | (byte == b'"') | (byte == b'\\');
            let is_long = (byte < 0x20) & !is_named;
            added += is_short as u16 + 5 * is_long as u16;
        }
        size += u64::from(added);
    }
    size
}

impl ContentSize for Event {
    fn content_size(&self) -> u64 {
        match self {
            Self::Task(task) => {
                task.history.content_size()
                    + task.artifacts.content_size()
                    + task.status.content_size()
                    + task.metadata.content_size()
            }
            Self::Message(message) => message.content_size(),
            Self::StatusUpdate(update) => {
                OVERHEAD + update.status.content_size() + update.metadata.content_size()
            }
            Self::ArtifactUpdate(update) => {
                update.artifact.content_size() + update.metadata.content_size()
            }
        }
    }
}

impl ContentSize for TaskStatus {
    fn content_size(&self) -> u64 {
        self.message.as_slice().content_size()
    }
}

impl ContentSize for Message {
    fn content_size(&self) -> u64 {
        id_size(&self.message_id)
            + self.context_id.as_deref().map_or(0, id_size)
            + self.parts.content_size()
            + self.metadata.content_size()
            + self.extensions.content_size()
            + self.reference_task_ids.content_size()
    }
}

impl ContentSize for Artifact {
    fn content_size(&self) -> u64 {
        id_size(&self.artifact_id)
            + self.parts.content_size()
            + self.metadata.content_size()
            + self.extensions.content_size()
            + self.name.as_slice().content_size()
            + self.description.as_slice().content_size()
    }
}

impl ContentSize for Part {
    fn content_size(&self) -> u64 {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text_size(text),
            Content::Raw(bytes) => bytes.len() as u64,
            Content::Data(data) => data.content_size(),
        };
        OVERHEAD
            + content
            + self.metadata.content_size()
            + self.filename.as_slice().content_size()
            + self.media_type.as_slice().content_size()
    }
}

impl ContentSize for Value {
    fn content_size(&self) -> u64 {
        match self {
            Self::String(text) => text.content_size(),
            Self::Array(items) => VALUE_OVERHEAD + items.content_size(),
            Self::Object(object) => VALUE_OVERHEAD + object.content_size(),
            Self::Null | Self::Bool(_) | Self::Number(_) => VALUE_OVERHEAD,
        }
    }
}

impl ContentSize for Metadata {
    fn content_size(&self) -> u64 {
        if self.is_empty() {
            return 0;
        }
        self.iter().map(|(key, value)| key.content_size() + value.content_size()).sum()
    }
}

impl ContentSize for String {
    fn content_size(&self) -> u64 {
        VALUE_OVERHEAD + text_size(self)
    }
}

impl<T: ContentSize> ContentSize for [T] {
    fn content_size(&self) -> u64 {
        self.iter().map(T::content_size).sum()
    }
}
