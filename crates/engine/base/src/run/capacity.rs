//! An agent's cap on running turns, with its bounded queue.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::quota::Counted;

/// A full queue has one more place for this many, for callers who hold only a few tasks.
const PLACES_A_RESERVED_ONE: usize = 16;
const FEW_TASKS: usize = 4;

#[derive(Clone)]
pub(crate) struct Capacity {
    running: Arc<Semaphore>,
    queued: Arc<Semaphore>,
    /// So that one caller who fills the queue does not lock the others out.
    reserved: Arc<Semaphore>,
}

/// The right to run one turn.
pub(crate) struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
    /// Keeps the turn counted against its caller.
    pub(super) caller: Option<Arc<Counted>>,
}

/// The right to wait for a slot.
#[derive(Default)]
pub(crate) struct QueuePlace {
    pub(super) permit: Option<OwnedSemaphorePermit>,
    pub(super) caller: Option<Arc<Counted>>,
}

/// What a new turn is given.
pub(crate) enum Admission {
    Run(Slot),
    Queue(QueuePlace),
}

impl Capacity {
    pub(crate) fn new(running: usize, queued: usize) -> Self {
        let semaphore =
            |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self {
            running: semaphore(running.max(1)),
            queued: semaphore(queued),
            reserved: semaphore(queued / PLACES_A_RESERVED_ONE),
        }
    }

    /// No slot at all, so the turns that are queued in the store stay there.
    pub(crate) fn none() -> Self {
        Self { running: Arc::new(Semaphore::new(0)), ..Self::new(1, 0) }
    }

    pub(crate) fn admit(&self, caller: Counted) -> Result<Admission> {
        let holds_few = caller.count() <= FEW_TASKS;
        let caller = Some(Arc::new(caller));
        if let Some(mut slot) = self.free_slot() {
            slot.caller = caller;
            return Ok(Admission::Run(slot));
        }
        let take = |places: &Arc<Semaphore>| places.clone().try_acquire_owned().ok();
        let permit = take(&self.queued).or_else(|| holds_few.then(|| take(&self.reserved))?);
        let permit = permit.ok_or_else(|| {
            let problem = "the agent is at its limit of running and queued tasks";
            Error::new(ErrorKind::RateLimited, problem).with_retry_after(Duration::from_secs(1))
        })?;
        Ok(Admission::Queue(QueuePlace { permit: Some(permit), caller }))
    }

    /// A slot that no one is waiting for.
    pub(crate) fn free_slot(&self) -> Option<Slot> {
        let permit = self.running.clone().try_acquire_owned().ok()?;
        Some(Slot { _permit: Some(permit), caller: None })
    }

    /// Waits for a slot behind only a few turns of each other caller.
    pub(super) async fn slot_for(&self, place: &QueuePlace) -> Slot {
        let _in_line = match &place.caller {
            Some(caller) => caller.join_line().await,
            None => None,
        };
        self.slot().await
    }

    /// Waits for a slot, first come first served.
    pub(crate) async fn slot(&self) -> Slot {
        Slot { _permit: self.running.clone().acquire_owned().await.ok(), caller: None }
    }
}
