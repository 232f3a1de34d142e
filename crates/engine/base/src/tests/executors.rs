//! What an executor can do with its handles.

use std::sync::Arc;

use futures_util::StreamExt;
use serde_json::json;

use super::support::*;
use crate::{ExecutorError, Work};

fn metadata(key: &str) -> Metadata {
    [(key.to_owned(), json!(1))].into_iter().collect()
}

fn sender(agent: Agent) -> Sender {
    Sender::of(&replica(agent, &Link::to(&Arc::default())))
}

async fn stream(sender: &Sender) -> Vec<Event> {
    let events = sender.engine.send_streaming_message(sender.context.clone(), "go".into());
    events.await.unwrap().value.map(|item| item.unwrap().into_event()).collect().await
}

#[tokio::test(start_paused = true)]
async fn an_executor_sets_the_metadata_of_its_task_and_its_events() {
    let sender = sender(agent(async |_: Request, turn: Turn| {
        turn.set_metadata(metadata("early"))?;
        let work = turn.start().await?;
        work.publish_status(None, metadata("status")).await?;
        let chunk = Artifact::new("out", [Part::text("text")]);
        work.publish_artifact(chunk, false, true, metadata("chunk")).await?;
        work.set_metadata(metadata("late"))?;
        Ok(work.complete().with_metadata(metadata("end")))
    }));
    let events = stream(&sender).await;
    let keys = |metadata: &Metadata| Vec::from_iter(metadata.keys().cloned()).join(" ");
    let seen = events.iter().map(|event| match event {
        Event::Task(task) => keys(&task.metadata),
        Event::StatusUpdate(update) => keys(&update.metadata),
        Event::ArtifactUpdate(update) => keys(&update.metadata),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(seen), ["early", "", "status", "chunk", "end"]);
    assert_eq!(keys(&sender.get(events[0].task_id().unwrap()).await.metadata), "early late");
    assert_eq!(keys(&sender.send("go").await.metadata), "early late");
}

#[tokio::test(start_paused = true)]
async fn a_data_artifact_ends_with_a_last_chunk_and_no_empty_text() {
    for has_gone_out in [false, true] {
        let sender = sender(agent(move |_: Request, turn: Turn| async move {
            let work = turn.start().await?;
            let mut rows = work.artifact("rows");
            rows.append(Part::data(json!({"row": 1}))).await?;
            rows.append(Part::data(json!({"row": 2}))).await?;
            if has_gone_out {
                work.flush().await?;
            }
            rows.finish().await?;
            Ok(work.complete())
        }));
        let events = stream(&sender).await;
        assert!(matches!(&events[events.len() - 2], Event::ArtifactUpdate(it) if it.last_chunk));
        let artifact = &sender.get(events[0].task_id().unwrap()).await.artifacts[0];
        assert_eq!(artifact.parts, [1, 2].map(|row| Part::data(json!({"row": row}))));
        assert_eq!(artifact.name.as_deref(), Some("rows"));
    }
}

#[tokio::test(start_paused = true)]
async fn work_is_shared_with_spawned_tasks_and_used_from_anyhow() {
    async fn report(work: Work, name: &str) -> anyhow::Result<()> {
        Ok(work.add(name, name).await?)
    }
    let sender = sender(agent(async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        for name in ["a", "b"] {
            tokio::spawn(report(work.clone(), name)).await??;
        }
        Ok(work.complete())
    }));
    assert_eq!(sender.send("go").await.text(), "a\nb");
}

#[tokio::test(start_paused = true)]
async fn only_an_error_that_is_meant_for_the_caller_reaches_it() {
    let failing = async |request: Request, turn: Turn| {
        let error = Error::invalid("amount", "is negative");
        match request.text().as_str() {
            "plain" => Err(error.into()),
            "meant" => Err(ExecutorError::refuse(error)),
            "through anyhow" => {
                Err(anyhow::Error::from(ExecutorError::refuse(error)).context("more").into())
            }
            _ => {
                turn.start().await?;
                Err(ExecutorError::refuse(error))
            }
        }
    };
    let sender = sender(agent(failing));
    let kind = async |text| sender.try_send(text).await.unwrap_err().kind();
    assert_eq!(kind("plain").await, ErrorKind::Internal);
    assert_eq!(kind("meant").await, ErrorKind::InvalidParams);
    assert_eq!(kind("through anyhow").await, ErrorKind::InvalidParams);
    assert_eq!(sender.send("started").await.text(), "amount: is negative");
}

#[tokio::test(start_paused = true)]
async fn a_test_can_see_why_its_executor_failed() {
    let failing = async |request: Request, turn: Turn| {
        turn.start().await?;
        assert_eq!(request.text(), "error", "a panic's cause");
        Err("an error's cause".into())
    };
    let revealing = sender(agent(failing).reveal_errors());
    assert!(revealing.send("error").await.text().contains("an error's cause"));
    assert!(revealing.send("panic").await.text().contains("a panic's cause"));
    assert!(!sender(agent(failing)).send("error").await.text().contains("cause"));
}

#[tokio::test(start_paused = true)]
async fn a_task_holds_at_most_ten_thousand_artifacts() {
    let many = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        for number in 0..=10_000 {
            work.add(&number.to_string(), "x").await?;
        }
        Ok(work.complete())
    };
    let task = sender(agent(many)).send("go").await;
    assert_eq!((task.status.state, task.artifacts.len()), (Failed, 10_000));
}
