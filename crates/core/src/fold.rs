//! The task state machine: a task is the fold of its events.

use std::fmt;

use crate::{Artifact, Event, Task, TaskState};

/// Why an event cannot be applied to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Illegal {
    /// The task has ended, in this state.
    Ended(TaskState),
    /// The event is about another task.
    OtherTask,
    /// The event sets no state.
    UnspecifiedState,
}

impl fmt::Display for Illegal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ended(state) => write!(f, "the task has already ended as {state}"),
            Self::OtherTask => f.write_str("the event is about another task"),
            Self::UnspecifiedState => f.write_str("the status has no state"),
        }
    }
}

impl std::error::Error for Illegal {}

/// Folds one event into a task, or leaves the task untouched. Start from `Task::default()`.
///
/// Any state may follow any other until a terminal one, which nothing follows. A status message
/// joins the history. A chunk extends its artifact if it appends, and otherwise replaces it; parts
/// are never merged. The cost is that of the event, not of the task.
pub fn apply(task: &mut Task, event: &Event) -> Result<(), Illegal> {
    if task.status.state.is_terminal() {
        return Err(Illegal::Ended(task.status.state));
    }
    if !task.id.is_empty() && event.task_id().is_some_and(|id| id != task.id) {
        return Err(Illegal::OtherTask);
    }
    match event {
        Event::Task(snapshot) => task.clone_from(snapshot),
        Event::Message(message) => task.history.push(message.clone()),
        Event::StatusUpdate(update) => {
            if update.status.state == TaskState::Unspecified {
                return Err(Illegal::UnspecifiedState);
            }
            task.history.extend(update.status.message.clone());
            task.status = update.status.clone();
        }
        Event::ArtifactUpdate(update) => {
            let chunk = &update.artifact;
            match task.artifacts.iter_mut().rfind(|known| known.artifact_id == chunk.artifact_id) {
                Some(known) if update.append => extend(known, chunk),
                Some(known) => known.clone_from(chunk),
                None => task.artifacts.push(chunk.clone()),
            }
        }
    }
    Ok(())
}

fn extend(artifact: &mut Artifact, chunk: &Artifact) {
    artifact.parts.extend_from_slice(&chunk.parts);
    if chunk.name.is_some() {
        artifact.name.clone_from(&chunk.name);
    }
    if chunk.description.is_some() {
        artifact.description.clone_from(&chunk.description);
    }
    artifact.metadata.extend(chunk.metadata.clone());
    for uri in &chunk.extensions {
        if !artifact.extensions.contains(uri) {
            artifact.extensions.push(uri.clone());
        }
    }
}
