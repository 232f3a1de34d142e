//! Filling in the ids that agents leave out, on any binding.
//!
//! An id made here depends only on what was sent, so two reads of one task agree.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{
    Event, Message, Part, Result, Role, Task, TaskArtifactUpdateEvent, TaskState, new_id,
};

use super::answer;

/// Makes a whole task well formed. `known_id` is its id, or empty if that is not known.
pub(super) fn task(task: &mut Task, known_id: &str, tolerance: &Tolerance) -> Result<()> {
    task_id(&mut task.id, known_id, tolerance)?;
    let mut ids = HashSet::new();
    for (index, artifact) in task.artifacts.iter_mut().enumerate() {
        if artifact.artifact_id.is_empty() {
            tolerance.forgive("an artifact with no id")?;
            artifact.artifact_id = artifact_id(index);
        }
        // Whoever folds or stores the task would keep only the last of them.
        while !ids.insert(artifact.artifact_id.clone()) {
            tolerance.forgive("two artifacts with one id")?;
            artifact.artifact_id = format!("{}-{index}", artifact.artifact_id);
        }
    }
    for earlier in &mut task.history {
        message_id(earlier, tolerance)?;
    }
    if let Some(said) = &mut task.status.message {
        message(said, tolerance)?;
    }
    answer::restore_from_history(task, tolerance);
    Ok(())
}

/// Makes a message that the agent sent well formed.
pub(super) fn message(message: &mut Message, tolerance: &Tolerance) -> Result<()> {
    if message.role == Role::Unspecified {
        tolerance.forgive("a message with no role")?;
        message.role = Role::Agent;
    }
    message_id(message, tolerance)
}

/// Makes a direct reply well formed.
pub(super) fn reply(reply: &mut Message, tolerance: &Tolerance) -> Result<()> {
    if reply.role == Role::User {
        tolerance.forgive("a reply in the user's role")?;
        reply.role = Role::Agent;
    }
    message(reply, tolerance)
}

/// Makes an update of the task `seen` well formed.
pub(super) fn update(event: &mut Event, seen: &Task, tolerance: &Tolerance) -> Result<()> {
    let (id, context_id) = match event {
        Event::StatusUpdate(update) => {
            if update.status.state == TaskState::Unspecified {
                tolerance.forgive("a status update with no state")?;
                update.status.state = TaskState::Working;
            }
            if let Some(said) = &mut update.status.message {
                message(said, tolerance)?;
            }
            (&mut update.task_id, &mut update.context_id)
        }
        Event::ArtifactUpdate(update) => {
            chunk(update, seen, tolerance)?;
            (&mut update.task_id, &mut update.context_id)
        }
        _ => return Ok(()),
    };
    if context_id.is_empty() && !seen.context_id.is_empty() {
        tolerance.forgive("an update with no context id")?;
        context_id.clone_from(&seen.context_id);
    }
    task_id(id, &seen.id, tolerance)
}

fn chunk(update: &mut TaskArtifactUpdateEvent, seen: &Task, tolerance: &Tolerance) -> Result<()> {
    if update.artifact.artifact_id.is_empty() {
        tolerance.forgive("an artifact with no id")?;
        update.artifact.artifact_id = match seen.artifacts.last() {
            Some(last) if update.append => last.artifact_id.clone(),
            _ => artifact_id(seen.artifacts.len()),
        };
    }
    let chunk = &mut update.artifact;
    let only_closes = update.last_chunk && !update.append && !answer::any_content(&chunk.parts);
    let mut same_id = seen.artifacts.iter().filter(|it| it.artifact_id == chunk.artifact_id);
    if only_closes && same_id.any(|known| answer::any_content(&known.parts)) {
        tolerance.forgive("an empty last chunk that would replace its artifact")?;
        update.append = true;
        chunk.parts = vec![Part::text("")];
    }
    Ok(())
}

fn task_id(id: &mut String, known_id: &str, tolerance: &Tolerance) -> Result<()> {
    if id.is_empty() {
        tolerance.forgive("a task or an update with no task id")?;
        *id = if known_id.is_empty() { new_id() } else { known_id.into() };
    }
    Ok(())
}

fn artifact_id(index: usize) -> String {
    format!("artifact-{index}")
}

fn message_id(message: &mut Message, tolerance: &Tolerance) -> Result<()> {
    if message.message_id.is_empty() {
        tolerance.forgive("a message with no id")?;
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(message.text());
        message.message_id = format!("message-{hash:016x}");
    }
    Ok(())
}
