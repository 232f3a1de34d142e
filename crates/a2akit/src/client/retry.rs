//! Trying a failed call again: bounded, with jitter, and never a send that may have run.

use std::time::{Duration, Instant};

use a2akit_core::{Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// A random pause whose bound doubles with each failure, so that clients do not return together.
pub(super) fn pause(failures: u32) -> Duration {
    let bound = FIRST_PAUSE.saturating_mul(1 << failures.min(16)).min(LONGEST_PAUSE);
    bound.mul_f64(rand::random_range(0.5..1.0))
}

/// After which failures a call is made again.
#[derive(Clone, Copy)]
pub(super) enum Again {
    /// Any that may pass, since running the call twice does no harm.
    AfterAnyTransient,
    /// Those that show that it has not run.
    IfItNeverRan,
    /// Only a failure to connect. A refusal goes to a caller that tries again by itself.
    #[cfg(feature = "server")]
    OnlyIfNotSent,
}

impl Again {
    fn after(self, error: &Error) -> bool {
        match self {
            Self::AfterAnyTransient => error.kind().is_transient(),
            Self::IfItNeverRan => never_ran(error),
            #[cfg(feature = "server")]
            Self::OnlyIfNotSent => was_not_sent(error),
        }
    }
}

pub(super) async fn run<T, F: Future<Output = Result<T>>>(
    retries: u32,
    deadline: Option<Instant>,
    again: Again,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let mut failures = 0;
    loop {
        let error = match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let wait = error.retry_after().unwrap_or_default().saturating_add(pause(failures));
        let in_time = deadline.is_none_or(|at| wait < at.saturating_duration_since(Instant::now()));
        if failures >= retries || !in_time || !again.after(&error) {
            return Err(error);
        }
        tracing::debug!(%error, ?wait, "trying the call again");
        tokio::time::sleep(wait).await;
        failures += 1;
    }
}

/// From a peer, `Unreachable` is about a call of the peer's own, which may have followed other work.
pub(super) fn was_not_sent(error: &Error) -> bool {
    error.kind() == ErrorKind::Unreachable && error.peer_code().is_none()
}

fn never_ran(error: &Error) -> bool {
    let grpc_exhausted = Some(ErrorKind::RateLimited.grpc_code());
    match error.kind() {
        ErrorKind::Unreachable => was_not_sent(error),
        // gRPC servers give the same code to a reply that turned out too large to send.
        ErrorKind::RateLimited if error.peer_code() == grpc_exhausted => {
            error.retry_after().is_some()
        }
        kind => kind == ErrorKind::RateLimited,
    }
}
