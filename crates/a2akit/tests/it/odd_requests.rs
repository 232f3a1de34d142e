//! What real clients send: compressed bodies, `null`, gRPC-Web, and half-filled fields.

use std::io::Write;

use a2akit::prelude::*;
use a2akit::{
    AuthenticationInfo, Binding, Limits, ListTasksRequest, Running, Settings,
    TaskPushNotificationConfig,
};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::support::{card, on_every_wire, script, serve, soon, task};

const LIMIT: usize = 4096;
const HOOK: &str = "http://127.0.0.1:9/hook";
const GRPC_SEND: &str = "/lf.a2a.v1.A2AService/SendMessage";

async fn server() -> Running {
    let mut limits = Limits::default();
    limits.request_bytes = LIMIT;
    limits.request_values = 200;
    let mut settings = Settings::default();
    settings.allowed_webhook_hosts = vec!["127.0.0.1".parse().unwrap()];
    serve(Server::new(card(), script).limits(limits).settings(settings)).await
}

async fn post(
    server: &Running,
    path: &str,
    headers: &[(&str, &str)],
    body: Vec<u8>,
) -> reqwest::Response {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge();
    let mut request = http.build().unwrap().post(format!("{}{path}", server.url())).body(body);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    soon(request.send()).await.unwrap()
}

/// The status and text of the reply to JSON that is sent with this `Content-Encoding`.
async fn post_json(server: &Running, path: &str, encoding: &str, body: Vec<u8>) -> (u16, String) {
    let headers = [("content-type", "application/json"), ("content-encoding", encoding)];
    let response = post(server, path, &headers, body).await;
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn call(server: &Running, method: &str, params: Value) -> Value {
    let reply = post_json(server, "/", "identity", rpc(method, params).to_string().into()).await;
    serde_json::from_str(&reply.1).unwrap()
}

fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn compress(encoding: &str, bytes: &[u8]) -> Vec<u8> {
    if encoding == "deflate" {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        return encoder.finish().unwrap();
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A send of `text` on each JSON wire, with its path.
fn json_sends(text: &str) -> [(&'static str, Vec<u8>); 4] {
    let send = |role: &str, parts: &str| {
        json!({
            "message": {"messageId": "m", "role": role, parts: [{"text": text}]},
            "configuration": {"blocking": true},
        })
    };
    let sends = [
        ("/", rpc("SendMessage", send("ROLE_USER", "parts"))),
        ("/", rpc("message/send", send("user", "parts"))),
        ("/message:send", send("ROLE_USER", "parts")),
        ("/v1/message:send", send("ROLE_USER", "content")),
    ];
    sends.map(|(path, body)| (path, body.to_string().into_bytes()))
}

/// A length-delimited protobuf field of under 16 KiB.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    let length = [bytes.len() as u8 | 0x80, (bytes.len() >> 7) as u8];
    [&[number << 3 | 2], &length[..], bytes].concat()
}

/// A `SendMessageRequest` of 1.0, with a user's message.
fn grpc_send(text: &str) -> Vec<u8> {
    let role = vec![4 << 3, 1];
    field(2, &[field(1, b"m"), role, field(5, &field(1, text.as_bytes()))].concat())
}

fn frame(compressed: bool, message: &[u8]) -> Vec<u8> {
    [&[compressed.into()], &(message.len() as u32).to_be_bytes()[..], message].concat()
}

async fn task_count(server: &Running) -> usize {
    let client = Client::connect(server.url()).await.unwrap();
    client.list_tasks(ListTasksRequest::default()).await.unwrap().tasks.len()
}

#[tokio::test]
async fn compressed_json_is_served() {
    let server = server().await;
    for encoding in ["gzip", "GZIP", "x-gzip", "identity, gzip", "deflate"] {
        for (path, body) in json_sends("squeezed") {
            let (status, text) =
                post_json(&server, path, encoding, compress(encoding, &body)).await;
            assert_eq!(status, 200, "{encoding} {path}: {text}");
            assert!(text.contains("artifacts") && text.contains("squeezed"), "{text}");
        }
    }
}

#[tokio::test]
async fn the_limits_hold_for_json_once_it_is_inflated() {
    let server = server().await;
    for (path, mut body) in json_sends("hi") {
        for (size, expected) in [(LIMIT, 200), (LIMIT + 1, 413), (100 * LIMIT, 413)] {
            body.resize(size, b' ');
            let small = compress("gzip", &body);
            assert!(small.len() < LIMIT);
            assert_eq!(post_json(&server, path, "gzip", small).await.0, expected, "{path} {size}");
        }
        let many_values = compress("gzip", json!(vec![0; 300]).to_string().as_bytes());
        assert_eq!(post_json(&server, path, "gzip", many_values).await.0, 413);
    }
}

#[tokio::test]
async fn a_body_that_cannot_be_inflated_is_refused_with_the_cause() {
    let server = server().await;
    for (path, body) in json_sends("hi") {
        let whole = compress("gzip", &body);
        for (encoding, body, cause) in [
            ("gzip", &body[..], "not valid gzip"),
            ("gzip", &whole[..whole.len() - 4], "not valid gzip"),
            ("br", &body[..], "Content-Encoding br is not supported"),
            ("gzip, gzip", &whole[..], "several layers"),
        ] {
            let (_, text) = post_json(&server, path, encoding, body.into()).await;
            assert!(text.contains(cause) && text.contains("INVALID_REQUEST"), "{text}");
        }
    }
    assert_eq!(task_count(&server).await, 0);
}

#[tokio::test]
async fn compressed_grpc_is_served_within_the_limit_once_inflated() {
    let server = server().await;
    for encoding in ["gzip", "deflate"] {
        let headers = [("content-type", "application/grpc"), ("grpc-encoding", encoding)];
        let send = |body| post(&server, GRPC_SEND, &headers, body);
        let squeezed = |text: &str| frame(true, &compress(encoding, &grpc_send(text)));
        // A client that names an encoding may still leave a small message as it is.
        for body in [squeezed("squeezed"), frame(false, &grpc_send("squeezed"))] {
            let reply = send(body).await.bytes().await.unwrap();
            assert!(String::from_utf8_lossy(&reply).contains("squeezed"), "{reply:?}");
        }
        let too_large = send(squeezed(&"a".repeat(LIMIT))).await;
        assert_eq!(too_large.headers()["grpc-status"], "8");
        let broken = send(frame(true, b"nonsense")).await;
        assert_eq!(broken.headers()["grpc-status"], "3");
    }
    let headers = [("content-type", "application/grpc"), ("grpc-encoding", "snappy")];
    let unknown = post(&server, GRPC_SEND, &headers, frame(true, b"")).await;
    assert_eq!(unknown.headers()["grpc-status"], "12");
    assert_eq!(unknown.headers()["grpc-accept-encoding"], "identity,gzip,deflate");
}

#[tokio::test]
async fn grpc_web_is_refused_before_anything_runs() {
    let server = server().await;
    let send = async |suffix: &str| {
        let content_type = format!("application/grpc{suffix}");
        let body = frame(false, &grpc_send("hi"));
        post(&server, GRPC_SEND, &[("content-type", &content_type)], body).await
    };
    for suffix in ["-web", "-web+proto", "-web-text", "+json"] {
        let response = send(suffix).await;
        assert_eq!(response.status(), 415, "{suffix}");
        assert!(response.headers()["grpc-message"].to_str().unwrap().contains("gRPC-Web"));
    }
    assert_eq!(task_count(&server).await, 0);
    for suffix in ["", "+proto", "; charset=utf-8"] {
        assert_eq!(send(suffix).await.status(), 200);
    }
    assert_eq!(task_count(&server).await, 3);
}

#[tokio::test]
async fn a_rest_body_of_null_or_blanks_is_no_body() {
    let server = server().await;
    let client = Client::connect(server.url()).await.unwrap();
    for prefix in ["", "/v1"] {
        for body in ["null", "null\n", " \n", ""] {
            let id = task(client.send("ask").await).id;
            let path = format!("{prefix}/tasks/{id}:cancel");
            assert_eq!(post_json(&server, &path, "identity", body.into()).await.0, 200, "{body:?}");
            assert_eq!(client.get_task(&id).await.unwrap().status.state, TaskState::Canceled);
        }
        let path = format!("{prefix}/message:send");
        let (status, text) = post_json(&server, &path, "identity", "null".into()).await;
        assert!(status == 400 && text.contains("message: is required"), "{text}");
    }
}

#[tokio::test]
async fn a_webhooks_blank_secrets_are_refused_and_an_empty_authentication_is_none() {
    let server = server().await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let id = task(client.send("hi").await).id;
        let create = |authentication| {
            let mut config = TaskPushNotificationConfig::new(HOOK);
            config.authentication = Some(authentication);
            client.create_push_config(&id, config)
        };
        let mut blanks =
            vec![(" ", "s", "scheme"), ("", "s", "scheme"), ("Bearer", " ", "credentials")];
        // Protobuf cannot tell empty credentials from none.
        if wire.binding != Binding::Grpc {
            blanks.push(("Bearer", "", "credentials"));
        }
        for (scheme, credentials, field) in blanks {
            let error = create(AuthenticationInfo::new(scheme, credentials)).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidParams);
            assert!(error.message().contains(&format!("authentication.{field}")), "{error}");
        }
        let mut only_scheme = AuthenticationInfo::default();
        only_scheme.scheme = "Bearer".into();
        assert!(create(only_scheme).await.unwrap().authentication.is_some());
        if wire.binding == Binding::Grpc {
            assert_eq!(create(AuthenticationInfo::default()).await.unwrap().authentication, None);
        }
    })
    .await;

    let id = task(Client::connect(server.url()).await.unwrap().send("hi").await).id;
    let old =
        |it| json!({"taskId": id, "pushNotificationConfig": {"url": HOOK, "authentication": it}});
    let new = json!({"taskId": id, "url": HOOK, "authentication": {}});
    for (method, params) in [
        ("CreateTaskPushNotificationConfig", new),
        ("tasks/pushNotificationConfig/set", old(json!({}))),
        ("tasks/pushNotificationConfig/set", old(json!({"schemes": []}))),
    ] {
        let reply = call(&server, method, params).await;
        let result = reply["result"].to_string();
        assert!(result.contains(HOOK) && !result.contains("authentication"), "{reply}");
    }
    let blank_token = json!({"taskId": id, "url": HOOK, "token": " "});
    let reply = call(&server, "CreateTaskPushNotificationConfig", blank_token).await;
    assert_eq!(reply["error"]["message"], "token: is blank");
}

#[tokio::test]
async fn a_0_3_kind_must_be_true_if_it_is_given() {
    let server = server().await;
    let send = |kind: &str, part: Value| {
        let message = json!({"kind": kind, "messageId": "m", "role": "user", "parts": [part]});
        call(&server, "message/send", json!({"message": message}))
    };
    for (kind, part, field) in [
        ("message", json!({"kind": "nope", "text": "hi"}), "message.parts[0].kind"),
        ("message", json!({"kind": 1, "text": "hi"}), "message.parts[0].kind"),
        ("message", json!({"kind": "file", "text": "hi"}), "message.parts[0].kind"),
        ("message", json!({"kind": "text", "data": {}}), "message.parts[0].kind"),
        ("task", json!({"kind": "text", "text": "hi"}), "message.kind"),
    ] {
        let error = send(kind, part).await["error"].take();
        assert_eq!(error["code"], -32602);
        assert!(error["message"].as_str().unwrap().starts_with(field), "{error}");
    }
    assert_eq!(task_count(&server).await, 0);
    assert_eq!(send("message", json!({"text": "hi"})).await["result"]["kind"], "task");
}
