//! `send`, `task` and `chat`: their output, their errors and their exit codes.

use a2akit::prelude::*;
use serde_json::{Value, json};

use crate::run::{Ran, call, run};
use crate::support::{a2akit, demo_server};

#[tokio::test]
async fn text_is_fields_and_blocks_on_every_wire() {
    let server = demo_server(&[]).await;
    for version in ["1.0", "0.3"] {
        for (binding, name) in [("jsonrpc", "JSONRPC"), ("rest", "HTTP+JSON"), ("grpc", "GRPC")] {
            let flags = ["--transport", binding, "--a2a-version", version, "--debug"];
            let ran =
                call(&server.url, &[&["send", "--text", "one\n\ntwo"], &flags[..]].concat()).await;
            let (task, context) = (ran.field("Task ID"), ran.field("Context ID"));
            let ids = format!("Task ID: {task}\nContext ID: {context}\n");
            assert_eq!(
                ran.stdout,
                ids + "State: COMPLETED\nArtifact: echo\nText:\none\n \ntwo\n\n"
            );
            assert!(ran.stderr.contains(&format!("debug: {name} {version} at")), "{}", ran.stderr);
        }
    }
}

#[tokio::test]
async fn every_kind_of_line_end_ends_a_line() {
    let server = demo_server(&[]).await;
    assert_eq!(
        call(&server.url, &["send", "-q", "a\rb\r\nc\r", "--text", "\nd"]).await.ok(),
        "a\nb\nc\nd\n"
    );
}

#[tokio::test]
async fn parts_keep_their_order_and_media_types() {
    let (server, dir) = (demo_server(&[]).await, tempfile::tempdir().unwrap());
    std::fs::write(dir.path().join("a.png"), b"\x89\xff").unwrap();
    let line = "send -o json --file a.png --text hi --media-type text/markdown --data - \
                --file https://files.invalid/b.pdf --data [1] last -a";
    let mut command = a2akit(&line.split(' ').collect::<Vec<_>>());
    command.arg(&server.url).current_dir(&dir);
    let sent = Ran::of(command, "\u{feff}{\"k\": 1}\r\n".as_bytes()).await.json();
    let expected = json!([
        {"raw": "if8=", "filename": "a.png", "mediaType": "image/png"},
        {"text": "hi", "mediaType": "text/markdown"},
        {"data": {"k": 1}},
        {"url": "https://files.invalid/b.pdf", "filename": "b.pdf", "mediaType": "application/pdf"},
        {"data": [1]},
        {"text": "last"},
    ]);
    assert_eq!(sent["task"]["artifacts"][0]["parts"], expected);
    assert_eq!(
        Ran::of(a2akit(&["send", "-q", "-a", &server.url]), b"piped\n").await.ok(),
        "piped\n"
    );
}

#[tokio::test]
async fn json_is_one_document_or_one_event_a_line() {
    let (streams, polled) =
        (demo_server(&[]).await, demo_server(&["--disable", "streaming"]).await);
    let reply = call(&streams.url, &["send", "tck-message-response", "-o", "json"]).await.json();
    assert_eq!(reply["message"]["parts"][0]["text"], "Direct message response");
    for url in [&streams.url, &polled.url] {
        let ran = call(url, &["send", "stream:3:50", "--stream", "-o", "json"]).await;
        let events: Vec<Event> =
            ran.ok().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        let mut task = Task::default();
        events.iter().for_each(|event| a2akit::apply(&mut task, event).unwrap());
        assert_eq!(task.text(), format!("{:031}\n{:031}\n{:031}\n", 0, 1, 2));
        assert_eq!(events.last().unwrap().state(), Some(TaskState::Completed));
    }
    let ran = call(&streams.url, &["send", "tck-stream-chunked", "--stream"]).await;
    let (task, context) = (ran.field("Task ID"), ran.field("Context ID"));
    let tail = format!(
        "Text:\nGenerated text content\n\nTask ID: {task}\nContext ID: {context}\nState: COMPLETED\n"
    );
    assert!(ran.stdout.ends_with(&tail), "{}", ran.stdout);
}

#[tokio::test]
async fn a_question_is_answered_by_the_command_that_it_prints() {
    let server = demo_server(&[]).await;
    let asked = call(&server.url, &["send", "tck-multi-turn"]).await;
    assert_eq!(asked.field("State"), "INPUT_REQUIRED");
    let hint = asked.stderr.split_once("a2akit ").unwrap().1;
    for (reply, state) in [("more", "INPUT_REQUIRED"), ("done", "COMPLETED")] {
        let words = shlex::split(&hint.replace("REPLY", reply)).unwrap();
        let answered = run(&words.iter().map(String::as_str).collect::<Vec<_>>()).await;
        assert_eq!(
            (answered.field("Task ID"), answered.field("State")),
            (asked.field("Task ID"), state)
        );
    }
    let chat =
        Ran::of(a2akit(&["chat", "-a", &server.url]), b"tck-multi-turn\r\ndone\r\nagain\r\n").await;
    let distinct = |label| {
        let lines = chat.ok().lines().filter(|line| line.starts_with(label));
        lines.collect::<std::collections::HashSet<_>>().len()
    };
    assert_eq!((distinct("Task ID"), distinct("Context ID")), (2, 1), "{}", chat.stdout);
    assert!(chat.stdout.contains("Text:\nagain\n"));
}

#[tokio::test]
async fn a_task_is_got_listed_followed_hooked_and_canceled() {
    let server = demo_server(&["--allow-webhook", "127.0.0.1"]).await;
    let task = async |args: &[&str]| call(&server.url, &[&["task"], args].concat()).await;
    let quick = call(&server.url, &["send", "--async", "sleep:500"]).await;
    let waited = task(&[
        "get",
        quick.field("Task ID"),
        "--wait",
        "--poll-interval",
        "50ms",
        "--history",
        "5",
    ])
    .await;
    assert_eq!(waited.field("State"), "COMPLETED");
    assert!(waited.stdout.contains("History user:\nsleep:500\n"));

    let started = call(&server.url, &["send", "--async", "tck-cancel"]).await;
    let id = started.field("Task ID");
    let working = task(&["list", "--status", "working", "-o", "json"]).await.json();
    assert_eq!((&working["totalSize"], &working["tasks"][0]["id"]), (&json!(1), &json!(id)));
    let first = task(&["list", "--limit", "1"]).await;
    let second =
        task(&["list", "--limit", "1", "--page-token", first.field("Next page token")]).await;
    assert_eq!([first.field("Task ID"), second.field("Task ID")], [id, quick.field("Task ID")]);

    let hook = format!("{}/hook", server.url);
    let made = task(&[
        "push-config",
        "create",
        id,
        "--url",
        &hook,
        "--id",
        "w",
        "--token",
        "s3cret",
        "--debug",
    ])
    .await;
    assert!(made.field("Config ID") == "w" && !made.stderr.contains("s3cret"), "{made:?}");
    assert_eq!(task(&["push-config", "get", id, "w"]).await.field("URL"), hook);
    assert_eq!(task(&["push-config", "list", id]).await.field("Total"), "1");
    task(&["push-config", "delete", id, "w"]).await.ok();
    assert_eq!(
        task(&["push-config", "list", id, "-o", "json"]).await.json(),
        json!({"configs": []})
    );

    let (subscribe, cancel) = (["subscribe", id, "-o", "json"], ["cancel", id]);
    let (followed, canceled) = tokio::join!(task(&subscribe), task(&cancel));
    assert_eq!(canceled.field("State"), "CANCELED");
    assert_eq!(followed.json()["status"]["state"], "TASK_STATE_CANCELED");
}

#[tokio::test]
async fn exit_codes_say_whether_the_command_did_its_job() {
    let (open, guarded) = (
        demo_server(&[]).await,
        demo_server(&[
            "--bearer",
            "t0ken=ann",
            "--api-key",
            "k3y=bob",
            "--api-key-header",
            "X-Key",
        ])
        .await,
    );
    // Bound and not listening, so that nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = closed.local_addr().unwrap().to_string();
    let cases: [(&str, &[&str], i32, &str); 11] = [
        (&open.url, &["task", "get", "nope"], 1, "TaskNotFoundError"),
        (
            &open.url,
            &["send", "hi", "--task-id", "nope", "--transport", "grpc"],
            1,
            "TaskNotFoundError",
        ),
        (&open.url, &["send"], 2, "A2ACLI_ERR_USAGE"),
        (&open.url, &["send", "--media-type", "a/b", "hi"], 2, "A2ACLI_ERR_USAGE"),
        (&open.url, &["send", "hi", "--no-such-flag"], 2, "A2ACLI_ERR_USAGE"),
        (&closed, &["send", "hi"], 3, "A2ACLI_ERR_UNREACHABLE"),
        ("./missing.json", &["send", "hi"], 3, "A2ACLI_ERR_CARD_NOT_FOUND"),
        (&format!("{}/no/card.json", open.url), &["card", "get"], 3, "A2ACLI_ERR_CARD_NOT_FOUND"),
        (&guarded.url, &["send", "hi"], 4, "A2ACLI_ERR_CREDENTIALS_MISSING"),
        (&guarded.url, &["send", "hi", "--bearer", "wrong"], 4, "A2ACLI_ERR_AUTH_FAILED"),
        (&open.url, &["send", "tck-cancel", "--timeout", "1s"], 5, "A2ACLI_ERR_TIMEOUT"),
    ];
    for (url, args, exit, code) in cases {
        let ran = call(url, &[args, &["-o", "json"]].concat()).await;
        assert_eq!(ran.failure(), (exit, code.into()), "{args:?}: {ran:?}");
    }
    let failed = call(&open.url, &["send", "tck-task-failure"]).await;
    assert!(failed.field("State") == "FAILED" && failed.stderr.contains("warning"));
    for flags in
        [["--bearer", "t0ken"], ["--api-key", "k3y"], ["-H", "Authorization: Bearer t0ken"]]
    {
        let ran = call(&guarded.url, &[&["send", "hi", "--debug"], &flags[..]].concat()).await;
        assert_eq!(ran.field("State"), "COMPLETED");
        assert!(!ran.stderr.contains("t0ken") && !ran.stderr.contains("k3y"), "{}", ran.stderr);
    }
}

const ESCAPES: &str = "a\x1b]0;title\x07\x1b[2J\u{9b}31m\rb\u{202e}";

async fn hostile(request: Request, turn: Turn) -> Result<Outcome> {
    if request.text() == "refuse" {
        return Ok(turn.refuse(a2akit::Error::new(ErrorKind::UnsupportedOperation, ESCAPES)));
    }
    let work = turn.start().await?;
    work.add(&format!("{ESCAPES}\nState: FORGED"), ESCAPES).await?;
    for name in [
        "../up.txt",
        "/abs/olute.txt",
        "..\\..\\win.txt",
        "..",
        ".profile",
        "kept.txt",
        "link.txt",
        "-rf",
    ] {
        work.add("file", Part::raw("new").with_filename(name)).await?;
    }
    work.add("data", json!({ESCAPES: 1})).await?;
    Ok(work.complete_with(ESCAPES))
}

#[tokio::test]
async fn an_agent_cannot_control_the_terminal() {
    let server =
        Server::new(AgentCard::new(ESCAPES, ESCAPES), hostile).bind("127.0.0.1:0").await.unwrap();
    let commands = [
        "send hi --debug --verbose",
        "send hi --stream",
        "send hi -q",
        "send hi -o json",
        "send refuse",
        "card get",
    ];
    for line in commands {
        // Forcing colour turns off the stripping that a pipe gets, as a terminal does.
        let mut command = a2akit(&line.split(' ').collect::<Vec<_>>());
        command.args(["-a", server.url()]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR");
        let ran = Ran::of(command, b"").await;
        let ours = ["\x1b[0m", "\x1b[1m", "\x1b[31m", "\x1b[32m", "\x1b[36m"];
        let shown =
            ours.iter().fold(ran.stdout + &ran.stderr, |text, style| text.replace(style, ""));
        assert!(
            shown.contains("]0;title") && !shown.contains("\nState: FORGED"),
            "{line}: {shown}"
        );
        assert!(
            !shown.contains(|it: char| it.is_control() && it != '\n' || it == '\u{202e}'),
            "{line}: {shown:?}"
        );
    }
    let json: Value = call(server.url(), &["send", "hi", "-o", "json"]).await.json();
    assert_eq!(json["task"]["artifacts"][0]["parts"][0]["text"], ESCAPES);
}

#[tokio::test]
async fn downloads_stay_in_their_folder_and_overwrite_nothing() {
    let server = Server::new(AgentCard::new("a", "b"), hostile).bind("127.0.0.1:0").await.unwrap();
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("out");
    std::fs::create_dir(&dir).unwrap();
    std::fs::write(dir.join("kept.txt"), "old").unwrap();
    std::os::unix::fs::symlink(root.path().join("outside"), dir.join("link.txt")).unwrap();
    let sent = call(server.url(), &["send", "hi"]).await;
    let args =
        ["task", "download", sent.field("Task ID"), "--dir", dir.to_str().unwrap(), "-o", "json"];
    let saved = call(server.url(), &args).await.json()["saved"].take();
    let names =
        ["up.txt", "olute.txt", "win.txt", "file", "profile", "kept-2.txt", "link-2.txt", "rf"];
    assert_eq!(saved.as_array().unwrap()[1..9], names.map(|name| json!(dir.join(name))));
    assert_eq!(std::fs::read_to_string(saved[0].as_str().unwrap()).unwrap(), ESCAPES);
    assert_eq!(
        ["kept.txt", "kept-2.txt"].map(|it| std::fs::read(dir.join(it)).unwrap()),
        [b"old", b"new"]
    );
    assert_eq!(std::fs::read_dir(&root).unwrap().count(), 1);
}

#[tokio::test]
async fn completion_scripts_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&["completion", shell]).await.ok().contains("push-config"));
    }
}

#[tokio::test]
async fn a_runtime_is_called_in_a_session_that_is_printed_and_taken_back() {
    async fn session(request: Request, turn: Turn) -> Result<Outcome> {
        let header = |name| request.context().header(name);
        let signature = header("authorization").filter(|it| it.starts_with("AWS4"));
        let seen = signature.or(header(a2akit::agentcore::SESSION_HEADER)).unwrap_or_default();
        Ok(turn.start().await?.ask(seen))
    }
    let path = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aus-west-2%3A1%3Aruntime%2Fa/invocations";
    let app = Server::new(AgentCard::new("a", "b"), session).build().unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}{path}/", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().nest_service(path, app.router())).into_future(),
    );

    let first = call(&url, &["send", "-q", "hi", "--bearer", "t"]).await;
    let id = first.ok().trim();
    assert!(first.stderr.starts_with(&format!("session: {id} ")), "{first:?}");
    assert!(first.stderr.contains(&format!("--session-id {id} --task-id")), "{first:?}");
    let second = call(&url, &["send", "-q", "hi", "--bearer", "t", "--session-id", id]).await;
    assert!(second.ok().trim() == id && !second.stderr.contains("session:"), "{second:?}");
    assert_eq!(call(&url, &["send", "hi", "--bearer", "t", "--session-id", "short"]).await.code, 2);

    let mut signing = crate::support::a2akit(&["send", "-a", &url, "-q", "hi"]);
    signing.env("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE").env("AWS_SECRET_ACCESS_KEY", "secret");
    signing.env("AWS_EC2_METADATA_DISABLED", "true");
    let signed = crate::run::Ran::of(signing, b"").await;
    if cfg!(feature = "sigv4") {
        assert!(signed.ok().starts_with("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/"), "{signed:?}");
    } else {
        assert!(signed.code == 4 && signed.stderr.contains("--features sigv4"), "{signed:?}");
    }
}
