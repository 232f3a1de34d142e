//! Decoding and encoding large values in turns, off the threads that serve requests.
//!
//! A job takes a permit of its caller, then one of its tenant, then one of the budget, and each
//! queue is first come, first served. So a caller with a thousand jobs has only a few ahead of
//! another caller's one, and likewise a tenant.
//!
//! A job waits in a task of its own. A stream whose reader has stalled is not polled, so if the
//! stream did the waiting, it would be handed a permit and keep it from everyone else.

use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use tokio::sync::Semaphore;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};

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
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if bytes <= LARGE_BYTES { job() } else { self.in_turn(job).await }
    }

    pub(super) fn in_turn<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Job<T> {
        let account = self.0.clone();
        Job(tokio::spawn(async move {
            let _of_caller = account.turns.acquire().await;
            let _of_tenant = account.tenant.turns.acquire().await;
            let of_budget = account.pool.turns.clone().acquire_owned().await;
            let running = spawn_blocking(move || {
                // A job that has begun runs on if its caller leaves, so it keeps the permit itself.
                let _of_budget = of_budget;
                job()
            });
            flatten(running.await)
        }))
    }
}

/// The outcome of a job. Dropping it withdraws the job, unless that has begun.
pub(super) struct Job<T>(JoinHandle<Result<T>>);

impl<T> Future for Job<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        Pin::new(&mut self.0).poll(cx).map(flatten)
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn flatten<T>(joined: Result<Result<T>, JoinError>) -> Result<T> {
    joined.map_err(|_| Error::new(ErrorKind::Internal, "a large value could not be converted"))?
}
