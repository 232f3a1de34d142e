//! Answers in odd places, and events in odd shapes.

use a2akit::{Client, ErrorKind, Event, Message, TaskState};
use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::{Value, json};

use super::stand_in::{
    StandIn, answer, card, card_0_3, chunk, error, held_open, message, plain_card, recording,
    result, said, snapshot, sse, status, stored, stored_with, through_a_proxy,
};
use crate::support::{soon, task};

/// A completed task whose history is the user's question and then `texts`.
fn with_history(texts: &[&str]) -> Value {
    let question = json!({"messageId": "q", "role": "ROLE_USER", "parts": [{"text": "hi"}]});
    let history = [said("an earlier answer"), question].into_iter();
    let mut task = stored("COMPLETED");
    task["history"] = history.chain(texts.iter().map(|text| said(text))).collect();
    task
}

#[tokio::test]
async fn a_correct_agent_has_nothing_to_be_forgiven() {
    let agent = StandIn::streaming(answer(), Value::Null).await;
    let (builder, forgiven) = recording();
    assert_eq!(agent.ask(builder.strict(true)).await.unwrap().text(), "42");
    assert_eq!((forgiven.lock().len(), agent.methods().len()), (0, 1));
}

#[tokio::test]
async fn a_message_after_a_task_that_stays_submitted_is_the_answer() {
    let submitted = json!({"kind": "task", "id": "t", "status": {"state": "submitted"}});
    let reply = json!({
        "kind": "message", "messageId": "m", "role": "agent", "parts": [{"kind": "text", "text": "42"}],
    });
    let agent = StandIn::with_card(card_0_3, move |method, _| match method {
        "message/stream" => sse(&[submitted.clone(), reply.clone()]),
        _ => result(submitted.clone()),
    });
    let agent = agent.await;
    agent.is_forgiven("leaves the task open", "42").await;
    assert_eq!(task(agent.ask(Client::builder()).await).status.state, TaskState::Completed);
    assert_eq!(through_a_proxy(&agent).await, "42");
}

#[tokio::test]
async fn a_message_in_answer_to_an_answer_is_not_hidden_by_the_old_question() {
    let mut asking = stored("INPUT_REQUIRED");
    asking["status"]["message"] = said("Where?");
    let agent = StandIn::streaming(vec![json!({"task": asking}), message("42")], asking).await;
    let client = Client::connect(&agent.url).await.unwrap();
    let stream = client.stream(Message::user("Paris").with_task_id("t")).await.unwrap();
    assert_eq!(soon(stream.finish()).await.unwrap().text(), "42");

    let events = vec![snapshot("WORKING"), message("Where?")];
    let agent = StandIn::streaming(events, stored("INPUT_REQUIRED")).await;
    let asked = task(agent.ask(Client::builder()).await);
    assert_eq!((asked.status.state, &*asked.text()), (TaskState::InputRequired, "Where?"));
}

#[tokio::test]
async fn a_message_that_work_follows_is_only_progress() {
    let events = vec![snapshot("WORKING"), message("Thinking"), chunk("42"), status("COMPLETED")];
    let agent = StandIn::streaming(events, Value::Null).await;
    agent.is_forgiven("a message among", "42").await;
    let events = vec![snapshot("WORKING"), message("Thinking")];
    assert_eq!(StandIn::streaming(events, stored_with("42")).await.text().await, "42");
    let events = [vec![message("On it")], answer()].concat();
    assert_eq!(StandIn::streaming(events, Value::Null).await.text().await, "42");
}

#[tokio::test]
async fn a_message_for_each_token_is_one_reply() {
    for (tokens, whole) in [
        (&["", "Hel", "lo", " world", ""][..], "Hello world"),
        (&["ha", "ha"], "haha"),
        (&["He", "Hell", "Hello"], "Hello"),
        (&["Hel", "lo", "Hello"], "Hello"),
    ] {
        let events = tokens.iter().map(|token| message(token)).collect();
        let agent = StandIn::streaming(events, Value::Null).await;
        agent.is_forgiven("several messages", whole).await;
        assert_eq!(through_a_proxy(&agent).await, whole);
    }
}

#[tokio::test]
async fn a_stream_that_is_left_open_does_not_hold_its_caller() {
    let cases = [
        (vec![message("42")], Value::Null),
        (vec![snapshot("SUBMITTED"), message("42")], stored("SUBMITTED")),
        (vec![snapshot("WORKING")], stored_with("42")),
    ];
    let texts = cases.map(async |(events, stored)| {
        let agent = StandIn::new(move |method, _| match method {
            "GetTask" => result(stored.clone()),
            _ => held_open(&events),
        });
        // The timeout halves the quiet that is waited out. The default is tested on a paused clock.
        let builder = Client::builder().timeout(std::time::Duration::from_secs(20));
        agent.await.ask(builder).await.unwrap().text()
    });
    assert_eq!(futures_util::future::join_all(texts).await, ["42"; 3]);
}

#[tokio::test]
async fn an_artifact_that_is_only_stored_is_fetched() {
    let mut done = status("COMPLETED");
    done["statusUpdate"]["status"]["message"] = said("Done");
    for ending in [status("COMPLETED"), done, snapshot("COMPLETED")] {
        let agent = StandIn::streaming(vec![snapshot("WORKING"), ending], stored_with("42")).await;
        agent.is_forgiven("only in the stored task", "42").await;
        let mut stream = Client::connect(&agent.url).await.unwrap().stream("hi").await.unwrap();
        let mut folded = a2akit::Task::default();
        while let Some(event) = stream.next().await {
            a2akit::apply(&mut folded, &event.unwrap()).unwrap();
        }
        assert_eq!((folded.text(), folded.status.state), ("42".into(), TaskState::Completed));
        assert_eq!(through_a_proxy(&agent).await, "42");
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_fetched_is_an_error_and_not_an_empty_success() {
    let agent = StandIn::new(|method, _| match method {
        "GetTask" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ => sse(&[snapshot("WORKING"), status("COMPLETED")]),
    });
    let error = agent.await.ask(Client::builder().retries(0)).await.unwrap_err();
    assert_eq!((error.kind(), error.task_id()), (ErrorKind::Unavailable, Some("t")));
}

#[tokio::test]
async fn an_answer_that_is_only_in_the_history_is_found() {
    for (texts, whole) in [
        (&["42"][..], "42"),
        (&["It", " is", " forty", "-two"], "It is forty-two"),
        (&["Let me check.", "It is 42."], "Let me check.\nIt is 42."),
        (&[], ""),
    ] {
        let agent = StandIn::new(move |method, _| match method {
            "SendStreamingMessage" => sse(&[snapshot("WORKING"), status("COMPLETED")]),
            "SendMessage" => result(json!({"task": with_history(texts)})),
            _ => result(with_history(texts)),
        });
        let agent = agent.await;
        let client = Client::connect(&agent.url).await.unwrap();
        assert_eq!(agent.text().await, whole);
        assert_eq!(client.send("hi").await.unwrap().text(), whole);
        assert_eq!(client.get_task("t").await.unwrap().text(), whole);
        assert_eq!(through_a_proxy(&agent).await, whole);
    }
}

#[tokio::test]
async fn an_ending_that_leaves_out_what_was_streamed_does_not_erase_it() {
    let mut closing = chunk("42");
    closing["artifactUpdate"]["lastChunk"] = true.into();
    for events in [
        vec![snapshot("WORKING"), chunk("42"), snapshot("COMPLETED")],
        vec![snapshot("WORKING"), closing],
    ] {
        assert_eq!(StandIn::streaming(events, Value::Null).await.text().await, "42");
    }
    let cut = StandIn::streaming(vec![snapshot("WORKING"), chunk("4")], Value::Null).await;
    assert_eq!(cut.ask(Client::builder()).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
}

#[tokio::test]
async fn an_agent_that_neither_streams_nor_keeps_tasks_gets_one_blocking_send() {
    let agent = StandIn::with_card(plain_card, |method, params| match method {
        "SendMessage" if params["configuration"]["returnImmediately"] == true => {
            result(snapshot("SUBMITTED"))
        }
        "SendMessage" => result(json!({"task": stored_with("42")})),
        _ => error(-32001),
    });
    let agent = agent.await;
    assert_eq!(agent.text().await, "42");
    assert_eq!(agent.methods(), ["SendMessage"]);
    assert_eq!(through_a_proxy(&agent).await, "42");
}

#[tokio::test]
async fn an_agent_that_shows_that_it_keeps_tasks_is_polled() {
    let keeping = |method: &str, params: &Value| match method {
        "SendMessage" if params["configuration"]["returnImmediately"] == true => {
            result(snapshot("SUBMITTED"))
        }
        "ListTasks" => result(json!({"tasks": [], "pageSize": 1})),
        "GetTask" => result(stored_with("42")),
        _ => error(-32603),
    };
    let pushing = |url: &str| {
        let mut card = card(url);
        card["capabilities"] = json!({"pushNotifications": true});
        card
    };
    let agent = StandIn::with_card(pushing, keeping).await;
    assert_eq!(agent.text().await, "42");
    assert_eq!(agent.methods(), ["SendMessage", "GetTask"]);
    let agent = StandIn::with_card(plain_card, keeping).await;
    assert_eq!(through_a_proxy(&agent).await, "42");
    assert_eq!(agent.methods(), ["ListTasks", "SendMessage", "GetTask"]);
}

#[tokio::test]
async fn a_blocking_send_that_returns_early_is_waited_for() {
    let agent = StandIn::with_card(plain_card, |method, _| match method {
        "SendMessage" => result(snapshot("SUBMITTED")),
        _ => result(stored_with("42")),
    });
    let agent = agent.await;
    agent.is_forgiven("returns before its task ends", "42").await;
    assert_eq!(Client::connect(&agent.url).await.unwrap().send("hi").await.unwrap().text(), "42");
}

#[tokio::test]
async fn a_configuration_always_lists_its_output_modes() {
    for card in [card, card_0_3] {
        let agent = StandIn::with_card(card, |_, params| {
            match params["configuration"]["acceptedOutputModes"].is_array() {
                true => result(message("42")),
                false => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        });
        let client = Client::connect(&agent.await.url).await.unwrap();
        assert_eq!(client.submit("hi").await.unwrap().text(), "42");
    }
}

#[tokio::test]
async fn a_time_with_no_zone_is_utc() {
    let mut done = stored_with("42");
    done["status"]["timestamp"] = "2026-03-04T05:06:07.123456".into();
    let agent = StandIn::streaming(vec![json!({"task": done})], done).await;
    agent.is_forgiven("no zone", "42").await;
    let got = Client::connect(&agent.url).await.unwrap().get_task("t").await.unwrap();
    assert_eq!(got.status.timestamp.unwrap().to_string(), "2026-03-04T05:06:07.123456Z");
}

#[tokio::test]
async fn events_of_the_other_version_are_read() {
    let parts =
        json!([{"kind": "text", "text": "42"}, {"kind": "file", "file": {"bytes": "AP8="}}]);
    let old_chunk = json!({
        "kind": "artifact-update", "taskId": "t", "contextId": "c",
        "artifact": {"artifactId": "a", "parts": parts},
    });
    let old_end = json!({
        "kind": "status-update", "taskId": "t", "contextId": "c", "final": true,
        "status": {"state": "TASK_STATE_COMPLETED"},
    });
    let new =
        StandIn::streaming(vec![snapshot("SUBMITTED"), old_chunk, old_end], Value::Null).await;
    new.is_forgiven("another A2A version", "42").await;
    let file = task(new.ask(Client::builder()).await).artifacts.remove(0).parts.remove(1);
    assert_eq!(file.as_raw().unwrap()[..], [0, 255]);
    let old = StandIn::with_card(card_0_3, |_, _| sse(&answer())).await;
    old.is_forgiven("another A2A version", "42").await;
}

#[tokio::test]
async fn a_task_in_any_shape_with_one_meaning_is_read() {
    let completed = |message: Value| json!({"task": {"id": "t", "status": {"state": "TASK_STATE_COMPLETED", "message": message}}});
    let saying =
        |parts: Value| completed(json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts}));
    let edited = |pointer: &str, value: Value| {
        let mut task = stored_with("42");
        *task.pointer_mut(pointer).unwrap() = value;
        json!({"task": task})
    };
    for (fault, event) in [
        ("another name", edited("/status/state", json!("COMPLETED"))),
        ("only a state", edited("/status", json!("completed"))),
        ("not RFC 3339", edited("/status", json!({"state": 3, "timestamp": 1_772_600_767}))),
        ("is a number", edited("/id", json!(7))),
        ("no task id", edited("/id", Value::Null)),
        ("artifact with no id", edited("/artifacts/0/artifactId", Value::Null)),
        ("message that is only a string", completed(json!("42"))),
        ("not a list", completed(json!({"role": "assistant", "content": "42"}))),
        ("no role", completed(json!({"messageId": "m", "parts": [{"text": "42"}]}))),
        ("part that is only a string", saying(json!(["42"]))),
        ("`root`", saying(json!([{"root": {"kind": "text", "text": "42"}}]))),
        ("no content", saying(json!([{"kind": "text"}, {"text": "42"}]))),
    ] {
        StandIn::streaming(vec![event], Value::Null).await.is_forgiven(fault, "42").await;
    }
}

#[tokio::test]
async fn updates_with_no_ids_are_given_the_tasks() {
    let bare = |text: &str| json!({"artifactUpdate": {"append": true, "artifact": {"parts": [{"text": text}]}}});
    let end = json!({"statusUpdate": {"status": {"state": "TASK_STATE_COMPLETED"}}});
    let agent =
        StandIn::streaming(vec![snapshot("WORKING"), bare("4"), bare("2"), end], Value::Null).await;
    agent.is_forgiven("no task id", "42").await;
    let mut stream = Client::connect(&agent.url).await.unwrap().stream("hi").await.unwrap();
    while let Some(event) = stream.next().await {
        assert_eq!(event.as_ref().map(Event::task_id).unwrap(), Some("t"));
    }
}

#[tokio::test]
async fn an_answer_that_begins_a_new_task_is_followed_there() {
    let agent = StandIn::streaming(vec![snapshot("WORKING")], stored_with("42")).await;
    let client = Client::connect(&agent.url).await.unwrap();
    let stream = client.stream(Message::user("yes").with_task_id("asked")).await.unwrap();
    let ended = task(stream.finish().await);
    assert_eq!((&*ended.id, &*ended.text()), ("t", "42"));
}

#[tokio::test]
async fn what_cannot_be_read_is_shown_with_its_cause() {
    let mut hologram = stored_with("");
    hologram["artifacts"][0]["parts"] = json!([{"kind": "hologram", "beam": "\u{1b}[2J"}]);
    let agent = StandIn::streaming(vec![json!({"task": hologram})], hologram).await;
    let client = Client::connect(&agent.url).await.unwrap();
    for error in [agent.ask(Client::builder()).await.err(), client.get_task("t").await.err()] {
        let error = error.unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse);
        assert!(error.message().contains("artifacts[0].parts[0]: needs exactly one"), "{error}");
        assert!(error.message().contains(r#""kind":"hologram""#), "{error}");
    }
}
