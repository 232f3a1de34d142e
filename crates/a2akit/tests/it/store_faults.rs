//! A store that fails never hangs a caller, and never loses or doubles an event.

use std::sync::Arc;
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::store::TaskKey;
use a2akit::{A2aService, CallContext, Engine, Running, SendMessageRequest, Settings};

use crate::faulty_store::{Fault, FaultyStore};
use crate::support::*;

/// Four commits: the start, two chunks, and the end.
async fn stepwise(request: Request, turn: Turn) -> Result<Outcome> {
    if request.text() != "steps" {
        return script(request, turn).await;
    }
    let work = turn.start().await?;
    let mut artifact = work.artifact("steps");
    for chunk in ["a", "b"] {
        work.flush().await?;
        artifact.append(chunk).await?;
    }
    work.flush().await?;
    Ok(work.complete())
}

/// The lease is so long that it cannot be what ends a task.
async fn faulty() -> (Running, Arc<FaultyStore>) {
    let (store, mut settings) = (FaultyStore::new(), Settings::default());
    settings.lease = Duration::from_secs(3600);
    (serve(Server::new(card(), stepwise).settings(settings).store(store.clone())).await, store)
}

#[tokio::test]
async fn a_write_that_fails_for_good_fails_its_task_at_once() {
    let (server, store) = faulty().await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        store.plan(0, Fault::Lost(ErrorKind::Internal));
        assert_eq!(kind(client.send("steps").await), ErrorKind::Internal);
        for good in 1..4 {
            store.plan(good, Fault::Lost(ErrorKind::Internal));
            let failed = task(client.send("steps").await);
            assert_eq!(failed.status.state, TaskState::Failed);
            assert_eq!(client.get_task(&failed.id).await.unwrap(), failed);
        }
    })
    .await;
}

#[tokio::test]
async fn a_passing_failure_is_ridden_out_with_each_event_once() {
    let (server, store) = faulty().await;
    let client = Client::connect(server.url()).await.unwrap();
    let lost = (1..4).map(|good| (good, Fault::Lost(ErrorKind::Unavailable)));
    for (good, fault) in lost.chain((0..4).map(|good| (good, Fault::Unacknowledged))) {
        println!("{fault:?} after {good}");
        store.plan(good, fault);
        let done = task(soon(client.stream("steps").await.unwrap().finish()).await);
        assert_eq!((done.status.state, done.text()), (TaskState::Completed, "ab".into()));
        assert_eq!(client.get_task(&done.id).await.unwrap(), done);
        assert!(store.has_struck());
    }
    for (text, answer) in [("reply", "reply"), ("hi", "hi"), ("ask", "which?")] {
        store.plan(0, Fault::Unacknowledged);
        assert_eq!(soon(client.send(text)).await.unwrap().text(), answer);
    }
}

#[tokio::test]
async fn an_answer_that_is_stored_unacknowledged_still_gets_its_turn() {
    let (server, store) = faulty().await;
    let mut talk = Client::connect(server.url()).await.unwrap().conversation();
    talk.send("ask").await.unwrap();
    store.plan(0, Fault::Unacknowledged);
    assert_eq!(soon(talk.send("this")).await.unwrap().text(), "this");
}

#[tokio::test]
async fn a_cancel_that_is_stored_reaches_the_turn_and_its_readers_whatever_its_caller_hears() {
    let (server, store) = faulty().await;
    let client = Client::connect(server.url()).await.unwrap();
    for fault in [Fault::Unacknowledged, Fault::Slow] {
        let id = task(client.submit("hold").await).id;
        let following = client.subscribe(&id).await.unwrap();
        store.plan(0, fault);
        let direct = Client::local(server.engine().unwrap().clone()).await.unwrap();
        // The caller goes away as soon as the commit is stored.
        tokio::select! {
            _ = direct.cancel(&id) => {}
            () = eventually(async || store.has_struck()) => {}
        }
        store.release.notify_waiters();
        assert_eq!(task(soon(following.finish()).await).status.state, TaskState::Canceled);
        eventually(async || server.engine().unwrap().running() == 0).await;
    }
}

#[tokio::test]
async fn nothing_reaches_a_client_before_its_commit_returns() {
    let (server, store) = faulty().await;
    let client = Client::connect(server.url()).await.unwrap();
    store.plan(1, Fault::Slow);
    let mut stream = client.stream("steps").await.unwrap();
    for state in [TaskState::Submitted, TaskState::Working] {
        assert_eq!(stream.next().await.unwrap().unwrap().state(), Some(state));
    }
    eventually(async || store.has_struck()).await;
    assert!(tokio::time::timeout(Duration::from_millis(100), stream.next()).await.is_err());
    store.release.notify_one();
    assert_eq!(soon(stream.finish()).await.unwrap().text(), "ab");
}

#[tokio::test]
async fn a_lost_signal_does_not_take_its_twin_for_its_own_commit() {
    async fn until_canceled(_: Request, turn: Turn) -> Result<Outcome> {
        let work = turn.start().await?;
        work.canceled().await;
        Ok(work.complete())
    }
    let store = FaultyStore::new();
    let agent = Agent::new(card(), until_canceled);
    let engine = Engine::with_store(agent, store.clone(), Settings::default());
    let mut request = SendMessageRequest::from("work");
    request.configuration.return_immediately = true;
    let sent = engine.send_message(CallContext::default(), request).await.unwrap().value;
    let key = TaskKey::new("", "", &sent.as_task().unwrap().id);

    store.plan(0, Fault::SlowlyLost);
    let twin = async {
        while !store.has_struck() {
            tokio::task::yield_now().await;
        }
        let delivered = engine.signal(&key, "approval", &true).await;
        store.release.notify_one();
        delivered
    };
    let (lost, delivered) = tokio::join!(engine.signal(&key, "approval", &true), twin);
    assert!(delivered.is_ok());
    assert!(lost.is_err(), "{lost:?}");
}
