//! About how many bytes a value holds, for the limits on buffers, tasks and stores.

use a2akit_core::{Artifact, Content, Event, Message, Metadata, Part};
use serde_json::Value;

/// What a part or a status costs before its content.
const OVERHEAD: u64 = 96;

pub(crate) trait Weight {
    fn weight(&self) -> u64;
}

impl Weight for Event {
    fn weight(&self) -> u64 {
        match self {
            Self::Task(task) => task.history.weight() + task.artifacts.weight(),
            Self::Message(message) => message.weight(),
            Self::StatusUpdate(update) => OVERHEAD + update.status.message.as_slice().weight(),
            Self::ArtifactUpdate(update) => update.artifact.weight(),
            _ => OVERHEAD,
        }
    }
}

impl Weight for Message {
    fn weight(&self) -> u64 {
        let lists = self.extensions.weight() + self.reference_task_ids.weight();
        self.parts.weight() + self.metadata.weight() + lists
    }
}

impl Weight for Artifact {
    fn weight(&self) -> u64 {
        let words = self.name.as_slice().weight() + self.description.as_slice().weight();
        self.parts.weight() + self.metadata.weight() + self.extensions.weight() + words
    }
}

impl Weight for Part {
    fn weight(&self) -> u64 {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.len() as u64,
            Content::Raw(bytes) => bytes.len() as u64,
            Content::Data(data) => data.weight(),
            _ => 0,
        };
        let words = self.filename.as_slice().weight() + self.media_type.as_slice().weight();
        OVERHEAD + content + self.metadata.weight() + words
    }
}

impl Weight for Value {
    fn weight(&self) -> u64 {
        match self {
            Self::String(text) => text.weight(),
            Self::Array(items) => 16 + items.weight(),
            Self::Object(object) => 16 + object.weight(),
            _ => 16,
        }
    }
}

impl Weight for Metadata {
    fn weight(&self) -> u64 {
        self.iter().map(|(key, value)| key.weight() + value.weight()).sum()
    }
}

impl Weight for String {
    fn weight(&self) -> u64 {
        16 + self.len() as u64
    }
}

impl<T: Weight> Weight for [T] {
    fn weight(&self) -> u64 {
        self.iter().map(Weight::weight).sum()
    }
}
