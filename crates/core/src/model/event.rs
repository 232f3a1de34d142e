//! What streams, webhooks and a task's log carry (§4.2).

use crate::{Artifact, Message, Metadata, Task, TaskState, TaskStatus};

wire_oneof! {
    /// One event of a task: the spec's `StreamResponse`.
    #[non_exhaustive]
    pub enum Event {
        /// The whole task, as it is now.
        Task(Task) = "task",
        /// On a stream, a direct reply. In a task's log, a message from the client.
        Message(Message) = "message",
        /// A new status.
        StatusUpdate(TaskStatusUpdateEvent) = "statusUpdate" | "status_update",
        /// An artifact, or a chunk of one.
        ArtifactUpdate(TaskArtifactUpdateEvent) = "artifactUpdate" | "artifact_update",
    }
}

impl Event {
    /// The status that this event sets, if any.
    pub fn status(&self) -> Option<&TaskStatus> {
        match self {
            Self::Task(task) => Some(&task.status),
            Self::StatusUpdate(update) => Some(&update.status),
            Self::Message(_) | Self::ArtifactUpdate(_) => None,
        }
    }

    /// The state that this event sets, if any.
    pub fn state(&self) -> Option<TaskState> {
        self.status().map(|status| status.state)
    }

    /// The task that this event is about, if any.
    pub fn task_id(&self) -> Option<&str> {
        match self {
            Self::Task(task) => Some(&task.id),
            Self::Message(message) => message.task_id.as_deref(),
            Self::StatusUpdate(update) => Some(&update.task_id),
            Self::ArtifactUpdate(update) => Some(&update.task_id),
        }
    }
}

wire_struct! {
    /// A task's status has changed.
    #[derive(Debug)]
    pub struct TaskStatusUpdateEvent {
        required {
            /// The task.
            task_id: String,
            /// The task's context.
            context_id: String,
            /// The new status.
            status: TaskStatus,
        }
        optional {
            /// Free-form JSON.
            metadata: Metadata,
        }
    }
}

impl TaskStatusUpdateEvent {
    /// An update with no metadata.
    pub fn new(
        task_id: impl Into<String>,
        context_id: impl Into<String>,
        status: TaskStatus,
    ) -> Self {
        Self { task_id: task_id.into(), context_id: context_id.into(), status, ..Self::default() }
    }
}

wire_struct! {
    /// A task has made, replaced or extended an artifact.
    #[derive(Debug)]
    pub struct TaskArtifactUpdateEvent {
        required {
            /// The task.
            task_id: String,
            /// The task's context.
            context_id: String,
            /// The artifact, or with `append` its new parts.
            artifact: Artifact,
        }
        optional {
            /// Whether the parts extend the artifact with this id, instead of replacing it.
            append: bool,
            /// Whether the artifact is now whole.
            last_chunk: bool,
            /// Free-form JSON.
            metadata: Metadata,
        }
    }
}

impl TaskArtifactUpdateEvent {
    /// An update that makes or replaces `artifact`, and is not marked as its last chunk.
    pub fn new(
        task_id: impl Into<String>,
        context_id: impl Into<String>,
        artifact: Artifact,
    ) -> Self {
        Self { task_id: task_id.into(), context_id: context_id.into(), artifact, ..Self::default() }
    }
}
