//! Push delivery. A webhook is a cursor into its task's log, leased to one replica at a time, so
//! its notifications are ordered, arrive at least once, and outlive a restart.

mod address;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Event, Version};

pub use self::address::AllowedHost;
pub(crate) use self::webhooks::Webhooks;
use crate::Result;
use crate::engine::Shared;
use crate::store::{Delivery, Entry, Mark};

/// Short, so that another replica soon takes over from a dead one. It is renewed during a request.
const LEASE: Duration = Duration::from_secs(4);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(500);
/// The most webhooks being called at once. A failed one gives up its place while it backs off.
const MAX_DELIVERIES: usize = 1024;

pub(crate) async fn run(engine: &Arc<Shared>) {
    let deliveries = &engine.webhooks.deliveries;
    // After a restart, what was waiting to be tried again is tried at once.
    let mut early = MAX_BACKOFF;
    loop {
        let room = MAX_DELIVERIES.saturating_sub(deliveries.len());
        match engine.store.claim_deliveries(room, LEASE, early).await {
            Ok(claimed) => {
                early = Duration::ZERO;
                for delivery in claimed {
                    let (engine, closed) = (engine.clone(), engine.closed.clone());
                    deliveries.spawn(closed.run_until_cancelled_owned(async move {
                        if let Err(error) = deliver(&engine, delivery).await {
                            tracing::warn!(%error, "a push delivery will be taken up again");
                        }
                    }));
                }
            }
            Err(error) => tracing::warn!(%error, "could not look for push deliveries"),
        }
        _ = tokio::time::timeout(POLL, engine.deliveries_due.notified()).await;
    }
}

/// Sends what is pending, until nothing is, a request fails, or the webhook is deleted.
async fn deliver(engine: &Shared, mut delivery: Delivery) -> Result<()> {
    let store = &engine.store;
    let mut giving_up = false;
    loop {
        let entries = store.read(&delivery.key, delivery.cursor, 64).await?.unwrap_or_default();
        if entries.is_empty() {
            store.update_delivery(&delivery, Duration::ZERO, true).await?;
            // A commit may have come since the read, and found the webhook leased.
            engine.deliveries_due.notify_one();
            return Ok(());
        }
        for entry in entries {
            let body = if giving_up { None } else { payload(engine, &delivery, &entry).await? };
            if let Some(body) = body {
                if !store.update_delivery(&delivery, LEASE, false).await? {
                    return Ok(());
                }
                let Err(error) = post(engine, &delivery, body).await else {
                    (delivery.cursor, delivery.failures) = (delivery.cursor + 1, 0);
                    continue;
                };
                delivery.failures += 1;
                let (task_id, failures) = (delivery.key.id(), delivery.failures);
                giving_up = failures >= engine.settings.webhook_attempts;
                tracing::warn!(task_id, failures, giving_up, %error, "a push notification failed");
                if !giving_up {
                    let backoff = FIRST_BACKOFF.saturating_mul(1 << failures.min(16)) / 2;
                    store.update_delivery(&delivery, backoff.min(MAX_BACKOFF), true).await?;
                    return Ok(());
                }
                delivery.failures = 0;
            }
            delivery.cursor += 1;
        }
    }
}

async fn post(engine: &Shared, delivery: &Delivery, body: Vec<u8>) -> Result<()> {
    let keep_lease = async {
        loop {
            tokio::time::sleep(LEASE / 3).await;
            if !engine.store.update_delivery(delivery, LEASE, false).await? {
                return Err("the webhook was deleted, or taken over".into());
            }
        }
    };
    tokio::select! {
        result = engine.webhooks.post(&delivery.webhook, body) => result,
        lost = keep_lease => lost,
    }
}

/// What the webhook is sent for an entry, if anything.
async fn payload(engine: &Shared, delivery: &Delivery, entry: &Entry) -> Result<Option<Vec<u8>>> {
    let hidden = matches!(entry.mark, Some(Mark::Provisional | Mark::Reply));
    if hidden || matches!(*entry.event, Event::Message(_)) {
        return Ok(None);
    }
    if delivery.webhook.version != Version::V0_3 {
        return Ok(Some(serde_json::to_vec(&entry.event)?));
    }
    // 0.3 sends the whole task, so once a status rather than once a chunk.
    if entry.event.status().is_none() {
        return Ok(None);
    }
    let Some(stored) = engine.store.load(&delivery.key).await? else { return Ok(None) };
    Ok(Some(a2akit_core::v03::write_webhook(stored.task)?))
}
