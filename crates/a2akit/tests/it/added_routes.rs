//! The host's own routes and interfaces, beside the agent's.

use std::sync::Arc;
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::store::TaskKey;
use a2akit::{AgentInterface, Binding, Bytes, Limits, TenantMap, Version};
use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;

use crate::support::{card, on_every_wire, script, serve, soon, task};

async fn fetch(method: &str, url: String, body: Vec<u8>) -> (u16, String) {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.request(method.parse().unwrap(), url).body(body);
    let response = soon(request.send()).await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn added_routes_reach_the_engine_and_leave_the_agents_alone() {
    let server = Server::new(card(), script)
        .routes(|_| Router::new().route("/", get("home")).route("/about", get("about")))
        .routes(|app| {
            let engine = app.engine().unwrap().clone();
            let busy = async move |Path(id): Path<String>| format!("{id}: {}", engine.running());
            Router::new().route("/approvals/{id}", post(busy))
        });
    let server = serve(server).await;
    let _held = Client::connect(server.url()).await.unwrap().submit("hold").await.unwrap();
    for (method, path, text) in
        [("GET", "/", "home"), ("GET", "/about", "about"), ("POST", "/approvals/7", "7: 1")]
    {
        let url = format!("{}{path}", server.url());
        assert_eq!(fetch(method, url, Vec::new()).await, (200, text.into()));
    }
    on_every_wire(async |wire| {
        assert_eq!(wire.client(&server).await.send("hi").await.unwrap().text(), "hi");
    })
    .await;
}

#[tokio::test]
async fn an_added_route_wakes_a_waiting_task() {
    let wait_for_approval = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        Ok(match request.signal::<String>()? {
            Some(verdict) => work.complete_with(verdict),
            None => work.wait(),
        })
    };
    let server = Server::new(card(), wait_for_approval).routes(|app| {
        let engine = app.engine().unwrap().clone();
        let approve = async move |Path(id): Path<String>, verdict: String| {
            engine.signal(&TaskKey::new("", "", id), "approval", &verdict).await.unwrap();
        };
        Router::new().route("/approvals/{id}", post(approve))
    });
    let server = serve(server).await;
    let client = Client::connect(server.url()).await.unwrap();
    let id = task(client.submit("may I?").await).id;
    let url = format!("{}/approvals/{id}", server.url());
    assert_eq!(fetch("POST", url, "yes".into()).await.0, 200);
    assert_eq!(soon(client.wait(&id)).await.unwrap().text(), "yes");
}

/// A server whose route `/size` answers with the length of its body.
async fn measuring(limits: Limits) -> a2akit::Running {
    let routes = Router::new().route("/size", post(async |body: Bytes| body.len().to_string()));
    serve(Server::new(card(), script).limits(limits).routes(|_| routes)).await
}

async fn reply_to_head(server: &a2akit::Running, length: usize) -> String {
    let mut socket = tokio::net::TcpStream::connect(server.address()).await.unwrap();
    let head = format!("POST /size HTTP/1.1\r\nhost: a\r\ncontent-length: {length}\r\n\r\n");
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut reply = String::new();
    soon(socket.read_to_string(&mut reply)).await.unwrap();
    reply
}

#[tokio::test]
async fn an_added_route_has_the_servers_limits_of_size_and_time() {
    let mut limits = Limits::default();
    // Above axum's own limit.
    limits.request_bytes = 3 << 20;
    let server = measuring(limits).await;
    let largest = fetch("POST", format!("{}/size", server.url()), vec![0; 3 << 20]).await;
    assert_eq!(largest, (200, (3 << 20).to_string()));
    let reply = reply_to_head(&server, (3 << 20) + 1).await;
    assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");

    limits.body_timeout = Duration::from_millis(20);
    let reply = reply_to_head(&measuring(limits).await, 9).await;
    assert!(reply.contains("did not arrive within 20ms"), "{reply}");
}

#[tokio::test]
async fn a_shutdown_lets_an_added_route_finish() {
    let entered = Arc::new(Notify::new());
    let tell = entered.clone();
    let slow = async move || {
        tell.notify_one();
        tokio::time::sleep(Duration::from_millis(100)).await;
        "done"
    };
    let routes = Router::new().route("/slow", get(slow));
    let server = serve(Server::new(card(), script).routes(|_| routes)).await;
    let reply = tokio::spawn(fetch("GET", format!("{}/slow", server.url()), Vec::new()));
    soon(entered.notified()).await;
    server.shutdown().await;
    assert_eq!(reply.await.unwrap(), (200, "done".into()));
}

#[tokio::test]
async fn a_route_that_clashes_is_named() {
    let server = Server::new(card(), script).routes(|_| Router::new().route("/ready", get("no")));
    let error = server.build().unwrap_err().to_string();
    assert!(error.contains("clashes") && error.contains("/ready"), "{error}");
}

#[tokio::test]
async fn an_added_interface_follows_the_automatic_ones_in_each_tenants_cards() {
    let mut socket = AgentInterface::new("wss://a.test/ws", Binding::JsonRpc, Version::V1_0);
    socket.protocol_binding = "https://a.test/bindings/websocket".into();
    let tenants = TenantMap::new();
    tenants.insert("acme", Agent::new(card(), script).extended_card(|card, _| card)).unwrap();
    let server = serve(Server::host(tenants).interface(socket.clone())).await;
    let client = Client::connect(&format!("{}/acme", server.url())).await.unwrap();
    socket.tenant = "acme".into();
    for card in [client.card().clone(), client.extended_card().await.unwrap()] {
        assert_eq!(card.supported_interfaces.len(), 6);
        assert_eq!(card.supported_interfaces.last(), Some(&socket));
    }
    let url = format!("{}/acme/.well-known/agent.json", server.url());
    let (status, http_card) = fetch("GET", url, Vec::new()).await;
    assert!(status == 200 && !http_card.contains("wss:"), "{http_card}");
}
