//! The work that no request asks for, and its supervision.
//!
//! Each [`Job`] is a loop of rounds in a tokio task of its own, so none waits for another. A round
//! that panics, in a user's `Store` or `Tenants` for example, is logged, and the engine is not ready
//! until a later round of that job has ended without one. Between rounds a job holds the engine
//! weakly, so it ends when no engine, turn or stream is left to work for.

mod erase;
mod health;
mod leases;
mod push;
mod queue;
mod recovery;
mod report;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, Weak};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;

pub(crate) use self::erase::erasure_step;
pub(crate) use self::leases::{Leases, Renewal};
pub(crate) use self::push::Webhooks;
pub use self::push::{AllowedHost, WebhookSender};
use crate::shared::Shared;

/// The longest that a job waits after a round that failed.
const AFTER_A_FAULT: Duration = Duration::from_secs(1);
/// So that a very short lease cannot make a job spin.
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

trait Job: Send + 'static {
    /// What it does, as it reads after "could not".
    const PURPOSE: &str;

    fn period(&self) -> Duration;

    fn round(&mut self, engine: &Arc<Shared>) -> impl Future<Output = Result<()>> + Send;

    /// Waits until the next round is due.
    fn rest(&mut self) -> impl Future<Output = ()> + Send {
        tokio::time::sleep(self.period().max(SHORTEST_PERIOD))
    }
}

/// The jobs whose last round panicked.
#[derive(Default)]
pub(crate) struct Jobs(Mutex<BTreeSet<&'static str>>);

impl Jobs {
    pub(crate) fn check(&self) -> Result<()> {
        let Some(purpose) = self.0.lock().first().copied() else { return Ok(()) };
        let problem = format!("the job to {purpose} panicked, and is being restarted");
        Err(Error::new(ErrorKind::Unavailable, problem))
    }
}

pub(crate) fn start(engine: &Arc<Shared>) {
    spawn(engine, leases::Renew::new(engine));
    spawn(engine, recovery::Recover::new(engine));
    spawn(engine, push::Push::new(engine));
    spawn(engine, Retain);
    if engine.store.queue().is_some() {
        spawn(engine, queue::TakeQueued::new(engine));
    }
    if engine.store.oversight().is_some() {
        spawn(engine, erase::Erase::default());
    }
    if engine.settings.is_observed() {
        spawn(engine, report::Report::default());
        spawn(engine, health::ReportHealth::default());
    }
}

fn spawn(engine: &Arc<Shared>, job: impl Job) {
    let supervised = supervise(Arc::downgrade(engine), job);
    tokio::spawn(engine.closed.clone().run_until_cancelled_owned(supervised));
}

async fn supervise<J: Job>(engine: Weak<Shared>, mut job: J) {
    while let Some(engine) = engine.upgrade() {
        let outcome = AssertUnwindSafe(job.round(&engine)).catch_unwind().await;
        match &outcome {
            Ok(_) => engine.jobs.0.lock().remove(J::PURPOSE),
            Err(_) => engine.jobs.0.lock().insert(J::PURPOSE),
        };
        drop(engine);
        let retry_after = job.period().clamp(SHORTEST_PERIOD, AFTER_A_FAULT);
        match outcome {
            Ok(Ok(())) => job.rest().await,
            Ok(Err(error)) => {
                tracing::warn!(%error, "could not {}", J::PURPOSE);
                tokio::time::sleep(retry_after).await;
            }
            Err(_) => {
                tracing::error!("the job to {} panicked, and will be restarted", J::PURPOSE);
                tokio::time::sleep(retry_after).await;
            }
        }
    }
}

/// Runs every one of `parts`, `width` at a time, whatever the others do. Only then does it pass on
/// the first panic or error, so that one bad tenant or task holds up no other.
async fn each<T>(parts: Vec<impl Future<Output = Result<T>>>, width: usize) -> Result<Vec<T>> {
    let guarded: Vec<_> =
        parts.into_iter().map(|part| AssertUnwindSafe(part).catch_unwind()).collect();
    let outcomes: Vec<_> =
        futures_util::stream::iter(guarded).buffer_unordered(width).collect().await;
    let results = Vec::from_iter(
        outcomes.into_iter().map(|it| it.unwrap_or_else(|panic| resume_unwind(panic))),
    );
    results.into_iter().collect()
}

struct Retain;

impl Job for Retain {
    const PURPOSE: &str = "apply retention";

    fn period(&self) -> Duration {
        Duration::from_secs(1)
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        engine.cache.forget_idle();
        engine.store.sweep().await
    }
}
