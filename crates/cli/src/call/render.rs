//! Tasks, messages and events as text: a `Label: value` a line, and blocks for content.

use a2akit::{
    Artifact, Content, Message, Metadata, Part, Question, Role, Task, TaskState, TaskStatus,
};
use anstyle::AnsiColor;

use super::shown::{Progress, Shown};
use super::{Session, form};

/// The key of the block that progress messages run together in.
const PROGRESS: &str = "\0progress";

pub(crate) fn state_name(state: TaskState) -> &'static str {
    state.as_str().trim_start_matches("TASK_STATE_")
}

impl Session {
    pub(crate) fn task(&mut self, task: &Task, with_history: bool) {
        self.shown = Shown::default();
        self.ids(&task.id, &task.context_id, &task.status);
        self.metadata(&task.metadata);
        if with_history || self.options.verbose {
            for message in &task.history {
                let label =
                    if message.role == Role::User { "History user" } else { "History agent" };
                self.parts(label, &message.message_id, &message.parts);
            }
        }
        task.artifacts.iter().for_each(|artifact| self.artifact(artifact, false));
        self.status_message(&task.status);
    }

    /// A direct reply.
    pub(crate) fn reply(&mut self, message: &Message) {
        self.detail("Message ID", &message.message_id);
        if let Some(id) = &message.context_id {
            self.field("Context ID", id);
        }
        self.metadata(&message.metadata);
        self.parts("Message", &message.message_id, &message.parts);
    }

    /// A status message of a task that goes on. It may be one token of the answer.
    pub(super) fn progress_message(&mut self, message: &Message) {
        match message.parts.as_slice() {
            [part] if let Some(text) = part.as_text() => {
                let text = match self.shown.progress(text) {
                    Progress::Continue(more) => more,
                    Progress::NewBlock => {
                        self.terminal.settle();
                        text
                    }
                };
                self.terminal.block(PROGRESS, Some("Message"), text);
                self.metadata(&part.metadata);
            }
            parts => {
                self.shown.progress_parts(parts);
                self.parts("Message", &message.message_id, parts);
            }
        }
    }

    /// A field that `--quiet` leaves out.
    pub(crate) fn field(&mut self, label: &str, value: impl std::fmt::Display) {
        if !self.options.quiet {
            self.terminal.field(label, value);
        }
    }

    fn detail(&mut self, label: &str, value: impl std::fmt::Display) {
        if self.options.verbose {
            self.terminal.field(label, value);
        }
    }

    fn metadata(&mut self, metadata: &Metadata) {
        if !metadata.is_empty() {
            self.detail("Metadata", serde_json::json!(metadata));
        }
    }

    pub(super) fn ids(&mut self, task_id: &str, context_id: &str, status: &TaskStatus) {
        self.field("Task ID", task_id);
        self.field("Context ID", context_id);
        self.state(status);
    }

    pub(super) fn state(&mut self, status: &TaskStatus) {
        let colour = match status.state {
            TaskState::Completed => AnsiColor::Green,
            state if state.is_terminal() => AnsiColor::Red,
            state if state.is_interrupted() => AnsiColor::Yellow,
            _ => AnsiColor::Cyan,
        };
        if !self.options.quiet {
            self.terminal.styled_field("State", state_name(status.state), colour.on_default());
        }
        status.timestamp.inspect(|time| self.detail("Updated", time));
    }

    pub(super) fn status_message(&mut self, status: &TaskStatus) {
        let Some(message) = &status.message else { return };
        if !self.shown.is_repeated_by(&message.parts) {
            self.shown.progress_parts(&message.parts);
            self.parts("Message", &message.message_id, &message.parts);
        }
    }

    pub(super) fn artifact(&mut self, artifact: &Artifact, append: bool) {
        let is_repeat = !append && self.shown.is_repeated_by_artifact(artifact);
        self.shown.artifact(artifact, append);
        if is_repeat && !self.options.verbose {
            return;
        }
        if !append {
            self.terminal.settle();
            self.detail("Artifact ID", &artifact.artifact_id);
            artifact.name.as_ref().inspect(|name| self.field("Artifact", name));
            artifact.description.as_ref().inspect(|text| self.detail("Description", text));
            self.metadata(&artifact.metadata);
        }
        artifact.parts.iter().for_each(|part| self.part("Text", &artifact.artifact_id, part));
    }

    /// A message's parts, which unlike an artifact's chunks stand apart.
    fn parts(&mut self, label: &str, id: &str, parts: &[Part]) {
        for part in parts {
            self.part(label, id, part);
            self.terminal.settle();
        }
    }

    fn part(&mut self, text_label: &str, key: &str, part: &Part) {
        let labelled = !self.options.quiet;
        let name = part.filename.as_deref().unwrap_or("(no name)");
        let kind = part.media_type.as_deref().unwrap_or("no media type");
        match &part.content {
            _ if let Some(question) = Question::in_part(part) => {
                self.terminal.settle();
                self.terminal.block(key, labelled.then_some("Fields"), &form::describe(&question));
                self.terminal.settle();
            }
            Content::Text(text) => self.terminal.block(key, labelled.then_some(text_label), text),
            Content::Raw(bytes) => {
                self.terminal.field("File", format_args!("{name} ({kind}, {} bytes)", bytes.len()));
            }
            Content::Url(url) => {
                self.terminal.field("File", format_args!("{name} ({kind}) at {url}"))
            }
            other => {
                let data =
                    if let Content::Data(data) = other { data } else { &serde_json::json!(part) };
                self.terminal.settle();
                self.terminal.block(key, labelled.then_some("Data"), &format!("{data:#}"));
                self.terminal.settle();
            }
        }
        self.metadata(&part.metadata);
    }
}
