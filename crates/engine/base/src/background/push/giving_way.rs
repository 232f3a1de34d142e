//! How one caller's flood of notifications gives way to other callers' requests.
//!
//! Fair queues are not enough: a flood keeps the cores and the database busy, so every step of a
//! request waits for one of its batches. Working in short bursts leaves both idle most of the time.

use std::time::Duration;

use tokio::time::Instant;

const CYCLE: Duration = Duration::from_millis(200);
/// The part of each cycle in which a flood may begin work.
const BURST: Duration = Duration::from_millis(40);

pub(super) struct GivingWay {
    first_cycle: Instant,
}

impl GivingWay {
    pub(super) fn new() -> Self {
        Self { first_cycle: Instant::now() }
    }

    pub(super) async fn wait_for_burst(&self) {
        let into_cycle = self.first_cycle.elapsed().as_nanos() % CYCLE.as_nanos();
        let into_cycle = Duration::from_nanos_u128(into_cycle);
        if into_cycle >= BURST {
            tokio::time::sleep(CYCLE - into_cycle).await;
        }
    }
}
