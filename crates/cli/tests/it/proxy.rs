//! `serve --proxy`.

use a2akit::prelude::*;
use a2akit::{Binding, ListTasksRequest, Running, Version};
use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::run::{call, run, serve, serving, until};
use crate::support::{Served, a2akit, demo_server};

#[tokio::test]
async fn a_guarded_0_3_agent_gains_every_wire_and_our_callers() {
    let upstream = demo_server(&["--versions", "0.3", "--bearer", "inner=proxy"]).await;
    let flags = [
        "--proxy",
        &upstream.url,
        "--proxy-bearer-env",
        "INNER",
        "--bearer",
        "a=ann",
        "--bearer",
        "b=bob",
    ];
    let mut command = serving(&flags);
    command.env("INNER", "inner");
    let proxy = Served::start(command).await;
    for &version in Version::ALL {
        for &binding in Binding::ALL {
            let client = Client::builder().bearer("a").binding(binding).version(version);
            let client = client.connect(&proxy.url).await.unwrap();
            assert_eq!(client.card().name, "a2akit reference agent");
            assert_eq!(
                client.send("tck-stream-chunked").await.unwrap().text(),
                "Generated text content"
            );
        }
    }
    for (token, total) in [("a", "6"), ("b", "0")] {
        assert_eq!(
            call(&proxy.url, &["task", "list", "--bearer", token]).await.field("Total"),
            total
        );
    }
    assert_eq!(call(&proxy.url, &["send", "hi", "--bearer", "inner"]).await.code, 4);
}

#[tokio::test]
async fn questions_failures_and_cancels_are_relayed_under_our_ids() {
    let upstream = demo_server(&[]).await;
    let proxy = serve(&["--proxy", &upstream.url]).await;
    let (ours, theirs) =
        (Client::connect(&proxy.url).await.unwrap(), Client::connect(&upstream.url).await.unwrap());
    let mut conversation = ours.conversation();
    for (text, state) in [
        ("tck-multi-turn", TaskState::InputRequired),
        ("done", TaskState::Completed),
        ("tck-task-failure", TaskState::Failed),
    ] {
        assert_eq!(conversation.send(text).await.unwrap().as_task().unwrap().status.state, state);
    }
    let id = ours.submit("tck-cancel").await.unwrap().as_task().unwrap().id.clone();
    ours.cancel(&id).await.unwrap();
    let tasks =
        async |client: &Client| client.list_tasks(ListTasksRequest::default()).await.unwrap().tasks;
    let canceled =
        async || tasks(&theirs).await.iter().any(|it| it.status.state == TaskState::Canceled);
    until("the upstream's task is canceled", canceled).await;
    let shown = serde_json::to_string(&tasks(&ours).await).unwrap();
    assert!(
        tasks(&theirs)
            .await
            .iter()
            .all(|it| !shown.contains(&it.id) && !shown.contains(&it.context_id))
    );
}

#[tokio::test]
async fn an_upstream_with_no_card_stops_it_before_it_listens() {
    let upstream = demo_server(&[]).await;
    let ran = run(&["serve", "--proxy", &format!("{}/no/card.json", upstream.url)]).await;
    assert_eq!((ran.code, ran.stdout.as_str()), (3, ""), "{}", ran.stderr);
}

/// An agent that replies with the values of the headers that the message names.
async fn header_reader() -> Running {
    let read = async |request: Request, turn: Turn| -> Result<Outcome> {
        let text = request.text();
        let values = text.split(' ').map(|name| request.context().header(name).unwrap_or("-"));
        Ok(turn.reply(Vec::from_iter(values).join(" ")))
    };
    Server::new(AgentCard::new("Reader", "Reads headers"), read).bind("127.0.0.1:0").await.unwrap()
}

#[tokio::test]
async fn a_config_file_lists_the_headers_that_pass_and_names_the_caller() {
    let upstream = header_reader().await;
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("agents.toml");
    let write = |forwarded: &str| {
        let text = format!(
            "listen = '127.0.0.1:0'\n[agents.'']\nproxy = '{}'\nbearer = 't=ann'\n\
             proxy-forward-header = {forwarded}\nproxy-caller-header = 'X-User-Id'\n\
             proxy-no-stream = true\nproxy-timeout = '2m'\n",
            upstream.url()
        );
        std::fs::write(&file, text).unwrap();
    };
    let serve = ["serve", "--config", file.to_str().unwrap()];
    write("['UCP-Agent', 'Idempotency-Key']");
    let proxy = Served::start(a2akit(&serve)).await;
    let names = "ucp-agent idempotency-key x-user-id x-other authorization";
    let headers = ["-H", "UCP-Agent:shop", "-H", "X-User-Id:bob", "-H", "X-Other:1"];
    let send = [&["send", "-q", "--bearer", "t", names], &headers[..]].concat();
    assert_eq!(call(&proxy.url, &send).await.ok(), "shop - ann - -\n");

    write("['UCP-Agent', 'Host']");
    let refused = run(&serve).await;
    assert!(refused.stderr.contains("line 5: ") && refused.stderr.contains("Host"), "{refused:?}");
}

/// Serves a JSON-RPC agent whose card claims 1.0, streaming and only `text/plain`. The card's
/// address is at the path `listed`, if any. `answer` makes a call's result, or never answers.
async fn stand_in(listed: Option<&str>, answer: fn(Value) -> Option<Value>) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let address = format!("{url}{}", listed.unwrap_or_default());
    let card = json!({
        "name": "Stand-in",
        "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"],
        "supportedInterfaces": [{"url": address, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
    });
    let respond = async move |body: String| {
        let request: Value = serde_json::from_str(&body).unwrap();
        let id = request["id"].clone();
        let Some(result) = answer(request) else { return std::future::pending().await };
        let reply = json!({"jsonrpc": "2.0", "id": id, "result": result});
        ([("content-type", "application/json")], reply.to_string())
    };
    let card = get(async move || card.to_string());
    let routes =
        Router::new().route("/.well-known/agent-card.json", card).route("/", post(respond));
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

/// A direct reply that names the method called.
fn method_called(request: Value) -> Option<Value> {
    let part = json!({"kind": "text", "text": request["method"]});
    Some(json!({"kind": "message", "messageId": "m", "role": "agent", "parts": [part]}))
}

#[tokio::test]
async fn the_upstream_decides_which_parts_it_takes_unless_the_host_gives_a_card() {
    let upstream = stand_in(None, method_called).await;
    let send = ["send", "--data", "{}", "-o", "json"];
    let proxy = serve(&["--proxy", &upstream]).await;
    assert!(call(&proxy.url, &send).await.ok().contains("SendStreamingMessage"));

    let card = tempfile::NamedTempFile::new().unwrap();
    let own = AgentCard::new("Mine", "Takes text").with_input_modes(["text/plain"]);
    std::fs::write(&card, serde_json::to_string(&own).unwrap()).unwrap();
    let proxy = serve(&["--proxy", &upstream, "--card", card.path().to_str().unwrap()]).await;
    assert_eq!(call(&proxy.url, &send).await.failure().1, "ContentTypeNotSupportedError");
}

#[tokio::test]
async fn the_hosts_flags_override_the_upstreams_card() {
    let upstream = stand_in(Some("/not/here"), method_called).await;
    let proxied = async |flags: &[&str]| {
        let proxy = serve(&[&["--proxy", &upstream], flags].concat()).await;
        call(&proxy.url, &["send", "-q", "hi"]).await
    };
    assert_eq!(proxied(&[]).await.code, 1);
    for (flags, method) in [
        (&[][..], "SendStreamingMessage\n"),
        (&["--proxy-no-stream"], "SendMessage\n"),
        (&["--proxy-version", "0.3"], "message/stream\n"),
    ] {
        assert_eq!(proxied(&[&["--proxy-address", &upstream], flags].concat()).await.ok(), method);
    }
}

#[tokio::test]
async fn a_silent_upstream_leaves_tasks_to_cancel_and_gives_its_slots_back() {
    let deaf_to_hush = |request: Value| {
        method_called(request.clone()).filter(|_| !request.to_string().contains("hush"))
    };
    let upstream = stand_in(None, deaf_to_hush).await;
    let start = async |timeout: &str| {
        let flags = ["--proxy", &upstream, "--max-running", "1", "--proxy-timeout", timeout];
        let proxy = serve(&flags).await;
        let client = Client::connect(&proxy.url).await.unwrap();
        let id = client.submit("hush").await.unwrap().as_task().unwrap().id.clone();
        (proxy, client, id)
    };

    let (_proxy, client, id) = start("1h").await;
    assert_eq!(client.cancel(&id).await.unwrap().status.state, TaskState::Canceled);
    assert_eq!(client.send("hi").await.unwrap().text(), "SendStreamingMessage");

    let (_proxy, client, id) = start("3s").await;
    let ended = client.wait(&id).await.unwrap();
    assert_eq!(ended.status.state, TaskState::Failed);
    assert_eq!(ended.text(), "The upstream agent did not answer in time.");
    assert_eq!(client.send("hi").await.unwrap().text(), "SendStreamingMessage");
}
