//! A caller's flood of calls gives way to other callers. The runtime here has one thread.

use futures_util::future::{join, join_all};
use tokio::time::Instant;

use super::support::*;

/// How many milliseconds late each of `count` simultaneous sends of five seconds is, in order.
async fn delays(sender: &Sender, count: usize) -> Vec<u128> {
    let began = Instant::now();
    let send = async |_| {
        assert_eq!(sender.send("work 5").await.status.state, Completed);
        began.elapsed().as_millis() - 5000
    };
    let mut delays = join_all((0..count).map(send)).await;
    delays.sort_unstable();
    delays
}

fn greedy_and_other() -> [Sender; 2] {
    let engine = Engine::new(agent(script));
    ["greedy", "other"].map(|subject| Sender::of(&engine).subject(subject))
}

#[tokio::test(start_paused = true)]
async fn a_flood_begins_four_calls_at_a_time_and_another_caller_passes_it() {
    let [greedy, other] = greedy_and_other();
    other.send("work").await;
    let (flood, beside) = join(delays(&greedy, 12), delays(&other, 4)).await;
    assert_eq!(flood, [0, 0, 0, 0, 10, 10, 10, 10, 20, 20, 20, 20]);
    assert_eq!(beside, [0; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_has_been_alone_for_a_second_is_not_held_back() {
    let [greedy, other] = greedy_and_other();
    other.send("work").await;
    pass(1.0).await;
    assert_eq!(delays(&greedy, 100).await, [0; 100]);
}

#[tokio::test(start_paused = true)]
async fn an_answered_call_frees_its_place_at_once() {
    let [greedy, other] = greedy_and_other();
    other.send("work").await;
    let began = Instant::now();
    let replies = join_all((0..100).map(|_| greedy.try_send("reply"))).await;
    assert!(replies.iter().all(Result::is_ok));
    assert!(began.elapsed().is_zero());
}

#[tokio::test(start_paused = true)]
async fn no_call_is_held_back_for_over_two_seconds() {
    let [greedy, other] = greedy_and_other();
    other.send("work").await;
    assert_eq!(delays(&greedy, 2000).await.last(), Some(&2000));
}
