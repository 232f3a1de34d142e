//! Requests written by hand: versions, odd input, the card, and the port's other services.

use std::sync::Arc;

use a2akit::*;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use crate::support::*;

const CARD: &str = "/.well-known/agent-card.json";

/// A POST if there is a body, and otherwise a GET.
async fn fetch(
    url: String,
    headers: &[(&str, &str)],
    body: &str,
) -> (StatusCode, HeaderMap, String) {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let mut request =
        if body.is_empty() { http.get(url) } else { http.post(url).body(body.to_owned()) };
    for (name, value) in [("content-type", "application/json")].iter().chain(headers) {
        request = request.header(*name, *value);
    }
    let response = soon(request.send()).await.unwrap();
    (response.status(), response.headers().clone(), soon(response.text()).await.unwrap())
}

async fn fetch_json(url: String, headers: &[(&str, &str)], body: &str) -> Value {
    serde_json::from_str(&fetch(url, headers, body).await.2).unwrap()
}

fn rpc(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

async fn speaking(served: &[Version], strict: bool) -> Running {
    let mut settings = Settings::default();
    (settings.versions.served, settings.versions.strict) = (served.into(), strict);
    serve(Server::new(card(), script).settings(settings)).await
}

#[tokio::test]
async fn the_version_is_honoured_inferred_or_refused() {
    for strict in [false, true] {
        let server = speaking(Version::ALL, strict).await;
        let url = server.url();
        // Whether a 1.0 name and a 0.3 name are served.
        for (asked, new, old) in [
            ("", !strict, true),
            ("0.3", false, true),
            ("1.0", true, false),
            ("1.0.1", true, false),
            ("99.0", false, false),
        ] {
            let (header, query) = ([("a2a-version", asked)], format!("?A2A-Version={asked}"));
            for (headers, query) in [(&header[..usize::from(!asked.is_empty())], ""), (&[], &query)]
            {
                for (served, method, path) in
                    [(new, "GetTask", "tasks"), (old, "tasks/get", "v1/tasks")]
                {
                    let body = rpc(method, json!({"id": "x"}));
                    let error =
                        fetch_json(format!("{url}/{query}"), headers, &body).await["error"].take();
                    assert_eq!(
                        error["code"],
                        if served { -32001 } else { -32009 },
                        "{asked} {method}"
                    );
                    assert!(
                        served || error["message"].as_str().unwrap().contains("1.0"),
                        "{error}"
                    );
                    let status = fetch(format!("{url}/{path}/x{query}"), headers, "").await.0;
                    assert_eq!(status, if served { 404 } else { 400 }, "{asked} {path}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_client_takes_the_best_version_served_and_a_pinned_one_never_falls_back() {
    let both = speaking(Version::ALL, false).await;
    let best = Client::connect(both.url()).await.unwrap();
    assert_eq!(
        (best.version(), best.interface().unwrap().binding()),
        (Version::V1_0, Some(Binding::JsonRpc))
    );
    on_every_wire(async |wire| {
        let other = *Version::ALL.iter().find(|it| **it != wire.version).unwrap();
        let server = speaking(&[other], false).await;
        let free = Client::builder().binding(wire.binding).connect(server.url()).await.unwrap();
        assert_eq!((free.version(), free.send("hi").await.unwrap().text()), (other, "hi".into()));
        assert_eq!(
            kind(wire.builder().connect(server.url()).await),
            ErrorKind::VersionNotSupported
        );

        let mut stale = free.card().clone();
        stale
            .supported_interfaces
            .iter_mut()
            .for_each(|it| it.protocol_version = wire.version.into());
        let refused = wire.builder().with_card(stale).unwrap().send("hi").await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::VersionNotSupported);
        assert!(refused.message().contains(&other.to_string()), "{refused}");
    })
    .await;
}

#[tokio::test]
async fn a_task_begun_in_one_version_is_read_continued_and_canceled_in_the_other() {
    let server = speaking(Version::ALL, true).await;
    on_every_wire(async |wire| {
        let first = wire.client(&server).await;
        for other in Wire::all().filter(|it| it.version != wire.version) {
            let (begun, second) = (task(first.send("ask").await), other.client(&server).await);
            assert_eq!(second.get_task(&begun.id).await.unwrap(), begun);
            let continued = task(second.send(Message::user("ask").with_task_id(&begun.id)).await);
            assert_eq!(continued.history.len(), 4);
            assert_eq!(
                second.cancel(&begun.id).await.unwrap(),
                first.get_task(&begun.id).await.unwrap()
            );
        }
    })
    .await;
}

#[tokio::test]
async fn unknown_fields_are_ignored_and_mistakes_are_the_clients() {
    let server = speaking(Version::ALL, false).await;
    let post = async |path: &str, body: &str| {
        fetch_json(format!("{}{path}", server.url()), &[], body).await
    };
    let empty = json!({"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0});
    assert_eq!(post("/tasks", "").await, empty);
    assert_eq!(post("/", &rpc("ListTasks", json!({}))).await["result"], empty);

    let message =
        json!({"x": 1, "messageId": "m", "role": "ROLE_USER", "parts": [{"x": {}, "text": "hi"}]});
    let mut params = json!({"x": [], "message": message, "configuration": {"x": null}});
    let by_rpc = post("/", &rpc("SendMessage", params.clone())).await["result"].take();
    for sent in [by_rpc, post("/message:send", &params.to_string()).await] {
        assert_eq!(sent["task"]["artifacts"][0]["parts"], json!([{"text": "hi"}]));
    }
    params["message"]["parts"] = json!(7);
    for (body, code, named) in [
        (r#"{"jsonrpc":"2.0","id":1,"meth"#, -32700, ""),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ListTasks"}"#, -32600, "id"),
        (&rpc("SendMessage", params), -32602, "message.parts"),
    ] {
        let error = post("/", body).await["error"].take();
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(named),
            "{error}"
        );
    }
}

#[tokio::test]
async fn last_event_id_replays_from_the_task_as_it_was() {
    let server = speaking(Version::ALL, false).await;
    let id = task(Client::connect(server.url()).await.unwrap().send("count 3").await).id;
    let url = format!("{}/tasks/{id}:subscribe", server.url());
    let body = fetch(url, &[("last-event-id", "3")], "").await.2;
    let data = body.lines().filter_map(|line| line.strip_prefix("data:"));
    let events: Vec<Event> = data.map(|json| serde_json::from_str(json).unwrap()).collect();
    let mut task = Task::default();
    for (event, text) in events.iter().zip(["0", "01", "012", "012"]) {
        apply(&mut task, event).unwrap();
        assert_eq!(task.text(), text);
    }
    assert_eq!(task.status.state, TaskState::Completed);
}

#[tokio::test]
async fn the_card_can_be_cached() {
    let server = speaking(Version::ALL, false).await;
    let url = format!("{}{CARD}", server.url());
    let (_, headers, _) = fetch(url.clone(), &[], "").await;
    let header = |name: &str| headers[name].to_str().unwrap();
    assert!(
        header("cache-control").contains("max-age") && header("last-modified").ends_with("GMT")
    );
    assert!(header("vary").to_lowercase().contains("a2a-version"));
    assert_eq!(fetch(url.clone(), &[("if-none-match", header("etag"))], "").await.0, 304);
    assert_eq!(
        fetch(url, &[("if-none-match", header("etag")), ("a2a-version", "1.0")], "").await.0,
        200
    );
}

#[tokio::test]
async fn the_unspecified_address_is_never_advertised() {
    let server = Server::new(card(), script).bind("0.0.0.0:0").await.unwrap();
    for (host, advertised) in [("0.0.0.0:1", "localhost:1"), ("agent.test:2", "agent.test:2")] {
        let card = fetch(format!("{}{CARD}", server.url()), &[("host", host)], "").await.2;
        assert!(card.contains(advertised) && !card.contains("0.0.0.0"), "{card}");
    }
    assert!(Server::new(card(), script).public_url("http://0.0.0.0:1").build().is_err());
}

/// Middleware that implements only what it must.
struct Passing(Arc<dyn A2aService>);

#[async_trait]
impl A2aService for Passing {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        self.0.call(context, call).await
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.0.card(context).await
    }
}

#[tokio::test]
async fn the_port_has_grpc_health_and_reflection() {
    check_health(Server::new(card(), script)).await;
}

#[tokio::test]
async fn middleware_cannot_hide_that_the_engine_is_not_ready() {
    check_health(Server::new(card(), script).wrap(|inner| Arc::new(Passing(inner)))).await;
}

async fn check_health(server: Server) {
    let server = serve(server).await;
    let http = reqwest::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let call = async |method: &str, message: &[u8]| {
        let request = http.post(format!("{}/{method}", server.url()));
        let frame = [&[0, 0, 0, 0, message.len() as u8], message].concat();
        let response = request.header("content-type", "application/grpc").body(frame).send().await;
        response.unwrap().bytes().await.unwrap().split_off(5)
    };
    // Field 7 is `list_services`.
    let services =
        call("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", &[0x3a, 0]).await;
    assert!(String::from_utf8_lossy(&services).contains("lf.a2a.v1.A2AService"));
    let (serving, not_serving) = ([8, 1], [8, 2]);
    assert_eq!(*call("grpc.health.v1.Health/Check", &[]).await, serving);
    assert_eq!(fetch(format!("{}/ready", server.url()), &[], "").await.0, 200);
    server.engine().unwrap().drain();
    assert_eq!(*call("grpc.health.v1.Health/Check", &[]).await, not_serving);
    assert_eq!(fetch(format!("{}/ready", server.url()), &[], "").await.0, 503);
}
