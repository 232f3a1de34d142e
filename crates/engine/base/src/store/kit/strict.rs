//! Checks of what this workspace's stores promise beyond the contract of [`Store`].

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Message, TaskState, Weight, split};
use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Author, HOUR, eventually, everything, load, webhook};
use crate::store::{Owner, PAGE_BYTES, Query, READ_BYTES, Store, TaskKey, WebhookPut};

pub(super) async fn every_excerpt_is_exact_whatever_was_committed(store: &dyn Store) {
    for seed in 0..8 {
        let random = &mut StdRng::seed_from_u64(seed);
        let text = |random: &mut StdRng| {
            let length = [1, 1, 100, 3000, 40_000][random.random_range(0..5)];
            random.random_range('a'..='z').to_string().repeat(length)
        };
        let id = seed.to_string();
        let mut author = Author::new("tenant", "owner", &id, &text(random));
        let steps = random.random_range(0..24);
        for step in 0..=steps {
            for _ in 0..random.random_range(0..4) {
                match random.random_range(0..7) {
                    0 => author.event(Message::user(text(random))),
                    1 => author.status(TaskState::Working, ""),
                    2 => author.status(TaskState::InputRequired, &text(random)),
                    3 => author.status(TaskState::Working, &text(random)),
                    4 => author.metadata(&(step % 3).to_string(), &text(random)),
                    _ => author.chunk(&text(random)),
                };
            }
            if step == steps {
                author.status(TaskState::Canceled, "");
            }
            if random.random() {
                author.end_turn(store).await;
            } else {
                author.commit(store).await;
            }
            let is_shared = Arc::strong_count(&author.task) > 1;
            assert!(step == steps || !is_shared, "the next turn would have to copy the task");
            assert!(load(store, &author.key).await.unwrap().task == *author.task, "{seed}, {step}");
            for (messages, artifacts) in [(0, false), (0, true), (1, false), (3, true), (99, false)]
            {
                let query = Query { context_id: Some(id.clone()), artifacts, ..everything() };
                let (_, task) = store.list_recent(&query, messages).await.unwrap().tasks.remove(0);
                let wanted = split::excerpt(&author.task, messages, artifacts);
                assert!(task == wanted, "{seed}, {step}: {messages} messages, {artifacts}");
            }
        }
    }
}

pub(super) async fn a_page_is_bounded_in_bytes(store: &dyn Store) {
    const TASKS: usize = 7;
    let text = "x".repeat(PAGE_BYTES as usize / 4);
    for id in 0..TASKS {
        let mut author = Author::new("tenant", "owner", &id.to_string(), &text);
        author
            .status([TaskState::InputRequired, TaskState::Completed][id % 2], "")
            .end_turn(store)
            .await;
    }
    let bare = store.list_recent(&everything(), 0).await.unwrap();
    assert_eq!((bare.tasks.len(), bare.more), (TASKS, false));

    let first = store.list(&everything()).await.unwrap();
    assert_eq!((first.tasks.len(), first.more, first.total), (4, true, TASKS as u64));
    let (head, task) = &first.tasks[3];
    let below = Some((head.updated, task.id.clone()));
    let rest = store.list(&Query { below, ..everything() }).await.unwrap();
    assert_eq!((rest.tasks.len(), rest.more), (3, false));
}

pub(super) async fn reads_are_bounded_in_bytes(store: &dyn Store) {
    const CHUNKS: u64 = 16;
    let text = "x".repeat(READ_BYTES as usize / 4);
    let mut author = Author::new("tenant", "owner", "task", "");
    author.status(TaskState::Working, "").commit(store).await;
    for _ in 0..CHUNKS {
        author.chunk(&text).commit(store).await;
    }
    // Together these are more than one statement of a SQL store takes.
    join_all((0..CHUNKS).map(async |skipped| {
        let entries = store.read(&author.key, 2 + skipped, usize::MAX).await.unwrap().unwrap();
        assert!((1..=4).contains(&entries.len()), "{} after {skipped}", entries.len());
        assert!(entries.iter().all(|entry| entry.weight() >= text.weight() / 2));
    }))
    .await;
}

pub(super) async fn the_last_places_for_webhooks_are_all_taken(store: &dyn Store) {
    let mut author = Author::new("tenant", "owner", "task", "");
    author.commit(store).await;
    let puts = join_all((0..20).map(async |id| {
        store.put_webhook_within(&author.key, &webhook(&id.to_string(), "url"), 4).await.unwrap()
    }));
    assert_eq!(puts.await.iter().filter(|put| **put == WebhookPut::Added).count(), 4);
}

pub(super) async fn deliveries_are_claimed_in_turns(store: &dyn Store) {
    let owners =
        [("a", "busy", 4), ("a", "many", 9), ("a", "one", 1), ("a", "few", 3), ("b", "", 9)];
    for (tenant, owner, tasks) in owners {
        for id in 0..tasks {
            Author::new(tenant, owner, &id.to_string(), "").webhook("hook").commit(store).await;
        }
    }
    let busy = [Owner::from(&TaskKey::new("a", "busy", ""))];
    let claimed = store.claim_deliveries_except(10, HOUR, Duration::ZERO, &busy).await.unwrap();
    let got =
        owners.map(|(_, owner, _)| claimed.iter().filter(|it| it.key.owner() == owner).count());
    assert_eq!(got, [0, 2, 1, 2, 5]);
    assert_eq!(store.claim_deliveries(99, HOUR, Duration::ZERO).await.unwrap().len(), 16);
}

async fn finish(store: &dyn Store, tenant: &str, owner: &str, id: usize) -> TaskKey {
    let mut author = Author::new(tenant, owner, &id.to_string(), "");
    author.status(TaskState::Completed, "").end_turn(store).await;
    author.key
}

/// Sweeps until no more than `kept` of these tasks are left, and says which those are.
async fn survivors(store: &dyn Store, keys: &[TaskKey], kept: usize) -> Vec<bool> {
    let stored =
        async || join_all(keys.iter().map(async |key| load(store, key).await.is_some())).await;
    eventually("the surplus goes", async || {
        store.sweep().await.unwrap();
        stored().await.into_iter().filter(|stored| *stored).count() <= kept
    })
    .await;
    stored().await
}

/// The store keeps 32 finished tasks.
pub(super) async fn a_flood_pushes_out_only_its_own_tasks(store: &dyn Store) {
    let mut keys = Vec::new();
    for id in 0..4 {
        keys.push(finish(store, "shared", "quiet", id).await);
        keys.push(finish(store, "quiet", "", id).await);
    }
    for id in 0..40 {
        keys.push(finish(store, "shared", "loud", id).await);
    }
    assert_eq!(survivors(store, &keys, 32).await[..8], [true; 8]);

    // Nor does it help a tenant to spread its flood over many callers.
    for id in 0..40 {
        keys.push(finish(store, "crowd", &id.to_string(), 0).await);
    }
    let stored = survivors(store, &keys, 32).await;
    assert_eq!(stored[..8], [true; 8]);
    assert_eq!(stored.iter().filter(|stored| **stored).count(), 32);
}

/// The store keeps 32 finished tasks.
pub(super) async fn among_light_callers_the_oldest_task_goes(store: &dyn Store) {
    let mut keys = vec![finish(store, "", "first", 0).await];
    tokio::time::sleep(Duration::from_millis(5)).await;
    for id in 0..32 {
        keys.push(finish(store, "", &(id / 2).to_string(), id).await);
    }
    let stored = survivors(store, &keys, 32).await;
    assert!(!stored[0] && stored[1..].iter().all(|stored| *stored), "{stored:?}");
}
