//! The memory store's bounds, held to a counting allocator where they are about bytes.

use a2akit_core::{Artifact, ErrorKind, Part, TaskArtifactUpdateEvent, TaskState};
use allocation_counter::measure;
use futures_util::FutureExt;
use serde_json::json;

use super::MemoryStore;
use crate::store::kit::Author;
use crate::store::{CommitError, Query, Retention, Store, TaskKey};

const LIMIT: u64 = 4 << 20;

/// The memory store never waits.
fn now<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().unwrap()
}

fn bounded() -> MemoryStore {
    MemoryStore::new(Retention { bytes_in_memory: LIMIT, ..Retention::default() })
}

fn held(store: &MemoryStore) -> u64 {
    store.tasks.lock().ledger.store.holding.total().bytes
}

fn has(store: &MemoryStore, key: &TaskKey) -> bool {
    now(store.peek(key)).unwrap().is_some()
}

/// Whether the store took what was gathered. If not, it must have said when to try again.
fn accepts(store: &MemoryStore, author: &mut Author) -> bool {
    let commit = author.take();
    match now(author.store(store, commit)) {
        Ok(_) => true,
        Err(CommitError::Failed(error)) => {
            assert!(error.kind() == ErrorKind::Unavailable && error.retry_after().is_some());
            false
        }
        Err(refusal) => panic!("{refusal:?}"),
    }
}

fn finish(store: &MemoryStore, tenant: &str, owner: &str, id: usize, text: &str) -> TaskKey {
    let mut author = Author::new(tenant, owner, &id.to_string(), text);
    now(author.status(TaskState::Completed, "").end_turn(store));
    author.key
}

#[test]
fn the_ledger_is_true_to_within_a_factor_of_two() {
    type Fill = fn(&MemoryStore, &mut Author);
    let loads: [(&str, Fill); 7] = [
        ("bare", |_, _| {}),
        ("turns", |store, author| now(author.converse(store, 10))),
        ("tokens", |_, author| (0..500).for_each(|_| _ = author.chunk("token "))),
        ("objects", |_, author| {
            let part = Part::data(json!(vec![json!({"a": 1}); 100]));
            let id = author.key.id().to_owned();
            author.event(TaskArtifactUpdateEvent::new(&id, &id, Artifact::new("table", [part])));
        }),
        ("webhooks", |store, author| {
            for id in 0..16 {
                now(author.webhook(&id.to_string().repeat(500)).commit(store));
            }
        }),
        ("private record", |store, author| {
            let mut commit = author.take();
            commit.progress = Some(vec![0; 20_000].into());
            now(author.store(store, commit)).unwrap();
        }),
        ("context state", |store, author| {
            let mut commit = author.take();
            commit.context_state = Some(vec![0; 20_000].into());
            now(author.store(store, commit)).unwrap();
        }),
    ];
    for (name, fill) in loads {
        for (state, callers) in
            [(TaskState::InputRequired, 1), (TaskState::Canceled, 1), (TaskState::Canceled, 150)]
        {
            let store = MemoryStore::default();
            let allocated = measure(|| {
                for id in 0..150 {
                    let mut author =
                        Author::new("", &(id % callers).to_string(), &id.to_string(), "hello");
                    fill(&store, &mut author);
                    now(author.status(state, "").commit(&store));
                }
                now(store.sweep()).unwrap();
            });
            let ratio = allocated.bytes_current as f64 / held(&store) as f64;
            assert!((0.5..2.0).contains(&ratio), "{name}, {state}, {callers} callers: {ratio}");
        }
    }
}

#[test]
fn the_ledger_is_empty_when_the_store_is() {
    let store = MemoryStore::new(Retention { finished_tasks: 0, ..Retention::default() });
    let mut author = Author::new("", "", "task", "hello");
    let mut commit = author.webhook("hook").take();
    commit.context_state = Some("state".into());
    now(author.store(&store, commit)).unwrap();
    now(author.status(TaskState::Failed, "").commit(&store));
    now(store.delete_webhook(&author.key, "hook")).unwrap();
    now(store.sweep()).unwrap();
    assert_eq!(held(&store), 0);
}

#[test]
fn a_turn_and_a_list_cost_the_same_however_long_the_task_is() {
    let costs = |turns| {
        let store = MemoryStore::default();
        let mut author = Author::new("", "", "task", "hello");
        let conversation = measure(|| now(author.converse(&store, turns)));
        let list = || {
            let query = Query { limit: 9, ..Query::default() };
            measure(|| assert_eq!(now(store.list_recent(&query, 2)).unwrap().tasks.len(), 1))
                .bytes_total
        };
        let paused = list();
        now(author.status(TaskState::Canceled, "").commit(&store));
        (conversation.bytes_total, paused, list())
    };
    let (short, short_paused, short_ended) = costs(500);
    let (long, long_paused, long_ended) = costs(5000);
    assert!(long <= 15 * short, "{long} and {short}");
    assert_eq!((long_paused, long_ended), (short_paused, short_ended));
    assert!(long_paused.max(long_ended) < 16 << 10, "{long_paused} and {long_ended}");
}

#[test]
fn a_canceled_task_is_as_cheap_to_read_as_a_completed_one() {
    let store = MemoryStore::default();
    let [completed, canceled] = ["a", "b"].map(|id| {
        let mut author = Author::new("", "", id, "hello");
        (0..5000).for_each(|_| _ = author.chunk("token "));
        now(author.status(TaskState::Working, "").commit(&store));
        match id {
            "a" => now(author.status(TaskState::Completed, "").end_turn(&store)),
            _ => now(author.status(TaskState::Canceled, "").commit(&store)),
        };
        measure(|| assert!(now(store.load(&author.key)).unwrap().is_some())).count_total
    });
    assert_eq!(canceled, completed);
}

#[test]
fn a_task_cannot_outgrow_the_store_and_can_always_end() {
    let store = bounded();
    let mut author = Author::new("", "", "task", "hello");
    let text = "x".repeat(100_000);
    while accepts(&store, author.chunk(&text)) {
        assert!(held(&store) <= LIMIT);
    }
    assert!(held(&store) > LIMIT * 3 / 4);
    assert!(!accepts(&store, author.webhook(&text)));
    let mut saving = author.take();
    saving.progress = Some(text.repeat(2).into());
    assert!(now(store.commit(&saving)).is_err());

    assert!(accepts(&store, author.status(TaskState::Canceled, &text.repeat(2))));
    finish(&store, "", "", 0, &text);
    assert!(held(&store) <= LIMIT);
}

#[test]
fn paused_tasks_leave_room_for_others_and_spare_their_finished_ones() {
    let text = "x".repeat(20_000);
    for callers in [1, 1000] {
        let store = bounded();
        let neighbours = [("shared", "bob"), ("other", "")];
        let kept = neighbours.map(|(tenant, owner)| finish(&store, tenant, owner, 0, &text));
        for id in 0.. {
            let mut author =
                Author::new("shared", &(id % callers).to_string(), &id.to_string(), &text);
            if !accepts(&store, author.status(TaskState::InputRequired, "")) {
                break;
            }
        }
        let needed = store.tasks.lock().ledger.store.holding.needed.bytes;
        let share = if callers == 1 { LIMIT * 4 / 5 } else { LIMIT * 8 / 9 };
        assert!((share - LIMIT / 50..=share).contains(&needed), "{callers}: {needed}");
        finish(&store, "other", "", 1, &text);
        if callers == 1 {
            finish(&store, "shared", "bob", 1, &text);
        }
        assert!(kept.iter().all(|key| has(&store, key)));
    }
}

#[test]
fn paused_tasks_leave_room_for_others_by_count() {
    let store = MemoryStore::new(Retention { tasks_in_memory: 100, ..Retention::default() });
    let pauses = |id: &usize| accepts(&store, &mut Author::new("", "alice", &id.to_string(), ""));
    assert_eq!((0..100).take_while(pauses).count(), 80);
    finish(&store, "", "bob", 0, "");
}

#[test]
fn large_finished_tasks_push_out_only_their_callers_own() {
    let store = bounded();
    let text = "x".repeat(100_000);
    let kept: Vec<_> = (0..10).map(|id| finish(&store, "", "bob", id, &text)).collect();
    let flood: Vec<_> = (0..200).map(|id| finish(&store, "", "alice", id, &text)).collect();
    assert!(held(&store) <= LIMIT);
    assert!(kept.iter().all(|key| has(&store, key)));
    assert!(!has(&store, &flood[0]) && has(&store, &flood[199]));
}
