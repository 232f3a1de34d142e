//! Moving an answer out of a field that the spec does not have, and that a codec would ignore.

use serde_json::{Value, json};

use crate::v03::edit::Edit;
use crate::{Event, Task};

/// The keys that [`is_in`] acts on.
const PLACES: [&str; 7] = [
    r#""artifact""#,
    r#""artifacts""#,
    r#""final""#,
    r#""message""#,
    r#""messages""#,
    r#""output""#,
    r#""result""#,
];

/// Whether `json`, which was read as `event`, has content that the event lacks.
pub(super) fn is_in_event(event: &Event, json: &[u8]) -> bool {
    match event {
        Event::Task(task) => is_in_task(task, json),
        // Progress is frequent, so it is parsed again only if it names an artifact.
        Event::StatusUpdate(update) => {
            let state = update.status.state;
            let rests = state.is_terminal() || state.is_interrupted();
            (rests || memchr::memmem::find(json, b"\"artifact").is_some()) && is_in(json)
        }
        Event::Message(_) | Event::ArtifactUpdate(_) => false,
    }
}

/// The same, for a task. One that has an artifact with content is taken as it is.
pub(super) fn is_in_task(task: &Task, json: &[u8]) -> bool {
    let mut parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
    parts.all(|part| part.as_text() == Some("")) && is_in(json)
}

fn is_in(json: &[u8]) -> bool {
    // The spec's own events seldom hold one of these, and then need no second parse.
    let names_a_place = |at| PLACES.iter().any(|key| json[at..].starts_with(key.as_bytes()));
    let may_hide_one = || memchr::memmem::find(json, br"\u00").is_some();
    if !memchr::memchr_iter(b'"', json).any(names_a_place) && !may_hide_one() {
        return false;
    }
    let Ok(mut json) = serde_json::from_slice::<Value>(json) else { return false };
    // It reads as a task, and a task would drop the status messages before it.
    let is_update_of_0_1 =
        json["kind"].is_null() && json["id"].is_string() && json["final"].is_boolean();
    is_update_of_0_1 || gather(&mut json)
}

/// Moves what is misplaced to where the spec has it, and returns whether there was any.
///
/// A status update that brings artifacts becomes a task, since no other event holds both.
pub(super) fn gather(json: &mut Value) -> bool {
    if json["task"].is_object() {
        let beside = json.cut("message");
        json["task"].put("message", beside);
        return gather_in_task(&mut json["task"]);
    }
    if let Some(update) = json.at("status_update") {
        let moved = gather_in_update(update);
        if update["kind"] == "task" {
            json.rename("status_update", "task");
        }
        return moved;
    }
    let has_status = json.at("status").is_some() || json["kind"] == "task";
    if !has_status || json["kind"] == "artifact-update" {
        return false;
    }
    let is_update =
        json["kind"] != "task" && (json.at("task_id").is_some() || json.at("final").is_some());
    match is_update {
        true => gather_in_update(json),
        false => gather_in_task(json),
    }
}

fn gather_in_update(update: &mut Value) -> bool {
    let moved_message = gather_message(update);
    gather_artifact(update, "artifact");
    let has_artifacts = update.at("artifacts").is_some_and(|all| all.is_array() && is_filled(all));
    if has_artifacts {
        update.put("kind", Some("task".into()));
    }
    moved_message || has_artifacts
}

fn gather_in_task(task: &mut Value) -> bool {
    let mut moved = false;
    if !is_filled(&task["history"]) && task["messages"].is_array() && is_filled(&task["messages"]) {
        task.rename("messages", "history");
        moved = true;
    }
    moved |= gather_message(task);
    for key in ["artifact", "result", "output"] {
        moved |= gather_artifact(task, key);
    }
    moved
}

/// A `message` beside the status is the status's, or else the last of the history.
fn gather_message(owner: &mut Value) -> bool {
    let is_callers = matches!(owner["message"]["role"].as_str(), Some("user" | "ROLE_USER"));
    if is_callers || !is_filled(&owner["message"]) || owner["message"].is_array() {
        return false;
    }
    if owner["status"].is_string() {
        owner["status"] = json!({"state": owner["status"].take()});
    }
    let Some(message) = owner.cut("message") else { return false };
    if owner["status"].is_object() && owner["status"]["message"].is_null() {
        owner["status"]["message"] = message;
    } else {
        push(owner, "history", message);
    }
    true
}

fn gather_artifact(owner: &mut Value, key: &str) -> bool {
    if !is_filled(&owner[key]) {
        return false;
    }
    let Some(content) = owner.cut(key) else { return false };
    let artifact = match content {
        Value::String(text) => json!({"artifactId": key, "parts": [{"text": text}]}),
        _ if key == "artifact" || content["parts"].is_array() => content,
        data => json!({"artifactId": key, "parts": [{"data": data}]}),
    };
    push(owner, "artifacts", artifact);
    true
}

fn push(owner: &mut Value, list: &str, item: Value) {
    match owner.at(list) {
        Some(Value::Array(items)) => items.push(item),
        _ => owner.put(list, Some(json!([item]))),
    }
}

/// Whether it could be an answer. A flag such as `"result": true` is not one.
fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    }
}
