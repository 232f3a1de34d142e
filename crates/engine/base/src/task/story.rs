//! What has happened to a task, for its operator. It is in the private record, so that it outlasts
//! the log. A task that ran one turn at once, and did not fail, has none.

use a2akit_core::{TaskState, Timestamp};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Cause;

/// Each turn writes the story again, so it keeps only this many of the latest moments.
const MOMENTS: usize = 32;
/// The most that is kept of each end of a failure's cause: it opens with what went wrong, and
/// closes with a program's last words.
const CAUSE_END_BYTES: usize = 4 << 10;

/// A task's turns, waits and reruns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// The oldest first. A first turn that began at once has none.
    pub moments: Vec<Moment>,
    /// How many earlier ones were dropped.
    pub omitted: u64,
    /// Why an attempt last failed, in words that its caller must not see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// A change of phase, and its time in milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment(pub i64, pub Change);

/// A change of phase.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// A turn began to wait for a slot.
    Queued,
    /// A turn began, for this cause. The number is 1 unless it is a rerun.
    Turn(Cause, u32),
    /// A turn left the task waiting in this state, with a timer of so many milliseconds.
    Wait(TaskState, Option<u64>),
}

/// A private record, with all but the story left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    story: Story,
}

impl Story {
    pub(crate) fn is_empty(&self) -> bool {
        self.moments.is_empty() && self.cause.is_none()
    }

    pub(super) fn note(&mut self, time: Timestamp, change: Change) {
        // A turn that moves from one queue to another has waited since it joined the first.
        if change == Change::Queued && self.moments.last().is_some_and(|last| last.1 == change) {
            return;
        }
        if self.moments.len() >= MOMENTS {
            self.moments.remove(0);
            self.omitted += 1;
        }
        self.moments.push(Moment(time.to_millis(), change));
    }

    pub(crate) fn blame(&mut self, cause: &str) {
        if cause.len() <= 2 * CAUSE_END_BYTES {
            self.cause = Some(cause.into());
            return;
        }
        let opening = &cause[..cause.floor_char_boundary(CAUSE_END_BYTES)];
        let closing = &cause[cause.ceil_char_boundary(cause.len() - CAUSE_END_BYTES)..];
        self.cause = Some(format!("{opening}\n…\n{closing}"));
    }

    /// The story in a private record. That of an unreadable record is empty.
    pub(crate) fn read(record: Option<&Bytes>) -> Self {
        let record = record.and_then(|json| serde_json::from_slice::<Record>(json).ok());
        record.unwrap_or_default().story
    }

    /// The private record of a task that has ended, if there is anything to tell.
    pub(crate) fn into_record(self) -> Option<Bytes> {
        if self.is_empty() {
            return None;
        }
        serde_json::to_vec(&Record { story: self }).ok().map(Bytes::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_story_keeps_its_latest_moments_and_both_ends_of_a_cause() {
        let mut story = Story::default();
        for attempt in 1..=40 {
            story.note(Timestamp::now(), Change::Turn(Cause::Timer, attempt));
        }
        story.blame(&format!("first{}last", "é".repeat(50_000)));
        let story = Story::read(story.into_record().as_ref());
        assert_eq!((story.moments.len(), story.omitted), (32, 8));
        assert_eq!(story.moments[0].1, Change::Turn(Cause::Timer, 9));
        let cause = story.cause.unwrap();
        assert!(cause.starts_with("first") && cause.ends_with("last") && cause.len() < 8200);
    }
}
