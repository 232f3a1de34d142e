//! How one caller's flood of notifications gives way to other callers' requests.
//!
//! Fair queues are not enough: a flood keeps the cores and the database busy, so every step of a
//! request waits for one of its batches. Working in short bursts leaves both idle most of the time.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const CYCLE: Duration = Duration::from_millis(200);
/// The part of each cycle in which a flood may begin work.
const BURST: Duration = Duration::from_millis(40);
/// How long after its last request a caller is given way to.
const PRESENCE: Duration = Duration::from_secs(1);

pub(super) struct GivingWay {
    first_cycle: Instant,
    hasher: RandomState,
    /// The last two callers to make a request, newest first. One of them is not the one who asks.
    latest: Mutex<[Option<Visit>; 2]>,
}

#[derive(Clone, Copy)]
struct Visit {
    caller: u64,
    at: Instant,
}

impl GivingWay {
    pub(super) fn new() -> Self {
        Self { first_cycle: Instant::now(), hasher: RandomState::new(), latest: Mutex::default() }
    }

    pub(super) fn note_request(&self, tenant: &str, subject: &str) {
        let visit = Visit { caller: self.hasher.hash_one((tenant, subject)), at: Instant::now() };
        let mut latest = self.latest.lock();
        if latest[0].is_some_and(|last| last.caller != visit.caller) {
            latest[1] = latest[0];
        }
        latest[0] = Some(visit);
    }

    /// Waits for a burst, unless this caller is the only one who makes requests.
    pub(super) async fn wait(&self, tenant: &str, subject: &str) {
        let caller = self.hasher.hash_one((tenant, subject));
        let is_neighbour = |visit: &Visit| visit.caller != caller && visit.at.elapsed() < PRESENCE;
        let has_neighbour = self.latest.lock().iter().flatten().any(is_neighbour);
        let into_cycle = self.first_cycle.elapsed().as_nanos() % CYCLE.as_nanos();
        let into_cycle = Duration::from_nanos_u128(into_cycle);
        if has_neighbour && into_cycle >= BURST {
            tokio::time::sleep(CYCLE - into_cycle).await;
        }
    }
}
