//! The charge for a task that a client puts together from a stream, on behalf of a turn.

use super::intake::{FREE_BYTES, PATIENCE, no_room};
use super::{Charge, Payer};
use crate::Result;

/// What has been kept of a stream's events.
#[derive(Debug)]
pub struct Gathered {
    charge: Charge,
    /// What it weighed when it was last weighed whole.
    weighed: u64,
    /// The weight of the events since, some of which may have replaced others.
    added: u64,
}

impl Gathered {
    /// With nothing kept yet.
    pub fn new(payer: &Payer) -> Self {
        Self { charge: payer.account.empty_charge(), weighed: 0, added: 0 }
    }

    /// Counts an event that has been kept. `weigh_all` is slow, so it is called only when the count
    /// may be a quarter too high.
    pub fn add(&mut self, weight: u64, weigh_all: impl FnOnce() -> u64) {
        self.added += weight;
        if self.added > FREE_BYTES.max(self.weighed / 4) {
            self.weighed = weigh_all();
            self.added = 0;
        }
        // A large event was given its room before it was decoded, and small ones were not.
        let admitted = if weight > FREE_BYTES { weight } else { 0 };
        self.charge.force((self.charge.bytes() + admitted).min(self.weighed + self.added));
    }

    /// Waits for room for the small events that have been kept, once they add up.
    pub async fn settle(&mut self) -> Result<()> {
        let needed = self.weighed + self.added;
        if needed <= self.charge.bytes() + FREE_BYTES {
            return Ok(());
        }
        self.charge.resize_within(needed, PATIENCE).await.map_err(no_room)
    }
}
