//! A JSON-RPC agent whose card and replies a test writes by hand.

use std::sync::Arc;

use a2akit::{Client, ClientBuilder, ErrorKind, Relay, SendMessageResponse, Server};
use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{listen, serve, soon};

pub(super) const CARD_PATH: &str = "/.well-known/agent-card.json";
pub(super) const SSE: &str = "text/event-stream";

pub(super) struct StandIn {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl StandIn {
    /// Serves the card that `card` makes from its URL, and answers each call by its method.
    pub(super) async fn with_card(
        card: impl FnOnce(&str) -> Value,
        answer: impl Fn(&str, &Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let (listener, url) = listen().await;
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let seen = requests.clone();
        let call = async move |body: String| {
            let request: Value = serde_json::from_str(&body).unwrap();
            seen.lock().push(request.clone());
            answer(request["method"].as_str().unwrap(), &request["params"])
        };
        let card = card(&url).to_string();
        let routes = Router::new().route(CARD_PATH, get(async || card)).route("/", post(call));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, requests }
    }

    /// A 1.0 agent that claims streaming.
    pub(super) async fn new(
        answer: impl Fn(&str, &Value) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::with_card(card, answer).await
    }

    /// One that streams `events`, and has `stored` as its task, if that is not null.
    pub(super) async fn streaming(events: Vec<Value>, stored: Value) -> Self {
        Self::new(move |method, _| match method {
            "SendStreamingMessage" => sse(&events),
            "GetTask" if !stored.is_null() => result(stored.clone()),
            _ => error(-32001),
        })
        .await
    }

    /// One that does not stream, answers a send with `reply`, and has no `GetTask`.
    pub(super) async fn blocking(reply: Value) -> Self {
        Self::with_card(plain_card, move |method, _| match method {
            "SendMessage" => result(reply.clone()),
            _ => error(-32601),
        })
        .await
    }

    pub(super) fn methods(&self) -> Vec<String> {
        self.requests.lock().iter().map(|it| it["method"].as_str().unwrap().into()).collect()
    }

    /// Streams a message to its end.
    pub(super) async fn ask(&self, builder: ClientBuilder) -> a2akit::Result<SendMessageResponse> {
        soon(async { builder.connect(&self.url).await?.stream("hi").await?.finish().await }).await
    }

    pub(super) async fn text(&self) -> String {
        self.ask(Client::builder()).await.unwrap().text()
    }

    /// Checks that `answer` is got with `fault` recorded once, and that strict mode refuses it.
    pub(super) async fn is_forgiven(&self, fault: &str, answer: &str) {
        let (builder, forgiven) = recording();
        assert_eq!(self.ask(builder).await.unwrap().text(), answer);
        let count = forgiven.lock().iter().filter(|line| line.contains(fault)).count();
        assert_eq!(count, 1, "{fault:?} in {:?}", forgiven.lock());
        assert!(
            forgiven.lock().iter().all(|line| !line.contains(&format!("{answer:?}"))),
            "content was logged"
        );
        let refusal = self.ask(Client::builder().strict(true)).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidAgentResponse, "{refusal}");
        assert!(refusal.message().contains("strict mode"), "{refusal}");
    }
}

/// A builder, and what its client has forgiven.
pub(super) fn recording() -> (ClientBuilder, Arc<Mutex<Vec<String>>>) {
    let forgiven = Arc::<Mutex<Vec<String>>>::default();
    let lines = forgiven.clone();
    (Client::builder().on_forgiven(move |line| lines.lock().push(line.into())), forgiven)
}

pub(super) async fn ask_a_proxy(agent: &StandIn) -> a2akit::Result<SendMessageResponse> {
    let relay = Relay::new(Client::connect(&agent.url).await.unwrap());
    let proxy = serve(Server::new(relay.card(), relay)).await;
    soon(Client::connect(proxy.url()).await.unwrap().send("hi")).await
}

pub(super) async fn through_a_proxy(agent: &StandIn) -> String {
    ask_a_proxy(agent).await.unwrap().text()
}

pub(super) async fn serve_routes(routes: Router) -> String {
    let (listener, url) = listen().await;
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

pub(super) fn card(url: &str) -> Value {
    json!({
        "name": "Stand-in",
        "capabilities": {"streaming": true},
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
    })
}

/// A card that does not claim streaming.
pub(super) fn plain_card(url: &str) -> Value {
    let mut card = card(url);
    card["capabilities"] = json!({});
    card
}

pub(super) fn card_0_3(url: &str) -> Value {
    json!({"name": "Old", "url": url, "protocolVersion": "0.3.0", "capabilities": {"streaming": true}})
}

pub(super) fn envelope(result: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string()
}

pub(super) fn body(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([("content-type", media_type)], body.into()).into_response()
}

pub(super) fn result(result: Value) -> Response {
    body("application/json", envelope(&result))
}

pub(super) fn error(code: i32) -> Response {
    let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "no"}});
    body("application/json", error.to_string())
}

pub(super) fn frames(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {}\n\n", envelope(event))).collect()
}

pub(super) fn sse(events: &[Value]) -> Response {
    body(SSE, frames(events))
}

pub(super) fn sse_from(pieces: impl Stream<Item = String> + Send + 'static) -> Response {
    body(SSE, Body::from_stream(pieces.map(Ok::<_, std::convert::Infallible>)))
}

/// Sends the events, and then neither sends more nor closes.
pub(super) fn held_open(events: &[Value]) -> Response {
    sse_from(stream::iter([frames(events)]).chain(stream::pending()))
}

/// Sends the text, and then breaks the connection.
pub(super) fn cut_after(text: String) -> Response {
    let cut = async {
        // So that the text is sent first.
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        Err(std::io::Error::other("cut"))
    };
    body(SSE, Body::from_stream(stream::iter([Ok(text)]).chain(stream::once(cut))))
}

/// A task, without the wrapper of an event.
pub(super) fn stored(state: &str) -> Value {
    json!({"id": "t", "contextId": "c", "status": {"state": format!("TASK_STATE_{state}")}})
}

pub(super) fn stored_with(answer: &str) -> Value {
    let mut task = stored("COMPLETED");
    task["artifacts"] = json!([{"artifactId": "a", "parts": [{"text": answer}]}]);
    task
}

pub(super) fn snapshot(state: &str) -> Value {
    json!({"task": stored(state)})
}

pub(super) fn status(state: &str) -> Value {
    json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": stored(state)["status"]}})
}

pub(super) fn chunk(text: &str) -> Value {
    let artifact = json!({"artifactId": "a", "parts": [{"text": text}]});
    json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "append": true, "artifact": artifact}})
}

/// An agent's message, with no parts if `text` is empty.
pub(super) fn said(text: &str) -> Value {
    let parts = if text.is_empty() { json!([]) } else { json!([{"text": text}]) };
    json!({"messageId": a2akit::new_id(), "role": "ROLE_AGENT", "parts": parts})
}

pub(super) fn message(text: &str) -> Value {
    json!({"message": said(text)})
}

/// A correct stream whose answer is "42".
pub(super) fn answer() -> Vec<Value> {
    vec![snapshot("WORKING"), chunk("4"), chunk("2"), status("COMPLETED")]
}
