//! Carrying what 0.3 has no field for, in metadata.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Dialect;
use super::edit::wrap;
use crate::*;

/// The Python SDK's mark on a data part whose value is wrapped as `{"value": …}`.
const WRAPPED: &str = "data_part_compat";
const FILENAME: &str = "a2akit/filename";
const MEDIA_TYPE: &str = "a2akit/mediaType";
const REFERENCES: &str = "a2akit/referenceTaskIds";

impl Dialect {
    /// Rewrites a value so that every field left set has a place in this dialect. A call that
    /// cannot be made at all is `UnsupportedOperation`.
    ///
    /// The `write_` methods do this themselves.
    pub fn pack(self, value: &mut impl Carried) -> Result<()> {
        value.carry(Way { dialect: self, out: true })
    }

    /// Undoes [`pack`](Self::pack). The `read_` methods do this themselves.
    pub fn unpack(self, value: &mut impl Carried) -> Result<()> {
        value.carry(Way { dialect: self, out: false })
    }
}

/// What can be packed: a call, an answer, an event, or a task, message, artifact or part.
pub trait Carried {
    #[doc(hidden)]
    fn carry(&mut self, way: Way) -> Result<()>;
}

/// It cannot be named outside, which seals [`Carried`].
#[derive(Clone, Copy, Debug)]
#[allow(unreachable_pub)]
pub struct Way {
    dialect: Dialect,
    out: bool,
}

impl Carried for Part {
    fn carry(&mut self, way: Way) -> Result<()> {
        let Self { content, metadata, filename, media_type } = self;
        match content {
            Content::Raw(bytes) if way.dialect == Dialect::PythonProto => {
                *bytes = match way.out {
                    true => STANDARD.encode(&bytes).into(),
                    false => STANDARD.decode(&bytes).map_err(not_python)?.into(),
                };
                return Ok(());
            }
            Content::Raw(_) | Content::Url(_) => return Ok(()),
            Content::Data(data) if way.out && !data.is_object() => {
                wrap(data, "value");
                metadata.insert(WRAPPED.into(), true.into());
            }
            Content::Data(data) if !way.out && metadata.get(WRAPPED) == Some(&true.into()) => {
                if let Some(value) = data.get_mut("value") {
                    *data = value.take();
                    metadata.remove(WRAPPED);
                }
            }
            Content::Data(_) | Content::Text(_) => {}
        }
        for (key, field) in [(FILENAME, filename), (MEDIA_TYPE, media_type)] {
            if way.out {
                metadata.extend(field.take().map(|text| (key.into(), text.into())));
            } else if let Some(Value::String(text)) = metadata.get(key) {
                *field = Some(text.clone());
                metadata.remove(key);
            }
        }
        Ok(())
    }
}

fn not_python(error: base64::DecodeError) -> Error {
    let problem = format!("does not hold base64 text, as the Python form of 0.3 needs: {error}");
    Error::invalid("fileWithBytes", problem)
}

impl Carried for Message {
    fn carry(&mut self, way: Way) -> Result<()> {
        let Self { metadata, reference_task_ids: ids, .. } = self;
        if way.dialect == Dialect::JsonRpc {
            // It has the field.
        } else if way.out && !ids.is_empty() {
            metadata.insert(REFERENCES.into(), std::mem::take(ids).into());
        } else if !way.out
            && let Some(Ok(carried)) = metadata.get(REFERENCES).map(serde::Deserialize::deserialize)
        {
            *ids = carried;
            metadata.remove(REFERENCES);
        }
        all(&mut self.parts, way)
    }
}

impl Carried for Artifact {
    fn carry(&mut self, way: Way) -> Result<()> {
        all(&mut self.parts, way)
    }
}

impl Carried for Task {
    fn carry(&mut self, way: Way) -> Result<()> {
        all(self.history.iter_mut().chain(&mut self.status.message), way)?;
        all(&mut self.artifacts, way)
    }
}

impl Carried for Event {
    fn carry(&mut self, way: Way) -> Result<()> {
        match self {
            Self::Task(task) => task.carry(way),
            Self::Message(message) => message.carry(way),
            Self::StatusUpdate(update) => all(&mut update.status.message, way),
            Self::ArtifactUpdate(update) => update.artifact.carry(way),
        }
    }
}

impl Carried for Call {
    fn carry(&mut self, way: Way) -> Result<()> {
        let lacks = |what| {
            Err(Error::new(ErrorKind::UnsupportedOperation, format!("A2A 0.3 has no {what}")))
        };
        let proto = way.dialect != Dialect::JsonRpc;
        match self {
            Self::SendMessage(send) | Self::SendStreamingMessage(send) => send.message.carry(way),
            Self::ListTasks(_) => lacks("ListTasks"),
            Self::CancelTask(cancel) if way.out && proto && !cancel.metadata.is_empty() => {
                lacks("metadata on a cancel, except on JSON-RPC")
            }
            _ => Ok(()),
        }
    }
}

/// A stream is left alone: its events are packed one by one.
impl Carried for Answer {
    fn carry(&mut self, way: Way) -> Result<()> {
        match self {
            Self::Sent(SendMessageResponse::Task(task)) | Self::Task(task) => task.carry(way),
            Self::Sent(SendMessageResponse::Message(message)) => message.carry(way),
            _ => Ok(()),
        }
    }
}

fn all<'a, T: Carried + 'a>(values: impl IntoIterator<Item = &'a mut T>, way: Way) -> Result<()> {
    values.into_iter().try_for_each(|value| value.carry(way))
}
