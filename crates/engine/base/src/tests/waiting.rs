//! Signals and timers.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::StreamExt;

use super::support::*;
use crate::store::TaskKey;
use crate::{SignalError, Signaled};

/// Notes each turn, and waits again until it is signaled `"done"`. A message `VERB SECONDS` sets a
/// timer, and `slow` takes five seconds first.
fn waiter(turns: &Heard<String>) -> Agent {
    let turns = turns.clone();
    agent(move |request: Request, turn: Turn| async move {
        let work = turn.start().await?;
        let signal = request.signal::<String>()?;
        turns.push(format!("{:?} {}", request.cause(), signal.clone().unwrap_or(request.text())));
        let text = request.text();
        let (verb, seconds) = text.split_once(' ').unwrap_or((&text, ""));
        let is_message = request.cause() == Cause::Message;
        if verb == "slow" && is_message {
            pass(5.0).await;
        }
        let outcome = match (signal.as_deref(), verb) {
            (Some("done"), _) => work.complete(),
            (_, "ask") => work.ask("which?"),
            _ => work.wait(),
        };
        Ok(match seconds.parse() {
            Ok(seconds) if is_message => outcome.wake_after(Duration::from_secs(seconds)),
            _ => outcome,
        })
    })
}

#[tokio::test(start_paused = true)]
async fn a_signal_wakes_a_task_once_for_each_id_on_any_replica_and_no_caller_sees_it() {
    let (store, turns) = (Arc::default(), Heard::new());
    let doomed = Link::to(&store);
    let id = Sender::of(&replica(waiter(&turns), &doomed)).subject("alice").submit("wait").await;
    pass(0.1).await;
    doomed.cut();
    let engine = replica(waiter(&turns), &Link::to(&store));
    let sender = Sender::of(&engine).subject("alice");
    pass(60.0).await;
    assert_eq!(sender.state(&id).await, Working);
    assert_eq!((engine.running(), engine.settings().budget.used()), (0, 0));

    let mut request = SubscribeToTaskRequest::default();
    request.id.clone_from(&id);
    let events = engine.subscribe_to_task(sender.context.clone(), request).await.unwrap().value;
    let key: TaskKey = serde_json::from_value(serde_json::json!(sender.key(&id))).unwrap();
    let both =
        tokio::join!(engine.signal(&key, "1", &"a secret"), engine.signal(&key, "1", &"a copy"));
    assert_eq!((both.0.unwrap(), both.1.unwrap()), (Signaled::Delivered, Signaled::Repeated));
    pass(1.0).await;
    assert_eq!(engine.signal(&key, "1", &"again").await.unwrap(), Signaled::Repeated);
    engine.signal(&key, "2", &"done").await.unwrap();
    let events: Vec<_> = events.map(|item| item.unwrap().event).collect().await;
    assert_eq!(turns.all(), ["Message wait", "Signal a secret", "Signal done"]);
    assert!(events.iter().all(|event| matches!(event.state(), Some(Working | Completed))));
    let seen = serde_json::to_string(&(events, sender.get(&id).await)).unwrap();
    assert!(!seen.contains("secret"));
}

#[tokio::test(start_paused = true)]
async fn inputs_that_come_during_a_turn_each_get_one_in_order() {
    let turns = Heard::new();
    let engine = replica(waiter(&turns), &Link::to(&Arc::default()));
    let sender = Sender::of(&engine);
    let id = sender.submit("slow").await;
    engine.signal(&sender.key(&id), "1", &"first").await.unwrap();
    sender.submit(to(&id, "second")).await;
    engine.signal(&sender.key(&id), "2", &"done").await.unwrap();
    pass(6.0).await;
    assert_eq!(turns.all(), ["Message slow", "Signal first", "Message second", "Signal done"]);
    assert_eq!(sender.get(&id).await.history.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_signal_that_cannot_be_taken_says_why() {
    let engine = replica(waiter(&Heard::new()), &Link::to(&Arc::default()));
    let sender = Sender::of(&engine);
    let id = sender.submit("slow").await;
    let key = sender.key(&id);
    let refusal = async |key: &TaskKey, id: &str, value: &str| {
        engine.signal(key, id, &value).await.unwrap_err()
    };
    let failed_as =
        |error, kind| matches!(error, SignalError::Failed(error) if error.kind() == kind);

    assert!(matches!(refusal(&sender.key("none"), "1", "").await, SignalError::Missing));
    assert!(matches!(
        refusal(&TaskKey::new("", "other", &id), "1", "").await,
        SignalError::Missing
    ));
    assert!(failed_as(refusal(&key, &"x".repeat(1025), "").await, ErrorKind::TooLarge));
    assert!(failed_as(refusal(&key, "1", &"x".repeat(1 << 20)).await, ErrorKind::TooLarge));
    for number in 0..32 {
        engine.signal(&key, &number.to_string(), &"").await.unwrap();
    }
    assert!(failed_as(refusal(&key, "33rd", "").await, ErrorKind::RateLimited));
    sender.cancel(&id).await;
    assert!(matches!(refusal(&key, "late", "").await, SignalError::Ended(Canceled)));
}

#[tokio::test(start_paused = true)]
async fn a_signal_from_a_replica_without_the_agent_waits_for_one_with_it() {
    for connect in [Link::to, Link::without_queue] {
        let (store, turns) = (Arc::default(), Heard::new());
        let sender = Sender::of(&replica(waiter(&turns), &connect(&store)));
        let id = sender.send("ask").await.id;
        let bare = replica(crate::TenantMap::new(), &connect(&store));
        bare.signal(&sender.key(&id), "1", &"done").await.unwrap();
        pass(1.0).await;
        assert_eq!(sender.state(&id).await, Completed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_outlives_its_replica_and_the_idle_timeout_and_fires_once() {
    for (text, state) in [("wait 100", Working), ("ask 100", InputRequired)] {
        let (store, turns) = (Arc::default(), Heard::new());
        let settings =
            || Settings { idle_timeout: Some(Duration::from_secs(50)), ..Settings::default() };
        let doomed = Link::to(&store);
        let id = Sender::of(&Engine::with_store(waiter(&turns), doomed.clone(), settings()))
            .submit(text)
            .await;
        pass(0.1).await;
        doomed.cut();
        let replicas =
            [(); 2].map(|()| Engine::with_store(waiter(&turns), Link::to(&store), settings()));
        pass(99.0).await;
        assert_eq!(turns.all().len(), 1);
        pass(1.5).await;
        assert_eq!(turns.all(), [format!("Message {text}"), format!("Timer {text}")]);
        assert_eq!(Sender::of(&replicas[0]).state(&id).await, state);
        pass(51.0).await;
        assert_eq!(Sender::of(&replicas[1]).state(&id).await, Failed);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_puts_out_the_timer_of_its_question() {
    let turns = Heard::new();
    let link = Link::to(&Arc::default());
    let sender = Sender::of(&replica(waiter(&turns), &link));
    let id = sender.send("ask 100").await.id;
    sender.send(to(&id, "ask")).await;
    let before = link.loads.load(SeqCst);
    pass(200.0).await;
    assert_eq!(turns.all(), ["Message ask 100", "Message ask"]);
    assert_eq!(link.loads.load(SeqCst), before);
}

#[tokio::test(start_paused = true)]
async fn a_signals_turn_has_the_last_senders_caller_and_no_headers() {
    let telling = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        let told = format!("{:?} {:?}", request.caller().scopes, request.context().header("who"));
        Ok(if request.cause() == Cause::Signal { work.complete_with(told) } else { work.wait() })
    };
    let engine = replica(agent(telling), &Link::to(&Arc::default()));
    let mut sender = Sender::of(&engine).who("me");
    sender.context.caller.scopes = vec!["submit".into()];
    let blocking = tokio::spawn({
        let sender = sender.clone();
        async move { sender.send("go").await }
    });
    pass(10.0).await;
    engine.signal(&sender.key(&sender.list().await[0].id), "1", &()).await.unwrap();
    assert_eq!(blocking.await.unwrap().text(), r#"["submit"] None"#);
}

#[tokio::test(start_paused = true)]
async fn a_signal_of_the_wrong_type_leaves_the_task_as_it_was() {
    for (text, state, said) in [("wait", Working, None), ("ask", InputRequired, Some("which?"))] {
        let engine = replica(waiter(&Heard::new()), &Link::to(&Arc::default()));
        let sender = Sender::of(&engine);
        let id = sender.submit(text).await;
        engine.signal(&sender.key(&id), "1", &3).await.unwrap();
        pass(1.0).await;
        let status = sender.get(&id).await.status;
        assert_eq!((status.state, status.message.map(|it| it.text()).as_deref()), (state, said));
        engine.signal(&sender.key(&id), "2", &"done").await.unwrap();
        pass(1.0).await;
        assert_eq!(sender.state(&id).await, Completed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_blocking_sender_learns_its_task_when_the_server_shuts_down() {
    let store = Arc::default();
    let engine = replica(waiter(&Heard::new()), &Link::to(&store));
    let sender = Sender::of(&engine);
    let stop = async {
        pass(1.0).await;
        engine.shutdown(Duration::from_secs(1)).await;
    };
    let (sent, ()) = tokio::join!(sender.try_send("wait"), stop);
    let next = replica(waiter(&Heard::new()), &Link::to(&store));
    let error = sent.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(error.message().contains(&Sender::of(&next).list().await[0].id), "{error}");
}
