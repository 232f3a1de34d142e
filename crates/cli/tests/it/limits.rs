//! Each limit's flag acts, and neither sockets nor the log can stop a server.

use std::process::Stdio;
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Binding, TaskPushNotificationConfig};
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::timeout;

use crate::run::{call, run, serving, signal, until};
use crate::support::{Served, demo_server};

const PATIENCE: Duration = Duration::from_secs(60);

async fn client(url: &str) -> Client {
    Client::builder().retries(0).connect(url).await.unwrap()
}

async fn socket(server: &Served, sent: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    socket.write_all(sent.as_bytes()).await.unwrap();
    socket
}

async fn until_closed(mut socket: TcpStream) -> String {
    let mut answer = String::new();
    _ = timeout(PATIENCE, socket.read_to_string(&mut answer)).await.unwrap();
    answer
}

#[tokio::test]
async fn each_flag_of_size_acts() {
    let table = Message::user(Part::data(vec![json!({"a": 1}); 2000]));
    for (flags, cause) in [
        (["--max-memory", "4MiB"], "allows a caller 1048576"),
        (["--max-memory", "4194304"], "allows a caller 1048576"),
        (["--max-request-bytes", "9000"], "9000 bytes"),
        (["--max-request-values", "900"], "900 values"),
        (["--max-task-bytes", "9kB"], "9000 bytes"),
    ] {
        let server = demo_server(&flags).await;
        for &binding in Binding::ALL {
            let client = Client::builder().binding(binding).connect(&server.url).await.unwrap();
            client.send("hi").await.unwrap();
            let error = client.send(table.clone()).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
            assert!(error.message().contains(cause), "{error}");
        }
    }
    let refused = run(&["demo-server", "--max-memory", "512"]).await;
    assert!(refused.code == 2 && refused.stderr.contains("such as 512MiB"), "{refused:?}");
}

#[tokio::test]
async fn each_flag_of_count_acts() {
    let flags = ["--exec", "sleep 60", "--max-unread-messages", "1", "--max-batch", "1"];
    let server = Served::start(serving(&[&flags[..], &["--drain", "0.1"]].concat())).await;
    let client = client(&server.url).await;
    let id = client.submit("first").await.unwrap().as_task().unwrap().id.clone();
    client.submit(Message::user("second").with_task_id(&id)).await.unwrap();
    let error = client.submit(Message::user("third").with_task_id(&id)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RateLimited, "{error}");
    client.cancel(&id).await.unwrap();

    let batch = "POST / HTTP/1.0\r\nContent-Length: 7\r\n\r\n[{},{}]";
    assert!(until_closed(socket(&server, batch).await).await.contains("1 to 1 calls"));
}

#[tokio::test]
async fn each_flag_for_a_caller_or_a_tenant_acts() {
    for (flags, cause) in [
        (&["--max-caller-streams", "1"][..], "1 open streams"),
        (&["--max-caller-tasks", "1"], "1 running tasks"),
        (&["--max-running", "1", "--max-queued", "0"], "running and queued"),
        (&["--rate-limit", "1", "--rate-burst", "2"], "1 requests a second"),
    ] {
        let server = demo_server(flags).await;
        let client = client(&server.url).await;
        let mut open = vec![client.stream("tck-cancel").await.unwrap()];
        let error = loop {
            match client.stream("tck-cancel").await {
                Ok(stream) if open.len() < 100 => open.push(stream),
                outcome => break outcome.expect_err(cause),
            }
        };
        assert!(error.message().contains(cause) && error.retry_after().is_some(), "{error}");
    }
}

#[tokio::test]
async fn the_flags_for_a_task_act() {
    let flags =
        ["--max-push-configs", "1", "--allow-webhook", "127.0.0.1", "--max-task-bytes", "9000"];
    let server = demo_server(&flags).await;
    let client = client(&server.url).await;
    // The message fits, and its echo does not.
    let echoed = client.send("x".repeat(6000)).await.unwrap();
    assert_eq!(echoed.as_task().unwrap().status.state, TaskState::Failed);

    let paused = client.send("tck-input-required").await.unwrap();
    let config = TaskPushNotificationConfig::new(format!("{}/hook", server.url));
    let id = &paused.as_task().unwrap().id;
    client.create_push_config(id, config.clone()).await.unwrap();
    let error = client.create_push_config(id, config).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidParams, "{error}");
}

#[tokio::test]
async fn each_flag_of_a_calling_command_acts() {
    let server = demo_server(&[]).await;
    for (flag, limit, cause) in [
        ("--max-card-bytes", "100", "100 bytes"),
        ("--max-reply-bytes", "100", "100 bytes"),
        ("--max-reply-values", "5", "5 values"),
        ("--max-stream-bytes", "1000", "1000 bytes"),
    ] {
        let ran = call(&server.url, &["send", "stream:2000", flag, limit]).await;
        assert!(ran.code != 0 && ran.stderr.contains(cause), "{flag}: {}", ran.stderr);
    }
}

#[tokio::test]
async fn each_flag_of_time_acts() {
    let half_a_body = "POST / HTTP/1.0\r\nContent-Length: 7\r\n\r\n[";
    for (flag, sent, answer) in [
        ("--body-timeout", half_a_body, "within 1s"),
        ("--idle-timeout", "GET /ready HTTP/1.1\r\nHost: a\r\n\r\n", "200 OK"),
    ] {
        let server = demo_server(&[flag, "1"]).await;
        assert!(until_closed(socket(&server, sent).await).await.contains(answer), "{flag}");
    }

    let server = demo_server(&["--stall-timeout", "0.2"]).await;
    let message = Message::user("x".repeat(4 << 20));
    let body = json!({"message": message}).to_string();
    let head = "POST /message:send HTTP/1.1\r\nHost: a\r\nA2A-Version: 1.0\r\nContent-Length";
    let mut unread = socket(&server, &format!("{head}: {}\r\n\r\n{body}", body.len())).await;
    unread.read_u8().await.unwrap();
    until("the connection is cut", async || unread.write_all(b"\r\n").await.is_err()).await;
}

/// The reference agent on SQLite, after a `ulimit`.
async fn with_open_files(limit: &str, folder: &tempfile::TempDir) -> Served {
    let line = format!(r#"ulimit {limit}; exec "$0" demo-server --listen 127.0.0.1:0 "$@""#);
    let mut command = Command::new("sh");
    command.args(["-c", &line, env!("CARGO_BIN_EXE_a2akit"), "--store", "sqlite:tasks.db"]);
    command.args(["--header-timeout", "600"]).current_dir(folder.path()).kill_on_drop(true);
    Served::start(command).await
}

const READY: &str = "GET /ready HTTP/1.1\r\nHost: a\r\n\r\n";

async fn is_ready(socket: &mut TcpStream) -> bool {
    let mut answer = [0; 1024];
    let length = timeout(PATIENCE, socket.read(&mut answer)).await.unwrap().unwrap();
    answer[..length].starts_with(b"HTTP/1.1 200")
}

#[tokio::test]
async fn the_limit_on_open_files_is_raised() {
    let folder = tempfile::tempdir().unwrap();
    let server = with_open_files("-S -n 64", &folder).await;
    let mut sockets = Vec::new();
    for _ in 0..100 {
        sockets.push(socket(&server, READY).await);
        assert!(is_ready(sockets.last_mut().unwrap()).await);
    }
    sockets[0].write_all(READY.as_bytes()).await.unwrap();
    assert!(is_ready(&mut sockets[0]).await);
}

#[tokio::test]
async fn idle_sockets_take_no_descriptor_from_the_store_or_from_callers() {
    let folder = tempfile::tempdir().unwrap();
    let server = with_open_files("-n 128", &folder).await;
    let mut established = socket(&server, READY).await;
    assert!(is_ready(&mut established).await);
    let mut idle = Vec::new();
    for _ in 0..200 {
        idle.push(socket(&server, "").await);
    }

    let newcomer = client(&server.url).await;
    let id = newcomer.send("hi").await.unwrap().as_task().unwrap().id.clone();
    futures_util::future::try_join_all((0..8).map(|_| newcomer.get_task(&id))).await.unwrap();
    established.write_all(READY.as_bytes()).await.unwrap();
    assert!(is_ready(&mut established).await);
    assert_eq!(until_closed(idle.remove(0)).await, "");
}

/// A server whose stderr nobody reads yet, and whose tenant `noisy` has overfilled the log.
async fn with_a_flooded_log(folder: &tempfile::TempDir) -> Served {
    let agents = r#"
        agents.noisy.exec = 'yes "$(printf %01000d 0)" | head -n 4000 >&2'
        agents.quiet.exec = 'echo a quiet word >&2; sleep 0.2; cat'
    "#;
    let config = folder.path().join("agents.toml");
    std::fs::write(&config, agents).unwrap();
    let mut command = serving(&["--config", config.to_str().unwrap()]);
    command.stderr(Stdio::piped());
    let server = Served::start(command).await;
    for tenant in ["noisy", "quiet"] {
        let client = client(&format!("{}/{tenant}", server.url)).await;
        timeout(PATIENCE, client.send("hi")).await.unwrap().unwrap();
    }
    server
}

#[tokio::test]
async fn a_log_that_nobody_reads_holds_up_neither_calls_nor_the_exit() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = with_a_flooded_log(&folder).await;
    signal(&server, Signal::TERM);
    assert!(timeout(PATIENCE, server.child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn a_tenant_that_floods_the_log_loses_only_its_own_lines_and_that_is_said() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = with_a_flooded_log(&folder).await;
    let mut lines = BufReader::new(server.child.stderr.take().unwrap()).lines();
    let mut log = String::new();
    while !(log.contains("dropped") && log.contains("a quiet word")) {
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        log.extend(Some(line + "\n").filter(|line| !line.contains("0000000000")));
    }
    let mut reports = log.lines().filter(|line| line.contains("dropped"));
    assert!(reports.all(|line| line.contains(r#"of_tenant="noisy""#)), "{log}");
}

#[tokio::test]
async fn each_flag_of_retention_acts() {
    for (flags, kept) in [(["--keep-tasks", "1"], 1), (["--keep-days", "0"], 0)] {
        let server = demo_server(&flags).await;
        let client = client(&server.url).await;
        for _ in 0..3 {
            client.send("hi").await.unwrap();
        }
        let count = async || client.list_tasks(Default::default()).await.unwrap().total_size;
        until("the older tasks go", async || count().await == kept).await;
    }
}

#[tokio::test]
async fn a_second_signal_cuts_the_drain_short() {
    let mut server = demo_server(&["--drain", "3600"]).await;
    client(&server.url).await.submit("tck-cancel").await.unwrap();
    signal(&server, Signal::TERM);
    let ready = format!("{}/ready", server.url);
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let drains = async || !http.get(&ready).send().await.is_ok_and(|it| it.status() == 200);
    until("the server drains", drains).await;
    assert!(server.child.try_wait().unwrap().is_none());
    let exits = async || {
        signal(&server, Signal::TERM);
        server.child.try_wait().unwrap().is_some()
    };
    until("the server exits", exits).await;
    assert!(server.child.wait().await.unwrap().success());
}
