//! Edits that bring the JSON of a task, a message or an update to a form that a codec reads.
//!
//! Only what has one meaning is changed. Anything else is left for the codec to refuse.

use serde_json::{Value, json};

use crate::Timestamp;
use crate::v03::edit::{Edit, wrap};

/// What an event holds.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Task,
    Message,
    StatusUpdate,
    ArtifactUpdate,
}

impl Kind {
    /// The event's kind and payload, whether it is wrapped as in 1.0, tagged as in 0.3, or bare.
    pub(super) fn find(mut json: Value) -> Option<(Self, Value)> {
        if let Some(kind) = Self::of_bare(&mut json) {
            return Some((kind, json));
        }
        let kinds = [Self::Task, Self::StatusUpdate, Self::ArtifactUpdate, Self::Message];
        kinds.into_iter().find_map(|kind| {
            let payload = json.cut(kind.wrapper()).filter(Value::is_object)?;
            Some((kind, payload))
        })
    }

    fn of_bare(json: &mut Value) -> Option<Self> {
        let is_tagged_task = json["kind"] == "task";
        let mut has = |key| json.at(key).is_some();
        if has("task") {
            None
        } else if has("artifact") {
            Some(Self::ArtifactUpdate)
        } else if has("status") && (is_tagged_task || has("artifacts") || has("history")) {
            Some(Self::Task)
        } else if has("status") && (has("task_id") || has("final")) {
            Some(Self::StatusUpdate)
        } else if has("status") && has("id") {
            Some(Self::Task)
        } else if has("parts") || has("role") {
            Some(Self::Message)
        } else if json["status"].is_object() {
            Some(Self::StatusUpdate)
        } else {
            None
        }
    }

    /// Its key in 1.0.
    pub(super) fn wrapper(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Message => "message",
            Self::StatusUpdate => "status_update",
            Self::ArtifactUpdate => "artifact_update",
        }
    }

    /// Its `kind` in 0.3.
    pub(super) fn tag(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Message => "message",
            Self::StatusUpdate => "status-update",
            Self::ArtifactUpdate => "artifact-update",
        }
    }
}

/// Makes the edits, and lists the faults that called for them.
#[derive(Default)]
pub(super) struct Reshaper {
    pub(super) faults: Vec<&'static str>,
}

impl Reshaper {
    pub(super) fn reshape(&mut self, kind: Kind, json: &mut Value) {
        match kind {
            Kind::Task => {
                if json.at("id").is_none() {
                    json.rename("task_id", "id");
                }
                json.edit("status", |status| self.status(status));
                json.each("history", |message| self.message(message));
                json.each("artifacts", |artifact| self.content(artifact));
            }
            Kind::Message => self.message(json),
            Kind::StatusUpdate => json.edit("status", |status| self.status(status)),
            Kind::ArtifactUpdate => json.edit("artifact", |artifact| self.content(artifact)),
        }
        if matches!(kind, Kind::StatusUpdate | Kind::ArtifactUpdate) {
            self.update_of_0_1(json);
        }
        for key in ["id", "task_id", "context_id"] {
            json.edit(key, |id| self.id(id));
        }
    }

    /// A2A 0.1 called the task's id `id`, and had a chunk's flags inside its artifact.
    fn update_of_0_1(&mut self, update: &mut Value) {
        if update.at("task_id").is_some() || update.at("id").is_none() {
            return;
        }
        self.found("an update in the form of A2A 0.1");
        update.rename("id", "taskId");
        let Some(artifact) = update.at("artifact") else { return };
        let (append, last_chunk) = (artifact.cut("append"), artifact.cut("last_chunk"));
        // Index 0 is the default, which several whole artifacts may all have, so it names none.
        let index = artifact["index"].as_u64().filter(|index| *index > 0);
        if artifact.at("artifact_id").is_none() {
            artifact.put("artifactId", index.map(|index| format!("artifact-{index}").into()));
        }
        update.put("append", append);
        update.put("lastChunk", last_chunk);
    }

    pub(super) fn found(&mut self, fault: &'static str) {
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn id(&mut self, id: &mut Value) {
        if id.is_number() {
            self.found("an id that is a number");
            *id = id.to_string().into();
        }
    }

    fn status(&mut self, status: &mut Value) {
        if status.is_string() {
            self.found("a status that is only a state");
            wrap(status, "state");
        }
        status.edit("state", |state| self.name("TASK_STATE_", state));
        status.edit("timestamp", |time| self.timestamp(time));
        status.edit("message", |message| self.message(message));
    }

    fn timestamp(&mut self, time: &mut Value) {
        let text = time.as_str().unwrap_or_default();
        if text.parse::<Timestamp>().is_ok() {
            return;
        }
        if let Ok(in_utc) = format!("{text}Z").parse::<Timestamp>() {
            self.found("a timestamp with no zone, read as UTC");
            *time = in_utc.to_string().into();
        } else {
            self.found("a timestamp that is not RFC 3339, left out");
            *time = Value::Null;
        }
    }

    fn message(&mut self, message: &mut Value) {
        if message.is_string() {
            self.found("a message that is only a string");
            *message = json!({"role": "ROLE_AGENT", "parts": [{"text": message.take()}]});
        }
        message.edit("message_id", |id| self.id(id));
        message.edit("role", |role| self.name("ROLE_", role));
        self.content(message);
    }

    /// Gives a state or a role its 1.0 name.
    fn name(&mut self, prefix: &str, name: &mut Value) {
        let Some(sent) = name.as_str() else { return };
        let upper = sent.to_ascii_uppercase().replace(['-', ' '], "_");
        let stem = match upper.strip_prefix(prefix).unwrap_or(&upper) {
            "CANCELLED" => "CANCELED",
            "COMPLETE" | "DONE" | "SUCCEEDED" | "SUCCESS" => "COMPLETED",
            "ERROR" | "FAILURE" => "FAILED",
            "IN_PROGRESS" | "RUNNING" => "WORKING",
            "UNKNOWN" => "UNSPECIFIED",
            "ASSISTANT" | "MODEL" => "AGENT",
            stem => stem,
        };
        let new = format!("{prefix}{stem}");
        let old = stem.to_ascii_lowercase().replace('_', "-");
        if sent != new && sent != old {
            self.found("a state or role under another name");
        }
        *name = new.into();
    }

    /// The parts of a message or an artifact.
    fn content(&mut self, owner: &mut Value) {
        if owner.at("parts").is_none() {
            let parts = owner.cut("content").or_else(|| owner.cut("text"));
            owner.put("parts", parts);
        }
        let Some(parts) = owner.at("parts") else { return };
        if parts.is_string() || parts.is_object() {
            self.found("content that is not a list of parts");
            *parts = json!([parts.take()]);
        }
        if let Value::Array(parts) = parts {
            parts.retain_mut(|part| self.part(part));
        }
    }

    /// Returns whether the part holds anything.
    fn part(&mut self, part: &mut Value) -> bool {
        if part.is_string() {
            self.found("a part that is only a string");
            wrap(part, "text");
        }
        if let Some(inner) = part.cut("root") {
            self.found("a part inside Pydantic's `root`");
            *part = inner;
        }
        let is_text = part["kind"] == "text" || part["type"] == "text";
        if is_text && part["text"].is_null() && part["content"].is_string() {
            self.found("a text part with its text under `content`");
            part.rename("content", "text");
        }
        let is_label = |key: &str| matches!(key, "kind" | "type" | "metadata");
        let is_empty = part.as_object().is_some_and(|members| {
            members.iter().all(|(key, value)| is_label(key) || (value.is_null() && key != "data"))
        });
        if is_empty {
            self.found("a part with no content, left out");
        }
        !is_empty
    }
}
