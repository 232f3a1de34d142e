//! Checks of the optional [`Oversight`].

use a2akit_core::TaskState::{Canceled, Completed, Failed, InputRequired, Submitted, Working};

use super::*;

fn ids(found: &[Found]) -> Vec<&str> {
    found.iter().map(|found| found.key.id()).collect()
}

fn search_all() -> Search {
    let states = vec![Submitted, Working, Completed, Failed, Canceled, InputRequired];
    Search { states, limit: 1000, ..Search::default() }
}

/// Stores a direct reply, which is not listed.
async fn reply(store: &dyn Store, key: &TaskKey) {
    let mut commit = whole(key, "replies", Completed);
    commit.entries[2].mark = Some(Mark::Reply);
    store.commit(&commit).await.unwrap();
}

async fn usage(oversight: &dyn Oversight, span: Span, subject: Option<&str>) -> Tally {
    let subject = subject.map(Into::into);
    let query = UsageQuery { span, subject, limit: 100, ..UsageQuery::default() };
    let mut sum = Tally::default();
    for row in oversight.usage(&query).await.unwrap() {
        assert_eq!(row.start % span.millis(), 0);
        sum += row.tally;
    }
    sum
}

pub(super) async fn a_search_pages_across_callers(store: &dyn Store) {
    let Some(oversight) = store.oversight() else { return };
    let mut all = Vec::new();
    for number in 0..24 {
        let (tenant, owner) = (["", "sales"][number % 2], ["ann", "bob", ""][number % 3]);
        let key = TaskKey::new(tenant, owner, format!("task{number}"));
        let commit = whole(&key, "context", [Completed, Completed, Failed, Working][number / 6]);
        let head = store.commit(&commit).await.unwrap();
        all.push(Found::new(key, head, commit.created().unwrap()));
    }
    reply(store, &TaskKey::new("sales", "ann", "hidden")).await;
    let all = Found::merge(all, usize::MAX);

    for tenant in [None, Some(""), Some("sales"), Some("nobody")] {
        for subject in [None, Some("ann"), Some("")] {
            for states in [search_all().states, vec![Failed], vec![Working, Completed]] {
                let matches = |Found { key, head, .. }: &&Found| {
                    tenant.is_none_or(|it| it == key.tenant())
                        && subject.is_none_or(|it| it == key.owner())
                        && states.contains(&head.state)
                };
                let wanted = Vec::from_iter(all.iter().filter(matches).cloned());
                let (tenant, subject) = (tenant.map(Into::into), subject.map(Into::into));
                let mut search = Search { tenant, subject, states, below: None, limit: 5 };
                for expected in wanted.chunks(5).chain([&[][..]]) {
                    let page = oversight.search(&search).await.unwrap();
                    assert_eq!(page, expected, "{search:?}");
                    search.below = page.last().map(|it| (it.head.updated, it.key.id().into()));
                }
            }
        }
    }
    assert_eq!(oversight.find(all[7].key.id()).await.unwrap().as_ref(), Some(&all[7]));
    assert_eq!(oversight.find("hidden").await.unwrap(), None);
    assert_eq!(oversight.find("missing").await.unwrap(), None);
}

pub(super) async fn workloads_and_usage_follow_commits(store: &dyn Store) {
    let Some(oversight) = store.oversight() else { return };
    let ann = |id| TaskKey::new("tenant", "ann", id);
    store.commit(&creation(&ann("queued"), "context")).await.unwrap();
    store.commit(&whole(&ann("running"), "context", Working)).await.unwrap();
    let mut asking = whole(&key("asking"), "context", InputRequired);
    asking.hold = Hold::Pause(None);
    store.commit(&asking).await.unwrap();
    let failed = store.commit(&whole(&key("failed"), "context", Failed)).await.unwrap();
    let expected = Workload { tenant: "tenant".into(), queued: 1, running: 1, waiting: 1 };
    assert_eq!(oversight.workloads().await.unwrap(), [expected]);

    let cancel = append(&ann("running"), 3, vec![status(&ann("running"), Canceled)]);
    let canceled = store.commit(&cancel).await.unwrap();
    store.commit(&cancel).await.unwrap_err();
    let of_ann = Tally { started: 2, canceled: 1, bytes: canceled.bytes, ..Tally::default() };
    assert_eq!(usage(oversight, Span::Day, Some("ann")).await, of_ann);
    let of_all = usage(oversight, Span::Minute, None).await;
    assert_eq!(of_all, usage(oversight, Span::Day, None).await);
    assert_eq!((of_all.started, of_all.failed, of_all.answers), (4, 1, 2));
    assert_eq!(of_all.bytes, canceled.bytes + failed.bytes);

    let later = UsageQuery { from: i64::MAX, limit: 100, ..UsageQuery::default() };
    let elsewhere = UsageQuery { from: 0, tenant: Some("other".into()), ..later.clone() };
    for query in [later, elsewhere] {
        assert_eq!(oversight.usage(&query).await.unwrap(), []);
    }
}

pub(super) async fn a_cursor_shows_its_last_error(store: &dyn Store) {
    let Some(oversight) = store.oversight() else { return };
    let mut commit = whole(&key("task"), "context", Completed);
    commit.webhook = Some(webhook("hook", "https://example.com"));
    store.commit(&commit).await.unwrap();
    let mut delivery = store.claim_deliveries(1, HOUR, Duration::ZERO).await.unwrap().remove(0);
    (delivery.cursor, delivery.failures, delivery.error) = (1, 2, Some("refused".into()));
    assert!(store.update_delivery(&delivery, HOUR, false).await.unwrap());
    delivery.error = None;
    assert!(store.update_delivery(&delivery, HOUR, true).await.unwrap());

    let [cursor] = &oversight.cursors(&key("task")).await.unwrap()[..] else { panic!() };
    assert_eq!(cursor.webhook, delivery.webhook);
    assert_eq!((cursor.behind, cursor.failures), (2, 2));
    assert_eq!(cursor.last_error.as_deref(), Some("refused"));
    assert!(cursor.due_in > HOUR / 2 && cursor.due_in <= HOUR);
}

pub(super) async fn the_audit_log_is_paged(store: &dyn Store) {
    let Some(oversight) = store.oversight() else { return };
    let time = Timestamp::now().to_millis();
    let entry = |action: &str| AuditEntry { time, action: action.into(), ..AuditEntry::default() };
    for action in ["first", "second\0", "third"] {
        oversight.audit(&entry(action)).await.unwrap();
    }
    store.sweep().await.unwrap();
    let newest = oversight.audit_log(u64::MAX, 2).await.unwrap();
    let rest = oversight.audit_log(newest[1].0, 2).await.unwrap();
    let entries = Vec::from_iter(newest.into_iter().chain(rest).map(|(_, entry)| entry));
    assert_eq!(entries, ["third", "second\0", "first"].map(entry));
}

pub(super) async fn an_erasure_takes_one_callers_data(store: &dyn Store) {
    let Some(oversight) = store.oversight() else { return };
    let ann = |tenant, id: &str| TaskKey::new(tenant, "ann", id);
    let bobs = TaskKey::new("one", "bob", "bobs");
    for key in [&ann("one", "hooked"), &bobs] {
        let mut commit = whole(key, "context", Completed);
        commit.webhook = Some(webhook("hook", "https://example.com"));
        commit.context_state = Some("remembered".into());
        store.commit(&commit).await.unwrap();
    }
    let many = (0..300).map(|number| whole(&ann("one", &number.to_string()), "context", Failed));
    let many = Vec::from_iter(many);
    futures_util::future::try_join_all(many.iter().map(|it| store.commit(it))).await.unwrap();
    reply(store, &ann("replies", "hidden")).await;
    let running = ann("two", "running");
    store.commit(&whole(&running, "context", Working)).await.unwrap();
    store.sweep().await.unwrap();

    let erasure = Erasure::new("ann", Timestamp::now().to_millis());
    oversight.begin_erasure(&Erasure::new("ann", 0)).await.unwrap();
    oversight.begin_erasure(&erasure).await.unwrap();
    assert_eq!(oversight.erasures().await.unwrap(), std::slice::from_ref(&erasure));
    tokio::time::sleep(Duration::from_millis(5)).await;
    store.commit(&whole(&ann("one", "later"), "another", Working)).await.unwrap();

    assert_eq!(oversight.erase(&erasure, 0).await.unwrap(), Erased::Tasks(0));
    let mut removed = 0;
    while let Erased::Tasks(count @ 1..) = oversight.erase(&erasure, i64::MAX).await.unwrap() {
        removed += count;
    }
    assert_eq!(removed, 302);
    assert_eq!(oversight.unfinished(&erasure, 10).await.unwrap(), std::slice::from_ref(&running));
    store.commit(&append(&running, 3, vec![status(&running, Canceled)])).await.unwrap();
    assert_eq!(oversight.erase(&erasure, i64::MAX).await.unwrap(), Erased::Tasks(1));
    assert_eq!(oversight.erase(&erasure, i64::MAX).await.unwrap(), Erased::All);

    store.sweep().await.unwrap();
    assert_eq!(oversight.erasures().await.unwrap(), []);
    assert_eq!(ids(&oversight.search(&search_all()).await.unwrap()), ["later", "bobs"]);
    assert!(load(store, &ann("replies", "hidden")).await.is_none());
    assert_eq!(store.context_state(&ann("one", ""), "context").await.unwrap(), None);
    assert!(store.context_state(&bobs, "context").await.unwrap().is_some());
    let due = store.claim_deliveries(10, HOUR, Duration::ZERO).await.unwrap();
    assert_eq!(Vec::from_iter(due.into_iter().map(|delivery| delivery.key)), [bobs]);
    assert_eq!(usage(oversight, Span::Day, Some("ann")).await, Tally::default());
    assert_eq!(usage(oversight, Span::Day, Some("bob")).await.completed, 1);
    let anns = Query { tenant: "one".into(), owner: "ann".into(), ..everything() };
    assert_eq!(store.list(&anns).await.unwrap().total, 1);
}
