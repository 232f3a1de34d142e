//! Checks of webhooks and their deliveries.

use futures_util::future::join_all;

use super::*;

const NOW: Duration = Duration::ZERO;

async fn claim(store: &dyn Store, ttl: Duration, early: Duration) -> Vec<Delivery> {
    store.claim_deliveries(9, ttl, early).await.unwrap()
}

pub(super) async fn configs_are_kept_by_id(store: &dyn Store) {
    let key = key("task");
    store.commit(&creation(&key, "context")).await.unwrap();
    for (id, url) in [("é", "1"), ("a", "2"), ("B", "3"), ("a", "4"), ("gone", "5")] {
        assert!(store.put_webhook(&key, &webhook(id, url)).await.unwrap());
    }
    store.delete_webhook(&key, "gone").await.unwrap();
    store.delete_webhook(&key, "gone").await.unwrap();
    let wanted = [webhook("B", "3"), webhook("a", "4"), webhook("é", "1")];
    assert_eq!(store.webhooks(&key).await.unwrap().unwrap(), wanted);
    assert!(claim(store, HOUR, NOW).await.is_empty(), "a new webhook begins at the head");

    let head = store.commit(&append(&key, 1, vec![chunk(&key, "a")])).await.unwrap();
    assert!(head.has_webhooks);
    assert_eq!(store.claim_deliveries(0, HOUR, NOW).await.unwrap().len(), 0);
    assert_eq!(store.claim_deliveries(2, HOUR, NOW).await.unwrap().len(), 2);
    let last = claim(store, HOUR, NOW).await.remove(0);

    // A replacement keeps the cursor and ends the lease.
    let replacement = webhook(&last.webhook.config.id, "6");
    store.put_webhook(&key, &replacement).await.unwrap();
    assert!(!store.update_delivery(&last, NOW, false).await.unwrap());
    let again = claim(store, HOUR, NOW).await.remove(0);
    assert_eq!((&again.webhook, again.cursor), (&replacement, 1));
    store.delete_webhook(&key, &replacement.config.id).await.unwrap();
    assert!(!store.update_delivery(&again, NOW, false).await.unwrap());
}

pub(super) async fn one_claim_holds_a_webhook(store: &dyn Store) {
    let key = key("task");
    let webhook = Some(webhook("hook", "https://example.com"));
    store.commit(&Commit { webhook, ..creation(&key, "context") }).await.unwrap();
    let mut claimed = join_all((0..8).map(|_| claim(store, HOUR, HOUR * 2))).await.concat();
    assert_eq!(claimed.len(), 1);
    let mut first = claimed.remove(0);
    assert_eq!((&first.key, first.cursor, first.failures), (&key, 0, 0));

    // Its lease runs out, and another takes over.
    assert!(store.update_delivery(&first, NOW, false).await.unwrap());
    let mut second = claim(store, HOUR, NOW).await.remove(0);
    (first.cursor, second.cursor) = (1, 1);
    assert!(!store.update_delivery(&first, NOW, true).await.unwrap());

    // What is committed while it is leased is still pending afterwards.
    store.commit(&append(&key, 1, vec![chunk(&key, "a")])).await.unwrap();
    assert!(claim(store, HOUR, NOW).await.is_empty());
    assert!(store.update_delivery(&second, NOW, true).await.unwrap());
    let mut third = claim(store, HOUR, NOW).await.remove(0);
    assert_eq!(std::mem::replace(&mut third.cursor, 2), 1);
    assert!(store.update_delivery(&third, NOW, true).await.unwrap());
    assert!(claim(store, HOUR, HOUR).await.is_empty());
}

pub(super) async fn retries_wait_their_turn(store: &dyn Store) {
    let key = key("task");
    let webhook = Some(webhook("hook", "https://example.com"));
    store.commit(&Commit { webhook, ..creation(&key, "context") }).await.unwrap();
    let failed = Delivery { failures: 3, ..claim(store, HOUR, NOW).await.remove(0) };
    assert!(store.update_delivery(&failed, HOUR, true).await.unwrap());
    store.commit(&append(&key, 1, vec![chunk(&key, "a")])).await.unwrap();
    assert!(claim(store, HOUR, HOUR / 2).await.is_empty());
    let early = claim(store, HOUR, HOUR * 2).await;
    assert_eq!((early.len(), early[0].cursor, early[0].failures), (1, 0, 3));
}

pub(super) async fn a_task_takes_no_more_than_its_limit(store: &dyn Store) {
    let key = key("task");
    let put = async |id: &str, limit| {
        store.put_webhook_within(&key, &webhook(id, "url"), limit).await.unwrap()
    };
    assert_eq!(put("a", 1).await, WebhookPut::NoTask);
    store.commit(&creation(&key, "context")).await.unwrap();
    assert_eq!(put("a", 0).await, WebhookPut::Full);
    assert!(!load(store, &key).await.unwrap().head.has_webhooks);
    assert_eq!(put("a", 1).await, WebhookPut::Added);
    assert_eq!(put("a", 1).await, WebhookPut::Replaced);
    assert_eq!(put("b", 1).await, WebhookPut::Full);
    assert!(load(store, &key).await.unwrap().head.has_webhooks);

    let rivals = join_all((0..20).map(async |id| put(&id.to_string(), 4).await)).await;
    let added = rivals.iter().filter(|put| **put == WebhookPut::Added).count();
    assert!(added <= 3, "{added} were added");
    assert_eq!(store.webhooks(&key).await.unwrap().unwrap().len(), 1 + added);
}
