//! Turns that wait for a slot, on one replica and in the store.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::support::*;
use crate::{Observation, TenantMap};

fn one_slot() -> Agent {
    agent(script).concurrency(1, 10_000)
}

#[tokio::test(start_paused = true)]
async fn an_idle_replica_takes_a_shared_turn_and_leaves_an_unshared_one() {
    for (is_shared, state) in [(true, Completed), (false, Submitted)] {
        let store = Arc::default();
        let hosted = || if is_shared { one_slot().shared_queue() } else { one_slot() };
        let busy = Sender::of(&replica(hosted(), &Link::to(&store))).who("me");
        let _idle = replica(hosted(), &Link::to(&store));
        let holding = busy.submit("hold").await;
        let id = busy.submit("work").await;
        pass(0.05).await;
        assert_eq!(busy.state(&id).await, state);

        busy.cancel(&holding).await;
        pass(2.0).await;
        assert_eq!(busy.get(&id).await.text(), if is_shared { "no header" } else { "me" });
        assert_eq!(busy.engine.running(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_shared_turn_keeps_its_headers_on_its_own_replica_and_turns_keep_their_order() {
    let order = Heard::new();
    let heard = order.clone();
    let noting = move |request: Request, turn: Turn| {
        heard.push(request.context().header("who").unwrap().to_owned());
        script(request, turn)
    };
    let engine =
        replica(agent(noting).concurrency(1, 10).shared_queue(), &Link::to(&Arc::default()));
    for who in ["a", "b", "c", "d"] {
        Sender::of(&engine).who(who).submit("work 3").await;
    }
    pass(20.0).await;
    assert_eq!(order.all(), ["a", "b", "c", "d"]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_had_not_begun_survives_its_replica_only_if_it_is_shared() {
    for (is_shared, link, state) in [
        (true, Link::to as fn(_) -> _, Completed),
        (true, Link::without_queue, Completed),
        (false, Link::to, Failed),
    ] {
        let store = Box::leak(Box::new(Arc::default()));
        let hosted = || if is_shared { one_slot().shared_queue() } else { one_slot() };
        let doomed = link(store);
        let sender = Sender::of(&replica(hosted(), &doomed));
        let running = sender.submit("hold").await;
        let queued = sender.submit("work").await;
        doomed.cut();
        let sender = Sender::of(&replica(hosted(), &link(store)));
        pass(17.0).await;
        assert_eq!([sender.state(&running).await, sender.state(&queued).await], [Failed, state]);
    }
}

#[tokio::test(start_paused = true)]
async fn one_tenants_backlog_holds_up_no_other_and_costs_no_calls_while_it_waits() {
    let store = Arc::default();
    let tenants = || {
        let tenants = TenantMap::new();
        tenants.insert("full", one_slot().shared_queue()).unwrap();
        tenants.insert("light", one_slot().shared_queue()).unwrap();
        tenants
    };
    let link = Link::to(&store);
    let first = replica(tenants(), &link);
    let _second = replica(tenants(), &Link::to(&store));
    for _ in 0..1000 {
        Sender::of(&first).tenant("full").submit("hold").await;
    }
    let light = Sender::of(&first).tenant("light");
    light.submit("hold").await;
    let id = light.submit("work").await;
    pass(0.05).await;
    assert_eq!(light.state(&id).await, Completed);

    let before = link.calls.load(SeqCst);
    pass(60.0).await;
    assert!(link.calls.load(SeqCst) - before < 300, "a few a second, whatever the backlog");
    assert_eq!(
        crate::store::Store::watchers(&*link).keys().len(),
        3,
        "only the running turns are watched"
    );
}

#[tokio::test(start_paused = true)]
async fn a_place_in_the_queue_is_free_once_its_turn_is_canceled_or_taken() {
    for is_shared in [false, true] {
        let limited = agent(script).concurrency(1, 1);
        let limited = if is_shared { limited.shared_queue() } else { limited };
        let sender = Sender::of(&replica(limited, &Link::to(&Arc::default())));
        sender.submit("hold").await;
        let queued = sender.submit("work").await;
        assert_eq!(sender.try_submit("work").await.unwrap_err().kind(), ErrorKind::RateLimited);
        sender.cancel(&queued).await;
        pass(0.01).await;
        sender.submit("work").await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_observer_hears_of_endings_depths_reruns_and_the_push_backlog() {
    let heard = Heard::new();
    let noted = heard.clone();
    let settings = Settings::default().observer(move |observation: Observation<'_>| {
        noted.push(match observation {
            Observation::TaskEnded { state, .. } => format!("ended {state:?}"),
            Observation::TurnRerun { attempt, .. } => format!("attempt {attempt}"),
            Observation::QueueDepth { turns, .. } => format!("depth {turns}"),
            Observation::PushBacklog { webhooks } => format!("backlog {webhooks}"),
            Observation::AgentHealth { .. } | Observation::AgentRemoved { .. } => return,
        });
        panic!("an observer's bug changes nothing");
    });
    let store = Arc::default();
    let doomed = Link::to(&store);
    Sender::of(&replica(one_slot().rerun(1), &doomed)).submit("hold").await;
    doomed.cut();
    let engine = Engine::with_store(one_slot().rerun(1), Link::to(&store), settings);
    let sender = Sender::of(&engine);
    sender.submit("work 3").await;
    sender.submit("work").await;
    sender.submit("work").await;
    sender.try_send("reply").await.unwrap();
    pass(20.0).await;
    let heard = heard.all();
    for line in ["depth 3", "depth 0", "attempt 2", "backlog 0"] {
        assert!(heard.iter().any(|it| it == line), "{line} is not in {heard:?}");
    }
    assert_eq!(heard.iter().filter(|it| *it == "ended Completed").count(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_fills_the_queue_neither_locks_out_another_nor_goes_first_with_it_all() {
    let engine = replica(agent(script).concurrency(1, 160), &Link::to(&Arc::default()));
    let [alice, bob] = ["alice", "bob"].map(|subject| Sender::of(&engine).subject(subject));
    for _ in 0..=160 {
        alice.submit("work 10").await;
    }
    assert_eq!(alice.try_submit("work").await.unwrap_err().kind(), ErrorKind::RateLimited);
    let first = bob.submit("work").await;
    for _ in 0..3 {
        bob.submit("work").await;
    }
    assert_eq!(bob.try_submit("work").await.unwrap_err().kind(), ErrorKind::RateLimited);
    pass(18.0 * 10.0).await;
    assert_eq!(bob.state(&first).await, Completed);
}
