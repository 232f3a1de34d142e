//! Checks of commits, reads and leases.

use futures_util::future::join_all;

use super::*;

async fn refusal(store: &dyn Store, commit: Commit) -> Option<Refusal> {
    match store.commit(&commit).await {
        Ok(_) => None,
        Err(CommitError::Refused(refusal)) => Some(refusal),
        Err(CommitError::Failed(error)) => panic!("the store failed: {error}"),
    }
}

pub(super) async fn a_task_is_the_fold_of_its_log(store: &dyn Store) {
    store.ready().await.unwrap();
    let (key, mut log, mut progress) = (key("task"), Vec::new(), None);
    let pause = Some(Mark::Pause { read: 1, alive: true });
    let steps = [
        (creation(&key, "context"), false),
        (append(&key, 1, vec![status(&key, TaskState::Working), chunk(&key, "a")]), false),
        (append(&key, 3, vec![chunk(&key, "b")]), true),
        (append(&key, 4, Vec::new()), false),
        (append(&key, 4, vec![chunk(&key, "c")]), false),
        (append(&key, 5, vec![Entry::new(Message::user("more"), None)]), false),
        (
            append(&key, 6, vec![Entry { mark: pause, ..status(&key, TaskState::AuthRequired) }]),
            true,
        ),
        (append(&key, 7, vec![chunk(&key, "d"), status(&key, TaskState::Canceled)]), false),
    ];
    for (step, (mut commit, with_snapshot)) in steps.into_iter().enumerate() {
        log.extend(commit.entries.clone());
        let task = fold(Task::default(), &log);
        commit.snapshot = with_snapshot.then(|| Arc::new(task.clone()));
        commit.progress = (step % 2 == 1).then(|| format!("step {step}").into());
        progress = commit.progress.clone().or(progress);

        let head = store.commit(&commit).await.unwrap();
        assert_eq!((head.sequence, head.state), (log.len() as u64, task.status.state));
        let stored = load(store, &key).await.unwrap();
        assert_eq!((stored.head, &stored.task, &stored.progress), (head, &task, &progress));
        let peeked = store.peek(&key).await.unwrap().unwrap();
        assert_eq!((peeked.head, &peeked.progress), (head, &progress));
        assert_eq!(store.list(&everything()).await.unwrap().tasks, [(head, task)]);
        assert_eq!(store.read(&key, 0, 100).await.unwrap().as_ref(), Some(&log));
    }
}

pub(super) async fn a_read_begins_anywhere(store: &dyn Store) {
    let (key, mut log) = (key("task"), Vec::new());
    let first = creation(&key, "context");
    store.commit(&first).await.unwrap();
    log.extend(first.entries);
    for size in [3, 1, 5] {
        let chunks: Vec<_> =
            (0..size).map(|index| chunk(&key, &format!("{size}.{index}"))).collect();
        store.commit(&append(&key, log.len() as u64, chunks.clone())).await.unwrap();
        log.extend(chunks);
    }
    let reads = (0..=log.len()).flat_map(|after| [1, 2, 7, usize::MAX].map(|limit| (after, limit)));
    join_all(reads.map(async |(after, limit)| {
        let read = store.read(&key, after as u64, limit).await.unwrap().unwrap();
        assert!(read.len() <= limit && read.is_empty() == (after == log.len()), "{after}, {limit}");
        assert!(log[after..].starts_with(&read), "after {after}, up to {limit}");
    }))
    .await;
    assert_eq!(store.read(&key, u64::MAX, 1).await.unwrap(), Some(Vec::new()));
}

pub(super) async fn a_refused_commit_stores_nothing(store: &dyn Store) {
    let (key, missing) = (key("task"), key("missing"));
    let head = store.commit(&creation(&key, "context")).await.unwrap();
    let guarded = |guard| Commit::new(key.clone(), guard, Hold::Keep, vec![chunk(&key, "no")]);
    for (mut commit, why) in [
        (creation(&key, "context"), Refusal::Moved),
        (guarded(Guard::Owner { lease: LEASE, at: 0 }), Refusal::Moved),
        (guarded(Guard::Owner { lease: Lease(8), at: 1 }), Refusal::LeaseLost),
        (guarded(Guard::Paused { at: 1 }), Refusal::Moved),
        (guarded(Guard::Expired { at: 1 }), Refusal::Moved),
        (append(&missing, 0, Vec::new()), Refusal::Missing),
    ] {
        (commit.progress, commit.context_state) = (Some("no".into()), Some("no".into()));
        commit.webhook = Some(webhook("no", "https://example.com"));
        assert_eq!(refusal(store, commit).await, Some(why));
    }
    let stored = load(store, &key).await.unwrap();
    assert_eq!((stored.head, stored.progress, stored.task.artifacts), (head, None, Vec::new()));
    assert_eq!(store.context_state(&key, "context").await.unwrap(), None);
    assert_eq!(store.webhooks(&key).await.unwrap(), Some(Vec::new()));
    assert_eq!(store.list(&everything()).await.unwrap().total, 1);

    store.commit(&append(&key, 1, vec![status(&key, TaskState::Failed)])).await.unwrap();
    assert_eq!(refusal(store, append(&key, 2, Vec::new())).await, Some(Refusal::Ended));
}

pub(super) async fn one_of_many_rivals_wins(store: &dyn Store) {
    let key = key("task");
    let end = || append(&key, 1, vec![status(&key, TaskState::Completed)]);
    for rival in [&(|| creation(&key, "context")) as &dyn Fn() -> Commit, &end] {
        let refusals = join_all((0..20).map(|_| refusal(store, rival()))).await;
        assert_eq!(refusals.iter().filter(|refusal| refusal.is_none()).count(), 1);
    }
    assert_eq!(store.read(&key, 0, 100).await.unwrap().unwrap().len(), 2);
    assert_eq!(store.list(&everything()).await.unwrap().total, 1);
}

pub(super) async fn many_tasks_commit_at_once(store: &dyn Store) {
    join_all((0..150).map(async |number| {
        let key = key(&number.to_string());
        let mut commit = creation(&key, "context");
        commit.context_state = Some("shared".into());
        store.commit(&commit).await.unwrap();
        assert_eq!(refusal(store, append(&key, 9, Vec::new())).await, Some(Refusal::Moved));
        store.commit(&append(&key, 1, vec![chunk(&key, key.id())])).await.unwrap();
        store.commit(&append(&key, 2, vec![status(&key, TaskState::Completed)])).await.unwrap();
        assert_eq!(load(store, &key).await.unwrap().task.text(), key.id());
    }))
    .await;
    let completed = Query { state: Some(TaskState::Completed), ..everything() };
    assert_eq!(store.list(&completed).await.unwrap().total, 150);
    assert_eq!(store.list(&everything()).await.unwrap().total, 150);
}

pub(super) async fn callers_are_kept_apart(store: &dyn Store) {
    let mine = TaskKey::new("a", "b", "c");
    let mut commit = creation(&mine, "context");
    commit.context_state = Some("mine".into());
    commit.webhook = Some(webhook("hook", "https://example.com"));
    store.commit(&commit).await.unwrap();
    for (tenant, owner) in [("", "b"), ("a", ""), ("ab", ""), ("b", "a"), ("A", "b"), ("a", "b\0")]
    {
        let other = TaskKey::new(tenant, owner, "c");
        assert!(load(store, &other).await.is_none());
        assert!(store.peek(&other).await.unwrap().is_none());
        assert_eq!(store.read(&other, 0, 1).await.unwrap(), None);
        assert_eq!(store.webhooks(&other).await.unwrap(), None);
        assert_eq!(store.context_state(&other, "context").await.unwrap(), None);
        assert!(!store.put_webhook(&other, &webhook("x", "https://example.com")).await.unwrap());
        store.delete_webhook(&other, "hook").await.unwrap();
        for context_id in [None, Some("context".into())] {
            let query =
                Query { tenant: tenant.into(), owner: owner.into(), context_id, ..everything() };
            let page = store.list(&query).await.unwrap();
            assert_eq!((page.tasks.len(), page.total), (0, 0));
        }
        store.commit(&whole(&other, "context", TaskState::Failed)).await.unwrap();
    }
    assert_eq!(load(store, &mine).await.unwrap().head.state, TaskState::Submitted);
    assert_eq!(store.webhooks(&mine).await.unwrap().unwrap().len(), 1);
    assert_eq!(store.context_state(&mine, "context").await.unwrap().unwrap(), "mine");
}

pub(super) async fn any_text_survives(store: &dyn Store) {
    let long: String = (0..5000u32).map(|it| it.wrapping_mul(2_654_435_761).to_string()).collect();
    for text in ["nul\0inside", "'); DROP TABLE tasks; -- $1 ? %_\\", "\u{feff}é\r\n🦀", &long] {
        let key = TaskKey::new(text, text, text);
        let mut commit = whole(&key, text, TaskState::InputRequired);
        let bytes = bytes::Bytes::from_iter(0..=255);
        (commit.progress, commit.context_state) = (Some(bytes.clone()), Some(bytes.clone()));
        (commit.webhook, commit.hold) =
            (Some(webhook(text, text)), Hold::Pause(Some(Duration::ZERO)));
        store.commit(&commit).await.unwrap();

        let stored = load(store, &key).await.unwrap();
        assert_eq!(Some(&stored.task), commit.snapshot.as_deref());
        assert_eq!(stored.progress.as_ref(), Some(&bytes));
        assert_eq!(store.context_state(&key, text).await.unwrap(), Some(bytes));
        assert_eq!(store.read(&key, 0, 9).await.unwrap(), Some(commit.entries));
        let (tenant, owner, context_id) = (text.into(), text.into(), Some(text.into()));
        let page = store.list(&Query { tenant, owner, context_id, ..everything() }).await.unwrap();
        assert_eq!(page.tasks, [(stored.head, stored.task)]);
        eventually("it expires", async || store.expired(9).await.unwrap().contains(&key)).await;
        let claimed = store.claim_deliveries(9, HOUR, Duration::ZERO).await.unwrap();
        assert_eq!((&claimed[0].key, Some(&claimed[0].webhook)), (&key, commit.webhook.as_ref()));
        assert!(load(store, &TaskKey::new(text, text, format!("{text}\0"))).await.is_none());
    }
}

pub(super) async fn leases_run_out_unless_renewed(store: &dyn Store) {
    let keys = ["first", "second", "renewed", "held"].map(key);
    for (key, ttl) in keys.iter().zip([0, 20, 0, u64::MAX]) {
        let hold = Hold::Lease(LEASE, Duration::from_millis(ttl));
        store.commit(&Commit { hold, ..creation(key, "context") }).await.unwrap();
    }
    let [first, second, renewed, _] = keys;
    let leases = [(first.clone(), Lease(8)), (renewed.clone(), LEASE), (key("missing"), LEASE)];
    store.renew(&leases, HOUR).await.unwrap();
    eventually("two expire", async || store.expired(9).await.unwrap().len() >= 2).await;
    assert_eq!(store.expired(9).await.unwrap(), [first.clone(), second.clone()]);
    assert_eq!(store.expired(1).await.unwrap(), std::slice::from_ref(&first));

    let take = |key: &TaskKey| {
        Commit::new(key.clone(), Guard::Expired { at: 1 }, Hold::Lease(Lease(8), HOUR), Vec::new())
    };
    assert_eq!(refusal(store, take(&renewed)).await, Some(Refusal::Moved));
    assert_eq!(refusal(store, take(&first)).await, None);
    // The old owner can neither write nor touch the new lease.
    assert_eq!(refusal(store, append(&first, 1, Vec::new())).await, Some(Refusal::LeaseLost));
    store.renew(&[(first, LEASE)], Duration::ZERO).await.unwrap();
    store.commit(&append(&second, 1, vec![status(&second, TaskState::Failed)])).await.unwrap();
    assert_eq!(store.expired(9).await.unwrap(), []);
}
