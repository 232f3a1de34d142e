//! Several upstreams at once.

use std::sync::Arc;

use a2akit::Relay;
use a2akit::prelude::*;
use tokio::sync::Barrier;

use super::silence::Freezer;
use super::{linked_task, local, only_task, upstream};
use crate::support::{Wire, card, eventually, on_every_wire, script, serve, soon, task};

/// An agent that makes these calls with `Relay::all`, and completes with their answers.
async fn calling_all(calls: Vec<(Relay, &'static str)>) -> Client {
    local(async move |request: Request, turn: Turn| -> Result<Outcome> {
        let work = turn.start().await?;
        let calls = calls.iter().map(|(relay, text)| (relay, Message::user(*text)));
        let answers = Relay::all(&request, &work, Vec::from_iter(calls)).await?;
        let words = answers.iter().map(|relayed| match relayed.answer() {
            Ok(response) => response.text(),
            Err(error) => error.message().into(),
        });
        Ok(work.complete_with(Vec::from_iter(words).join("|")))
    })
    .await
}

/// An agent that makes these calls with `Relay::first`, reports the index and ends as it did.
async fn calling_first(calls: Vec<(Relay, &'static str)>) -> Client {
    local(async move |request: Request, turn: Turn| -> Result<Outcome> {
        let work = turn.start().await?;
        let calls = calls.iter().map(|(relay, text)| (relay, Message::user(*text)));
        let (index, relayed) = Relay::first(&request, &work, Vec::from_iter(calls)).await?;
        work.status(format!("call {index}")).await?;
        Ok(relayed.outcome())
    })
    .await
}

fn said(task: &Task, text: &str) -> bool {
    task.history.iter().any(|message| message.text() == text)
}

fn closing_words(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

async fn is_canceled(agent: &Client) {
    eventually(async || only_task(agent).await.status.state == TaskState::Canceled).await;
}

#[tokio::test]
async fn all_run_at_once_and_answer_in_the_order_of_the_calls() {
    on_every_wire(async |wire: Wire| {
        let both_running = Arc::new(Barrier::new(2));
        let meeting = async move |request: Request, turn: Turn| -> Result<Outcome> {
            let work = turn.start().await?;
            work.status(format!("{} waits", request.text())).await?;
            both_running.wait().await;
            let mut artifact = Artifact::new("answer", [Part::text(request.text())]);
            artifact.artifact_id = "the same".into();
            work.add_artifact(artifact).await?;
            Ok(work.complete())
        };
        let server = serve(Server::new(card(), meeting)).await;
        let relay = Relay::new(wire.client(&server).await);
        let front = calling_all(vec![(relay.clone(), "a"), (relay, "b")]).await;
        let done = task(front.send("go").await);
        assert_eq!(closing_words(&done), "a|b");
        assert!(said(&done, "a waits") && said(&done, "b waits"));
        assert!(["a\nb", "b\na"].contains(&done.text().as_str()));
    })
    .await;
}

#[tokio::test]
async fn among_all_a_failure_stops_nothing_and_a_question_is_canceled() {
    let relay = Relay::new(local(upstream).await);
    let asker = local(script).await;
    let mut calls = Vec::from(["fail", "reply now", "count 3 5"].map(|it| (relay.clone(), it)));
    calls.push((Relay::new(asker.clone()), "ask"));
    let done = task(soon(calling_all(calls).await.send("go")).await);
    let question = "An agent asked what cannot be answered here: which?";
    assert_eq!(closing_words(&done), format!("it broke|reply now|012|{question}"));
    is_canceled(&asker).await;
}

#[tokio::test]
async fn each_of_several_upstreams_keeps_its_context() {
    let mut servers = Vec::new();
    let mut calls = Vec::new();
    for _ in 0..3 {
        let server = serve(Server::new(card(), upstream)).await;
        calls.push((Relay::new(Client::connect(server.url()).await.unwrap()), "context"));
        servers.push(server);
    }
    let mut talk = calling_all(calls).await.conversation();
    let contexts = talk.send("go").await.unwrap().text();
    assert_eq!(talk.send("again").await.unwrap().text(), contexts);
}

#[tokio::test]
async fn the_first_success_wins_and_the_losers_leave_no_artifact_and_are_canceled() {
    let drafted = Arc::new(Barrier::new(2));
    let racer = async move |request: Request, turn: Turn| -> Result<Outcome> {
        let work = turn.start().await?;
        work.add("answer", request.text()).await?;
        work.flush().await?;
        drafted.wait().await;
        if request.text() == "slow" {
            work.canceled().await;
        }
        Ok(work.complete())
    };
    let slow = local(racer.clone()).await;
    let late = Freezer::new(script);
    late.freeze(true);
    let calls = vec![
        (Relay::new(local(upstream).await), "fail"),
        (Relay::new(slow.clone()), "slow"),
        (Relay::new(local(racer).await), "quick"),
        (Relay::new(late.client().await), "hold"),
    ];
    let done = task(soon(calling_first(calls).await.send("go")).await);
    assert_eq!((done.status.state, done.text()), (TaskState::Completed, "quick".into()));
    assert!(said(&done, "call 2"));
    is_canceled(&slow).await;
    late.freeze(false);
    is_canceled(&late.client().await).await;
}

#[tokio::test]
async fn with_no_success_first_ends_as_a_failure_did() {
    let relay = Relay::new(local(upstream).await);
    let front = calling_first(vec![(relay.clone(), "fail"), (relay, "fail")]).await;
    let ended = task(front.send("go").await);
    assert_eq!((ended.status.state, ended.text()), (TaskState::Failed, "it broke".into()));
    assert_eq!(task(calling_first(vec![]).await.send("go").await).status.state, TaskState::Failed);
}

#[tokio::test]
async fn a_cancel_reaches_every_upstream() {
    let agents = [local(script).await, local(script).await];
    let front =
        calling_all(agents.iter().map(|it| (Relay::new(it.clone()), "hold")).collect()).await;
    let id = linked_task(&front, "go").await;
    for agent in &agents {
        only_task(agent).await;
    }
    front.cancel(&id).await.unwrap();
    for agent in &agents {
        is_canceled(agent).await;
    }
}
