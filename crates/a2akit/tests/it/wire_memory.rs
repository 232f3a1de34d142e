//! What the bindings hold for a caller is within the budget, and is given back.

use std::sync::Arc;

use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::{
    A2aService, Answer, Binding, Budget, Call, CallContext, Caller, Reply, Running,
    SendMessageRequest, Settings,
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::sockets::{Http2, Raw, read_all, rpc};
use crate::support::{Wire, card, eventually, listen, on_every_wire, script, serve, task};

const MIB: u64 = 1 << 20;

fn agent() -> Agent {
    Agent::new(card().with_input_modes(["*/*"]), script)
}

fn within(budget: &Budget, agent: Agent) -> Server {
    let mut settings = Settings::default();
    settings.budget = budget.clone();
    Server::host(agent).settings(settings)
}

/// Its JSON is 8 bytes a row, and it weighs about 700.
fn table(rows: usize) -> Message {
    Message::user(Part::data(json!({"rows": vec![json!({"a": 1}); rows]})))
}

async fn client(wire: Wire, url: &str) -> Client {
    wire.builder().retries(0).connect(url).await.unwrap()
}

async fn paused_task(server: &Running, bytes: u64) -> String {
    let mut request = SendMessageRequest::from(format!("ask {}", "x".repeat(bytes as usize)));
    request.configuration.history_length = Some(0);
    task(Client::connect(server.url()).await.unwrap().send(request).await).id
}

#[track_caller]
fn assert_short_of_memory<T>(result: a2akit::Result<T>) {
    let error = result.err().expect("a refusal");
    assert_eq!(error.kind(), ErrorKind::RateLimited, "{error}");
    assert!(error.message().contains("short of memory") && error.retry_after().is_some());
}

#[tokio::test]
async fn a_request_is_charged_by_its_decoded_weight_before_anyone_is_authenticated() {
    let guarded = agent().authenticator(Secrets::bearer().allow("token", Caller::new("a")));
    let server = serve(Server::host(guarded).max_memory(16 * MIB)).await;
    on_every_wire(async |wire| {
        let stranger = client(wire, server.url()).await;
        let error = stranger.send(table(10_000)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
        assert!(error.message().contains("allows a caller 4194304"), "{error}");
        // Text of twice the length is decoded.
        let error = stranger.send("x".repeat(160_000)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unauthenticated, "{error}");
    })
    .await;
}

#[tokio::test]
async fn mounted_routes_are_within_the_same_bound() {
    let app = Server::host(agent()).max_memory(16 * MIB).build().unwrap();
    let budget = Budget::new(8 * MIB);
    let alone = a2akit::rest::router(app.service(), Default::default(), Default::default());
    let site = axum::Router::new()
        .nest_service("/whole", app.router())
        .nest("/alone", alone.layer(axum::Extension(budget)));
    let (listener, url) = listen().await;
    tokio::spawn(axum::serve(listener, site).into_future());
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    for prefix in ["whole", "alone"] {
        for (rows, status) in [(10, 200), (10_000, 413)] {
            let request = http.post(format!("{url}/{prefix}/message:send"));
            let request = request.header("a2a-version", "1.0");
            let body = json!({"message": table(rows)}).to_string();
            assert_eq!(request.body(body).send().await.unwrap().status(), status, "{prefix}");
        }
    }
}

#[tokio::test]
async fn unfinished_bodies_hold_only_their_share_and_small_requests_still_pass() {
    let budget = Budget::new(16 * MIB);
    let server = serve(within(&budget, agent())).await;
    let mut unfinished = Vec::new();
    for bytes in [2 * MIB, 2 * MIB, 2 * MIB, 2 * MIB, 2 * MIB, MIB] {
        let before = budget.used();
        let connection = Http2::to(&server).await;
        let body = vec![b' '; bytes as usize];
        let request = connection.begin(&Raw { body, ..Raw::json("/", &Value::Null) }).await;
        eventually(async || budget.used() >= before + bytes).await;
        unfinished.push((connection, request));
    }
    on_every_wire(async |wire| {
        let client = client(wire, server.url()).await;
        assert_short_of_memory(client.send("x".repeat(MIB as usize)).await);
        assert_eq!(client.send("hi").await.unwrap().text(), "hi");
    })
    .await;
    drop(unfinished);
    eventually(async || budget.used() == 0).await;
}

#[tokio::test]
async fn many_readers_of_one_task_share_its_bytes() {
    let budget = Budget::new(64 * MIB);
    let server = serve(within(&budget, agent())).await;
    let id = paused_task(&server, MIB).await;
    for &binding in Binding::ALL {
        for method in ["GetTask", "SubscribeToTask"] {
            let client = Http2::to(&server).await;
            let mut unread = Vec::new();
            for _ in 0..8 {
                let mut body = client.send(&Raw::read(binding, method, &id)).await.into_body();
                body.data().await.unwrap().unwrap();
                unread.push(body);
            }
            assert!((MIB..2 * MIB).contains(&budget.used()), "{binding} {method}: {budget:?}");
            drop(unread);
            eventually(async || budget.used() < MIB / 4).await;
        }
    }
}

#[tokio::test]
async fn a_batch_holds_a_task_once_however_often_it_reads_it() {
    let budget = Budget::new(8 * MIB);
    let server = serve(within(&budget, agent())).await;
    let id = paused_task(&server, MIB / 2).await;
    let batch = (0..16).map(|_| rpc("GetTask", json!({"id": id}))).collect();
    let client = Http2::to(&server).await;
    let mut reply = client.send(&Raw::json("/", &batch)).await;
    assert!(budget.used() < MIB, "{budget:?}");

    let answers = read_all(reply.body_mut()).await.unwrap();
    let answers: Vec<Value> = serde_json::from_slice(&answers).unwrap();
    assert_eq!(answers.len(), 16);
    for (answer, call) in answers.iter().zip(batch.as_array().unwrap()) {
        assert_eq!((&answer["id"], &answer["result"]["id"]), (&call["id"], &json!(id)));
    }
}

#[tokio::test]
async fn unread_replies_fill_only_their_callers_share() {
    let budget = Budget::new(8 * MIB);
    let server = serve(within(&budget, agent())).await;
    let mut ids = Vec::new();
    for _ in 0..12 {
        ids.push(paused_task(&server, MIB / 2).await);
    }
    let client = Http2::to(&server).await;
    let mut replies = Vec::new();
    for id in &ids {
        replies.push(client.send(&Raw::read(Binding::Rest, "GetTask", id)).await);
    }
    assert_eq!(replies[0].status(), 200);
    assert_eq!(replies[11].status(), 429);
    assert_eq!(replies[11].headers()["retry-after"], "1");
    assert!(budget.used() < 4 * MIB + MIB / 8, "{budget:?}");
    assert!(budget.account("", "").held() > 3 * MIB, "the caller pays, not its connection");

    drop(replies);
    eventually(async || budget.used() < MIB / 4).await;
    let again = Raw::read(Binding::Rest, "GetTask", &ids[11]);
    assert_eq!(client.send(&again).await.status(), 200);
}

#[tokio::test]
async fn a_stream_whose_event_finds_no_room_ends_and_its_task_goes_on() {
    // The engine has a budget of its own, so that only the binding runs short.
    let agent = Server::host(agent()).build().unwrap();
    let server =
        serve(Server::for_service(Arc::new(Unmetered(agent.service()))).max_memory(2 * MIB)).await;
    let message = Message::user(format!("ask {}", "x".repeat(2 * MIB as usize)));
    let sent = agent.service().send_message(CallContext::default(), message.into()).await;
    let id = task(sent.map(|reply| reply.value)).id;
    for binding in [Binding::JsonRpc, Binding::Rest] {
        let client = Http2::to(&server).await;
        let mut reply = client.send(&Raw::read(binding, "SubscribeToTask", &id)).await;
        let said = String::from_utf8(read_all(reply.body_mut()).await.unwrap()).unwrap();
        assert!(said.starts_with("event: error") && said.contains("bytes of memory"), "{said}");
    }
    let stored = agent.service().get_task(CallContext::default(), (&id).into()).await;
    assert_eq!(stored.unwrap().value.status.state, TaskState::InputRequired);
}

/// Passes calls on as a remote agent would get them, without the host's values.
struct Unmetered(Arc<dyn A2aService>);

#[a2akit::async_trait]
impl A2aService for Unmetered {
    async fn call(&self, _: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        self.0.call(CallContext::default(), call).await
    }

    async fn card(&self, context: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        self.0.card(context).await
    }
}

#[tokio::test]
async fn the_streams_of_an_http2_connection_are_charged_to_it() {
    let server = serve(within(&Budget::new(MIB), agent())).await;
    let greedy = Http2::to(&server).await;
    let unfinished = Raw::json("/", &Value::Null);
    let _open = join_all((0..150).map(|_| greedy.begin(&unfinished))).await;
    let missing = Raw::read(Binding::Rest, "GetTask", "none");
    let refused = greedy.send(&missing).await;
    assert_eq!((refused.status().as_u16(), &refused.headers()["retry-after"]), (429, &1.into()));
    let refused = greedy.send(&Raw::read(Binding::Grpc, "GetTask", "none")).await;
    assert_eq!((refused.status().as_u16(), &refused.headers()["grpc-status"]), (200, &8.into()));

    let mut answer = [0; 12];
    missing.on_http1(&server).await.read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 404");
}

#[tokio::test]
async fn a_gateway_is_bounded_too() {
    let agent = Server::host(agent()).build().unwrap();
    let gateway = Server::for_service(Arc::clone(&agent.service())).max_memory(8 * MIB);
    let gateway = serve(gateway).await;
    let client = Client::connect(gateway.url()).await.unwrap();
    assert_eq!(client.send(table(10_000)).await.unwrap_err().kind(), ErrorKind::TooLarge);
}
