//! Writes tasks and events as serde does, byte for byte, in under half its instructions.
//!
//! Every send and every chunk is written at least once. serde looks at each byte of each key and
//! text for escapes, and appends each piece with a call. Each type here is taken apart whole, so a
//! new field cannot be left out, and a property test compares the two writers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use crate::content_size::needs_escapes;
use crate::{
    Artifact, Content, Event, Message, Metadata, Part, SendMessageResponse, Task,
    TaskArtifactUpdateEvent, TaskStatus, TaskStatusUpdateEvent,
};

/// A value that can append its 1.0 JSON to a buffer.
pub trait WriteJson {
    /// Appends it.
    fn write_json(&self, out: &mut Vec<u8>);
}

/// Appends `before`, which ends in a key, and then the value.
#[inline(always)]
fn member(before: &str, value: &(impl WriteJson + ?Sized), out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    value.write_json(out);
}

#[inline(always)]
fn member_if_some(before: &str, value: &Option<impl WriteJson>, out: &mut Vec<u8>) {
    if let Some(value) = value {
        member(before, value, out);
    }
}

#[inline(always)]
fn member_if_any(before: &str, list: &[impl WriteJson], out: &mut Vec<u8>) {
    if !list.is_empty() {
        member(before, list, out);
    }
}

#[inline(always)]
fn metadata_if_any(metadata: &Metadata, out: &mut Vec<u8>) {
    if !metadata.is_empty() {
        out.extend_from_slice(br#","metadata":"#);
        with_serde(metadata, out);
    }
}

/// For text and JSON values, which cannot fail to serialise.
fn with_serde(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) {
    _ = serde_json::to_writer(out, value);
}

impl WriteJson for str {
    fn write_json(&self, out: &mut Vec<u8>) {
        if needs_escapes(self) {
            return with_serde(self, out);
        }
        out.reserve(self.len() + 2);
        out.push(b'"');
        out.extend_from_slice(self.as_bytes());
        out.push(b'"');
    }
}

impl WriteJson for String {
    fn write_json(&self, out: &mut Vec<u8>) {
        self.as_str().write_json(out);
    }
}

impl<T: WriteJson> WriteJson for [T] {
    fn write_json(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            item.write_json(out);
        }
        out.push(b']');
    }
}

impl WriteJson for Part {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { content, metadata, filename, media_type } = self;
        match content {
            Content::Text(text) => member(r#"{"text":"#, text, out),
            Content::Url(url) => member(r#"{"url":"#, url, out),
            Content::Raw(bytes) => {
                out.extend_from_slice(br#"{"raw":""#);
                let start = out.len();
                out.resize(start + bytes.len().div_ceil(3) * 4, 0);
                // The room is exactly what it needs.
                _ = STANDARD.encode_slice(bytes, &mut out[start..]);
                out.push(b'"');
            }
            Content::Data(data) => {
                out.extend_from_slice(br#"{"data":"#);
                with_serde(data, out);
            }
        }
        metadata_if_any(metadata, out);
        member_if_some(r#","filename":"#, filename, out);
        member_if_some(r#","mediaType":"#, media_type, out);
        out.push(b'}');
    }
}

impl WriteJson for Message {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self {
            message_id,
            role,
            parts,
            context_id,
            task_id,
            metadata,
            extensions,
            reference_task_ids,
        } = self;
        member(r#"{"messageId":"#, message_id, out);
        member(r#","role":"#, role.as_str(), out);
        member(r#","parts":"#, parts.as_slice(), out);
        member_if_some(r#","contextId":"#, context_id, out);
        member_if_some(r#","taskId":"#, task_id, out);
        metadata_if_any(metadata, out);
        member_if_any(r#","extensions":"#, extensions, out);
        member_if_any(r#","referenceTaskIds":"#, reference_task_ids, out);
        out.push(b'}');
    }
}

impl WriteJson for Artifact {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { artifact_id, parts, name, description, metadata, extensions } = self;
        member(r#"{"artifactId":"#, artifact_id, out);
        member(r#","parts":"#, parts.as_slice(), out);
        member_if_some(r#","name":"#, name, out);
        member_if_some(r#","description":"#, description, out);
        metadata_if_any(metadata, out);
        member_if_any(r#","extensions":"#, extensions, out);
        out.push(b'}');
    }
}

impl WriteJson for TaskStatus {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { state, message, timestamp } = self;
        member(r#"{"state":"#, state.as_str(), out);
        member_if_some(r#","message":"#, message, out);
        member_if_some(r#","timestamp":"#, timestamp, out);
        out.push(b'}');
    }
}

impl WriteJson for Task {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { id, status, context_id, artifacts, history, metadata } = self;
        member(r#"{"id":"#, id, out);
        member(r#","status":"#, status, out);
        if !context_id.is_empty() {
            member(r#","contextId":"#, context_id, out);
        }
        member_if_any(r#","artifacts":"#, artifacts, out);
        member_if_any(r#","history":"#, history, out);
        metadata_if_any(metadata, out);
        out.push(b'}');
    }
}

impl WriteJson for TaskStatusUpdateEvent {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { task_id, context_id, status, metadata } = self;
        member(r#"{"taskId":"#, task_id, out);
        member(r#","contextId":"#, context_id, out);
        member(r#","status":"#, status, out);
        metadata_if_any(metadata, out);
        out.push(b'}');
    }
}

impl WriteJson for TaskArtifactUpdateEvent {
    fn write_json(&self, out: &mut Vec<u8>) {
        let Self { task_id, context_id, artifact, append, last_chunk, metadata } = self;
        member(r#"{"taskId":"#, task_id, out);
        member(r#","contextId":"#, context_id, out);
        member(r#","artifact":"#, artifact, out);
        if *append {
            out.extend_from_slice(br#","append":true"#);
        }
        if *last_chunk {
            out.extend_from_slice(br#","lastChunk":true"#);
        }
        metadata_if_any(metadata, out);
        out.push(b'}');
    }
}

impl WriteJson for Event {
    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Task(task) => member(r#"{"task":"#, task, out),
            Self::Message(message) => member(r#"{"message":"#, message, out),
            Self::StatusUpdate(update) => member(r#"{"statusUpdate":"#, update, out),
            Self::ArtifactUpdate(update) => member(r#"{"artifactUpdate":"#, update, out),
        }
        out.push(b'}');
    }
}

impl WriteJson for SendMessageResponse {
    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Task(task) => member(r#"{"task":"#, task, out),
            Self::Message(message) => member(r#"{"message":"#, message, out),
        }
        out.push(b'}');
    }
}
