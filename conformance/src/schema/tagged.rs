//! Checks the `kind`-tagged JSON of 0.3, which no descriptor describes.

use serde_json::Value;

use super::{join, proto::is_base64};
use crate::{Failure, trace::Trace};

pub(super) const EVENT: &str = "Task|Message|TaskStatusUpdateEvent|TaskArtifactUpdateEvent";

/// The fields of an object, as `name:shape`, with `!` in place of `:` where one is required.
/// A shape is `[shape]`, `=one/of/these`, a union that `kind` decides, an object or a scalar.
fn fields(object: &str) -> &'static str {
    match object {
        "Task" => {
            "kind!=task id!string contextId!string status!TaskStatus artifacts:[Artifact] \
             history:[Message] metadata:object"
        }
        "TaskStatus" => {
            "state!=submitted/working/input-required/completed/canceled/failed/rejected/\
             auth-required/unknown message:Message timestamp:time"
        }
        "Message" => {
            "kind!=message messageId!string role!=user/agent parts![TextPart|FilePart|DataPart] \
             contextId:string taskId:string referenceTaskIds:[string] extensions:[string] \
             metadata:object"
        }
        "Artifact" => {
            "artifactId!string parts![TextPart|FilePart|DataPart] name:string description:string \
             extensions:[string] metadata:object"
        }
        "TextPart" => "kind!=text text!string metadata:object",
        "FilePart" => "kind!=file file!File metadata:object",
        "DataPart" => "kind!=data data!object metadata:object",
        "File" => "bytes:base64 uri:string mimeType:string name:string",
        "TaskStatusUpdateEvent" => {
            "kind!=status-update taskId!string contextId!string status!TaskStatus final!boolean \
             metadata:object"
        }
        "TaskArtifactUpdateEvent" => {
            "kind!=artifact-update taskId!string contextId!string artifact!Artifact \
             append:boolean lastChunk:boolean metadata:object"
        }
        "TaskPushNotificationConfig" => "taskId!string pushNotificationConfig!PushConfig",
        "PushConfig" => "url!string id:string token:string authentication:Authentication",
        "Authentication" => "schemes![string] credentials:string",
        "AgentCard" => {
            "name!string description!string url!string version!string protocolVersion!string \
             capabilities!AgentCapabilities defaultInputModes![string] \
             defaultOutputModes![string] skills![AgentSkill] preferredTransport:string \
             additionalInterfaces:[AgentInterface] provider:AgentProvider documentationUrl:string \
             iconUrl:string security:[object] securitySchemes:object signatures:[Signature] \
             supportsAuthenticatedExtendedCard:boolean"
        }
        "AgentCapabilities" => {
            "streaming:boolean pushNotifications:boolean stateTransitionHistory:boolean \
             extensions:[AgentExtension]"
        }
        "AgentExtension" => "uri!string description:string required:boolean params:object",
        "AgentSkill" => {
            "id!string name!string description!string tags![string] examples:[string] \
             inputModes:[string] outputModes:[string] security:[object]"
        }
        "AgentInterface" => "url!string transport!string",
        "AgentProvider" => "url!string organization!string",
        "Signature" => "protected!string signature!string header:object",
        _ => "",
    }
}

pub(super) fn check(shape: &str, value: &Value, path: &str, trace: &Trace) {
    let fail = |rule| trace.fail(Failure::of(rule, path, shape.trim_start_matches('='), value));
    let text = value.as_str();
    if let Some(item) = shape.strip_prefix('[').and_then(|shape| shape.strip_suffix(']')) {
        let Some(items) = value.as_array() else { return fail("data-model") };
        for (i, value) in items.iter().enumerate() {
            check(item, value, &format!("{path}[{i}]"), trace);
        }
    } else if let Some(words) = shape.strip_prefix('=') {
        if !words.split('/').any(|word| text == Some(word)) {
            fail("enum-names");
        }
    } else if shape.contains('|') {
        let tag = format!("kind!={} ", value["kind"].as_str().unwrap_or_default());
        match shape.split('|').find(|object| fields(object).starts_with(&tag)) {
            Some(object) => check(object, value, path, trace),
            None => fail("data-model"),
        }
    } else {
        // 0.3 asks only for ISO 8601, so any offset will do.
        let is_time = |text: &str| {
            text.parse::<jiff::Timestamp>().is_ok() || text.parse::<jiff::civil::DateTime>().is_ok()
        };
        match shape {
            "string" if text.is_some() => {}
            "boolean" if value.is_boolean() => {}
            "base64" if text.is_some_and(is_base64) => {}
            "time" if text.is_some_and(is_time) => {}
            "time" => fail("timestamps"),
            "string" | "boolean" | "base64" => fail("data-model"),
            _ if value.is_object() => check_object(shape, value, path, trace),
            _ => fail("data-model"),
        }
    }
}

/// The 0.3 schema allows further fields, so only a misspelling of one of its own is a fault.
fn check_object(object: &str, value: &Value, path: &str, trace: &Trace) {
    for field in fields(object).split(' ') {
        let Some((name, shape)) = field.split_once([':', '!']) else { continue };
        let path = join(path, name);
        let mut keys = value.as_object().into_iter().flatten().map(|(key, _)| key);
        if let Some(value) = value.get(name) {
            check(shape, value, &path, trace);
        } else if let Some(key) = keys.find(|key| key.replace('_', "").eq_ignore_ascii_case(name)) {
            trace.fail(Failure::of("camel-case", &path, name, key));
        } else if field.contains('!') {
            trace.fail(Failure::of("required-fields", &path, "a required field", "absent"));
        }
    }
}
