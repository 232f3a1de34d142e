//! Tasks, messages, parts and events in 0.3, once packed.

use a2akit_core::{self as model, Content};
use serde_json::Value;

use crate::codec::wire::{Fault, Wire, field, one_of};
use crate::generated::v03::{self as pb, file_part::File, part::Part};

messages! {
    Task { id, context_id, status, artifacts, history, metadata }
    TaskStatus { state, update = message, timestamp }
    Message { message_id, context_id, task_id, role, content = parts, metadata, extensions }
    Artifact { artifact_id, name, description, parts, metadata, extensions }
    TaskArtifactUpdateEvent { task_id, context_id, artifact, append, last_chunk, metadata }
}

oneofs! {
    SendMessageResponse.payload: pb::send_message_response::Payload as SendMessageResponse {
        Task = Task "task",
        Msg = Message "message",
    }
    StreamResponse.payload: pb::stream_response::Payload as Event {
        Task = Task "task",
        Msg = Message "message",
        StatusUpdate = StatusUpdate "statusUpdate",
        ArtifactUpdate = ArtifactUpdate "artifactUpdate",
    }
}

/// `final` belongs to the stream's item, so the codec reads and writes it.
impl Wire<model::TaskStatusUpdateEvent> for pb::TaskStatusUpdateEvent {
    fn from_model(update: model::TaskStatusUpdateEvent) -> Self {
        Self {
            task_id: update.task_id,
            context_id: update.context_id,
            status: Wire::from_model(update.status),
            r#final: false,
            metadata: Wire::from_model(update.metadata),
        }
    }

    fn into_model(self) -> Result<model::TaskStatusUpdateEvent, Fault> {
        let status = field("status", self.status)?;
        let mut update = model::TaskStatusUpdateEvent::new(self.task_id, self.context_id, status);
        update.metadata = field("metadata", self.metadata)?;
        Ok(update)
    }
}

impl Wire<model::Part> for pb::Part {
    fn from_model(model: model::Part) -> Self {
        let file = |file| {
            let name = model.filename.unwrap_or_default();
            let mime_type = model.media_type.unwrap_or_default();
            Some(Part::File(pb::FilePart { file: Some(file), mime_type, name }))
        };
        let part = match model.content {
            Content::Text(text) => Some(Part::Text(text)),
            Content::Raw(bytes) => file(File::FileWithBytes(bytes)),
            Content::Url(url) => file(File::FileWithUri(url)),
            Content::Data(Value::Object(data)) => {
                Some(Part::Data(pb::DataPart { data: Some(Wire::from_model(data)) }))
            }
            _ => None,
        };
        Self { part, metadata: Wire::from_model(model.metadata) }
    }

    fn into_model(self) -> Result<model::Part, Fault> {
        let mut part = match one_of(self.part, "text, file, data")? {
            Part::Text(text) => model::Part::text(text),
            Part::Data(part) => model::Part::data(Value::Object(field("data", part.data)?)),
            Part::File(pb::FilePart { file, mime_type, name }) => {
                let mut part = match one_of(file, "fileWithUri, fileWithBytes")? {
                    File::FileWithUri(url) => model::Part::url(url),
                    File::FileWithBytes(bytes) => model::Part::raw(bytes),
                };
                (part.media_type, part.filename) = (mime_type.into_model()?, name.into_model()?);
                part
            }
        };
        part.metadata = field("metadata", self.metadata)?;
        Ok(part)
    }
}
