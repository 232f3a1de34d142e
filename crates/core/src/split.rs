//! Splitting a task for storage, so that a store can read one part of it without the others.
//!
//! [`Task`] is non-exhaustive, so only this crate can take it apart and be sure of every field.

use crate::{Event, Task, TaskState};

/// A copy of a task with only its last `messages` messages, and with its artifacts if wanted.
pub fn excerpt(task: &Task, messages: usize, with_artifacts: bool) -> Task {
    let Task { id, status, context_id, artifacts, history, metadata } = task;
    Task {
        id: id.clone(),
        status: status.clone(),
        context_id: context_id.clone(),
        artifacts: if with_artifacts { artifacts.clone() } else { Vec::new() },
        history: history[history.len().saturating_sub(messages)..].to_vec(),
        metadata: metadata.clone(),
    }
}

/// A copy of a task without its history and artifacts, which are the parts that grow.
pub fn outline(task: &Task) -> Task {
    excerpt(task, 0, false)
}

/// How many messages [`apply`](crate::apply) takes from an event for its task's history.
pub fn messages_in(event: &Event) -> usize {
    match event {
        Event::Task(task) => task.history.len(),
        Event::Message(_) => 1,
        Event::StatusUpdate(update) if update.status.state == TaskState::Unspecified => 0,
        Event::StatusUpdate(update) => usize::from(update.status.message.is_some()),
        Event::ArtifactUpdate(_) => 0,
    }
}

/// Whether an event can change its task's artifacts.
pub fn has_artifacts(event: &Event) -> bool {
    match event {
        Event::Task(task) => !task.artifacts.is_empty(),
        Event::ArtifactUpdate(_) => true,
        Event::Message(_) | Event::StatusUpdate(_) => false,
    }
}
