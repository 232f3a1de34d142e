//! Answers that a reader of only the spec's fields would lose.

use a2akit::{Client, TaskState};
use serde_json::{Value, json};

use super::stand_in::{
    StandIn, card, card_0_3, chunk, error, message, said, snapshot, sse, status, stored,
    stored_with, through_a_proxy,
};
use crate::support::task;

fn artifact(id: &str, text: &str) -> Value {
    json!({"artifactId": id, "parts": [{"text": text}]})
}

fn completed_with(key: &str, value: Value) -> Value {
    let mut task = stored("COMPLETED");
    task[key] = value;
    json!({"task": task})
}

#[tokio::test]
async fn an_answer_in_a_field_of_its_own_is_found() {
    for reply in [
        completed_with("message", said("42")),
        completed_with("messages", json!([said("42")])),
        completed_with("artifact", artifact("a", "42")),
        completed_with("result", json!("42")),
        completed_with("output", json!({"parts": [{"text": "42"}]})),
        json!({"task": stored("COMPLETED"), "message": said("42")}),
    ] {
        let agent = StandIn::blocking(reply.clone()).await;
        agent.is_forgiven("a field that the spec does not have", "42").await;
        assert_eq!(through_a_proxy(&agent).await, "42");
        assert_eq!(StandIn::streaming(vec![reply], Value::Null).await.text().await, "42");
    }
}

#[tokio::test]
async fn an_unknown_field_beside_an_artifact_is_ignored() {
    let mut done = stored_with("42");
    done["result"] = "ok".into();
    let agent = StandIn::blocking(json!({"task": done})).await;
    assert_eq!(agent.ask(Client::builder().strict(true)).await.unwrap().text(), "42");
}

#[tokio::test]
async fn artifacts_on_the_last_status_join_those_that_were_streamed() {
    for (key, value) in
        [("artifacts", json!([artifact("b", "2")])), ("artifact", artifact("b", "2"))]
    {
        let mut ending = status("COMPLETED");
        ending["statusUpdate"][key] = value;
        let events = vec![snapshot("WORKING"), chunk("4"), ending];
        let agent = StandIn::streaming(events, Value::Null).await;
        agent.is_forgiven("a field that the spec does not have", "4\n2").await;
    }
    let renamed = completed_with("artifacts", json!([artifact("b", "42")]));
    let events = vec![snapshot("WORKING"), chunk("42"), renamed];
    assert_eq!(StandIn::streaming(events, Value::Null).await.text().await, "42");
}

#[tokio::test]
async fn the_updates_of_a2a_0_1_are_read() {
    let piece = |text: &str, append: bool| {
        let parts = json!([{"type": "text", "text": text}]);
        json!({"id": "t", "artifact": {"parts": parts, "index": 0, "append": append}})
    };
    let state =
        |state: &str, last: bool| json!({"id": "t", "status": {"state": state}, "final": last});
    for card in [card, card_0_3] {
        let events = [
            state("working", false),
            piece("4", false),
            piece("2", true),
            state("completed", true),
        ];
        let agent = StandIn::with_card(card, move |method, _| match method.contains("tream") {
            true => sse(&events),
            false => error(-32001),
        });
        agent.await.is_forgiven("A2A 0.1", "42").await;
    }
    let mut saying = state("working", false);
    saying["status"]["message"] = said("42");
    let agent = StandIn::with_card(card_0_3, move |method, _| match method {
        "message/stream" => sse(&[saying.clone(), state("completed", true)]),
        _ => error(-32001),
    });
    assert_eq!(agent.await.text().await, "42");
}

#[tokio::test]
async fn an_empty_artifact_or_last_chunk_hides_nothing() {
    let mut reply = completed_with("history", json!([said("42")]));
    reply["task"]["artifacts"] = json!([artifact("a", "")]);
    assert_eq!(StandIn::blocking(reply).await.text().await, "42");

    for parts in [json!([]), json!([{"text": ""}])] {
        let artifact = json!({"artifactId": "a", "parts": parts});
        let closing = json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact, "lastChunk": true}});
        let events = vec![snapshot("WORKING"), chunk("42"), closing, status("COMPLETED")];
        let agent = StandIn::streaming(events, Value::Null).await;
        agent.is_forgiven("an empty last chunk", "42").await;
        assert_eq!(through_a_proxy(&agent).await, "42");
    }
}

#[tokio::test]
async fn two_artifacts_with_one_id_are_both_kept() {
    let reply = completed_with("artifacts", json!([artifact("a", "4"), artifact("a", "2")]));
    let agent = StandIn::blocking(reply).await;
    agent.is_forgiven("two artifacts with one id", "4\n2").await;
    assert_eq!(through_a_proxy(&agent).await, "4\n2");
}

#[tokio::test]
async fn a_closing_word_hides_no_answer_and_takes_in_no_progress() {
    let of_the_task = |text| {
        let mut message = said(text);
        message["taskId"] = "t".into();
        message
    };
    let saying = |state, text| {
        let mut update = status(state);
        update["statusUpdate"]["status"]["message"] = of_the_task(text);
        update
    };
    for (before, closing, whole) in [
        (json!({"message": of_the_task("42")}), "Done.", "42\nDone."),
        (message("Thinking"), "42", "42"),
        (saying("WORKING", "Thinking"), "Done", "Done"),
    ] {
        let events = vec![snapshot("WORKING"), before, saying("COMPLETED", closing)];
        assert_eq!(StandIn::streaming(events, stored("WORKING")).await.text().await, whole);
    }
    for (earlier, whole) in [(said("42"), "42\nDone"), (of_the_task("Thinking"), "Done")] {
        let mut reply = completed_with("history", json!([earlier]));
        reply["task"]["status"]["message"] = said("Done");
        assert_eq!(through_a_proxy(&StandIn::blocking(reply).await).await, whole);
    }
}

#[tokio::test]
async fn a_blocking_reply_in_any_shape_with_one_meaning_is_read() {
    let mut succeeded = stored_with("42");
    succeeded["status"]["state"] = "success".into();
    let mut as_user = said("42");
    as_user["role"] = "ROLE_USER".into();
    let under_content = json!([{"artifactId": "a", "parts": [{"kind": "text", "content": "42"}]}]);
    for (fault, reply) in [
        ("only a string", json!("42")),
        ("another name", json!({"task": succeeded})),
        ("user's role", json!({"message": as_user})),
        ("under `content`", completed_with("artifacts", under_content)),
    ] {
        StandIn::blocking(reply).await.is_forgiven(fault, "42").await;
    }
    let question = json!({"status": {"state": "input-required", "message": said("Where?")}});
    let asked = task(StandIn::blocking(question).await.ask(Client::builder()).await);
    assert_eq!((asked.status.state, &*asked.text()), (TaskState::InputRequired, "Where?"));
}
