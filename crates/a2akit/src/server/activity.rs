//! What one connection is doing: whether it is idle, and whether a reply has stalled.
//!
//! A request sets no timer. Its connection looks at all its exchanges now and then, so a limit acts
//! a little late and never early.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use a2akit_core::Limits;
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;

/// How many times a connection is checked within the shorter of its stall and idle timeouts.
const CHECKS_PER_TIMEOUT: u32 = 8;

pub(super) struct Activity {
    /// Closes the connection at once.
    pub(super) cut: CancellationToken,
    state: Mutex<State>,
}

struct State {
    exchanges: Vec<Tracked>,
    /// The tasks of its HTTP/2 streams.
    streams: Vec<AbortHandle>,
    used: bool,
    last_busy: Instant,
}

struct Tracked {
    exchange: Weak<Exchange>,
    stalled_since: Option<Instant>,
}

/// What a check finds.
pub(super) enum Finding {
    Fine,
    /// It has had no request for the idle timeout.
    Idle,
    /// A reply has stalled, and only closing the connection can end it.
    Stalled,
}

/// A connection with no request in progress.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Idle {
    /// Whether it has ever had one.
    pub(super) used: bool,
    pub(super) since: Instant,
}

pub(super) fn check_interval(limits: &Limits) -> Duration {
    limits.stall_timeout.min(limits.idle_timeout) / CHECKS_PER_TIMEOUT
}

impl Activity {
    pub(super) fn new(cut: CancellationToken) -> Arc<Self> {
        let state = State {
            exchanges: Vec::new(),
            streams: Vec::new(),
            used: false,
            last_busy: Instant::now(),
        };
        Arc::new(Self { cut, state: Mutex::new(state) })
    }

    pub(super) fn begin(&self, exchange: &Arc<Exchange>) {
        let mut state = self.state.lock();
        state.used = true;
        state.last_busy = Instant::now();
        let tracked = Tracked { exchange: Arc::downgrade(exchange), stalled_since: None };
        push_pruning(&mut state.exchanges, tracked, Tracked::is_live);
    }

    pub(super) fn is_used(&self) -> bool {
        self.state.lock().used
    }

    pub(super) fn idle(&self) -> Option<Idle> {
        let state = self.state.lock();
        let is_busy = state.exchanges.iter().any(Tracked::is_live);
        (!is_busy).then_some(Idle { used: state.used, since: state.last_busy })
    }

    /// Resets the HTTP/2 streams that have stalled, and says what the connection should do.
    pub(super) fn check(&self, limits: &Limits) -> Finding {
        let now = Instant::now();
        let State { exchanges, streams, last_busy, .. } = &mut *self.state.lock();
        if !exchanges.is_empty() {
            *last_busy = now;
        }
        exchanges.retain(Tracked::is_live);
        exchanges.shrink_to_fit();
        streams.retain(|stream| !stream.is_finished());
        streams.shrink_to_fit();

        let mut stalled = HashSet::new();
        for tracked in exchanges {
            let Some(exchange) = tracked.exchange.upgrade() else { continue };
            if tracked.stalled_for(&exchange, now) > Some(limits.stall_timeout) {
                stalled.extend(exchange.task.get().copied());
            }
        }
        for stream in streams {
            if stalled.remove(&stream.id()) {
                stream.abort();
            }
        }
        if !stalled.is_empty() {
            Finding::Stalled
        } else if now - *last_busy > limits.idle_timeout {
            Finding::Idle
        } else {
            Finding::Fine
        }
    }
}

impl Tracked {
    fn is_live(&self) -> bool {
        self.exchange.strong_count() > 0
    }

    fn stalled_for(&mut self, exchange: &Exchange, now: Instant) -> Option<Duration> {
        if exchange.take_advanced() {
            self.stalled_since = None;
        }
        exchange.has_unread().then(|| now - *self.stalled_since.get_or_insert(now))
    }
}

/// Prunes only when the list would grow, so that a push costs little however long the list is.
fn push_pruning<T>(list: &mut Vec<T>, item: T, is_live: impl Fn(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(is_live);
        list.reserve(list.len());
    }
    list.push(item);
}

/// Spawns a connection's HTTP/2 streams for hyper, and keeps the means to abort each.
#[derive(Clone)]
pub(super) struct Streams(pub(super) Arc<Activity>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, stream: F) {
        let handle = tokio::spawn(stream).abort_handle();
        push_pruning(&mut self.0.state.lock().streams, handle, |stream| !stream.is_finished());
    }
}
