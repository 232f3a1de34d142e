//! Reading an answer or an event: exactly if it can be, and otherwise reshaped.

use serde_json::Value;

use super::reshape::{Kind, Reshaper};
use super::{Excerpt, Tolerance, misplaced, read_card, unreadable};
use crate::codec::Codec;
use crate::v03::Dialect;
use crate::v03::edit::{Edit, wrap};
use crate::{
    Answer, Error, ErrorKind, Event, Operation, Result, SendMessageResponse, StreamItem, Task,
    TaskState, TaskStatus,
};

/// Reads the JSON of a stream's item.
pub fn read_event(codec: Codec, json: &[u8], tolerance: &Tolerance) -> Result<StreamItem> {
    let exact = codec.read_event(json);
    let is_sound = |event| !is_hollow(event) && !misplaced::is_in_event(event, json);
    if exact.as_ref().is_ok_and(|item| is_sound(&item.event)) {
        return exact;
    }
    tolerance.begin_mending()?;
    let mut reshaper = Reshaper::default();
    let mended = serde_json::from_slice(json).ok();
    let mended = mended.and_then(|json| mend_event(codec, json, &mut reshaper));
    match (exact, mended) {
        (Ok(exact), None) => Ok(exact),
        (Ok(exact), Some(mended)) if exact.event == mended.event => Ok(exact),
        (Err(cause), None) => Err(unreadable(&cause, json)),
        (_, Some(mended)) => {
            report(&reshaper, json, tolerance)?;
            Ok(mended)
        }
    }
}

/// Reads the JSON of the answer to an operation that does not stream.
pub fn read_answer(
    codec: Codec,
    operation: Operation,
    json: &[u8],
    tolerance: &Tolerance,
) -> Result<Answer> {
    if operation == Operation::GetExtendedAgentCard {
        return Ok(Box::new(read_card(json, tolerance)?).into());
    }
    let exact = codec.read_answer(operation, json);
    let is_sound = match &exact {
        Ok(Answer::Task(task) | Answer::Sent(SendMessageResponse::Task(task))) => {
            !is_hollow_task(task) && !misplaced::is_in_task(task, json)
        }
        Ok(Answer::Sent(SendMessageResponse::Message(reply))) => !reply.parts.is_empty(),
        Ok(_) => true,
        Err(_) => false,
    };
    if is_sound {
        return exact;
    }
    tolerance.begin_mending()?;
    let mut reshaper = Reshaper::default();
    let mended = serde_json::from_slice(json).ok();
    let mended = mended.and_then(|json| mend_answer(codec, operation, json, &mut reshaper));
    match (exact, mended) {
        // Unknown fields are ignored, so any object at all reads as an empty task.
        (Ok(Answer::Task(task)), None) if task == Task::default() => {
            Err(unreadable(&Error::invalid("result", "is not a task"), json))
        }
        (Ok(exact), None) => Ok(exact),
        (Ok(exact), Some(mended)) if is_same(&exact, &mended) => Ok(exact),
        (Err(cause), None) => Err(unreadable_answer(&cause, operation, json)),
        (_, Some(mended)) => {
            report(&reshaper, json, tolerance)?;
            Ok(mended)
        }
    }
}

/// The error for an answer that cannot be read. It shows the bytes, unless they are a push config's,
/// which may hold a webhook's token.
pub fn unreadable_answer(cause: &Error, operation: Operation, bytes: &[u8]) -> Error {
    match operation {
        Operation::CreateTaskPushNotificationConfig
        | Operation::GetTaskPushNotificationConfig
        | Operation::ListTaskPushNotificationConfigs => {
            Error::new(ErrorKind::InvalidAgentResponse, cause.message())
        }
        _ => unreadable(cause, bytes),
    }
}

fn report(reshaper: &Reshaper, json: &[u8], tolerance: &Tolerance) -> Result<()> {
    // A refusal shows the bytes. What is forgiven goes to the log, which must hold no content.
    let evidence = Excerpt(if tolerance.is_strict() { json } else { b"" });
    if reshaper.faults.is_empty() {
        return tolerance.forgive_in("a reply in the form of another A2A version", evidence);
    }
    reshaper.faults.iter().try_for_each(|fault| tolerance.forgive_in(fault, &evidence))
}

fn mend_answer(
    codec: Codec,
    operation: Operation,
    mut json: Value,
    reshaper: &mut Reshaper,
) -> Option<Answer> {
    if operation == Operation::ListTasks {
        json.each("tasks", |task| reshaper.reshape(Kind::Task, task));
        return codec.read_answer(operation, json.to_string().as_bytes()).ok();
    }
    if operation == Operation::SendMessage && json.is_string() {
        wrap(&mut json, "message");
        reshaper.reshape(Kind::Message, &mut json["message"]);
    }
    match (operation, mend_event(codec, json, reshaper)?.into_event()) {
        (Operation::SendMessage, Event::StatusUpdate(update)) => {
            reshaper.found("a status in place of a task");
            let task = Task::new(update.task_id, update.context_id, update.status);
            Some(Answer::Sent(task.into()))
        }
        (Operation::SendMessage, Event::Task(task)) => Some(Answer::Sent(task.into())),
        (Operation::SendMessage, Event::Message(reply)) => Some(Answer::Sent(reply.into())),
        (Operation::GetTask | Operation::CancelTask, Event::Task(task)) => Some(task.into()),
        _ => None,
    }
}

/// The codec in use reads it if it can. Otherwise 0.3's does, which knows both versions' parts.
fn mend_event(codec: Codec, mut json: Value, reshaper: &mut Reshaper) -> Option<StreamItem> {
    if misplaced::gather(&mut json) {
        reshaper.found("an answer in a field that the spec does not have");
    }
    let (kind, mut payload) = Kind::find(json)?;
    reshaper.reshape(kind, &mut payload);
    let wrapped = Value::from_iter([(kind.wrapper(), payload)]);
    let as_tagged = |_: Error| {
        let mut tagged = wrapped[kind.wrapper()].clone();
        tagged.put("kind", Some(kind.tag().into()));
        Dialect::JsonRpc.read_event(tagged.to_string().as_bytes())
    };
    codec.read_event(wrapped.to_string().as_bytes()).or_else(as_tagged).ok()
}

/// Unknown fields are ignored, so content under another name reads as no content.
fn is_hollow(event: &Event) -> bool {
    match event {
        Event::Task(task) => is_hollow_task(task),
        Event::Message(message) => message.parts.is_empty(),
        Event::StatusUpdate(update) => is_hollow_status(&update.status),
        Event::ArtifactUpdate(update) => update.artifact.parts.is_empty(),
    }
}

fn is_hollow_task(task: &Task) -> bool {
    task.id.is_empty()
        || task.status.state == TaskState::Unspecified
        || is_hollow_status(&task.status)
        || task.history.iter().any(|message| message.parts.is_empty())
        || task.artifacts.iter().any(|artifact| artifact.parts.is_empty())
}

fn is_hollow_status(status: &TaskStatus) -> bool {
    status.message.as_ref().is_some_and(|message| message.parts.is_empty())
}

fn is_same(exact: &Answer, mended: &Answer) -> bool {
    match (exact, mended) {
        (Answer::Task(exact), Answer::Task(mended)) => exact == mended,
        (Answer::Sent(exact), Answer::Sent(mended)) => exact == mended,
        _ => false,
    }
}
