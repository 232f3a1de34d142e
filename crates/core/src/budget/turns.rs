//! Decoding and encoding large values in turns, off the threads that serve requests.
//!
//! A job takes a permit of its caller, then one of its tenant, then one of the budget, and each
//! queue is first come, first served. So a caller with a thousand jobs has only a few ahead of
//! another caller's one, and likewise a tenant.

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use super::Account;
use crate::{Error, ErrorKind, Result};

/// Work on more than this takes long enough to hold up other requests.
pub(super) const LARGE_BYTES: u64 = 256 << 10;

/// Half the cores are left to small requests. Each job also has copies that nobody is charged for,
/// so there are never many.
static JOBS: LazyLock<usize> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (cores / 2).clamp(1, 4)
});

pub(super) fn turns() -> Semaphore {
    Semaphore::new(*JOBS)
}

impl Account {
    /// Runs a job on a value of about `bytes`: at once if that is small, and else in turn.
    pub(super) async fn work<T: Send + 'static>(
        &self,
        bytes: u64,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if bytes <= LARGE_BYTES {
            return Ok(job());
        }
        // Boxed, so that the futures of small requests stay small.
        Box::pin(self.in_turn(job)).await
    }

    pub(super) async fn in_turn<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let _of_caller = self.0.turns.acquire().await;
        let _of_tenant = self.0.tenant.turns.acquire().await;
        let of_budget = self.0.pool.turns.clone().acquire_owned().await;
        // The job runs on if its caller leaves, so it keeps the permit itself.
        let done = tokio::task::spawn_blocking(move || (job(), of_budget).0).await;
        done.map_err(|_| Error::new(ErrorKind::Internal, "a large value could not be converted"))
    }
}
