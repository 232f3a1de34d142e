//! Taking the turns that are queued in the store.
//!
//! Each tenant with a backlog gets one taker. It waits for a slot of that tenant's agent, and gives
//! it to the oldest turn. So a full agent costs nothing while it waits, and holds up no other.

use std::collections::{BTreeSet, HashMap};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;
use tokio::sync::watch;
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::Instant;

use super::Job;
use crate::Agent;
use crate::run::{Claim, take_up};
use crate::shared::{Shared, catch_store_panic};
use crate::store::{Queue, TaskKey};

/// How often the store is asked, in case it could not tell of a new turn.
const PERIOD: Duration = Duration::from_millis(250);
/// The least time between two rounds, so that a burst of turns shares them.
const SPACING: Duration = Duration::from_millis(5);
/// How long a taker waits for a slot before it looks at the queue and the agent again.
const SLOT_WAIT: Duration = Duration::from_secs(1);
/// The most turns that a taker starts at once.
const BATCH: usize = 64;
/// How long a turn that could not start is passed over, and how many may be.
const PASS_OVER: Duration = Duration::from_millis(500);
const MOST_PASSED_OVER: usize = 4096;

pub(super) struct TakeQueued {
    turn_queued: watch::Receiver<()>,
    takers: JoinSet<()>,
    tenants_by_taker: HashMap<task::Id, String>,
    /// A taker that panicked, for the next round to report.
    panicked: Option<JoinError>,
}

impl TakeQueued {
    pub(super) fn new(engine: &Shared) -> Self {
        Self {
            turn_queued: engine.store.watchers().turn_queued(),
            takers: JoinSet::new(),
            tenants_by_taker: HashMap::new(),
            panicked: None,
        }
    }

    fn forget(&mut self, taker: Result<(task::Id, ()), JoinError>) {
        match taker {
            Ok((id, ())) => _ = self.tenants_by_taker.remove(&id),
            Err(error) => {
                self.tenants_by_taker.remove(&error.id());
                self.panicked = error.is_panic().then_some(error);
            }
        }
    }
}

impl Job for TakeQueued {
    const PURPOSE: &str = "take queued turns";

    fn period(&self) -> Duration {
        PERIOD
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        let Some(queue) = engine.store.queue() else { return Ok(()) };
        let asked_at = Instant::now();
        let mut backlogged: BTreeSet<_> = queue.queued_tenants().await?.into_iter().collect();
        engine.tickets.forget_taken(asked_at, |tenant, _| !backlogged.contains(tenant));
        while let Some(taker) = self.takers.try_join_next_with_id() {
            self.forget(taker);
        }
        for tenant in self.tenants_by_taker.values() {
            backlogged.remove(tenant);
        }
        for tenant in backlogged.into_iter().filter(|_| !engine.draining.is_cancelled()) {
            let taker = Taker {
                engine: engine.clone(),
                tenant: tenant.clone(),
                passed_over: HashMap::new(),
            };
            self.tenants_by_taker.insert(self.takers.spawn(taker.run()).id(), tenant);
        }
        match self.panicked.take() {
            Some(taker) => resume_unwind(taker.into_panic()),
            None => Ok(()),
        }
    }

    async fn rest(&mut self) {
        tokio::time::sleep(SPACING).await;
        _ = tokio::time::timeout(PERIOD, self.turn_queued.changed()).await;
    }
}

struct Taker {
    engine: Arc<Shared>,
    tenant: String,
    /// The turns that could not start, with when. Their callers may be short of memory.
    passed_over: HashMap<TaskKey, Instant>,
}

impl Taker {
    async fn run(mut self) {
        let draining = self.engine.draining.clone();
        if let Some(Err(error)) = draining.run_until_cancelled(self.take_all()).await {
            tracing::warn!(tenant = self.tenant, %error, "could not take queued turns");
        }
    }

    /// Goes on until the tenant has no queued turn that can start, or is not hosted here.
    async fn take_all(&mut self) -> Result<()> {
        let engine = self.engine.clone();
        let Some(queue) = engine.store.queue() else { return Ok(()) };
        while let Some(agent) = engine.tenants.agent(&self.tenant).await? {
            if !self.take_some(queue, &agent).await? {
                // A turn that was queued since would have found this taker still at work.
                engine.store.watchers().wake_queue();
                break;
            }
        }
        Ok(())
    }

    /// False if nothing is queued.
    async fn take_some(&mut self, queue: &dyn Queue, agent: &Agent) -> Result<bool> {
        let capacity = &agent.0.capacity;
        let mut slots = Vec::from_iter(tokio::time::timeout(SLOT_WAIT, capacity.slot()).await.ok());
        self.passed_over.retain(|_, since| since.elapsed() < PASS_OVER);
        // With no slot to give, only the age of the oldest turn is wanted.
        let passed_over = self.passed_over.len().min(MOST_PASSED_OVER);
        let limit = if slots.is_empty() { 1 } else { BATCH + passed_over };
        let asked_at = Instant::now();
        let queued = queue.queued(&self.tenant, limit).await?;
        let oldest = queued.first().map(|(_, head)| head.updated);
        let has_left =
            |tenant: &str, updated| tenant == self.tenant && oldest.is_none_or(|it| updated < it);
        self.engine.tickets.forget_taken(asked_at, has_left);

        let had_slot = !slots.is_empty();
        let mut starting = Vec::new();
        for (key, _) in queued.into_iter().filter(|(key, _)| !self.passed_over.contains_key(key)) {
            let Some(slot) = slots.pop().or_else(|| capacity.free_slot()) else { break };
            let claim = Claim { agent: agent.clone(), slot, lease: None, origin: None };
            let engine = self.engine.clone();
            // In a task of its own, so that a drain cannot part a commit from its turn.
            starting.push(self.engine.turns.spawn(async move {
                let result = catch_store_panic(take_up(&engine, &key, claim)).await;
                result.map_err(|error| (key, error))
            }));
        }
        drop(slots);
        if had_slot && starting.is_empty() && oldest.is_some() {
            tokio::time::sleep(PASS_OVER / 5).await;
        }
        for start in starting {
            if let Ok(Err((key, error))) = start.await {
                tracing::debug!(task_id = key.id(), %error, "a queued turn will be tried again");
                self.passed_over.insert(key, Instant::now());
            }
        }
        Ok(oldest.is_some())
    }
}
