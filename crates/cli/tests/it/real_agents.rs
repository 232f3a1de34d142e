//! The calling commands against agents that behave as the real frameworks do.

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::run::{Ran, call, run};
use crate::support::{a2akit, demo_server};

const ANSWER: &str = "One, two, three.";
const TOKENS: [&str; 5] = ["One", ",", " two,", " thr", "ee."];

fn card(name: &str, url: &str) -> Value {
    json!({
        "name": name, "description": "d", "version": "1", "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "s", "name": "s", "description": "s", "tags": ["s"]}],
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
    })
}

async fn serve(routes: impl FnOnce(&str) -> Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes(&url)).into_future());
    url
}

/// An agent that streams what `script` makes of each request, and keeps no tasks.
async fn agent(script: impl Fn(&Value) -> Vec<Value> + Send + Sync + 'static) -> String {
    let script = Arc::new(script);
    let answer = async move |body: String| {
        let request: Value = serde_json::from_str(&body).unwrap();
        if !request["params"]["message"].is_object() {
            let missing =
                json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32001, "message": "no"}});
            return ([("content-type", "application/json")], missing.to_string());
        }
        let frame =
            |event| format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": 1, "result": event}));
        ([("content-type", "text/event-stream")], script(&request).into_iter().map(frame).collect())
    };
    serve(|url| {
        let card = card("Agent", url).to_string();
        Router::new()
            .route("/.well-known/agent-card.json", get(async || card))
            .route("/", post(answer))
    })
    .await
}

fn begun() -> Value {
    json!({"task": {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_SUBMITTED"}}})
}

fn status(state: &str, parts: Value) -> Value {
    let mut status = json!({"state": format!("TASK_STATE_{state}")});
    if !parts.is_null() {
        status["message"] =
            json!({"messageId": a2akit::new_id(), "role": "ROLE_AGENT", "parts": parts});
    }
    json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}})
}

fn working(text: &str) -> Value {
    status("WORKING", json!([{"text": text}]))
}

fn artifact(id: &str, text: &str, append: bool) -> Value {
    let artifact = json!({"artifactId": id, "parts": [{"text": text}]});
    json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact, "append": append}})
}

fn completing(events: Vec<Value>) -> Vec<Value> {
    [vec![begun()], events, vec![status("COMPLETED", Value::Null)]].concat()
}

async fn chat(url: &str, flags: &[&str], input: &str) -> Ran {
    Ran::of(a2akit(&[&["chat", "-a", url], flags].concat()), input.as_bytes()).await
}

/// Runs the command that a hint ends with, with `reply` as its answer.
async fn paste(hint: &str, reply: &str) -> Ran {
    let words =
        shlex::split(&hint.split_once("a2akit ").unwrap().1.replace("REPLY", reply)).unwrap();
    run(&words.iter().map(String::as_str).collect::<Vec<_>>()).await
}

#[tokio::test]
async fn an_answer_is_printed_once_with_its_tokens_joined() {
    let whole = || vec![artifact("a", ANSWER, false)];
    let tokens = || TOKENS.map(working).to_vec();
    let so_far = ["One", "One, two,", ANSWER, ANSWER].map(working).to_vec();
    let chunks = TOKENS.map(|token| artifact("a", token, true)).to_vec();
    let said_again =
        vec![begun(), artifact("a", ANSWER, false), status("COMPLETED", json!([{"text": ANSWER}]))];
    for (framework, events) in [
        ("ADK", completing([vec![working(ANSWER)], whole()].concat())),
        (
            "Strands",
            completing([tokens(), vec![artifact("a", &format!("{ANSWER}\n"), false)]].concat()),
        ),
        ("LangGraph", completing([so_far, whole()].concat())),
        ("Pydantic AI", completing([chunks, whole()].concat())),
        ("Microsoft", completing(vec![working(ANSWER)])),
        ("Agno", completing(tokens())),
        ("an artifact and a status", said_again),
    ] {
        let url = agent(move |_| events.clone()).await;
        for flags in [&[][..], &["--stream"], &["--stream", "-q"], &["-q"]] {
            let ran = call(&url, &[&["send", "hi"], flags].concat()).await;
            let counts = (ran.ok().matches(ANSWER).count(), ran.stdout.matches("One").count());
            assert_eq!(counts, (1, 1), "{framework} {flags:?}: {}", ran.stdout);
        }
        let ran = chat(&url, &[], "hi\nagain\n").await;
        let count = |text| ran.ok().matches(text).count();
        let counts = [ANSWER, "One", "Task ID", "Context ID", "State"].map(count);
        assert_eq!(counts, [2; 5], "{framework}: {}", ran.stdout);
    }
}

#[tokio::test]
async fn progress_stands_apart_and_hides_no_artifact() {
    let progress = ["Reading the file", "Counting to 42"].map(working);
    let artifacts = [artifact("a", "42", false), artifact("b", "42", false)];
    let url = agent(move |_| completing([progress.clone(), artifacts.clone()].concat())).await;
    let ran = call(&url, &["send", "hi", "--stream"]).await;
    let middle = "State: WORKING\nMessage:\nReading the file\n\nMessage:\nCounting to 42\n\n\
                  Text:\n42\n\nText:\n42\n\nTask ID";
    assert!(ran.ok().contains(middle), "{}", ran.stdout);
}

#[tokio::test]
async fn a_question_is_answered_in_its_own_form_by_the_hint_and_by_chat() {
    let call_of = |name| json!({"data": {"id": "q'1", "name": name}, "metadata": {"adk_type": "function_call"}});
    let response_to = |name, response| {
        let data = json!({"id": "q'1", "name": name, "response": response});
        json!({"data": data, "metadata": {"adk_type": "function_response"}})
    };
    for (question, answer) in [
        (json!({"text": "Where?"}), json!({"text": "Paris"})),
        (
            json!({"data": {"interrupts": [{"interruptId": "$(q)"}]}}),
            json!({"data": {"interruptResponse": {"interruptId": "$(q)", "response": "Paris"}}}),
        ),
        (
            call_of("adk_request_input"),
            response_to("adk_request_input", json!({"result": "Paris"})),
        ),
        (
            call_of("adk_request_confirmation"),
            response_to("adk_request_confirmation", json!({"confirmed": false})),
        ),
    ] {
        let url = agent(move |request| {
            let message = &request["params"]["message"];
            let is_answer = message["taskId"] == "t" && message["contextId"] == "c";
            match is_answer && message["parts"] == json!([answer]) {
                true => completing(vec![artifact("a", "Understood", false)]),
                false => vec![begun(), status("INPUT_REQUIRED", json!([question]))],
            }
        });
        let url = url.await;
        let asked = call(&url, &["send", "hi"]).await;
        assert_eq!(paste(&asked.stderr, "Paris").await.field("State"), "COMPLETED", "{asked:?}");
        assert!(chat(&url, &[], "hi\nParis\n").await.ok().contains("Understood"));
    }
}

#[tokio::test]
async fn a_yes_in_chat_confirms_adks_tool() {
    let url = agent(|request| {
        let response = &request["params"]["message"]["parts"][0]["data"]["response"];
        let data = json!({"id": "q", "name": "adk_request_confirmation"});
        let question = json!([{"data": data, "metadata": {"adk_type": "function_call"}}]);
        match response.is_null() {
            true => vec![begun(), status("INPUT_REQUIRED", question)],
            false => completing(vec![artifact("a", &response.to_string(), false)]),
        }
    });
    assert!(chat(&url.await, &[], "hi\nYes\n").await.ok().contains(r#"{"confirmed":true}"#));
}

#[tokio::test]
async fn a_hint_keeps_the_flags_that_reached_the_agent() {
    let server = demo_server(&[]).await;
    let wrong = card("Wrong", "http://127.0.0.1:1").to_string();
    let url =
        serve(|_| Router::new().route("/card.json", get(async || wrong))).await + "/card.json";
    assert_eq!(call(&url, &["send", "hi"]).await.code, 3);
    let host = server.url.trim_start_matches("http://");
    let flags = ["--address", host, "--a2a-version", "0.3", "--no-stream"];
    let asked = call(&url, &[&["send", "tck-multi-turn", "--debug"], &flags[..]].concat()).await;
    assert!(asked.stderr.contains(&format!("JSONRPC 0.3 at {}", server.url)), "{asked:?}");
    assert!(asked.stderr.contains("> SendMessage") && !asked.stderr.contains("> SendStreaming"));
    let hint = asked.stderr.lines().last().unwrap();
    assert!(hint.contains("--no-stream") && hint.contains("--a2a-version 0.3"), "{hint}");
    assert_eq!(paste(hint, "done").await.field("State"), "COMPLETED");

    let talk = chat(&url, &flags, "tck-multi-turn\nmore\ndone\n").await;
    let states: Vec<_> = talk.ok().lines().filter_map(|it| it.strip_prefix("State: ")).collect();
    assert_eq!(states, ["INPUT_REQUIRED", "INPUT_REQUIRED", "COMPLETED"]);
}

#[tokio::test]
async fn debug_says_what_was_forgiven_and_strict_refuses_it() {
    let mut zoneless = begun();
    zoneless["task"]["status"]["timestamp"] = "2026-03-04T05:06:07".into();
    let events = [vec![zoneless], completing(vec![artifact("a", ANSWER, false)])].concat();
    let url = agent(move |_| events.clone()).await;
    let plain = call(&url, &["send", "hi", "-q"]).await;
    assert_eq!((plain.ok().trim(), &*plain.stderr), (ANSWER, ""));
    let debugged = call(&url, &["send", "hi", "--debug"]).await;
    assert!(debugged.stderr.contains("debug: forgave a timestamp with no zone"), "{debugged:?}");
    let logged = call(&url, &["send", "hi", "--log", "json"]).await;
    assert!(logged.stderr.contains("a timestamp with no zone"), "{logged:?}");
    let strict = call(&url, &["send", "hi", "--strict", "-o", "json"]).await;
    assert_eq!(strict.failure(), (1, "InvalidAgentResponseError".into()));
}

#[tokio::test]
async fn a_missing_or_doubtful_answer_is_named_on_stderr() {
    let url = agent(|_| completing(vec![])).await;
    let empty = call(&url, &["send", "hi"]).await;
    assert!(empty.code == 0 && empty.stderr.contains("completed with no content"), "{empty:?}");

    let unfinished = agent(|_| vec![begun(), artifact("a", "One", false)]).await;
    let cut = call(&unfinished, &["send", "hi"]).await;
    assert!(cut.code == 1 && cut.stderr.contains("before the task ended"), "{cut:?}");
    assert!(!cut.stderr.contains("hint"), "{cut:?}");

    let working = json!({"task": {
        "id": "t", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"},
        "artifacts": [{"artifactId": "a", "parts": [{"text": ANSWER}]}],
    }});
    let answer = async move |body: String| match body.contains("SendMessage") {
        true => json!({"jsonrpc": "2.0", "id": 1, "result": working}).to_string(),
        false => json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32601}}).to_string(),
    };
    let url = serve(|url| {
        let card = card("Agent", url).to_string();
        Router::new().route("/", post(answer)).fallback(async || card)
    });
    let doubtful = call(&url.await, &["send", "hi", "-q", "--no-stream"]).await;
    assert_eq!(doubtful.ok().trim(), ANSWER);
    assert!(doubtful.stderr.contains("the answer may be incomplete"), "{doubtful:?}");
}

#[tokio::test]
async fn an_unreadable_reply_is_shown_and_only_a_calling_command_suggests_debug() {
    let url = agent(|_| vec![json!({"weather": "fine"})]).await;
    let ran = call(&url, &["send", "hi"]).await;
    assert!(ran.code == 1 && ran.stderr.contains(r#"sent: {"weather":"fine"}"#), "{ran:?}");
    assert!(ran.stderr.contains("hint: --debug"), "{ran:?}");
    let debugged = call(&url, &["send", "hi", "--debug"]).await;
    let mut exchange = debugged.stderr.lines().filter(|line| line.starts_with("debug: <"));
    assert!(exchange.any(|line| line.contains(r#"{"weather":"fine"}"#)), "{debugged:?}");

    let mut future = card("Future", "http://127.0.0.1:1");
    future["supportedInterfaces"][0]["protocolVersion"] = "9.0".into();
    let routes = Router::new().fallback(async move || future.to_string());
    let refused = Ran::of(crate::run::serving(&["--proxy", &serve(|_| routes).await]), b"").await;
    assert!(refused.code == 1 && refused.stderr.contains("9.0"), "{refused:?}");
    assert!(!refused.stderr.contains("--debug"), "{refused:?}");
}

#[tokio::test]
async fn every_command_reads_the_card_at_the_url_that_it_is_given() {
    const PATH: &str = "/agents/kitchen/a2a/agentCard/v1.0";
    let kitchen = agent(|_| completing(vec![artifact("a", "From the kitchen", false)])).await;
    let own = card("Kitchen", &kitchen).to_string();
    let root = json!({"name": "Root", "url": "http://127.0.0.1:1"}).to_string();
    let routes = Router::new()
        .route("/.well-known/agent-card.json", get(async || root))
        .route(PATH, get(async || own));
    let host = serve(|_| routes).await;
    let url = format!("{host}{PATH}");
    assert_eq!(call(&url, &["card", "get"]).await.field("Name"), "Kitchen");
    assert!(call(&url, &["card", "validate"]).await.field("Valid").starts_with("yes"));
    assert_eq!(call(&host, &["card", "validate"]).await.code, 1);
    assert_eq!(call(&url, &["send", "-q", "hi"]).await.ok(), "From the kitchen\n");
    assert!(chat(&url, &[], "hi\n").await.ok().contains("From the kitchen"));
}
