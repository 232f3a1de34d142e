//! What a worker can do in a turn.

use a2akit::prelude::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Hosted, PUPPET, shown_in, status};
use crate::run::run;
use crate::support::Served;

#[tokio::test]
async fn a_shell_script_is_a_worker() {
    let script = r#"echo "$A2AKIT_WORKER is not ready"; echo '{"ready": {"protocol": 1}}'
        while read -r line; do
            turn=${line#*:}; turn=${turn%%,*}
            case $line in *'"run":'*) printf '\r\n{"reply": "hi", "turn": %s}\r\n' "$turn";; esac
        done"#;
    let hosted = Hosted::start(&["--worker", script]).await;
    let reply = hosted.client.send("").await.unwrap();
    assert_eq!((reply.as_task(), reply.text().as_str()), (None, "hi"));
    hosted.until_logged("1 is not ready").await;
    assert!(run(&["card", "validate", &hosted.server.url]).await.field("Valid").starts_with("yes"));
}

#[tokio::test]
async fn a_turn_is_told_of_its_message_and_its_call() {
    let hosted = Hosted::puppet(&["--bearer", "token=ann read"]).await;
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let client = Client::builder().header("authorization", "Bearer token");
    let client = client.header("traceparent", parent).connect(&hosted.server.url).await.unwrap();
    let mut message = Message::user("show(run)");
    message.parts.push(Part::raw("file"));
    let mut request = a2akit::SendMessageRequest::from(message.clone());
    request.metadata.insert("key".into(), 1.into());
    let response = client.send(request).await.unwrap();
    let task = response.as_task().unwrap();
    let told = shown_in(task);
    let expected = json!({
        "text": "show(run)", "taskId": task.id, "contextId": task.context_id, "firstTurn": true,
        "cause": "message", "signal": null, "saved": null, "tenant": "", "metadata": {"key": 1},
        "extensions": [], "acceptedOutputModes": [], "attempt": 1, "trace": {"traceparent": parent},
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(told.get(key), Some(value), "{key}");
    }
    assert_eq!(told["message"]["parts"], json!(message.parts));
    assert_eq!(told["caller"]["subject"], "ann");
    assert_eq!(told["caller"]["scopes"], json!(["read"]));
}

#[tokio::test]
async fn each_ending_has_its_state() {
    use TaskState::*;
    let hosted = Hosted::puppet(&[]).await;
    for (script, state, text) in [
        ("say(complete=None)", Completed, ""),
        ("say(complete='done')", Completed, "done"),
        ("say(fail=[{'text': 'no'}])", Failed, "no"),
        ("say(fail=None)", Failed, ""),
        ("say(reject={'parts': [{'text': 'whole'}]})", Rejected, "whole"),
        ("say(canceled='enough')", Canceled, "enough"),
        ("say(ask='Which?')", InputRequired, "Which?"),
        ("say(requireAuth='Log in')", AuthRequired, "Log in"),
        ("say(start={}); say(reply='late')", Completed, "late"),
        ("say(start={}); say(refuse={'code': -32602, 'message': 'bad'})", Failed, "bad"),
        ("say(error='s3cret\\x1b[2J')", Failed, "The agent failed with an internal error."),
    ] {
        assert_eq!(status(&hosted.task(script).await), (state, text.into()), "{script}");
    }
    hosted.until_logged("s3cret").await;
    assert!(!hosted.read("log").contains('\u{1b}'));
    let refusal = hosted.client.send("say(refuse={'code': -32005, 'message': 'text only'})").await;
    let refusal = refusal.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::ContentTypeNotSupported);
    assert!(refusal.message().contains("text only"), "{refusal}");
}

/// Streams a turn: each chunk's text, `append` and `lastChunk`.
async fn chunks(hosted: &Hosted, script: &str) -> Vec<(String, bool, bool)> {
    let mut stream = hosted.client.stream(script).await.unwrap();
    let mut chunks = Vec::new();
    while let Some(event) = stream.next().await {
        if let Event::ArtifactUpdate(update) = event.unwrap() {
            chunks.push((update.artifact.text(), update.append, update.last_chunk));
            hosted.write("seen", "");
        }
    }
    chunks
}

#[tokio::test]
async fn text_streams_and_is_closed_by_its_last_chunk_or_the_ending() {
    let hosted = Hosted::puppet(&[]).await;
    let first = ("a".to_owned(), false, false);
    let script = "say(text='a'); until('seen'); say(complete=None)";
    assert_eq!(chunks(&hosted, script).await, [first.clone(), ("".into(), true, true)]);
    let script = "say(text='a'); say(text='b', last=True); say(complete=None)";
    assert_eq!(chunks(&hosted, script).await, [first.clone(), ("b".into(), true, true)]);
    let joining = Hosted::puppet(&["--join"]).await;
    assert_eq!(chunks(&joining, script).await, [first, ("ab".into(), false, true)]);

    let task = hosted.task("say(text='a', last=True); say(text='b'); say(complete=None)").await;
    assert_eq!(Vec::from_iter(task.artifacts.iter().map(Artifact::text)), ["a", "b"]);
}

#[tokio::test]
async fn artifacts_statuses_and_metadata_reach_the_caller() {
    let hosted = Hosted::puppet(&[]).await;
    let script = "
say(taskMetadata={'cost': 3})
say(status='Reading', metadata={'step': 1})
say(artifact={'name': 'table', 'parts': [{'data': {'rows': 2}}]}, metadata={'step': 2})
say(artifact={'artifactId': 'a', 'parts': [{'raw': 'eA=='}]})
say(append={'artifactId': 'a', 'parts': [{'text': 'y'}]}, last=True)
say(complete=None, metadata={'step': 3})";
    let mut stream = hosted.client.stream(script).await.unwrap();
    let (mut task, mut steps, mut lasts) = (Task::default(), Vec::new(), Vec::new());
    while let Some(event) = stream.next().await {
        let event = event.unwrap();
        a2akit::apply(&mut task, &event).unwrap();
        match event {
            Event::StatusUpdate(update) => steps.extend(update.metadata.get("step").cloned()),
            Event::ArtifactUpdate(update) => {
                steps.extend(update.metadata.get("step").cloned());
                lasts.push(update.last_chunk);
            }
            _ => {}
        }
    }
    assert_eq!((json!(steps), lasts), (json!([1, 2, 3]), vec![true, false, true]));
    assert_eq!(task.metadata["cost"], 3);
    assert!(task.history.iter().any(|message| message.text() == "Reading"));
    assert_eq!(task.artifacts[0].parts[0].as_data(), Some(&json!({"rows": 2})));
    assert_eq!(task.artifacts[1].parts, [Part::raw("x"), Part::text("y")]);
}

#[tokio::test]
async fn a_task_and_its_context_remember() {
    let hosted = Hosted::puppet(&[]).await;
    let script = "say(saveContext='old'); say(reply=fetch(savedContext={}))";
    let replied = hosted.client.send(Message::user(script).with_context_id("chat")).await.unwrap();
    assert_eq!((replied.as_task(), replied.text().as_str()), (None, "old"));
    let script =
        "say(save={'n': 1}); say(saveContext=[fetch(savedContext={}), 'new']); say(ask='?')";
    let asked = hosted.task(Message::user(script).with_context_id("chat")).await;

    let script = "show([run['saved'], run['firstTurn'], len(fetch(task={})['history']),
        fetch(savedContext={}), [it['status']['message']['parts'] for it in fetch(earlierExchanges={'limit': 5})]])";
    let told = hosted.shown(Message::user(script).with_task_id(&asked.id)).await;
    assert_eq!(told, json!([{"n": 1}, false, 3, ["old", "new"], [[{"text": "old"}]]]));
    assert_eq!(hosted.shown("show([fetch(savedContext={})])").await, json!([null]));

    let too_much = hosted.task("say(start={}); say(save='x' * 2**20); say(complete=None)").await;
    assert!(matches!(status(&too_much), (TaskState::Failed, why) if why.contains("saved state")));
}

#[tokio::test]
async fn a_timer_gives_a_waiting_task_another_turn() {
    let hosted = Hosted::puppet(&[]).await;
    for pause in ["wait={'afterSeconds': 0.05, 'status': 'Soon'}", "ask='Soon', afterSeconds=0.05"]
    {
        let script = format!("show(run['cause']) if run['cause'] == 'timer' else say({pause})");
        let id = hosted.submit(&script).await;
        let get = async || hosted.client.get_task(id.as_str()).await.unwrap();
        crate::run::until("the timer", async || get().await.status.state.is_terminal()).await;
        let task = get().await;
        assert_eq!(shown_in(&task), "timer");
        assert!(task.history.iter().any(|message| message.text() == "Soon"));
    }
}

#[tokio::test]
async fn a_cancel_or_a_timeout_reaches_the_worker_and_its_later_lines_are_ignored() {
    let script = "say(start={}); canceled.wait(); say(text='late'); say(nonsense=1); touch('told')";
    let hosted = Hosted::puppet(&[]).await;
    let other = hosted.submit("say(start={}); until('told'); say(complete=None)").await;
    let id = hosted.submit(script).await;
    hosted.client.cancel(&id).await.unwrap();
    assert_eq!(hosted.client.wait(&other).await.unwrap().status.state, TaskState::Completed);
    let task = hosted.client.get_task(id.as_str()).await.unwrap();
    assert_eq!((task.status.state, task.artifacts.len()), (TaskState::Canceled, 0));

    let hosted = Hosted::puppet(&["--timeout", "0.5"]).await;
    let timed_out = hosted.client.send("canceled.wait(); touch('told')").await.unwrap_err();
    assert!(timed_out.message().contains("time limit"), "{timed_out}");
    hosted.until_file("told").await;
}

#[tokio::test]
async fn one_worker_runs_many_turns_at_once() {
    let hosted = Hosted::puppet(&[]).await;
    let mut ids = Vec::new();
    for number in 0..40 {
        ids.push(hosted.submit(&format!("say(start={{}}); until('go'); show({number})")).await);
    }
    hosted.write("go", "");
    for (number, id) in ids.iter().enumerate() {
        assert_eq!(shown_in(&hosted.client.wait(id).await.unwrap()), number);
    }
    assert_eq!(hosted.pids().len(), 1);
}

#[tokio::test]
async fn a_context_stays_on_one_of_the_workers() {
    let hosted = Hosted::puppet(&["--workers", "3"]).await;
    let pid_of = |context: u32| {
        hosted.shown(Message::user("show(str(os.getpid()))").with_context_id(context.to_string()))
    };
    let first = join_all((0..40).map(pid_of)).await;
    assert_eq!(first, join_all((0..40).map(pid_of)).await);
    assert_eq!(hosted.pids().len(), 3);
    assert!(hosted.pids().iter().all(|pid| first.contains(&Value::from(pid.as_str()))));
}

#[tokio::test]
async fn nothing_is_lost_whether_a_worker_heeds_its_credit_or_not() {
    let hosted = Hosted::puppet(&["--store", "sqlite:tasks.db"]).await;
    let whole: String = (0..3000).map(|number| format!("{number:0999}\n")).collect();
    for say in ["say_on_credit", "say"] {
        let script =
            format!("for n in range(3000): {say}(text='%0999d\\n' % n)\nsay(complete=None)");
        let task = hosted.task(script).await;
        assert!(task.status.state == TaskState::Completed && task.text() == whole, "{say}");
    }
}

#[tokio::test]
async fn long_lines_pass_both_ways_at_once() {
    let hosted = Hosted::puppet(&[]).await;
    let send = async |letter: &str| {
        let script =
            format!("say(text=run['text']); say(complete=None) # {}", letter.repeat(1 << 20));
        assert!(hosted.task(script.as_str()).await.text() == script);
    };
    join_all(["a", "b", "é", "d"].map(send)).await;
}

#[tokio::test]
async fn security_in_the_workers_card_gets_a_warning() {
    let card = json!({"securitySchemes": {"own": {"httpAuthSecurityScheme": {"scheme": "basic"}}}});
    let hosted = Hosted::start(&["--worker", &format!("CARD='{card}' {PUPPET}")]).await;
    hosted.until_logged("the security in the worker's card is ignored").await;
}

#[tokio::test]
async fn the_workers_card_fills_what_the_flags_leave() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("card.json");
    std::fs::write(&file, json!(AgentCard::new("Filed", "From the file")).to_string()).unwrap();
    let card = json!({
        "name": "Own", "description": "From the worker", "version": "7",
        "skills": [{"id": "shout", "name": "Shout", "description": "Shouts", "tags": ["loud"]}],
        "supportedInterfaces": [{"url": "http://127.0.0.1:1", "protocolBinding": "JSONRPC"}],
        "securitySchemes": {"unenforced": {"httpAuthSecurityScheme": {"scheme": "basic"}}},
    });
    for (flags, expected) in [
        (&[][..], ["Own", "From the worker", "7"]),
        (&["--name", "Flagged"], ["Flagged", "From the worker", "7"]),
        (&["--card", file.to_str().unwrap()], ["Filed", "From the file", "1.0.0"]),
    ] {
        let mut command = crate::run::serving(&[&["--worker", PUPPET], flags].concat());
        command.current_dir(&dir).env("CARD", card.to_string());
        let server = Served::start(command).await;
        let card = run(&["card", "get", &server.url, "-o", "json"]).await.json();
        assert_eq!([&card["name"], &card["description"], &card["version"]], expected);
        assert_eq!(card["skills"][0]["id"], "shout");
        assert_eq!(
            card["supportedInterfaces"][0]["url"].as_str().unwrap().trim_end_matches('/'),
            server.url
        );
        assert_eq!(card.get("securitySchemes"), None);
    }
}
