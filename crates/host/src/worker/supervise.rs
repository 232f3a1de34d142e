//! Keeps one worker running.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2akit::AgentCard;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Worker;
use super::link::Link;
use super::process::Process;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
pub(super) const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// A worker that stayed up this long is restarted without the backoff of those before it.
const STEADY: Duration = Duration::from_secs(10);

/// Runs until `stop`. The outcome of the first start goes to `report`, and a failure of that one is
/// final: it is most likely a mistake in the command, which its author should hear of at once.
pub(super) async fn supervise(
    worker: Arc<Worker>,
    publish: watch::Sender<Option<Arc<Link>>>,
    report: oneshot::Sender<io::Result<AgentCard>>,
    stop: CancellationToken,
) {
    let mut report = Some(report);
    let mut backoff = FIRST_BACKOFF;
    while let Some(started) = stop.run_until_cancelled(Process::start(&worker)).await {
        let problem = match started {
            Ok((process, card)) => {
                let link = Link::new();
                publish.send_replace(Some(link.clone()));
                if let Some(report) = report.take() {
                    _ = report.send(Ok(card));
                }
                let ready_at = Instant::now();
                let problem = process.serve(&link, &worker, &stop).await;
                // A message that kills its worker must not slow the restarts for everyone else.
                if ready_at.elapsed() >= STEADY || link.has_ended_a_turn() {
                    backoff = FIRST_BACKOFF;
                }
                problem
            }
            Err(problem) => problem,
        };
        if let Some(report) = report.take() {
            _ = report.send(Err(io::Error::other(problem)));
            return;
        }
        if stop.is_cancelled() {
            return;
        }
        tracing::warn!(tenant = worker.logged_tenant(), "{problem}; restarting it in {backoff:?}");
        stop.run_until_cancelled(sleep(backoff)).await;
        backoff = (backoff * 2).min(LONGEST_BACKOFF);
    }
}
