//! A scripted service, a server for it, and callers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::*;
use a2akit_http::client::Sender;
use a2akit_http::server::{CardOptions, card_router};
use a2akit_jsonrpc::JsonRpcTransport;
use a2akit_rest::{Options, RestTransport};
use axum::Router;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub(crate) const OLD: Version = Version::V0_3;
pub(crate) const NEW: Version = Version::V1_0;
pub(crate) const WIRES: [(Binding, Version); 4] =
    [(Binding::JsonRpc, NEW), (Binding::JsonRpc, OLD), (Binding::Rest, NEW), (Binding::Rest, OLD)];
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Records each call, and answers as its task id or its message's text says: an error's reason
/// fails with that error, `hang` never answers, and [`events`] lists the streams.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) calls: Mutex<Vec<(CallContext, Call)>>,
    pub(crate) description: Mutex<String>,
}

impl Script {
    pub(crate) fn last(&self) -> (CallContext, Call) {
        self.calls.lock().unwrap().last().cloned().unwrap()
    }
}

#[async_trait]
impl A2aService for Script {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        self.calls.lock().unwrap().push((context.clone(), call.clone()));
        let cue = match &call {
            Call::SendMessage(send) | Call::SendStreamingMessage(send) => send.message.text(),
            _ => json!(call)["id"].as_str().unwrap_or_default().into(),
        };
        let mut meta = ResponseMeta::default();
        meta.extensions = context.extensions;
        meta.headers.insert("x-served", "yes".parse().unwrap());
        if let Some(kind) = ErrorKind::from_reason(&cue) {
            let error = Error::new(kind, "as scripted").with_field("a.b");
            let mut error = error.with_retry_after(Duration::from_millis(1500));
            *error.meta_mut() = meta;
            return Err(error);
        }
        if cue == "hang" {
            std::future::pending::<()>().await;
        }
        let answer = match call.operation() {
            operation if operation.is_streaming() => events(&cue).into(),
            operation => Answer::from_json(operation, answer(operation).to_string().as_bytes())?,
        };
        Ok(Reply::with_meta(answer, meta))
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        if context.tenant == "nobody" {
            return Err(Error::new(ErrorKind::MethodNotFound, "no such tenant"));
        }
        let mut card = card(&format!("agent {}", context.tenant));
        card.description.clone_from(&self.description.lock().unwrap());
        Ok(Reply::new(card))
    }
}

pub(crate) fn card(name: &str) -> AgentCard {
    let mut card = AgentCard::new(name.trim(), "");
    card.supported_interfaces.push(AgentInterface::new("http://a.test/", Binding::JsonRpc, OLD));
    card
}

pub(crate) fn task(state: TaskState) -> Task {
    let mut task = Task::new("t", "c", TaskStatus::default());
    task.status.state = state;
    task
}

/// The 1.0 JSON of what the script answers.
pub(crate) fn answer(operation: Operation) -> Value {
    use Operation::*;
    let (task, config) =
        (task(TaskState::Completed), json!({"taskId": "t", "id": "p", "url": "w"}));
    match operation {
        SendMessage => json!({"task": task}),
        GetTask | CancelTask => json!(task),
        ListTasks => json!({"tasks": [task], "nextPageToken": "", "pageSize": 1, "totalSize": 1}),
        CreateTaskPushNotificationConfig | GetTaskPushNotificationConfig => config,
        ListTaskPushNotificationConfigs => json!({"configs": [config]}),
        GetExtendedAgentCard => json!(card("extended")),
        _ => json!({}),
    }
}

pub(crate) fn chunk(text: &str) -> Event {
    let mut update = TaskArtifactUpdateEvent::new("t", "c", Artifact::new("", [text.into()]));
    update.artifact.artifact_id = "a".into();
    update.into()
}

/// `broken` fails and `quiet` falls silent after a snapshot, and `done` is a last snapshot. Any
/// other cue is a snapshot, so many chunks if it is a number, and a last INPUT_REQUIRED.
pub(crate) fn events(cue: &str) -> EventStream {
    let item = |event: Event, sequence, last| {
        let mut item = StreamItem::new(event);
        (item.sequence, item.last) = (Some(sequence), last);
        Ok(item)
    };
    let mut items = vec![item(task(TaskState::Working).into(), 0, cue == "done")];
    match cue {
        "broken" => items.push(Err(Error::new(ErrorKind::Unavailable, "as scripted"))),
        "quiet" | "done" => {}
        _ => {
            let count = cue.parse().unwrap_or(0);
            items.extend((1..=count).map(|n| item(chunk(&format!("line\n{n}")), n, false)));
            let pause = TaskStatusUpdateEvent::new("t", "c", task(TaskState::InputRequired).status);
            items.push(item(pause.into(), count + 1, true));
        }
    }
    // It never ends, so nothing may wait for it to.
    stream::iter(items).chain(stream::pending()).boxed()
}

pub(crate) fn routes(script: Arc<Script>, limits: Limits) -> Router {
    a2akit_jsonrpc::router(script.clone(), limits)
        .merge(a2akit_rest::router(script.clone(), limits, Options::default()))
        .merge(card_router(script, CardOptions::default()))
}

pub(crate) async fn listen(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

pub(crate) async fn serve_with(change: impl FnOnce(&mut Limits)) -> (String, Arc<Script>) {
    let script = Arc::new(Script::default());
    (listen(routes(script.clone(), limits(change))).await, script)
}

pub(crate) async fn serve() -> (String, Arc<Script>) {
    serve_with(|_| {}).await
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

/// Loading the system's roots is slow, and no test here uses TLS.
fn no_roots() -> rustls::ClientConfig {
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let builder = rustls::ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    builder.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth()
}

pub(crate) fn sender(change: impl FnOnce(&mut Limits)) -> Sender {
    Sender::new(limits(change), Some(no_roots())).unwrap()
}

pub(crate) fn transport_for(sender: Sender, interface: &AgentInterface) -> Box<dyn A2aService> {
    match interface.binding() {
        Some(Binding::JsonRpc) => Box::new(JsonRpcTransport::new(sender, interface).unwrap()),
        _ => Box::new(RestTransport::new(sender, interface, Options::default()).unwrap()),
    }
}

pub(crate) fn transport(url: &str, (binding, version): (Binding, Version)) -> Box<dyn A2aService> {
    transport_for(sender(|_| {}), &AgentInterface::new(url, binding, version))
}

pub(crate) async fn get(client: &dyn A2aService, id: &str) -> Result<Reply<Task>> {
    client.get_task(CallContext::default(), GetTaskRequest::new(id)).await
}

/// Every item of a subscription, or the error that refused it.
pub(crate) async fn follow(client: &dyn A2aService, id: &str) -> Result<Vec<Result<StreamItem>>> {
    let opened = client.subscribe_to_task(CallContext::default(), SubscribeToTaskRequest::new(id));
    Ok(tokio::time::timeout(PATIENCE, opened.await?.value.collect()).await.unwrap())
}

/// A response, as a caller that shares no code with ours sees it.
pub(crate) struct Seen {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) text: String,
}

impl Seen {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    pub(crate) fn frames(&self) -> Vec<Value> {
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|json| serde_json::from_str(json).unwrap()).collect()
    }
}

pub(crate) async fn fetch(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Seen {
    let client = reqwest::Client::builder().tls_backend_preconfigured(no_roots()).build().unwrap();
    let request = client.request(method.parse().unwrap(), url).timeout(PATIENCE);
    let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
    let response = request.body(body.to_owned()).send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Seen { status, headers, text: response.text().await.unwrap() }
}

pub(crate) async fn post(url: &str, body: impl ToString) -> Seen {
    fetch("POST", url, &[("content-type", "application/json")], &body.to_string()).await
}

/// Writes bytes to the server at `url`, and reads until `marker` has come.
pub(crate) async fn exchange(url: &str, request: &str, marker: &str) -> String {
    let mut socket = tokio::net::TcpStream::connect(&url["http://".len()..]).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains(marker) {
        let read = tokio::time::timeout(PATIENCE, socket.read_buf(&mut seen)).await.unwrap();
        assert!(read.unwrap() > 0, "no {marker:?} in {}", String::from_utf8_lossy(&seen));
    }
    String::from_utf8(seen).unwrap()
}
