//! The leases that this replica holds: renewing them, and knowing when one has run out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Job, SHORTEST_PERIOD};
use crate::shared::Shared;
use crate::store::{Lease, TaskKey};

/// Clones are the same set.
#[derive(Clone)]
pub(crate) struct Leases {
    length: Duration,
    table: Arc<Mutex<Table>>,
}

#[derive(Default)]
struct Table {
    held: HashMap<Lease, Held>,
    /// When the first renewal that has not succeeded began.
    trying_since: Option<Instant>,
}

struct Held {
    key: TaskKey,
    /// When the store was last asked to set it. The store counts from later, so it lasts longer there.
    asked_at: Instant,
    holders: usize,
}

/// Keeps a lease renewed, until it is dropped.
pub(crate) struct Renewal {
    leases: Leases,
    lease: Lease,
}

impl Leases {
    pub(crate) fn new(length: Duration) -> Self {
        Self { length, table: Arc::default() }
    }

    pub(crate) fn hold(&self, key: &TaskKey, lease: Lease, asked_at: Instant) -> Renewal {
        let mut table = self.table.lock();
        let new = || Held { key: key.clone(), asked_at, holders: 0 };
        let held = table.held.entry(lease).or_insert_with(new);
        held.asked_at = held.asked_at.max(asked_at);
        held.holders += 1;
        Renewal { leases: self.clone(), lease }
    }

    pub(crate) fn holds(&self, lease: Lease) -> bool {
        self.table.lock().held.contains_key(&lease)
    }

    /// Waits until `lease` has run out although the store was asked to renew it.
    ///
    /// A process that was only stalled has not asked, so it gets one renewal's time to do that. If
    /// another replica has taken the task meanwhile, the log says so.
    pub(crate) async fn run_out(&self, lease: Lease) {
        loop {
            let (age, has_tried) = {
                let table = self.table.lock();
                let age = table.held.get(&lease).map(|held| held.asked_at.elapsed());
                let has_tried = table.trying_since.is_some_and(|at| at.elapsed() >= self.period());
                (age.unwrap_or_default(), has_tried)
            };
            let wait = match self.length.saturating_sub(age) {
                Duration::ZERO if has_tried => return,
                Duration::ZERO => (self.period() / 4).max(SHORTEST_PERIOD),
                left => left,
            };
            tokio::time::sleep(wait).await;
        }
    }

    fn period(&self) -> Duration {
        self.length / 3
    }
}

impl Renewal {
    pub(crate) fn lease(&self) -> Lease {
        self.lease
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        let mut table = self.leases.table.lock();
        if let Some(held) = table.held.get_mut(&self.lease) {
            held.holders -= 1;
            if held.holders == 0 {
                table.held.remove(&self.lease);
            }
        }
    }
}

pub(super) struct Renew(Leases);

impl Renew {
    pub(super) fn new(engine: &Shared) -> Self {
        Self(engine.leases.clone())
    }
}

impl Job for Renew {
    const PURPOSE: &str = "renew leases";

    fn period(&self) -> Duration {
        self.0.period()
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        let Leases { length, table } = &self.0;
        let asked_at = Instant::now();
        let leases: Vec<_> = {
            let mut table = table.lock();
            table.trying_since.get_or_insert(asked_at);
            table.held.iter().map(|(lease, held)| (held.key.clone(), *lease)).collect()
        };
        if !leases.is_empty() {
            let renewing = tokio::time::timeout(*length, engine.store.renew(&leases, *length));
            let silent = |_| Error::new(ErrorKind::Unavailable, "the task store did not answer");
            renewing.await.map_err(silent)??;
        }
        let mut table = table.lock();
        table.trying_since = None;
        for (_, lease) in &leases {
            if let Some(held) = table.held.get_mut(lease) {
                held.asked_at = held.asked_at.max(asked_at);
            }
        }
        Ok(())
    }
}
