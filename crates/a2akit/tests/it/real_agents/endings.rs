//! Replies that end too early, too late, or in the middle of an event.

use a2akit::{Client, ErrorKind, TaskState};
use serde_json::{Value, json};

use super::stand_in::{
    SSE, StandIn, body, card_0_3, chunk, cut_after, error, frames, held_open, message, plain_card,
    result, snapshot, sse, status, stored, stored_with, through_a_proxy,
};
use crate::support::task;

#[tokio::test]
async fn an_answer_just_after_the_ending_is_read() {
    let stored = json!({"task": stored_with("42")});
    for late in [vec![chunk("4"), chunk("2")], vec![message("42")], vec![stored]] {
        let events = [vec![snapshot("WORKING"), status("COMPLETED")], late].concat();
        let agent = StandIn::streaming(events, Value::Null).await;
        agent.is_forgiven("after the end of its task", "42").await;
        assert_eq!(through_a_proxy(&agent).await, "42");
    }
    let events = vec![snapshot("WORKING"), status("INPUT_REQUIRED"), message("Where?")];
    let asked = task(StandIn::streaming(events, Value::Null).await.ask(Client::builder()).await);
    assert_eq!((asked.status.state, &*asked.text()), (TaskState::InputRequired, "Where?"));
}

#[tokio::test]
async fn nothing_is_read_after_an_ending_that_has_an_answer() {
    let events = vec![snapshot("WORKING"), chunk("42"), status("COMPLETED"), chunk("!")];
    assert_eq!(StandIn::streaming(events, Value::Null).await.text().await, "42");
}

#[tokio::test]
async fn an_empty_ending_on_a_stream_that_stays_open_still_ends() {
    let agent = StandIn::new(|method, _| match method {
        "GetTask" => result(stored("COMPLETED")),
        _ => held_open(&[snapshot("WORKING"), status("COMPLETED")]),
    });
    let ended = task(agent.await.ask(Client::builder().strict(true)).await);
    assert_eq!(ended.status.state, TaskState::Completed);
}

#[tokio::test]
async fn a_reply_that_is_cut_inside_an_event_is_an_error() {
    let half = r#"data: {"jsonrpc":"2.0","res"#;
    let tokens = frames(&[message("4")]) + half;
    let late = frames(&[snapshot("WORKING"), status("COMPLETED")]) + half;
    for (text, is_closed_cleanly) in [(tokens.clone(), false), (tokens, true), (late, false)] {
        let agent = StandIn::new(move |_, _| match is_closed_cleanly {
            true => body(SSE, text.clone()),
            false => cut_after(text.clone()),
        });
        let agent = agent.await;
        let error = agent.ask(Client::builder()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Transport);
        assert!(error.message().contains("in the middle of an event"), "{error}");
        assert_eq!(agent.methods().len(), 1);
    }
    let between_events = StandIn::new(|_, _| cut_after(frames(&[message("42")]))).await;
    between_events.is_forgiven("breaks after a direct reply", "42").await;
}

#[tokio::test]
async fn a_task_that_is_cut_and_cannot_be_read_names_the_lost_connection() {
    let agent = StandIn::new(|method, _| match method {
        "SendStreamingMessage" => cut_after(frames(&[snapshot("WORKING"), chunk("4")])),
        _ => error(-32601),
    });
    let error = agent.await.ask(Client::builder()).await.unwrap_err();
    assert!(error.message().starts_with("lost the connection"), "{error}");
}

#[tokio::test]
async fn an_answer_that_its_agent_calls_the_last_needs_no_stored_task() {
    const FAULT: &str = "ends while its task works";
    let done = StandIn::new(|method, _| match method {
        "SendStreamingMessage" => {
            body(SSE, frames(&[snapshot("WORKING"), chunk("42")]) + "data: [DONE]\n\n")
        }
        _ => error(-32001),
    });
    done.await.is_forgiven(FAULT, "42").await;

    let working = json!({"state": "working"});
    let last = json!({"kind": "status-update", "taskId": "t", "status": working, "final": true});
    let marked = StandIn::with_card(card_0_3, move |method, _| match method {
        "message/stream" => sse(&[snapshot("WORKING"), chunk("42"), last.clone()]),
        _ => error(-32001),
    });
    marked.await.is_forgiven(FAULT, "42").await;

    let mut unfinished = stored_with("42");
    unfinished["status"]["state"] = "TASK_STATE_WORKING".into();
    StandIn::blocking(json!({"task": unfinished})).await.is_forgiven(FAULT, "42").await;
}

#[tokio::test]
async fn a_blocking_reply_that_is_still_at_work_is_not_taken_for_the_answer() {
    let mut partial = stored_with("4");
    partial["status"]["state"] = "TASK_STATE_WORKING".into();
    let agent = StandIn::with_card(plain_card, move |method, _| match method {
        "SendMessage" => result(json!({"task": partial})),
        _ => result(stored_with("42")),
    });
    assert_eq!(agent.await.text().await, "42");
    let forgetful = StandIn::blocking(snapshot("WORKING")).await;
    let error = forgetful.ask(Client::builder()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MethodNotFound);
}

#[tokio::test]
async fn a_blocking_reply_with_an_artifact_and_no_known_state_is_complete() {
    for status in [Value::Null, json!({"state": "unknown"})] {
        let mut reply = stored_with("42");
        reply["status"] = status;
        StandIn::blocking(json!({"task": reply})).await.is_forgiven("unknown state", "42").await;
    }
}
