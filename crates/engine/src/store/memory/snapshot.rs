//! A task's snapshot in memory.
//!
//! A finished task is kept as one block of JSON. As a tree it is dozens of small allocations, which
//! take four times the room and are all out of the cache by the time that they are freed.

use std::sync::Arc;

use a2akit_core::{Part, Task};

use crate::weight::Weight;

/// A part this large is cheaper to share than to encode.
const LARGE_PART: u64 = 16 << 10;

#[derive(Clone)]
pub(super) enum Snapshot {
    Tree(Arc<Task>),
    /// The artifacts begin at the offset, so that a listing can skip them.
    Packed(Arc<[u8]>, usize),
}

impl Snapshot {
    pub(super) fn new(task: &Arc<Task>) -> Self {
        let small = |parts: &[Part]| parts.iter().all(|part| part.weight() < LARGE_PART);
        let packs = task.status.state.is_terminal()
            && task.history.iter().all(|message| small(&message.parts))
            && task.artifacts.iter().all(|artifact| small(&artifact.parts));
        packs.then(|| Self::pack(task)).flatten().unwrap_or_else(|| Self::Tree(task.clone()))
    }

    fn pack(task: &Task) -> Option<Self> {
        let mut json = Vec::with_capacity(1024);
        let Task { id, context_id, status, history, metadata, .. } = task;
        serde_json::to_writer(&mut json, &(id, context_id, status, history, metadata)).ok()?;
        let offset = json.len();
        serde_json::to_writer(&mut json, &task.artifacts).ok()?;
        Some(Self::Packed(json.into(), offset))
    }

    pub(super) fn unpack(&self, with_artifacts: bool) -> serde_json::Result<Task> {
        let mut task = Task::default();
        let Task { id, context_id, status, history, metadata, artifacts, .. } = &mut task;
        match self {
            Self::Tree(tree) if with_artifacts => return Ok(Task::clone(tree)),
            Self::Tree(tree) => {
                (*id, *context_id, *status) =
                    (tree.id.clone(), tree.context_id.clone(), tree.status.clone());
                (*history, *metadata) = (tree.history.clone(), tree.metadata.clone());
            }
            Self::Packed(json, offset) => {
                (*id, *context_id, *status, *history, *metadata) =
                    serde_json::from_slice(&json[..*offset])?;
                if with_artifacts {
                    *artifacts = serde_json::from_slice(&json[*offset..])?;
                }
            }
        }
        Ok(task)
    }

    /// About its size, given that of the task's events.
    pub(super) fn bytes(&self, events: u64) -> u64 {
        if let Self::Packed(json, _) = self { json.len() as u64 } else { events }
    }
}
