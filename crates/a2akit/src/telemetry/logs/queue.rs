//! The lines that wait for stderr, which one thread writes.
//!
//! Whoever logs never waits: a line that finds no room is dropped and counted. The room is a
//! [`Budget`], so a source that floods the log loses its own lines and nobody else's.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use a2akit_core::{Budget, Charge, Weight};
use parking_lot::{Condvar, Mutex};

const QUEUE_BYTES: u64 = 4 << 20;
/// Drops are reported no more often than this.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);
/// The drops of further sources are counted together, under the empty name.
const NAMED_SOURCES: usize = 64;

/// Where a line comes from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) tenant: &'a str,
    pub(super) target: &'static str,
}

#[derive(Debug)]
pub(super) struct Queue {
    room: Budget,
    state: Mutex<State>,
    has_work: Condvar,
    caught_up: Condvar,
}

#[derive(Debug, Default)]
struct State {
    lines: Vec<(String, Charge)>,
    /// By tenant and target, since the last report.
    dropped: BTreeMap<(String, &'static str), u64>,
    is_writing: bool,
}

impl Queue {
    /// A queue, with its thread.
    pub(super) fn start() -> io::Result<Arc<Self>> {
        let queue = Arc::new(Self {
            room: Budget::new(QUEUE_BYTES),
            state: Mutex::default(),
            has_work: Condvar::new(),
            caught_up: Condvar::new(),
        });
        let writer = queue.clone();
        thread::Builder::new().name("log".into()).spawn(move || writer.write_forever())?;
        Ok(queue)
    }

    pub(super) fn push(&self, source: Source<'_>, line: String) {
        let charge = self.room.account(source.tenant, source.target).charge(line.weight());
        let mut state = self.state.lock();
        match charge {
            Ok(charge) => state.lines.push((line, charge)),
            Err(_) => state.count_drop(source),
        }
        self.has_work.notify_one();
    }

    /// Waits for everything to be written, but for no longer than `patience`.
    pub(super) fn flush(&self, patience: Duration) {
        self.report_drops();
        let is_behind = |state: &mut State| state.is_writing || !state.lines.is_empty();
        self.caught_up.wait_while_for(&mut self.state.lock(), is_behind, patience);
    }

    fn write_forever(&self) {
        let mut next_report = Instant::now();
        loop {
            let lines = self.wait_for_work(next_report);
            let mut stderr = BufWriter::new(io::stderr());
            // Each line's room is freed as it goes. If stderr is closed, there is nobody to tell.
            for (line, _charge) in lines {
                _ = stderr.write_all(line.as_bytes());
            }
            _ = stderr.flush();
            if Instant::now() >= next_report && self.report_drops() {
                next_report = Instant::now() + REPORT_INTERVAL;
            }
        }
    }

    /// Returns the next lines, or none if it is time to report drops.
    fn wait_for_work(&self, next_report: Instant) -> Vec<(String, Charge)> {
        let mut state = self.state.lock();
        state.is_writing = false;
        while state.lines.is_empty() {
            self.caught_up.notify_all();
            if state.dropped.is_empty() {
                self.has_work.wait(&mut state);
            } else if self.has_work.wait_until(&mut state, next_report).timed_out() {
                break;
            }
        }
        state.is_writing = true;
        mem::take(&mut state.lines)
    }

    /// Whether there were any. The report is a line like any other, and so in the log's format.
    fn report_drops(&self) -> bool {
        let dropped = mem::take(&mut self.state.lock().dropped);
        for ((tenant, target), lines) in &dropped {
            tracing::warn!(
                of_tenant = tenant,
                of_target = target,
                "dropped {lines} log lines, since stderr is not read fast enough"
            );
        }
        !dropped.is_empty()
    }
}

impl State {
    fn count_drop(&mut self, source: Source<'_>) {
        let mut key = (source.tenant.to_owned(), source.target);
        if self.dropped.len() >= NAMED_SOURCES && !self.dropped.contains_key(&key) {
            key = (String::new(), "");
        }
        *self.dropped.entry(key).or_default() += 1;
    }
}
