//! What one caller may use of one agent, on one replica: requests a second, streams and tasks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use a2akit_core::{Answer, Caller, Error, ErrorKind, Operation, Result};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Agent;
use crate::entrance::Entrance;
use crate::run::{Admission, CommitPlaces};

/// How many of one caller's queued turns stand in the line for slots. The rest wait behind those.
const TURNS_IN_LINE: usize = 16;

/// The limits on each caller of an agent, on one replica. Anonymous callers count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallerLimits {
    /// Open streams. Default 25,000.
    pub streams: usize,
    /// Tasks that are running or queued. Default 25,000.
    pub tasks: usize,
    /// Requests a second, on average. Default: no limit.
    pub requests_per_second: Option<u32>,
    /// How many requests may come at once. Default: a second's worth.
    pub burst: Option<u32>,
}

impl Default for CallerLimits {
    fn default() -> Self {
        Self { streams: 25_000, tasks: 25_000, requests_per_second: None, burst: None }
    }
}

#[derive(Default)]
pub(crate) struct Quotas {
    limits: CallerLimits,
    anonymous: Arc<Usage>,
    named: Mutex<Named>,
}

#[derive(Default)]
struct Named {
    usage: HashMap<String, Arc<Usage>>,
    /// The size at which idle callers are next forgotten.
    sweep_at: usize,
}

struct Usage {
    /// By [`Kind`].
    held: [AtomicUsize; 2],
    /// When the requests so far will have been paid off, at the steady rate.
    paid_at: Mutex<Option<Instant>>,
    in_line: Semaphore,
    entrance: Entrance,
    committing: CommitPlaces,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            held: Default::default(),
            paid_at: Mutex::default(),
            in_line: Semaphore::new(TURNS_IN_LINE),
            entrance: Entrance::default(),
            committing: CommitPlaces::default(),
        }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Stream,
    Task,
}

/// One stream or task, counted until this is dropped.
pub(crate) struct Counted(Arc<Usage>, Kind);

/// Keeps a caller's entrance from being forgotten while a call uses it.
pub(crate) struct SharedEntrance(Arc<Usage>);

impl SharedEntrance {
    pub(crate) async fn pass<T>(self, call: impl Future<Output = T>) -> T {
        self.0.entrance.pass(call).await
    }
}

impl Agent {
    /// Limits each caller. Past a limit, a call is refused as rate limited.
    pub fn caller_limits(self, limits: CallerLimits) -> Self {
        self.with(|parts| parts.quotas = Arc::new(Quotas { limits, ..Quotas::default() }))
    }

    /// A place for a turn, within the caller's limit and the agent's.
    pub(crate) fn admit_turn(&self, caller: &Caller) -> Result<Admission> {
        self.0.capacity.admit(self.0.quotas.hold(caller, Kind::Task)?)
    }
}

impl Quotas {
    /// Counts a request, and the stream that it may open.
    pub(crate) fn admit(&self, caller: &Caller, operation: Operation) -> Result<Option<Counted>> {
        if let Some(rate) = self.limits.requests_per_second {
            self.pace(caller, rate.max(1))?;
        }
        operation.is_streaming().then(|| self.hold(caller, Kind::Stream)).transpose()
    }

    /// The [`Entrance`] that the caller's calls share.
    pub(crate) fn entrance(&self, caller: &Caller) -> SharedEntrance {
        SharedEntrance(self.usage(caller))
    }

    /// The places for the commits of the caller's running turns.
    pub(crate) fn committing(&self, caller: &Caller) -> CommitPlaces {
        self.usage(caller).committing.clone()
    }

    /// The generic cell rate algorithm.
    fn pace(&self, caller: &Caller, rate: u32) -> Result<()> {
        let usage = self.usage(caller);
        let now = Instant::now();
        let each = Duration::from_secs(1) / rate;
        let mut paid_at = usage.paid_at.lock();
        let next = paid_at.map_or(now, |at| at.max(now)) + each;
        let wait = (next - now).saturating_sub(each * self.limits.burst.unwrap_or(rate).max(1));
        if !wait.is_zero() {
            return Err(at_limit(rate as usize, "requests a second", wait));
        }
        *paid_at = Some(next);
        Ok(())
    }

    fn hold(&self, caller: &Caller, kind: Kind) -> Result<Counted> {
        let (limit, what) = match kind {
            Kind::Stream => (self.limits.streams, "open streams"),
            Kind::Task => (self.limits.tasks, "running tasks"),
        };
        let held = Counted(self.usage(caller), kind);
        match held.0.held[kind as usize].fetch_add(1, Ordering::Relaxed) < limit {
            true => Ok(held),
            false => Err(at_limit(limit, what, Duration::from_secs(1))),
        }
    }

    fn usage(&self, caller: &Caller) -> Arc<Usage> {
        if caller.subject.is_empty() {
            return self.anonymous.clone();
        }
        let mut named = self.named.lock();
        if let Some(usage) = named.usage.get(&caller.subject) {
            return usage.clone();
        }
        if named.usage.len() >= named.sweep_at {
            let now = Some(Instant::now());
            named.usage.retain(|_, it| Arc::strong_count(it) > 1 || *it.paid_at.lock() > now);
            named.sweep_at = (named.usage.len() * 2).max(1024);
        }
        named.usage.entry(caller.subject.clone()).or_default().clone()
    }
}

/// Makes a stream's count last as long as the stream.
pub(crate) fn counted(answer: Answer, held: Option<Counted>) -> Answer {
    match (answer, held) {
        (Answer::Stream(events), Some(held)) => {
            Answer::Stream(Box::pin(events.inspect(move |_| _ = &held)))
        }
        (answer, _) => answer,
    }
}

impl Counted {
    /// How many of this kind its caller holds, this one included.
    pub(crate) fn count(&self) -> usize {
        self.0.held[self.1 as usize].load(Ordering::Relaxed)
    }

    pub(crate) async fn join_line(&self) -> Option<SemaphorePermit<'_>> {
        self.0.in_line.acquire().await.ok()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.held[self.1 as usize].fetch_sub(1, Ordering::Relaxed);
    }
}

fn at_limit(limit: usize, what: &str, wait: Duration) -> Error {
    let problem = format!("the caller is at its limit of {limit} {what}");
    Error::new(ErrorKind::RateLimited, problem).with_retry_after(wait)
}
