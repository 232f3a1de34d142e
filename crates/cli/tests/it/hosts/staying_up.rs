//! Workers and upstreams that are down, and agents that are removed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use a2akit::prelude::*;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use reqwest::StatusCode;

use super::{Host, PUPPET, silent_upstream, submit};
use crate::run::{call, run, until};
use crate::support::{Served, a2akit};

/// An agent that answers 503 to everything while the switch is off, and its URL.
async fn switched_upstream() -> (Arc<AtomicBool>, String) {
    let is_up = Arc::new(AtomicBool::new(false));
    let switch = is_up.clone();
    let gate = move |request, next: Next| {
        let is_up = switch.load(Ordering::Relaxed);
        async move {
            match is_up {
                true => next.run(request).await,
                false => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            }
        }
    };
    let hello = async |_: Request, turn: Turn| Ok(turn.reply("hello"));
    let app = Server::new(AgentCard::new("Theirs", "Greets"), hello).build().unwrap();
    let (listener, url) = silent_upstream().await;
    tokio::spawn(axum::serve(listener, app.router().layer(from_fn(gate))).into_future());
    (is_up, url)
}

#[tokio::test]
async fn agents_that_cannot_start_are_unavailable_alone_until_they_can() {
    let (is_up, upstream) = switched_upstream().await;
    let (_listener, silent) = silent_upstream().await;
    let host = Host::start(&format!(
        "[agents.cat]\nexec = 'cat'\n[agents.relay]\nproxy = '{upstream}'\n\
         [agents.silent]\nproxy = '{silent}'\n[agents.worker]\n\
         worker = \"[ -e mended ] && exec {PUPPET}; echo no module >&2; exit 3\""
    ))
    .await;
    assert_eq!(host.send("cat", "", "hi").await.unwrap(), "hi");
    host.until_health("cat", true).await;
    assert_eq!(reqwest::get(host.url("ready")).await.unwrap().status(), 200);
    for agent in ["relay", "silent", "worker"] {
        let refusal = host.client(agent, "").await.unwrap().send("hi").await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Unavailable);
        assert!(refusal.message().starts_with("this agent is unavailable"), "{refusal}");
        host.until_health(agent, false).await;
    }
    host.until_logged("line 8: the worker exited with status 3 before it was ready").await;
    host.until_logged("line 5: it has not started in 3s").await;

    host.write("mended", "");
    is_up.store(true, Ordering::Relaxed);
    host.until_health("relay", true).await;
    host.until_health("worker", true).await;
    assert_eq!(host.client("relay", "").await.unwrap().card().name, "Theirs");
    assert_eq!(host.send("relay", "", "hi").await.unwrap(), "hello");
    assert_eq!(host.send("worker", "", "say(complete='up')").await.unwrap(), "up");
}

#[tokio::test]
async fn the_wait_between_starts_doubles_to_ten_seconds() {
    let host = Host::start("[agents.cat]\nexec = 'cat'\n[agents.broken]\nworker = 'exit 3'").await;
    host.until_logged("trying again in 10s").await;
    let log = host.read("log");
    let waits = log.split("trying again in ").skip(1).map(|rest| rest.split_whitespace().next());
    assert_eq!(Vec::from_iter(waits.flatten().take(6)), ["500ms", "1s", "2s", "4s", "8s", "10s"]);
}

#[tokio::test]
async fn agents_that_die_later_are_unhealthy_until_they_are_back() {
    let (is_up, upstream) = switched_upstream().await;
    is_up.store(true, Ordering::Relaxed);
    let host = Host::start(&format!(
        "[agents.relay]\nproxy = '{upstream}'\n\
         [agents.addressed]\nproxy = '{upstream}'\nproxy-address = '{upstream}'\n\
         [agents.worker]\nworker-timeout = 3600\nworker = \"[ -e broken ] && exit 3; exec {PUPPET}\""
    ))
    .await;
    let agents = ["relay", "addressed", "worker"];
    for agent in agents {
        host.until_health(agent, true).await;
    }
    is_up.store(false, Ordering::Relaxed);
    host.send("worker", "", "touch('broken'); os._exit(1)").await.unwrap();
    for agent in agents {
        host.until_health(agent, false).await;
        assert_eq!(host.send(agent, "", "hi").await, Err(ErrorKind::Unavailable), "{agent}");
    }
    is_up.store(true, Ordering::Relaxed);
    std::fs::remove_file(host.path("broken")).unwrap();
    for agent in agents {
        host.until_health(agent, true).await;
    }
}

#[tokio::test]
async fn stored_tasks_wait_for_an_agent_that_has_not_started() {
    let dir = tempfile::tempdir().unwrap();
    let worker = format!("[ -e broken ] && exit 3; exec {PUPPET}");
    let config = format!("listen = '127.0.0.1:0'\n[agents.'']\nworker = \"{worker}\"");
    let file = dir.path().join("agents.toml");
    std::fs::write(&file, config).unwrap();
    let start = async || {
        let server = Served::start(a2akit(&["serve", "--config", file.to_str().unwrap()])).await;
        let client = Client::builder().retries(0).connect(&server.url).await.unwrap();
        (server, client)
    };
    let (mut server, client) = start().await;
    let asking = client.send("say(ask='?')").await.unwrap().as_task().unwrap().id.clone();
    server.child.kill().await.unwrap();

    std::fs::write(dir.path().join("broken"), "").unwrap();
    let (_server, client) = start().await;
    let answer = || client.send(Message::user("say(complete='done')").with_task_id(&asking));
    assert_eq!(answer().await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(client.get_task(&*asking).await.unwrap().status.state, TaskState::InputRequired);
    std::fs::remove_file(dir.path().join("broken")).unwrap();
    until("it takes the answer", async || answer().await.is_ok_and(|it| it.text() == "done")).await;
}

#[tokio::test]
async fn a_removed_agents_tasks_are_read_and_canceled_by_those_who_still_may() {
    let kept = "bearer-file = 'tokens'\n[agents.kept]\nexec = 'cat'\n";
    let gone = "[agents.gone]\nexec = 'until [ -e go ]; do sleep 0.02; done; echo end'";
    let tokens = [("tokens", "a=ann\nb=bob")];
    let mut host = Host::start_with(&format!("{kept}{gone}"), &tokens, &[]).await;
    let ann = host.client("gone", "a").await.unwrap();
    let (canceled, finished) = (submit(&ann, "1").await, submit(&ann, "2").await);
    assert_eq!(host.reload(kept).await, "1 agent");

    let url = host.url("gone");
    let as_ann = async |args: &[&str]| call(&url, &[args, &["--bearer", "a"]].concat()).await;
    assert_eq!(as_ann(&["task", "get", &canceled]).await.field("State"), "WORKING");
    assert_eq!(as_ann(&["task", "cancel", &canceled]).await.field("State"), "CANCELED");
    assert!(as_ann(&["send", "hi"]).await.stderr.contains(r#""gone" has been removed"#));
    assert!(
        !call(&host.server.url, &["card", "list", "--bearer", "a"]).await.ok().contains("gone")
    );

    assert!(host.admits("gone", "b").await);
    host.write("tokens", "a=ann");
    host.reload(kept).await;
    assert!(!host.admits("gone", "b").await);

    host.write("go", "");
    assert_eq!(ann.wait(&finished).await.unwrap().text(), "end\n");
    assert_eq!(host.reload(&format!("{kept}{gone}")).await, "2 agents");
    assert_eq!(host.send("gone", "a", "hi").await.unwrap(), "end\n");
}

#[tokio::test]
async fn a_proxys_own_mistakes_stop_the_start_and_a_dead_upstream_stops_only_a_check() {
    let (_is_up, upstream) = switched_upstream().await;
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("agents.toml");
    let serve = ["serve", "--config", file.to_str().unwrap()];
    let proxy = format!("proxy = '{upstream}'");
    for (table, cause) in [
        ("proxy = 'ftp://localhost'".into(), "http://"),
        ("proxy = './none.json'".into(), "cannot read"),
        (format!("{proxy}\nproxy-bearer-env = 'NOT_SET_AT_ALL'"), "NOT_SET_AT_ALL"),
        (format!("{proxy}\nproxy-header = 'a b:c'"), "HTTP forbids"),
        (format!("{proxy}\nproxy-caller-header = 'Host'"), "Host"),
        (format!("{proxy}\nproxy-ca = 'none.pem'"), "none.pem"),
    ] {
        std::fs::write(&file, format!("listen = '127.0.0.1:0'\n[agents.a]\n{table}")).unwrap();
        let ran = run(&serve).await;
        assert!(ran.code == 1 && ran.stderr.contains(cause), "{ran:#?}");
    }
    std::fs::write(&file, format!("[agents.a]\n{proxy}")).unwrap();
    let checked = run(&[&serve[..], &["--check"]].concat()).await;
    assert!(checked.code == 1 && checked.stderr.contains("503"), "{checked:#?}");
}
