//! Working through what one webhook has pending.

use std::time::Duration;

use a2akit_core::Charge;
use tokio::time::Instant;

use super::payload::Payloads;
use super::slots::Slot;
use crate::Result;
use crate::shared::Shared;
use crate::store::{Delivery, Entry};

/// Short, so that another replica soon takes over from a dead one. It is renewed while in use.
pub(super) const LEASE: Duration = Duration::from_secs(4);
pub(super) const MAX_BACKOFF: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// How long a webhook keeps its slot while it has more to send, or waits for its receiver.
const TURN: Duration = Duration::from_secs(1);
/// How long a webhook that found no room is put off.
const PUT_OFF: Duration = Duration::from_millis(500);
const READ_ENTRIES: usize = 64;

/// What became of one entry.
enum Sent {
    /// It was delivered, or had nothing to deliver.
    Done,
    Failed(crate::ExecutorError),
    /// Its receiver is busy with this caller's other webhooks.
    NoRoom,
    /// The webhook was deleted, or another replica has it.
    LeaseLost,
}

/// Puts off a webhook that there is no room for.
pub(super) async fn hand_back(engine: &Shared, delivery: Delivery) -> a2akit_core::Result<()> {
    engine.store.update_delivery(&delivery, PUT_OFF, true).await.map(drop)
}

/// Sends what is pending, until nothing is, a request fails, or it is another webhook's turn.
pub(super) async fn deliver(engine: &Shared, mut delivery: Delivery, slot: &Slot) -> Result<()> {
    let store = &engine.store;
    slot.give_way(engine).await;
    let began = Instant::now();
    let mut payloads = Payloads::new(engine, &delivery);
    let mut giving_up = false;
    while giving_up || began.elapsed() < TURN {
        let entries = store.read(&delivery.key, delivery.cursor, READ_ENTRIES).await?;
        let entries = entries.unwrap_or_default();
        if entries.is_empty() {
            break;
        }
        let Some((entries, _charge)) = within_budget(engine, &delivery, entries) else {
            return Ok(hand_back(engine, delivery).await?);
        };
        for entry in entries {
            if !giving_up && payloads.may_send(&entry) {
                match send(engine, &delivery, slot, &mut payloads, &entry).await? {
                    Sent::Done => delivery.failures = 0,
                    Sent::NoRoom => return Ok(hand_back(engine, delivery).await?),
                    Sent::LeaseLost => return Ok(()),
                    Sent::Failed(error) => {
                        delivery.failures += 1;
                        delivery.error = Some(format!("{:.500}", error.to_string()));
                        let failures = delivery.failures;
                        giving_up = failures >= engine.settings.webhook_attempts;
                        let task_id = delivery.key.id();
                        tracing::warn!(task_id, failures, giving_up, %error, "a push notification failed");
                        if !giving_up {
                            store.update_delivery(&delivery, backoff(failures), true).await?;
                            return Ok(());
                        }
                        delivery.failures = 0;
                    }
                }
            }
            delivery.cursor += 1;
            if !giving_up && began.elapsed() >= TURN {
                break;
            }
        }
        // Giving up has no end in time, and sends nothing that would renew the lease.
        if giving_up && !store.update_delivery(&delivery, LEASE, false).await? {
            return Ok(());
        }
    }
    store.update_delivery(&delivery, Duration::ZERO, true).await?;
    Ok(())
}

fn backoff(failures: u32) -> Duration {
    (FIRST_BACKOFF.saturating_mul(1 << failures.min(16)) / 2).min(MAX_BACKOFF)
}

/// As many of `entries` as the task's owner has memory for: all, one, or none.
fn within_budget(
    engine: &Shared,
    delivery: &Delivery,
    mut entries: Vec<Entry>,
) -> Option<(Vec<Entry>, Charge)> {
    let account = engine.account(&delivery.key);
    // An entry's body is at most about as large again.
    let weight = |entries: &[Entry]| 2 * entries.iter().map(Entry::weight).sum::<u64>();
    if let Ok(charge) = account.charge(weight(&entries)) {
        return Some((entries, charge));
    }
    entries.truncate(1);
    match account.charge(weight(&entries)) {
        Ok(charge) => Some((entries, charge)),
        Err(refusal) if refusal.kind().is_transient() => None,
        // It will never fit, and yet it is owed. It goes while its owner holds nothing else.
        Err(_) => (account.held() == 0).then(|| {
            let mut charge = account.empty_charge();
            charge.force(weight(&entries));
            (entries, charge)
        }),
    }
}

/// Sends what `entry`, the one after the cursor, is owed.
async fn send(
    engine: &Shared,
    delivery: &Delivery,
    slot: &Slot,
    payloads: &mut Payloads<'_>,
    entry: &Entry,
) -> Result<Sent> {
    let keep_lease = async || engine.store.update_delivery(delivery, LEASE, false).await;
    let sending = async {
        let Ok(_request) = tokio::time::timeout(TURN, slot.requests.acquire()).await else {
            return Ok(Sent::NoRoom);
        };
        slot.give_way(engine).await;
        let bodies = match payloads.of(entry, delivery.cursor + 1).await {
            Ok(bodies) => bodies,
            Err(error) => return Ok(Sent::Failed(error)),
        };
        // This also saves the cursor, so a crash repeats at most this notification.
        if !bodies.is_empty() && !keep_lease().await? {
            return Ok(Sent::LeaseLost);
        }
        for body in bodies {
            if let Err(error) = engine.webhooks.post(&delivery.webhook, body).await {
                return Ok(Sent::Failed(error));
            }
        }
        Ok(Sent::Done)
    };
    let renewing = async {
        loop {
            tokio::time::sleep(LEASE / 3).await;
            if !keep_lease().await? {
                return Ok(Sent::LeaseLost);
            }
        }
    };
    tokio::select! {
        biased;
        sent = sending => sent,
        lost = renewing => lost,
    }
}
