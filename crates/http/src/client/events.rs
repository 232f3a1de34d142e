//! Turning a stream's frames into its items, and deciding where it ends.

use std::time::Duration;

use a2akit_core::{
    Event, Intake, Result, StreamItem, TaskState, TaskStatus, TaskStatusUpdateEvent,
};

use super::frames::{Frames, is_cut_inside_event};

/// How long a stream is read for each frame after an ending that has no content.
const AFTER_EMPTY_ENDING: Duration = Duration::from_secs(2);

pub(super) struct Events<D> {
    frames: Frames,
    decode: D,
    /// Whether a `last` item may be followed by more, for a reader that makes sense of that.
    is_tolerant: bool,
    phase: Phase,
    /// The task's ids and state as last reported, while it is running.
    running: Option<TaskStatusUpdateEvent>,
    has_artifact: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    /// The task has ended with nothing to show, and its answer may yet come.
    JustEnded,
    /// Something has come after that ending.
    Late,
    Ended,
}

impl<D: Fn(&[u8]) -> Result<StreamItem>> Events<D> {
    pub(super) fn new(frames: Frames, decode: D, is_tolerant: bool) -> Self {
        Self { frames, decode, is_tolerant, phase: Phase::Open, running: None, has_artifact: false }
    }

    pub(super) async fn next(&mut self) -> Option<Result<StreamItem>> {
        let item = match self.phase {
            Phase::Ended => return None,
            Phase::Open => self.read().await,
            Phase::JustEnded | Phase::Late => {
                tokio::time::timeout(AFTER_EMPTY_ENDING, self.read()).await.ok()?
            }
        };
        let phase = std::mem::replace(&mut self.phase, Phase::Ended);
        match item {
            Ok(Some(item)) => {
                self.phase = self.phase_after(phase, &item);
                Some(Ok(item))
            }
            Ok(None) if phase == Phase::Open => self.closing_item().map(Ok),
            Ok(None) => None,
            // The stream was whole, so it was free to break.
            Err(error)
                if phase == Phase::JustEnded
                    && !is_cut_inside_event(&error)
                    && !Intake::is_refusal(&error) =>
            {
                None
            }
            Err(error) => Some(Err(error)),
        }
    }

    async fn read(&mut self) -> Result<Option<StreamItem>> {
        let Some(frame) = self.frames.next().await? else { return Ok(None) };
        let mut item = self.frames.decode_charged(&frame, &mut self.decode).await?;
        // Only now, since an error is rightly a plain reply.
        self.frames.forgive_plain_reply()?;
        item.sequence = frame.sequence;
        self.note(&item.event);
        Ok(Some(item))
    }

    fn note(&mut self, event: &Event) {
        let (artifacts, ids) = match event {
            Event::Task(task) => (&task.artifacts[..], Some((&task.id, &task.context_id))),
            Event::StatusUpdate(update) => (&[][..], Some((&update.task_id, &update.context_id))),
            Event::ArtifactUpdate(update) => (std::slice::from_ref(&update.artifact), None),
            _ => return,
        };
        let mut parts = artifacts.iter().flat_map(|artifact| &artifact.parts);
        self.has_artifact = self.has_artifact || parts.any(|part| part.as_text() != Some(""));
        let (Some((task_id, context_id)), Some(state)) = (ids, event.state()) else { return };
        if self.running.as_ref().is_none_or(|known| known.status.state != state) {
            let is_running = !state.is_terminal() && !state.is_interrupted();
            self.running = is_running.then(|| {
                TaskStatusUpdateEvent::new(task_id, context_id, TaskStatus::new(state, None))
            });
        }
    }

    fn phase_after(&self, before: Phase, item: &StreamItem) -> Phase {
        let is_empty_ending = |status: &TaskStatus| {
            matches!(status.state, TaskState::Completed | TaskState::InputRequired)
                && status.message.is_none()
                && !self.has_artifact
        };
        match (before, item.event.status()) {
            (Phase::JustEnded | Phase::Late, _) => Phase::Late,
            _ if !item.last => Phase::Open,
            _ if !self.is_tolerant => Phase::Ended,
            // Some agents send a message for each token.
            (_, None) => Phase::Open,
            (_, Some(status)) if is_empty_ending(status) => Phase::JustEnded,
            (_, Some(_)) => Phase::Ended,
        }
    }

    /// `[DONE]` says what 0.3's `final` does, so it is passed on as that: a last status update.
    fn closing_item(&mut self) -> Option<StreamItem> {
        let running =
            self.running.take().filter(|_| self.is_tolerant && self.frames.said_done())?;
        let mut item = StreamItem::new(Event::from(running));
        item.last = true;
        Some(item)
    }
}
