//! Whether a caller has this replica to itself. One that has need not give way to anybody.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How long after its last request a caller counts as present.
const PRESENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Neighbours {
    hasher: RandomState,
    /// The last two callers to make a request, newest first. One of them is not the one who asks.
    latest: Mutex<[Option<Visit>; 2]>,
}

#[derive(Clone, Copy)]
struct Visit {
    caller: u64,
    at: Instant,
}

impl Neighbours {
    pub(crate) fn note_request(&self, tenant: &str, subject: &str) {
        let visit = Visit { caller: self.hasher.hash_one((tenant, subject)), at: Instant::now() };
        let mut latest = self.latest.lock();
        if latest[0].is_some_and(|last| last.caller != visit.caller) {
            latest[1] = latest[0];
        }
        latest[0] = Some(visit);
    }

    /// Whether anyone but this caller has just made a request.
    pub(crate) fn any_beside(&self, tenant: &str, subject: &str) -> bool {
        let caller = self.hasher.hash_one((tenant, subject));
        let is_neighbour = |visit: &Visit| visit.caller != caller && visit.at.elapsed() < PRESENCE;
        self.latest.lock().iter().flatten().any(is_neighbour)
    }
}
