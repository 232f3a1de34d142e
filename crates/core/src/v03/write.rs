//! Reshaping 1.0 JSON, once packed, into 0.3.

use serde_json::{Value, json};

use super::Dialect::{self, JsonRpc};
use super::edit::{Edit, wrap};
use crate::{Answer, Operation};

pub(super) fn call(dialect: Dialect, operation: Operation, json: &mut Value) {
    use Operation::*;
    match (operation, dialect) {
        (SendMessage | SendStreamingMessage, _) => {
            json.edit("message", |json| message(dialect, json));
            let mut settings = json.cut("configuration").unwrap_or(json!({}));
            let blocking = settings.cut("return_immediately").is_none();
            settings.put("blocking", Some(blocking.into()));
            let key =
                if dialect == JsonRpc { "pushNotificationConfig" } else { "pushNotification" };
            let inline = settings.cut("task_push_notification_config").map(webhook);
            settings.put(key, inline);
            json.put("configuration", Some(settings));
        }
        (CreateTaskPushNotificationConfig, JsonRpc) => push_config(dialect, json),
        (CreateTaskPushNotificationConfig, _) => {
            let (parent, id) = (format!("tasks/{}", text(json, "taskId")), text(json, "id"));
            push_config(dialect, json);
            *json = json!({"parent": parent, "configId": id, "config": json});
        }
        (GetTaskPushNotificationConfig | DeleteTaskPushNotificationConfig, JsonRpc) => {
            let id = json.cut("id").filter(|id| id != "");
            json.put("pushNotificationConfigId", id);
            json.rename("task_id", "id");
        }
        (ListTaskPushNotificationConfigs, JsonRpc) => *json = json!({"id": text(json, "taskId")}),
        (CancelTask, Dialect::Proto | Dialect::PythonProto) => {
            *json = json!({"name": format!("tasks/{}", text(json, "id"))});
        }
        _ => {}
    }
}

pub(super) fn answer(dialect: Dialect, answer: &Answer, json: &mut Value) {
    match answer {
        Answer::Sent(_) => event(dialect, false, json),
        Answer::Task(_) => task(dialect, json),
        Answer::PushConfig(_) => push_config(dialect, json),
        Answer::PushConfigs(_) => {
            json.each("configs", |json| push_config(dialect, json));
            if dialect == JsonRpc {
                *json = json.cut("configs").unwrap_or_default();
            }
        }
        Answer::Deleted(()) if dialect == JsonRpc => *json = Value::Null,
        Answer::Card(card) => *json = super::pure_card(card),
        Answer::Deleted(()) | Answer::Tasks(_) | Answer::Stream(_) | Answer::Extension(_) => {}
    }
}

pub(super) fn event(dialect: Dialect, last: bool, json: &mut Value) {
    json.edit("task", |json| task(dialect, json));
    json.edit("message", |json| message(dialect, json));
    json.edit("status_update", |json| {
        tag(dialect, "status-update", json);
        json.edit("status", |json| status(dialect, json));
        json.put("final", Some(last.into()));
    });
    json.edit("artifact_update", |json| {
        tag(dialect, "artifact-update", json);
        json.edit("artifact", |json| parts(dialect, json));
    });
    if dialect == JsonRpc
        && let Some(payload) = json.as_object_mut().and_then(|wrapper| wrapper.values_mut().next())
    {
        *json = payload.take();
    }
}

fn task(dialect: Dialect, json: &mut Value) {
    tag(dialect, "task", json);
    json.put("contextId", Some(text(json, "contextId").into()));
    json.edit("status", |json| status(dialect, json));
    json.each("history", |json| message(dialect, json));
    json.each("artifacts", |json| parts(dialect, json));
}

fn status(dialect: Dialect, json: &mut Value) {
    json.edit("message", |json| message(dialect, json));
    json.edit("state", |state| match (dialect, state.as_str()) {
        (JsonRpc, Some("TASK_STATE_UNSPECIFIED")) => *state = "unknown".into(),
        (JsonRpc, _) => lower("TASK_STATE_", state),
        (_, Some("TASK_STATE_CANCELED")) => *state = "TASK_STATE_CANCELLED".into(),
        _ => {}
    });
}

fn message(dialect: Dialect, json: &mut Value) {
    tag(dialect, "message", json);
    parts(dialect, json);
    match dialect {
        JsonRpc => json.edit("role", |role| lower("ROLE_", role)),
        _ => json.rename("parts", "content"),
    }
}

fn parts(dialect: Dialect, json: &mut Value) {
    json.each("parts", |part| {
        let mut file = json!({});
        file.put(if dialect == JsonRpc { "bytes" } else { "fileWithBytes" }, part.cut("raw"));
        file.put(if dialect == JsonRpc { "uri" } else { "fileWithUri" }, part.cut("url"));
        file.put("mimeType", part.cut("media_type"));
        file.put("name", part.cut("filename"));
        let kind = ["text", "data"].into_iter().find(|kind| part.get(kind).is_some());
        tag(dialect, kind.unwrap_or("file"), part);
        part.put("file", kind.is_none().then_some(file));
        if dialect != JsonRpc {
            part.edit("data", |data| wrap(data, "data"));
        }
    });
}

fn push_config(dialect: Dialect, json: &mut Value) {
    let (task_id, id) = (text(json, "taskId"), text(json, "id"));
    *json = json!({"pushNotificationConfig": webhook(json.take())});
    match dialect {
        JsonRpc => json["taskId"] = task_id.into(),
        _ => json["name"] = format!("tasks/{task_id}/pushNotificationConfigs/{id}").into(),
    }
}

fn webhook(mut json: Value) -> Value {
    json.cut("tenant");
    json.cut("task_id");
    json.edit("authentication", |json| {
        let scheme = json.cut("scheme");
        json.put("schemes", Some(scheme.into_iter().collect()));
    });
    json
}

fn tag(dialect: Dialect, kind: &str, json: &mut Value) {
    json.put("kind", (dialect == JsonRpc).then(|| kind.into()));
}

/// `TASK_STATE_INPUT_REQUIRED` becomes `input-required`.
fn lower(prefix: &str, name: &mut Value) {
    if let Some(rest) = name.as_str().and_then(|name| name.strip_prefix(prefix)) {
        *name = rest.to_ascii_lowercase().replace('_', "-").into();
    }
}

fn text(json: &Value, key: &str) -> String {
    json[key].as_str().unwrap_or_default().into()
}
