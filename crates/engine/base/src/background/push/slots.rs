//! The room for deliveries on one replica, and each one's share of it.
//!
//! A caller may hold as many slots as it leaves free, and a tenant three times that. So a caller
//! alone gets half, and there is always room for one who has none. Within a caller's share, one
//! receiver gets only some of the requests, so a silent one cannot hold up that caller's others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::shared::Shared;
use crate::store::{Delivery, Owner};

const SLOTS: usize = 1024;
const TENANT_RATIO: usize = 3;
/// The most that one claim takes, which is how far a caller can overshoot its share.
const CLAIM: usize = 64;
/// The most requests that one caller has under way to one host and port.
const REQUESTS_A_RECEIVER: usize = 64;
/// A caller who holds more slots than this gives way to others' requests.
const FLOOD: usize = 16;

#[derive(Default)]
pub(super) struct Slots(Arc<Mutex<HashMap<Owner, Holding>>>);

/// What one caller holds.
#[derive(Default)]
struct Holding {
    slots: usize,
    receivers: HashMap<String, Arc<Semaphore>>,
}

/// The room for one delivery, until it is dropped.
pub(super) struct Slot {
    slots: Slots,
    owner: Owner,
    receiver: String,
    /// A request to the receiver needs one of these permits.
    pub(super) requests: Arc<Semaphore>,
}

impl Slots {
    /// How many deliveries to claim, and whose to leave.
    pub(super) fn room(&self) -> (usize, Vec<Owner>) {
        let holdings = self.0.lock();
        let mut by_tenant = HashMap::<&str, usize>::new();
        for (owner, holding) in holdings.iter() {
            *by_tenant.entry(&owner.tenant).or_default() += holding.slots;
        }
        let free = SLOTS.saturating_sub(by_tenant.values().sum());
        let busy = holdings.iter().filter(|(owner, holding)| {
            holding.slots >= free || by_tenant[owner.tenant.as_str()] >= TENANT_RATIO * free
        });
        (free.div_ceil(2).min(CLAIM), busy.map(|(owner, _)| owner.clone()).collect())
    }

    pub(super) fn take(&self, delivery: &Delivery) -> Slot {
        let owner = Owner::from(&delivery.key);
        let url = url::Url::parse(&delivery.webhook.config.url);
        let receiver = url.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let mut holdings = self.0.lock();
        let holding = holdings.entry(owner.clone()).or_default();
        holding.slots += 1;
        let permits = || Arc::new(Semaphore::new(REQUESTS_A_RECEIVER));
        let requests = holding.receivers.entry(receiver.clone()).or_insert_with(permits).clone();
        Slot { slots: Self(self.0.clone()), owner, receiver, requests }
    }
}

impl Slot {
    /// Waits before a step of the delivery, if it is part of a flood and others make requests.
    pub(super) async fn give_way(&self, engine: &Shared) {
        let is_flood = self.slots.0.lock().get(&self.owner).is_some_and(|it| it.slots > FLOOD);
        if is_flood && engine.neighbours.any_beside(&self.owner.tenant, &self.owner.subject) {
            engine.webhooks.giving_way.wait_for_burst().await;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut holdings = self.slots.0.lock();
        let Some(holding) = holdings.get_mut(&self.owner) else { return };
        holding.slots -= 1;
        if holding.slots == 0 {
            holdings.remove(&self.owner);
        } else if Arc::strong_count(&self.requests) == 2 {
            holding.receivers.remove(&self.receiver);
        }
    }
}
