//! The queued turns that this replica accepted.
//!
//! A queued turn is a row in the store. What stays here is its [`Ticket`], since a call's headers
//! are never stored. If the agent needs those, this replica holds the turn with a lease, and the
//! ticket waits for a slot. If not, the turn is anyone's, and the ticket is only kept in case this
//! replica is the one to take it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::capacity::QueuePlace;
use super::queue_order::QueueOrder;
use super::{Claim, Origin, Slot, take_up};
use crate::Agent;
use crate::background::Renewal;
use crate::shared::{Shared, catch_store_panic};
use crate::store::{CommitError, Head, Lease, TaskKey, Watch};
use crate::task::{Place, Progress, Step};

const RETRY: Duration = Duration::from_millis(100);

pub(crate) struct Ticket {
    pub(crate) agent: Agent,
    pub(crate) origin: Arc<Origin>,
    pub(crate) place: QueuePlace,
}

#[derive(Default)]
pub(crate) struct Tickets {
    /// The turns that wait here.
    held: Mutex<HashMap<Lease, HeldTurn>>,
    /// The turns that wait in the store.
    shared: Mutex<SharedTickets>,
}

struct HeldTurn {
    key: TaskKey,
    since: Instant,
    /// Ends its wait.
    canceled: CancellationToken,
}

#[derive(Default)]
struct SharedTickets {
    by_call: HashMap<i64, SharedTicket>,
    /// Those whose commits have returned.
    order: QueueOrder,
}

struct SharedTicket {
    ticket: Ticket,
    /// The `updated` of its head, once its commit has returned.
    updated: Option<i64>,
}

impl SharedTickets {
    fn insert(&mut self, ticket: Ticket) {
        let call = ticket.origin.id;
        self.remove(call);
        self.by_call.insert(call, SharedTicket { ticket, updated: None });
    }

    fn confirm(&mut self, call: i64, updated: i64) {
        let Some(shared) = self.by_call.get_mut(&call) else { return };
        let tenant = &shared.ticket.origin.context.tenant;
        if let Some(earlier) = shared.updated.replace(updated) {
            self.order.remove(tenant, earlier, call);
        }
        self.order.add(tenant, updated, call, Instant::now());
    }

    fn remove(&mut self, call: i64) {
        if let Some(SharedTicket { ticket, updated: Some(updated) }) = self.by_call.remove(&call) {
            self.order.remove(&ticket.origin.context.tenant, updated, call);
        }
    }
}

impl Ticket {
    /// A ticket for a turn that has a slot now, and may need another.
    pub(super) fn for_slot(agent: &Agent, origin: &Arc<Origin>, slot: &Slot) -> Self {
        let place = QueuePlace { permit: None, caller: slot.caller.clone() };
        Self { agent: agent.clone(), origin: origin.clone(), place }
    }

    /// Which queue the turn goes into.
    pub(crate) fn queue(&self, engine: &Shared) -> Place {
        match self.agent.shares_queue() && engine.store.queue().is_some() {
            true => Place::StoreQueue,
            false => Place::ReplicaQueue(Lease::random()),
        }
    }

    /// Commits `step`, which puts the turn in `queue`.
    pub(crate) async fn commit(
        self,
        engine: &Arc<Shared>,
        watch: &Watch,
        step: Step,
        queue: Place,
    ) -> Result<Head, CommitError> {
        let Place::ReplicaQueue(lease) = queue else {
            return self.commit_shared(engine, watch, step).await;
        };
        let key = watch.key();
        let result = engine.commit_and_publish(watch, step.commit).await;
        match &result {
            Ok(_) => _ = engine.turns.spawn(Waiter::new(engine, key, lease, self).wait_for_slot()),
            Err(CommitError::Failed(_)) => self.wait_if_stored(engine, key, lease),
            Err(CommitError::Refused(_)) => {}
        }
        result
    }

    async fn commit_shared(
        self,
        engine: &Shared,
        watch: &Watch,
        step: Step,
    ) -> Result<Head, CommitError> {
        // The ticket goes in first, since the turn can be taken before its commit has returned.
        let call = self.origin.id;
        engine.tickets.shared.lock().insert(self);
        let unconfirmed = Unconfirmed { tickets: &engine.tickets, call };
        let head = engine.commit_and_publish(watch, step.commit).await?;
        engine.tickets.shared.lock().confirm(call, head.updated);
        drop(unconfirmed);
        Ok(head)
    }

    /// For a commit of `lease` whose answer was lost: runs the turn if the commit turns up.
    pub(super) fn wait_if_stored(mut self, engine: &Arc<Shared>, key: &TaskKey, lease: Lease) {
        // The sender was told of a failure, so the turn takes no place from those that were not.
        self.place = QueuePlace::default();
        let waiter = Waiter::new(engine, key, lease, self);
        // It counts as a turn only once it is known to be one.
        tokio::spawn(async move {
            let found = waiter.engine.stopped.run_until_cancelled(waiter.commit_turns_up()).await;
            if found == Some(true) {
                let turns = waiter.engine.turns.clone();
                turns.spawn(waiter.wait_for_slot());
            }
        });
    }
}

/// Removes a shared ticket whose commit did not succeed.
struct Unconfirmed<'a> {
    tickets: &'a Tickets,
    call: i64,
}

impl Drop for Unconfirmed<'_> {
    fn drop(&mut self) {
        let mut shared = self.tickets.shared.lock();
        if shared.by_call.get(&self.call).is_some_and(|ticket| ticket.updated.is_none()) {
            shared.remove(self.call);
        }
    }
}

impl Tickets {
    /// A copy of the ticket of a turn that waits in the store, without its place in the queue.
    pub(super) fn shared(&self, call: i64) -> Option<Ticket> {
        let shared = self.shared.lock();
        let Ticket { agent, origin, place } = &shared.by_call.get(&call)?.ticket;
        let place = QueuePlace { permit: None, caller: place.caller.clone() };
        Some(Ticket { agent: agent.clone(), origin: origin.clone(), place })
    }

    /// Drops the ticket of the turn that was queued at `head`, if it is here.
    pub(crate) fn forget(&self, head: &Head, progress: &Progress) {
        match (head.lease, &progress.call) {
            (Some(lease), _) => {
                self.held.lock().get(&lease).into_iter().for_each(|held| held.canceled.cancel())
            }
            (None, Some(call)) => self.shared.lock().remove(call.id),
            (None, None) => {}
        }
    }

    /// Drops the tickets of turns that other replicas took or canceled. `has_left` is given a
    /// tenant and a head's `updated`, and knows the store's queue as it was after `asked_at`.
    pub(crate) fn forget_taken(&self, asked_at: Instant, has_left: impl Fn(&str, i64) -> bool) {
        let mut shared = self.shared.lock();
        for call in shared.order.left(asked_at, has_left) {
            shared.remove(call);
        }
    }

    pub(crate) fn shared_count(&self) -> usize {
        self.shared.lock().by_call.len()
    }

    /// Gives `visit` the tenant of each turn that waits here, and how long it has waited.
    pub(crate) fn each_held(&self, mut visit: impl FnMut(&str, Duration)) {
        let now = Instant::now();
        for held in self.held.lock().values() {
            visit(held.key.tenant(), now.duration_since(held.since));
        }
    }
}

/// A ticket whose turn this replica holds with a lease.
struct Waiter {
    engine: Arc<Shared>,
    key: TaskKey,
    ticket: Ticket,
    renewal: Renewal,
    canceled: CancellationToken,
}

impl Waiter {
    fn new(engine: &Arc<Shared>, key: &TaskKey, lease: Lease, ticket: Ticket) -> Self {
        let renewal = engine.leases.hold(key, lease, Instant::now());
        let canceled = CancellationToken::new();
        Self { engine: engine.clone(), key: key.clone(), ticket, renewal, canceled }
    }

    /// A commit may be stored some time after it was given up on, so this looks for the length of a
    /// lease. If the store is away all that time, it goes on until the store answers.
    async fn commit_turns_up(&self) -> bool {
        let began = Instant::now();
        loop {
            tokio::time::sleep(began.elapsed().clamp(RETRY, Duration::from_secs(2))).await;
            let Ok(peeked) = self.engine.store.peek(&self.key).await else { continue };
            if let Some(head) = peeked.map(|peeked| peeked.head)
                && head.lease == Some(self.renewal.lease())
            {
                self.engine.store.watchers().wake(&self.key, head.sequence);
                return true;
            }
            if began.elapsed() >= self.engine.settings.lease {
                return false;
            }
        }
    }

    async fn wait_for_slot(mut self) {
        let lease = self.renewal.lease();
        let held = HeldTurn {
            key: self.key.clone(),
            since: Instant::now(),
            canceled: self.canceled.clone(),
        };
        self.engine.tickets.held.lock().insert(lease, held);
        let mut retry = RETRY;
        loop {
            let mut slot = tokio::select! {
                biased;
                () = self.canceled.cancelled() => return,
                () = self.engine.stopped.cancelled() => break,
                slot = self.ticket.agent.0.capacity.slot_for(&self.ticket.place) => slot,
            };
            self.ticket.place.permit = None;
            slot.caller.clone_from(&self.ticket.place.caller);
            let claim = Claim {
                agent: self.ticket.agent.clone(),
                slot,
                lease: Some(lease),
                origin: Some(self.ticket.origin.clone()),
            };
            // Boxed, so that the many who wait stay small.
            let Err(error) =
                Box::pin(catch_store_panic(take_up(&self.engine, &self.key, claim))).await
            else {
                return;
            };
            tracing::debug!(task_id = self.key.id(), %error, "a queued turn will be tried again");
            tokio::time::sleep(retry).await;
            retry = (retry * 2).min(Duration::from_secs(1));
        }
        if let Err(error) = Box::pin(self.give_back()).await {
            tracing::warn!(task_id = self.key.id(), %error, "a queued turn is left to recovery");
        }
    }

    /// At a shutdown, leaves the turn to other replicas, or fails it if they may not run it.
    async fn give_back(&self) -> Result<()> {
        let Self { engine, key, .. } = self;
        let Some(peeked) = engine.store.peek(key).await? else { return Ok(()) };
        if peeked.head.lease != Some(self.renewal.lease()) {
            return Ok(());
        }
        let progress = Progress::decode(key, peeked.progress.as_ref())?;
        let context_id = engine.context_id(key).await?;
        let seen = engine.seen(key, &context_id, peeked.head, &progress);
        let commit = match progress.is_portable() {
            true => seen.move_turn(Place::StoreQueue).commit,
            false => seen.fail_now("The server shut down before the task finished."),
        };
        match engine.commit_and_publish(&engine.watch(key), commit).await {
            Ok(_) | Err(CommitError::Refused(_)) => Ok(()),
            Err(CommitError::Failed(error)) => Err(error),
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.engine.tickets.held.lock().remove(&self.renewal.lease());
    }
}
