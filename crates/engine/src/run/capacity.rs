//! An agent's cap on running turns, with its bounded queue.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::quota::Held;

#[derive(Clone)]
pub(crate) struct Capacity {
    running: Arc<Semaphore>,
    queued: Arc<Semaphore>,
}

/// A place among the running turns, or in the queue for one.
pub(crate) struct Ticket {
    _place: Option<OwnedSemaphorePermit>,
    awaited: Option<Arc<Semaphore>>,
    _caller: Option<Held>,
}

impl Capacity {
    pub(crate) fn new(running: usize, queued: usize) -> Self {
        let semaphore =
            |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self { running: semaphore(running.max(1)), queued: semaphore(queued) }
    }

    pub(crate) fn admit(&self) -> Result<Ticket> {
        if let Ok(place) = self.running.clone().try_acquire_owned() {
            return Ok(Ticket { _place: Some(place), awaited: None, _caller: None });
        }
        let place = self.queued.clone().try_acquire_owned().map_err(|_| {
            let problem = "the agent is at its limit of running and queued tasks";
            Error::new(ErrorKind::RateLimited, problem).with_retry_after(Duration::from_secs(1))
        })?;
        Ok(Ticket { _place: Some(place), awaited: Some(self.running.clone()), _caller: None })
    }
}

impl Ticket {
    /// Keeps the turn counted against its caller.
    pub(crate) fn holding(self, held: Held) -> Self {
        Self { _caller: Some(held), ..self }
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.awaited.is_some()
    }

    /// Waits for a running place, first come first served, and leaves the queue.
    pub(crate) async fn wait(&mut self) {
        if let Some(running) = self.awaited.clone() {
            (self._place, self.awaited) = (running.acquire_owned().await.ok(), None);
        }
    }
}
