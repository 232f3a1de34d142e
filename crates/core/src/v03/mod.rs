//! A2A 0.3, as a translation at the edge. Nothing behind a binding sees its shapes.
//!
//! A value goes out in two steps. [`Dialect::pack`] moves what 0.3 has no field for into metadata,
//! and then its 1.0 JSON is reshaped. It comes in by the reverse, so errors name 1.0 fields.

mod card;
mod carry;
pub(crate) mod edit;
mod read;
mod write;

use serde_json::Value;

pub use card::{SchemeForm, hybrid_card, pure_card, read_card};
pub use carry::Carried;

use crate::*;

/// One of the forms that 0.3 takes on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// The JSON of JSON-RPC and webhooks, tagged with `kind`.
    JsonRpc,
    /// The `a2a.v1` protobuf schema, on gRPC and REST.
    Proto,
    /// The same as the Python SDKs write it, with base64 text in a file's bytes field.
    PythonProto,
}

impl Dialect {
    /// The JSON of a request. On REST, ids are left to the path.
    pub fn write_call(self, mut call: Call) -> Result<Value> {
        self.pack(&mut call)?;
        call.tenant_mut().clear();
        let mut json = edit::to_value(&call)?;
        write::call(self, call.operation(), &mut json);
        Ok(json)
    }

    /// Reads the JSON of a request.
    pub fn read_call(self, operation: Operation, json: &[u8]) -> Result<Call> {
        let mut json = json::from_slice(json)?;
        read::call(self, operation, &mut json)?;
        let mut call = Call::from_json(operation, json.to_string().as_bytes()).map_err(unplaced)?;
        self.unpack(&mut call)?;
        Ok(call)
    }

    /// The JSON of any answer but a stream.
    pub fn write_answer(self, mut answer: Answer) -> Result<Value> {
        self.pack(&mut answer)?;
        let mut json = edit::to_value(&answer)?;
        write::answer(self, &answer, &mut json);
        Ok(json)
    }

    /// Reads the JSON of the answer to an operation that does not stream.
    pub fn read_answer(self, operation: Operation, json: &[u8]) -> Result<Answer> {
        match operation {
            Operation::GetExtendedAgentCard => return Ok(Box::new(read_card(json)?).into()),
            Operation::DeleteTaskPushNotificationConfig => return Ok(Answer::Deleted(())),
            _ => {}
        }
        let mut json = json::from_slice(json).map_err(from_agent)?;
        read::answer(self, operation, &mut json);
        let mut answer =
            Answer::from_json(operation, json.to_string().as_bytes()).map_err(unplaced)?;
        self.unpack(&mut answer).map_err(from_agent)?;
        Ok(answer)
    }

    /// The JSON of a stream's item. Follow it with its [`closing_update`], if it has one.
    pub fn write_event(self, item: StreamItem) -> Result<Value> {
        let last = item.last;
        let mut event = item.into_event();
        self.pack(&mut event)?;
        let mut json = edit::to_value(&event)?;
        write::event(self, last, &mut json);
        Ok(json)
    }

    /// Reads the JSON of a stream's item.
    pub fn read_event(self, json: &[u8]) -> Result<StreamItem> {
        let mut json = json::from_slice(json).map_err(from_agent)?;
        let is_final = read::event(self, &mut json);
        let mut event: Event = json::from_value(json).map_err(from_agent)?;
        self.unpack(&mut event).map_err(from_agent)?;
        let mut item = StreamItem::new(event);
        item.last |= is_final;
        Ok(item)
    }
}

/// The status update that must follow `item` when it is a snapshot that ends its stream: only a
/// status update can be `final`.
pub fn closing_update(item: &StreamItem) -> Option<StreamItem> {
    let Event::Task(task) = &*item.event else { return None };
    item.last.then(|| {
        let update = TaskStatusUpdateEvent::new(&task.id, &task.context_id, task.status.clone());
        StreamItem { event: Event::from(update).into(), sequence: item.sequence, last: true }
    })
}

/// The body of a notification to a 0.3 webhook: the whole task.
pub fn write_webhook(task: Task) -> Result<Vec<u8>> {
    Ok(Dialect::JsonRpc.write_answer(task.into())?.to_string().into_bytes())
}

/// Reads the body of a notification of either version.
pub fn read_webhook(json: &[u8]) -> Result<Event> {
    let body: Value = json::from_slice(json)?;
    match body.get("kind").or(body.get("status")) {
        Some(_) => Dialect::JsonRpc.read_event(json).map(StreamItem::into_event),
        None => json::from_value(body),
    }
}

fn from_agent(error: Error) -> Error {
    Error::new(ErrorKind::InvalidAgentResponse, error.message())
}

/// Drops the line and column from an error, since they are not those of the peer's JSON.
fn unplaced(error: Error) -> Error {
    let Some((message, _)) = error.message().rsplit_once(" at line ") else { return error };
    error.field().into_iter().fold(Error::new(error.kind(), message), Error::with_field)
}
