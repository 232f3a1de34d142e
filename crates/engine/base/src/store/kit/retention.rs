//! Checks of what a store removes, and what it must not.

use super::*;

/// Finishes a task in its second commit, and lets the store's clock move on.
async fn finish(store: &dyn Store, first: Commit) -> Task {
    store.commit(&first).await.unwrap();
    let key = &first.key;
    let mut last = append(key, 1, vec![chunk(key, "text"), status(key, TaskState::Completed)]);
    let task = fold(Task::default(), first.entries.iter().chain(&last.entries));
    last.snapshot = Some(Arc::new(task.clone()));
    store.commit(&last).await.unwrap();
    tokio::time::sleep(Duration::from_millis(5)).await;
    task
}

async fn sweep_until_gone(store: &dyn Store, id: &str) {
    eventually(&format!("{id} is removed"), async || {
        store.sweep().await.unwrap();
        load(store, &key(id)).await.is_none()
    })
    .await;
}

pub(super) async fn the_oldest_finished_tasks_go(store: &dyn Store) {
    let mut tasks = Vec::new();
    store.commit(&whole(&key("paused"), "context", TaskState::InputRequired)).await.unwrap();
    for id in ["a", "b", "c", "d"] {
        tasks.insert(0, finish(store, creation(&key(id), "context")).await);
    }
    sweep_until_gone(store, "a").await;
    sweep_until_gone(store, "b").await;
    store.sweep().await.unwrap();
    assert_eq!(store.read(&key("a"), 0, 9).await.unwrap(), None);
    let page = store.list(&everything()).await.unwrap();
    assert_eq!((page.total, &page.tasks[0].1, &page.tasks[1].1), (3, &tasks[0], &tasks[1]));
    assert_eq!(store.read(&key("paused"), 0, 9).await.unwrap().unwrap().len(), 3);
    // A finished task's log is whole or gone.
    assert!(store.read(&key("d"), 0, 9).await.unwrap().is_none_or(|log| log.len() == 3));
}

pub(super) async fn a_pending_webhook_keeps_its_task(store: &dyn Store) {
    let (hooked, webhook) = (key("hooked"), Some(webhook("hook", "https://example.com")));
    finish(store, Commit { webhook, ..creation(&hooked, "context") }).await;
    for id in ["a", "b", "c"] {
        finish(store, creation(&key(id), "context")).await;
    }
    sweep_until_gone(store, "a").await;
    assert_eq!(store.read(&hooked, 0, 9).await.unwrap().unwrap().len(), 3);

    let claimed = store.claim_deliveries(1, HOUR, Duration::ZERO).await.unwrap().remove(0);
    store.update_delivery(&Delivery { cursor: 3, ..claimed }, Duration::ZERO, true).await.unwrap();
    for id in ["d", "e"] {
        finish(store, creation(&key(id), "context")).await;
    }
    sweep_until_gone(store, "hooked").await;
    store.commit(&creation(&hooked, "context")).await.unwrap();
    assert_eq!(store.webhooks(&hooked).await.unwrap(), Some(Vec::new()));
}

pub(super) async fn old_tasks_go_with_their_context(store: &dyn Store) {
    let running = key("running");
    store.commit(&creation(&running, "shared")).await.unwrap();
    for context in ["shared", "alone"] {
        let context_state = Some("state".into());
        finish(store, Commit { context_state, ..creation(&key(context), context) }).await;
        sweep_until_gone(store, context).await;
    }
    assert_eq!(store.context_state(&running, "shared").await.unwrap().unwrap(), "state");
    assert_eq!(store.context_state(&running, "alone").await.unwrap(), None);
    assert_eq!(store.list(&everything()).await.unwrap().total, 1);
}

pub(super) async fn a_reader_keeps_its_log(store: &dyn Store) {
    let key = key("task");
    let _reader = store.watchers().watch(&key);
    finish(store, creation(&key, "context")).await;
    store.sweep().await.unwrap();
    assert_eq!(store.read(&key, 0, 9).await.unwrap().unwrap().len(), 3);
}
