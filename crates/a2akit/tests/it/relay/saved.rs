//! A relay's saved ids, beside its executor's own state and as version 0.1 left them.

use a2akit::Relay;
use a2akit::prelude::*;
use serde_json::json;

use super::{local, only_task};
use crate::support::{script, task};

#[tokio::test]
async fn an_executor_keeps_its_own_state_across_a_relayed_question() {
    let behind = local(script).await;
    let relay = Relay::new(behind.clone());
    let counting = async move |request: Request, turn: Turn| -> Result<Outcome> {
        let work = turn.start().await?;
        let turns = request.saved::<u32>()?.unwrap_or(0) + 1;
        work.save(&turns)?;
        work.status(format!("turn {turns}")).await?;
        Ok(relay.delegate(&request, work, request.message().clone()).await?.outcome())
    };
    let mut talk = local(counting).await.conversation();
    talk.send("ask").await.unwrap();
    let done = task(talk.send("this one").await);
    assert_eq!(done.text(), "this one");
    assert!(done.history.iter().any(|message| message.text() == "turn 2"));
    assert_eq!(only_task(&behind).await.status.state, TaskState::Completed);
}

#[tokio::test]
async fn a_task_that_version_0_1_paused_goes_on() {
    let behind = local(script).await;
    let relay = Relay::new(behind.clone());
    let theirs = task(behind.send("ask").await);
    let link = json!({
        "agent": "Test", "task_id": theirs.id, "context_id": theirs.context_id,
        "sent": "first", "open": true, "renamed": false,
    });
    let contexts = json!({"Test": {"id": theirs.context_id, "tasks": []}});
    let upgraded = async move |request: Request, turn: Turn| -> Result<Outcome> {
        if request.text() != "as 0.1 did" {
            return relay.execute(request, turn).await;
        }
        let work = turn.start().await?;
        work.save(&link)?;
        work.save_context(&contexts)?;
        Ok(work.ask("which?"))
    };
    let mut talk = local(upgraded).await.conversation();
    talk.send("as 0.1 did").await.unwrap();
    assert_eq!(talk.send("ask").await.unwrap().text(), "which?");
    assert_eq!(talk.send("this one").await.unwrap().text(), "this one");
    assert_eq!(only_task(&behind).await.status.state, TaskState::Completed);

    talk.send("another").await.unwrap();
    let tasks = behind.list_tasks(Default::default()).await.unwrap().tasks;
    assert_eq!(Vec::from_iter(tasks.iter().map(|it| &it.context_id)), [&theirs.context_id; 2]);
}
