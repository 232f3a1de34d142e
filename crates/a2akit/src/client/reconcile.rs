//! What a caller has missed, found by comparing a snapshot with what it was given.
//!
//! It needs no event ids, so it works on gRPC, against any server, and by polling.

use a2akit_core::{
    Artifact, Event, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent,
};

/// The events that take `seen` to `now`: one for each new part, and then the status.
pub(super) fn missed(seen: &Task, now: &Task) -> Vec<Event> {
    let mut events = Vec::new();
    let whole = now.status.state == TaskState::Completed;
    let mut push = |artifact: Artifact, append: bool, last: bool| {
        let mut update = TaskArtifactUpdateEvent::new(&now.id, &now.context_id, artifact);
        update.append = append;
        update.last_chunk = last && whole;
        events.push(update.into());
    };
    for artifact in &now.artifacts {
        let known = seen.artifacts.iter().find(|known| known.artifact_id == artifact.artifact_id);
        let known = known.map_or(&[][..], |known| &known.parts);
        let from = if artifact.parts.starts_with(known) { known.len() } else { 0 };
        for (index, part) in artifact.parts.iter().enumerate().skip(from) {
            let mut chunk = Artifact::default();
            chunk.artifact_id.clone_from(&artifact.artifact_id);
            chunk.parts = vec![part.clone()];
            if index == 0 {
                chunk.name.clone_from(&artifact.name);
                chunk.description.clone_from(&artifact.description);
                chunk.metadata.clone_from(&artifact.metadata);
                chunk.extensions.clone_from(&artifact.extensions);
            }
            push(chunk, index > 0, index + 1 == artifact.parts.len());
        }
    }
    if seen.status != now.status {
        events
            .push(TaskStatusUpdateEvent::new(&now.id, &now.context_id, now.status.clone()).into());
    }
    events
}
