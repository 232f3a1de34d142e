//! Push delivery. A webhook is a cursor into its task's log, leased to one replica at a time, so
//! its notifications are ordered, arrive at least once, and outlive a restart.
//!
//! This file claims the webhooks that are due, [`slots`] shares the room for them out, and
//! [`delivery`] works through one of them.

mod address;
mod delivery;
mod giving_way;
#[cfg(feature = "full")]
mod http;
mod payload;
mod slots;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;
use tokio::sync::Notify;

pub use self::address::AllowedHost;
use self::delivery::{LEASE, MAX_BACKOFF, deliver, hand_back};
use self::slots::Slots;
pub use self::webhooks::WebhookSender;
pub(crate) use self::webhooks::Webhooks;
use super::{Job, each};
use crate::shared::Shared;
use crate::store::Owner;

/// How often the store is asked, for retries and for other replicas' commits.
const PERIOD: Duration = Duration::from_millis(500);
/// The least time between two claims, so that a burst of commits shares them.
const SPACING: Duration = Duration::from_millis(2);

pub(super) struct Push {
    due: Arc<Notify>,
    slots: Slots,
    /// After a restart, what was waiting to be tried again is tried at once.
    early: Duration,
}

impl Push {
    pub(super) fn new(engine: &Shared) -> Self {
        Self { due: engine.webhooks.due.clone(), slots: Slots::default(), early: MAX_BACKOFF }
    }
}

impl Job for Push {
    const PURPOSE: &str = "deliver push notifications";

    fn period(&self) -> Duration {
        PERIOD
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        let (room, busy) = self.slots.room();
        if room == 0 {
            return Ok(());
        }
        let claimed = engine.store.claim_deliveries_except(room, LEASE, self.early, &busy).await?;
        match claimed.len() < room {
            true => self.early = Duration::ZERO,
            false => self.due.notify_one(),
        }
        let mut unwanted = Vec::new();
        for delivery in claimed {
            // A store may not know how to pass over those who have had their share.
            if busy.contains(&Owner::from(&delivery.key)) {
                self.early = Duration::ZERO;
                unwanted.push(hand_back(engine, delivery));
                continue;
            }
            let slot = self.slots.take(&delivery);
            let engine = engine.clone();
            let deliveries = engine.webhooks.deliveries.clone();
            deliveries.spawn(engine.closed.clone().run_until_cancelled_owned(async move {
                if let Err(error) = deliver(&engine, delivery, &slot).await {
                    tracing::warn!(%error, "a push delivery will be taken up again");
                }
                drop(slot);
                // There is room now, and a commit may have found this webhook leased.
                engine.webhooks.due.notify_one();
            }));
        }
        each(unwanted, room).await.map(drop)
    }

    async fn rest(&mut self) {
        tokio::time::sleep(SPACING).await;
        _ = tokio::time::timeout(PERIOD, self.due.notified()).await;
    }
}
