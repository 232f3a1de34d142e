//! `serve --exec`, with real programs.

use std::path::Path;

use a2akit::prelude::*;
use rustix::process::Signal;
use serde_json::json;

use crate::run::{call, run, serve, signal, until};
use crate::support::{Served, a2akit};

async fn connect(served: &Served) -> Client {
    Client::connect(&served.url).await.unwrap()
}

#[tokio::test]
async fn the_text_goes_only_to_stdin_and_the_ids_to_the_environment() {
    let command = r#"echo "$# $A2A_TASK_ID $A2A_CONTEXT_ID"; cat"#;
    let server = serve(&["--exec", command]).await;
    // More than a pipe holds, so that writing stdin must not wait for stdout or the reverse.
    let text = "'; echo \"$(id)\" `id` é\n".repeat(20_000);
    let response = connect(&server).await.send(text.as_str()).await.unwrap();
    let task = response.as_task().unwrap();
    assert_eq!(task.status.state, TaskState::Completed);
    assert!(task.text() == format!("0 {} {}\n{text}", task.id, task.context_id));
    assert!(run(&["card", "validate", &server.url]).await.field("Valid").starts_with("yes"));
    let data = call(&server.url, &["send", "--data", "{}", "-o", "json"]).await;
    assert_eq!(data.failure(), (1, "ContentTypeNotSupportedError".into()));
}

/// Shell commands that run `writes` and close stdout while the server is stopped, so that the
/// server finds both done, however busy the machine is.
fn at_once(writes: &str) -> String {
    format!("kill -STOP $PPID; {writes}; exec >&-; kill -CONT $PPID")
}

const UNTIL_A_CHUNK_IS_SEEN: &str = "until [ -e go ]; do sleep 0.02; done";

/// Streams a program's output: each chunk's text, `append` and `lastChunk`.
async fn chunks_of(command: &str, flags: &[&str]) -> Vec<(String, bool, bool)> {
    let dir = tempfile::tempdir().unwrap();
    let own = ["--exec", command, "--dir", dir.path().to_str().unwrap()];
    let server = serve(&[&own, flags].concat()).await;
    let mut stream = connect(&server).await.stream("").await.unwrap();
    let mut chunks = Vec::new();
    while let Some(event) = stream.next().await {
        if let Event::ArtifactUpdate(update) = event.unwrap() {
            chunks.push((update.artifact.text(), update.append, update.last_chunk));
            std::fs::write(dir.path().join("go"), "").unwrap();
        }
    }
    chunks
}

#[tokio::test]
async fn stdout_streams_as_it_is_written_in_whole_characters() {
    let rest = at_once(r"printf '\254'");
    let command = format!(r"printf 'a\342\202'; {UNTIL_A_CHUNK_IS_SEEN}; {rest}");
    let chunks = chunks_of(&command, &[]).await;
    assert_eq!(chunks, [("a".into(), false, false), ("€".into(), true, true)]);
}

#[tokio::test]
async fn a_quick_answer_is_one_last_chunk_and_silence_is_none() {
    for flags in [&[][..], &["--join"]] {
        let chunks = chunks_of(&at_once("echo a; echo b"), flags).await;
        assert_eq!(chunks, [("a\nb\n".into(), false, true)]);
        assert_eq!(chunks_of("true", flags).await, []);
    }
}

#[tokio::test]
async fn an_output_that_ends_late_is_closed_by_an_empty_chunk_or_joined() {
    let command = format!("printf a; {UNTIL_A_CHUNK_IS_SEEN}");
    let first = ("a".to_owned(), false, false);
    assert_eq!(chunks_of(&command, &[]).await, [first.clone(), ("".into(), true, true)]);
    let command = format!("{command}; {}", at_once("printf b"));
    assert_eq!(chunks_of(&command, &["--join"]).await, [first, ("ab".into(), false, true)]);
}

#[tokio::test]
async fn json_lines_end_on_their_last_text_or_are_joined() {
    let command = at_once(r#"echo '{"text": "a"}'; echo '{"text": "b"}'; echo '{"save": 1}'"#);
    let first = ("a".to_owned(), false, false);
    let chunks = chunks_of(&command, &["--json-lines"]).await;
    assert_eq!(chunks, [first.clone(), ("b".into(), true, true)]);
    let chunks = chunks_of(&command, &["--json-lines", "--join"]).await;
    assert_eq!(chunks, [first, ("ab".into(), false, true)]);
}

#[tokio::test]
async fn the_exit_status_decides_and_stderr_stays_private() {
    let server = serve(&["--exec", "echo secret >&2; echo partial; eval \"$(cat)\""]).await;
    for (input, state, message) in [
        ("exit 3", "FAILED", "exited with status 3"),
        ("kill -9 $$", "FAILED", "SIGKILL"),
        (r"printf '\377'", "COMPLETED", "not UTF-8"),
        ("sleep 600 &", "COMPLETED", "partial"),
    ] {
        let ran = call(&server.url, &["send", input]).await;
        assert_eq!(ran.field("State"), state);
        let shown = &ran.stdout;
        assert!(
            shown.contains(message) && shown.contains("partial") && !shown.contains("secret"),
            "{shown}"
        );
    }
}

/// Whether the process whose id is in `file` runs. A zombie does not.
fn runs(file: &Path) -> bool {
    let pid = std::fs::read_to_string(file).unwrap_or_default();
    let ps =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    ps.status.success() && !ps.stdout.trim_ascii().starts_with(b"Z")
}

#[tokio::test]
async fn cancel_timeout_and_shutdown_end_the_whole_group() {
    let command = r#"trap '' TERM; sleep 600 & echo $! > "$(cat)"; wait"#;
    let dir = tempfile::tempdir().unwrap();
    let case = async |how: &str, timeout: &str| {
        let server = serve(&["--exec", command, "--timeout", timeout, "--drain", "0.2"]).await;
        let (client, file) = (connect(&server).await, dir.path().join(how));
        let started = client.submit(file.to_str().unwrap()).await.unwrap();
        let id = &started.as_task().unwrap().id;
        until("the program starts", async || runs(&file)).await;
        match how {
            "cancel" => {
                assert_eq!(client.cancel(id).await.unwrap().status.state, TaskState::Canceled)
            }
            "timeout" => assert_eq!(client.wait(id).await.unwrap().status.state, TaskState::Failed),
            _ => signal(&server, Signal::TERM),
        }
        until("the grandchild ends", async || !runs(&file)).await;
    };
    tokio::join!(case("cancel", "1h"), case("timeout", "5s"), case("shutdown", "1h"));
}

#[tokio::test]
async fn only_so_many_programs_run_at_once() {
    let server = serve(&["--exec", "while echo; do sleep 1; done", "--max-queued", "1"]).await;
    let client = Client::builder().retries(0).connect(&server.url).await.unwrap();
    let mut states = Vec::new();
    for _ in 0..17 {
        let id = client.submit("").await.unwrap().as_task().unwrap().id.clone();
        states.push(client.get_task(&id).await.unwrap().status.state);
    }
    assert_eq!(states, [&[TaskState::Working; 16][..], &[TaskState::Submitted]].concat());
    assert_eq!(client.submit("").await.unwrap_err().kind(), ErrorKind::RateLimited);
}

#[tokio::test]
async fn the_python_example_asks_and_its_task_outlives_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    let program = format!("python3 '{}/examples/word_count.py'", env!("CARGO_MANIFEST_DIR"));
    let start = async || {
        let mut command =
            a2akit(&["serve", "--listen", "127.0.0.1:0", "--json-lines", "--exec", &program]);
        command.current_dir(&dir).env_remove("A2AKIT_STORE");
        Served::start(command).await
    };
    let mut server = start().await;
    let asked = connect(&server).await.send(Part::raw("b a b é")).await.unwrap();
    let asked = asked.as_task().unwrap();
    assert_eq!(asked.status.state, TaskState::InputRequired);
    server.child.kill().await.unwrap();

    let server = start().await;
    let done =
        connect(&server).await.send(Message::user("1").with_task_id(&asked.id)).await.unwrap();
    let done = done.as_task().unwrap();
    assert_eq!((done.status.state, done.text().as_str()), (TaskState::Completed, "4 words\n"));
    assert_eq!(done.artifacts[1].parts[0].as_data(), Some(&json!({"b": 2})));
    assert!(done.history.iter().any(|message| message.text() == "Counting"));
}

#[tokio::test]
async fn json_lines_are_obeyed_or_their_fault_is_named() {
    let program = "python3 -c 'import json, sys; print(json.load(sys.stdin)[\"text\"], end=\"\")'";
    let server = serve(&["--json-lines", "--exec", program]).await;
    let client = connect(&server).await;
    let chunk =
        |key: &str, text: &str| json!({key: {"artifactId": "a", "parts": [{"text": text}]}});
    for (lines, state, text) in [
        (
            format!("{}\r\n\n{}", chunk("artifact", "x"), chunk("append", "y")),
            TaskState::Completed,
            "xy",
        ),
        (json!({"reject": [{"text": "no"}]}).to_string(), TaskState::Rejected, "no"),
        (json!({"requireAuth": "log in"}).to_string(), TaskState::AuthRequired, "log in"),
        (json!({"wait": {"afterSeconds": -1}}).to_string(), TaskState::Failed, "Line 1 of the"),
        (json!({"wait": {"after": 1}}).to_string(), TaskState::Failed, "Line 1 of the"),
        ("{\"status\": \"fine\"}\nnot json\n".into(), TaskState::Failed, "Line 2 of the program's"),
        (
            json!({"ask": "a", "text": "b"}).to_string(),
            TaskState::Failed,
            "Line 1 of the program's",
        ),
    ] {
        let response = client.send(lines).await.unwrap();
        assert_eq!(response.as_task().unwrap().status.state, state);
        assert!(response.text().starts_with(text), "{response:?}");
    }
}

/// Prints the turn's cause and signal. It then waits as the task's first message says, once.
const WAITER: &str = r#"python3 -c '
import json, sys
turn = json.load(sys.stdin)
print(json.dumps({"text": "%s %s" % (turn["cause"], turn["signal"])}))
if not turn["saved"]:
    print(json.dumps({"save": True}))
    print(json.dumps({"wait": json.loads(turn["text"])}))
'"#;

#[tokio::test]
async fn a_program_waits_for_its_timer_or_a_message() {
    let server = serve(&["--json-lines", "--exec", WAITER]).await;
    let client = connect(&server).await;
    let start = async |wait: &str| client.submit(wait).await.unwrap().as_task().unwrap().id.clone();
    let untimed = start("{}").await;
    let timed = start(r#"{"afterSeconds": 0.2}"#).await;
    assert_eq!(client.wait(&timed).await.unwrap().text(), "message None\ntimer None");

    let has_run =
        async || client.get_task(untimed.as_str()).await.unwrap().text() == "message None";
    until("the first turn has run", has_run).await;
    assert_eq!(client.get_task(untimed.as_str()).await.unwrap().status.state, TaskState::Working);
    let woken = client.send(Message::user("now").with_task_id(&untimed)).await.unwrap();
    assert_eq!(woken.text(), "message None\nmessage None");
}

#[tokio::test]
async fn json_lines_have_the_contexts_state_and_earlier_exchanges() {
    let program = r#"python3 -c '
import json, sys
turn = json.load(sys.stdin)
earlier = [task["history"][0]["parts"][0]["text"] for task in turn["earlier"]]
print(json.dumps({"text": "%s %s" % (turn["savedContext"], earlier)}))
print(json.dumps({"saveContext": turn["text"].upper()}))
'"#;
    let server = serve(&["--json-lines", "--exec", program, "--earlier", "2"]).await;
    let client = connect(&server).await;
    for (context, text, told) in [
        ("one", "a", "None []"),
        ("one", "b", "A ['a']"),
        ("two", "x", "None []"),
        ("one", "c", "B ['a', 'b']"),
        ("one", "d", "C ['b', 'c']"),
    ] {
        let message = Message::user(text).with_context_id(context);
        assert_eq!(client.send(message).await.unwrap().text(), told);
    }
}

#[tokio::test]
async fn a_background_child_that_prints_does_not_keep_the_turn_open() {
    let server = serve(&["--exec", "echo first; while echo more; do sleep 0.1; done &"]).await;
    let sent = call(&server.url, &["send", "go"]).await;
    assert_eq!(sent.field("State"), "COMPLETED");
    assert!(sent.stdout.contains("first"));
}

#[tokio::test]
async fn a_hangup_reloads_and_orphans_no_program() {
    let dir = tempfile::tempdir().unwrap();
    let program = "until [ -e go ]; do sleep 0.02; done; echo end";
    let mut server = serve(&["--exec", program, "--dir", dir.path().to_str().unwrap()]).await;
    let client = connect(&server).await;
    let id = client.submit("").await.unwrap().as_task().unwrap().id.clone();
    signal(&server, Signal::HUP);
    while !server.stdout.next_line().await.unwrap().unwrap().starts_with("Reloaded") {}
    std::fs::write(dir.path().join("go"), "").unwrap();
    assert_eq!(client.wait(&id).await.unwrap().text(), "end\n");
}

#[tokio::test]
async fn a_line_that_can_never_fit_in_memory_fails_its_task_before_it_is_decoded() {
    let server = serve(&["--json-lines", "--max-memory", "16MiB", "--exec", WRITES_BY_NAME]).await;
    let client = connect(&server).await;
    for request in ["heavy", "endless"] {
        let response = client.send(request).await.unwrap();
        assert_eq!(response.as_task().unwrap().status.state, TaskState::Failed);
        let cause = response.text();
        assert!(cause.starts_with("The server has no room for what the agent wrote"), "{cause}");
    }
    assert_eq!(client.send("long").await.unwrap().text().len(), 500_000);
}

/// The heavy line is 160 KB long. It is not valid, which only decoding it would show.
const WRITES_BY_NAME: &str = r#"case $(cat) in
    *heavy*) printf '{"save":['; yes '{"a":1},' | head -n 20000 | tr -d '\n'; echo;;
    *endless*) yes | tr -d '\n';;
    *) printf '{"text":"%0500000d"}\n' 0;;
esac"#;
