//! A finished task in memory.
//!
//! Most are kept as one block of JSON. As a tree a task is dozens of small allocations, which take
//! four times the room and are all out of the cache by the time that they are freed.

use std::sync::Arc;

use a2akit_core::{Part, Task, Weight, WriteJson, split};

use super::record::Wanted;

/// Text or bytes of this size are cheaper to share than to encode.
const LARGE_PART: u64 = 16 << 10;
/// A history of this size is too costly to decode for the sake of its last few messages.
const LARGE_HISTORY: u64 = 64 << 10;

#[derive(Clone)]
pub(super) enum Snapshot {
    Tree {
        task: Arc<Task>,
        bytes: u64,
    },
    /// The outline, the history and the artifacts, end to end, so that a listing can skip some.
    Packed {
        json: Arc<[u8]>,
        history_at: usize,
        artifacts_at: usize,
    },
}

impl Snapshot {
    pub(super) fn new(task: &Arc<Task>) -> Self {
        let is_small = |part: &Part| part.weight() < LARGE_PART;
        let packs = task.history.weight() < LARGE_HISTORY
            && task.artifacts.iter().flat_map(|artifact| &artifact.parts).all(is_small);
        if packs {
            Self::pack(task)
        } else {
            Self::Tree { task: task.clone(), bytes: task.weight() }
        }
    }

    fn pack(task: &Task) -> Self {
        let mut json = Vec::with_capacity(1024);
        split::outline(task).write_json(&mut json);
        let history_at = json.len();
        task.history.write_json(&mut json);
        let artifacts_at = json.len();
        task.artifacts.write_json(&mut json);
        Self::Packed { json: json.into(), history_at, artifacts_at }
    }

    pub(super) fn unpack(&self, wanted: Wanted) -> serde_json::Result<Task> {
        match self {
            Self::Tree { task, .. } => Ok(split::excerpt(task, wanted.messages, wanted.artifacts)),
            Self::Packed { json, history_at, artifacts_at } => {
                let mut task: Task = serde_json::from_slice(&json[..*history_at])?;
                if wanted.messages > 0 {
                    task.history = serde_json::from_slice(&json[*history_at..*artifacts_at])?;
                    task.history.drain(..task.history.len().saturating_sub(wanted.messages));
                }
                if wanted.artifacts {
                    task.artifacts = serde_json::from_slice(&json[*artifacts_at..])?;
                }
                Ok(task)
            }
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        match self {
            Self::Tree { bytes, .. } => *bytes,
            Self::Packed { json, .. } => json.len() as u64,
        }
    }
}
