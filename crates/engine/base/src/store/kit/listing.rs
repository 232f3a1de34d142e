//! Checks of listing, against a plain filter over all tasks.

use super::*;

pub(super) async fn pages_hold_each_match_once(store: &dyn Store) {
    let states = [TaskState::Completed, TaskState::Working, TaskState::AuthRequired];
    let mut all = Vec::new();
    for number in 0..30 {
        let key = key(&format!("{}{number}", ["b", "é", "B", "a"][number % 4]));
        let mut commit = whole(&key, ["one", "two"][number % 2], states[number % 3]);
        // In the past, several tasks share one time, and their ids order them.
        let mut status = TaskStatus::new(states[number % 3], None);
        status.timestamp = Timestamp::from_millis(1000 + number as i64 * 7 % 4);
        let mark = (number % 9 == 0).then_some(Mark::Reply);
        commit.entries[2] = Entry::new(TaskStatusUpdateEvent::new(key.id(), "", status), mark);
        let task = fold(Task::default(), &commit.entries);
        commit.snapshot = Some(Arc::new(task.clone()));
        all.push((store.commit(&commit).await.unwrap(), task));
    }
    all.sort_by(|a, b| (b.0.updated, &b.1.id).cmp(&(a.0.updated, &a.1.id)));

    let contexts = [(None, false), (Some("one"), false), (Some("one"), true), (Some("no"), false)];
    for (context_id, unlisted) in contexts {
        for state in [None, Some(TaskState::Completed), Some(TaskState::Failed)] {
            for updated_from in [None, Some(all[12].0.updated)] {
                let context_id = context_id.map(String::from);
                let query =
                    Query { context_id, unlisted, state, updated_from, limit: 4, ..everything() };
                check(store, query, &all).await;
            }
        }
    }
    let bare = store.list(&Query { artifacts: false, ..everything() }).await.unwrap();
    assert!(bare.tasks.len() == 26 && bare.tasks.iter().all(|(_, task)| task.history.len() == 1));
}

async fn check(store: &dyn Store, mut query: Query, all: &[(Head, Task)]) {
    let matches = |(head, task): &&(Head, Task)| {
        (head.listed || query.unlisted)
            && query.context_id.as_ref().is_none_or(|id| *id == task.context_id)
            && query.state.is_none_or(|state| state == head.state)
            && query.updated_from.is_none_or(|from| head.updated >= from)
    };
    let wanted: Vec<_> = all.iter().filter(matches).cloned().collect();
    let mut rest = &wanted[..];
    loop {
        let page = store.list(&query).await.unwrap();
        let these = rest.split_off(..rest.len().min(query.limit)).unwrap();
        assert_eq!(page.tasks, these, "{query:?}");
        assert_eq!((page.total, page.more), (wanted.len() as u64, !rest.is_empty()), "{query:?}");
        let Some((head, task)) = these.last().filter(|_| page.more) else { return };
        query.below = Some((head.updated, task.id.clone()));
    }
}

pub(super) async fn totals_follow_changes_of_state(store: &dyn Store) {
    let key = key("task");
    let totals = async || {
        let mut totals = Vec::new();
        for state in [None, Some(TaskState::Working), Some(TaskState::Completed)] {
            totals.push(store.list(&Query { state, ..everything() }).await.unwrap().total);
        }
        totals
    };
    let mut hidden = creation(&key, "context");
    hidden.entries[0].mark = Some(Mark::Provisional);
    store.commit(&hidden).await.unwrap();
    assert_eq!(totals().await, [0, 0, 0]);
    for (at, state, wanted) in [
        (1, TaskState::Working, [1, 1, 0]),
        (2, TaskState::Working, [1, 1, 0]),
        (3, TaskState::Completed, [1, 0, 1]),
    ] {
        store.commit(&append(&key, at, vec![status(&key, state)])).await.unwrap();
        assert_eq!(totals().await, wanted);
    }
}

pub(super) async fn a_recent_list_has_the_last_messages(store: &dyn Store) {
    let mut author = Author::new("tenant", "owner", "task", "first");
    author.converse(store, 12).await;
    for messages in [0, 1, 20, 99] {
        let (_, task) = store.list_recent(&everything(), messages).await.unwrap().tasks.remove(0);
        let whole = &author.task;
        assert!(task.history.len() >= messages.min(whole.history.len()));
        assert!(whole.history.ends_with(&task.history));
        assert_eq!((&task.status, &task.artifacts), (&whole.status, &whole.artifacts));
    }
}
