use std::pin::pin;

use futures_util::FutureExt;

use super::*;

async fn begin(link: &Arc<Link>) -> Channel {
    link.begin(|_| Ok(b"run\n".into())).await.unwrap().unwrap()
}

fn is_taken_at_once(link: &Link, turn: u64, bytes: usize) -> bool {
    matches!(link.deliver(turn, &vec![b'x'; bytes]).now_or_never(), Some(Delivery::Prompt))
}

#[tokio::test]
async fn a_turn_that_keeps_to_its_credit_never_holds_up_the_reader() {
    let link = Link::new();
    let (_slow, _other) = (begin(&link).await, begin(&link).await);
    assert!(is_taken_at_once(&link, 1, CREDIT - 1));
    assert!(is_taken_at_once(&link, 1, 10 * CREDIT), "a line may be longer than what is left");
    assert!(is_taken_at_once(&link, 1, 20), "an ending needs no credit");
    assert!(is_taken_at_once(&link, 2, 20));
}

#[tokio::test]
async fn a_turn_that_ignores_its_credit_holds_up_the_reader_until_it_catches_up() {
    let link = Link::new();
    let mut channel = begin(&link).await;
    assert!(is_taken_at_once(&link, 1, CREDIT) && is_taken_at_once(&link, 1, 1));
    let mut next = pin!(link.deliver(1, b"x"));
    assert!(next.as_mut().now_or_never().is_none());

    let taken = channel.receive().await.ok().unwrap().len();
    channel.credit(taken);
    assert!(matches!(next.await, Delivery::Delayed));
    let credit = to_worker::credit(1, CREDIT + 1);
    assert_eq!(link.next_batch().await, [b"run\n", &credit[..]].concat());
}

#[tokio::test]
async fn all_the_inboxes_share_one_bound_and_a_turns_end_frees_its_part() {
    let link = Link::new();
    let (first, _second) = (begin(&link).await, begin(&link).await);
    assert!(is_taken_at_once(&link, 1, HELD_BYTES));
    assert!(!is_taken_at_once(&link, 2, 1));
    drop(first);
    assert!(is_taken_at_once(&link, 2, 1));
}

#[tokio::test]
async fn a_turn_waits_for_room_in_the_outbox_and_is_not_sent_to_a_dead_worker() {
    let link = Link::new();
    let long = |_| Ok(vec![b'x'; OUTBOX_BYTES]);
    let _first = link.begin(long).await.unwrap();
    let mut second = pin!(link.begin(long));
    assert!(second.as_mut().now_or_never().is_none());
    assert_eq!(link.next_batch().await.len(), OUTBOX_BYTES);
    let mut second = second.await.unwrap().unwrap();

    let mut third = pin!(link.begin(long));
    assert!(third.as_mut().now_or_never().is_none());
    link.close();
    assert!(third.await.unwrap().is_none());
    assert!(matches!(second.receive().await, Err(Cut::Crash)));
}
