//! Reading on after an ending that shows nothing, since some agents send their answer just after it.
//!
//! The ending is held back meanwhile, so the caller gets the events in the right order. A correct
//! agent closes its stream at the ending, and is not waited for.

use std::time::Duration;

use a2akit_core::{Event, EventStream, Intake, Result, TaskState};
use a2akit_http::client::is_cut_inside_event;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::{Source, TaskStream};
use crate::client::answer;

/// How long the next piece of a late answer may take.
const LATE_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Lingering {
    events: EventStream,
    ending: Event,
    /// Only content puts this off, so that empty events cannot hold us for ever.
    until: Instant,
    /// Whether a late answer has begun, and may have more to come.
    is_partway: bool,
}

impl TaskStream {
    /// Whether `event` completes the task, or asks, while the caller has nothing to see.
    pub(super) fn ends_with_nothing(&self, event: &Event) -> bool {
        let is_ending = match event.state() {
            Some(TaskState::Completed) => true,
            Some(TaskState::InputRequired) => !self.assembly.stale_pause && !self.through_pauses,
            _ => false,
        };
        is_ending && !answer::is_in(event) && !self.task().is_some_and(answer::has_artifact)
    }

    pub(super) fn begin_lingering(&mut self, ending: Event) {
        if let Source::Live(events) = std::mem::replace(&mut self.source, Source::Done) {
            let until = Instant::now() + LATE_WAIT;
            let lingering = Lingering { events, ending, until, is_partway: false };
            self.source = Source::Lingering(Box::new(lingering));
        }
    }

    /// Takes one event that follows the ending, or else lets the ending through.
    pub(super) async fn linger(&mut self) -> Result<()> {
        let Source::Lingering(lingering) = &mut self.source else { return Ok(()) };
        let is_partway = lingering.is_partway;
        let event = match timeout_at(lingering.until, lingering.events.next()).await {
            Ok(Some(Ok(item))) => item.into_event(),
            Ok(Some(Err(error))) if is_partway || is_cut_inside_event(&error) => return Err(error),
            Ok(Some(Err(error))) if Intake::is_refusal(&error) => return Err(error),
            Err(_) if is_partway => {
                self.doubt("a stream that stays open and silent after its answer")?;
                return self.stop_lingering();
            }
            Ok(None | Some(Err(_))) | Err(_) => return self.stop_lingering(),
        };
        if !answer::is_in(&event) {
            let is_over = Instant::now() >= lingering.until;
            return if is_over { self.stop_lingering() } else { Ok(()) };
        }
        self.client.options.tolerance.forgive("an answer after the end of its task")?;
        if event.state().is_some_and(|state| state.is_terminal() || state.is_interrupted()) {
            lingering.ending = event;
            return self.stop_lingering();
        }
        lingering.until = Instant::now() + LATE_WAIT;
        lingering.is_partway = !matches!(&event, Event::ArtifactUpdate(it) if it.last_chunk);
        self.assembly.accept(event)
    }

    fn stop_lingering(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.source, Source::Done) {
            Source::Lingering(lingering) => self.accept_or_complete(lingering.ending),
            _ => Ok(()),
        }
    }
}
