//! Checks of the optional [`Queue`](crate::store::Queue). A store without one passes them.

use std::time::Duration;

use a2akit_core::{TaskState, TaskStatus, TaskStatusUpdateEvent, Timestamp};

use super::{HOUR, LEASE, creation, eventually, key, webhook};
use crate::store::{Commit, Delivery, Entry, Guard, Hold, Store, TaskKey};

/// Creates a task that no one holds, whose status was set at `millis`.
fn enqueue(key: &TaskKey, millis: i64) -> Commit {
    let mut status = TaskStatus::new(TaskState::Submitted, None);
    status.timestamp = Timestamp::from_millis(millis);
    let mut commit = creation(key, "context");
    commit.entries.push(Entry::new(TaskStatusUpdateEvent::new(key.id(), "context", status), None));
    commit.hold = Hold::Pause(Some(HOUR));
    commit
}

fn sorted(mut tenants: Vec<String>) -> Vec<String> {
    tenants.sort();
    tenants
}

pub(super) async fn queued_tasks_are_found_by_tenant(store: &dyn Store) {
    let Some(queue) = store.queue() else { return };
    assert!(queue.queued_tenants().await.unwrap().is_empty());
    let long =
        (0..2000u32).map(|it| it.wrapping_mul(2_654_435_761).to_string()).collect::<String>();
    let late = key("late");
    let early = TaskKey::new("tenant", "other", "early");
    let late_head = store.commit(&enqueue(&late, 2000)).await.unwrap();
    let early_head = store.commit(&enqueue(&early, 1000)).await.unwrap();
    for tenant in ["", &long] {
        store.commit(&enqueue(&TaskKey::new(tenant, "", "task"), 3000)).await.unwrap();
    }
    store.commit(&creation(&TaskKey::new("running", "", "task"), "context")).await.unwrap();

    assert_eq!(sorted(queue.queued_tenants().await.unwrap()), ["", &long, "tenant"]);
    let both = [(early.clone(), early_head), (late.clone(), late_head)];
    assert_eq!(queue.queued("tenant", 9).await.unwrap(), both);
    assert_eq!(queue.queued("tenant", 1).await.unwrap(), both[..1]);
    assert_eq!(queue.queued("running", 9).await.unwrap(), []);

    for (key, waiting) in [(early, 2), (late, 1)] {
        assert_eq!(queue.queue_length("tenant").await.unwrap(), waiting);
        let take = Commit::new(key, Guard::Paused { at: 2 }, Hold::Lease(LEASE, HOUR), Vec::new());
        store.commit(&take).await.unwrap();
    }
    assert_eq!(queue.queue_length("tenant").await.unwrap(), 0);
    assert_eq!(sorted(queue.queued_tenants().await.unwrap()), ["", &long]);
}

pub(super) async fn overdue_tasks_come_in_turns(store: &dyn Store) {
    let Some(queue) = store.queue() else { return };
    store.commit(&creation(&TaskKey::new("punctual", "", "task"), "context")).await.unwrap();
    assert!(queue.overdue_tenants().await.unwrap().is_empty());
    let keys = [("", "a", "0"), ("t", "a", "1"), ("t", "a", "2"), ("t", "a", "3"), ("t", "b", "4")]
        .map(|(tenant, owner, id)| TaskKey::new(tenant, owner, id));
    for key in &keys {
        let hold = Hold::Lease(LEASE, Duration::ZERO);
        store.commit(&Commit { hold, ..creation(key, "context") }).await.unwrap();
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    eventually("all expire", async || store.expired(9).await.unwrap().len() == 5).await;
    assert_eq!(sorted(queue.overdue_tenants().await.unwrap()), ["", "t"]);
    let in_turns = [1, 4, 2, 3].map(|index| keys[index].clone());
    assert_eq!(queue.overdue("t", 9).await.unwrap(), in_turns);
    assert_eq!(queue.overdue("t", 2).await.unwrap(), in_turns[..2]);
    assert_eq!(queue.overdue("punctual", 9).await.unwrap(), []);

    store.renew(&[(keys[0].clone(), LEASE)], HOUR).await.unwrap();
    assert_eq!(queue.overdue_tenants().await.unwrap(), ["t"]);
}

pub(super) async fn pending_deliveries_are_counted(store: &dyn Store) {
    let Some(queue) = store.queue() else { return };
    let key = key("task");
    let behind = Some(webhook("behind", "https://example.com"));
    store.commit(&Commit { webhook: behind, ..creation(&key, "context") }).await.unwrap();
    store.put_webhook(&key, &webhook("level", "https://example.com")).await.unwrap();
    let claimed = store.claim_deliveries(9, HOUR, Duration::ZERO).await.unwrap().remove(0);
    assert_eq!(queue.pending_deliveries().await.unwrap(), 1);
    store.update_delivery(&Delivery { cursor: 1, ..claimed }, Duration::ZERO, true).await.unwrap();
    assert_eq!(queue.pending_deliveries().await.unwrap(), 0);
}
