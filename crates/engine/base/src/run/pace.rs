//! How a caller's running turns share a store that they keep busy.
//!
//! A commit costs far more than a chunk, so the best use of a busy store is fewer, larger commits.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

/// How many of one caller's turns may be committing. The others wait with their batches still open:
/// in the store's queue, what came meanwhile would have to wait for the commit after.
const PLACES: usize = 256;
/// With more than this many committing, a turn rests between its commits of chunks. Otherwise they
/// would take all that the database has, and leave none for their readers.
const CROWD: usize = 16;
const REST: Duration = Duration::from_millis(40);

/// What one caller's turns share. Clones are the same.
#[derive(Clone)]
pub(crate) struct CommitPlaces(Arc<Semaphore>);

impl Default for CommitPlaces {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(PLACES)))
    }
}

/// When one turn may next commit.
pub(super) struct Pace {
    places: CommitPlaces,
    rests_until: Option<Instant>,
}

impl Pace {
    pub(super) fn new(places: CommitPlaces) -> Self {
        Self { places, rests_until: None }
    }

    /// Waits for a place, to hold until the commit is answered. Cancel safe.
    pub(super) async fn place(&self) -> Option<OwnedSemaphorePermit> {
        if let Some(until) = self.rests_until {
            sleep_until(until).await;
        }
        self.places.0.clone().acquire_owned().await.ok()
    }

    /// Notes that a commit begins.
    pub(super) fn begin(&mut self, only_chunks: bool) {
        let is_crowded = PLACES - self.places.0.available_permits() > CROWD;
        self.rests_until = (only_chunks && is_crowded).then(|| Instant::now() + REST);
    }
}
