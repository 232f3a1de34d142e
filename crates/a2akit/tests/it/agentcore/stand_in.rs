//! A stand-in for AgentCore's proxy, on loopback, written from AWS's documentation.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use a2akit::agentcore::{Runtime, SESSION_HEADER};
use a2akit::prelude::*;
use aws_lc_rs::{digest, hmac};
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use parking_lot::Mutex;

use crate::support::{card, script, serve};

pub(super) const TOKEN: &str = "a-token";
pub(super) const KEY_ID: &str = "AKIDEXAMPLE";
pub(super) const SECRET: &str = "a-secret-key";
const PREFIX: &str = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aus-west-2%3A111122223333%3Aruntime%2Fcalc/invocations";

/// An HTTP status, a JSON-RPC code if the body has one, and a message.
pub(super) type Fault = (u16, Option<i32>, &'static str);

#[derive(Default)]
pub(super) struct StandIn {
    /// What the next requests get instead of an answer.
    pub(super) faults: Mutex<VecDeque<Fault>>,
    /// The requests that passed authentication.
    pub(super) seen: Mutex<Vec<Parts>>,
    instances: tokio::sync::Mutex<HashMap<String, a2akit::Running>>,
}

impl StandIn {
    pub(super) async fn start() -> (Arc<Self>, Runtime) {
        let this = Arc::new(Self::default());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}{PREFIX}", listener.local_addr().unwrap());
        let proxy = this.clone();
        let routes = axum::Router::new()
            .fallback(async move |head: Parts, body: Bytes| proxy.answer(head, body).await);
        tokio::spawn(axum::serve(listener, routes).into_future());
        (this, url.parse().unwrap())
    }

    async fn answer(&self, head: Parts, body: Bytes) -> Response {
        let header = |name| head.headers.get(name).map_or("", |it| it.to_str().unwrap());
        match header("authorization") {
            signed if signed.starts_with("AWS4") && is_signed(&head, &body) != Some(true) => {
                return fault((403, None, "The signature does not match"));
            }
            other if !other.starts_with("AWS4") && other != format!("Bearer {TOKEN}") => {
                return fault((401, None, "Missing or invalid token"));
            }
            _ => self.seen.lock().push(head.clone()),
        }
        if let Some(next) = self.faults.lock().pop_front() {
            return fault(next);
        }
        let (Some(path), 33..=256) =
            (head.uri.path().strip_prefix(PREFIX), header(SESSION_HEADER).len())
        else {
            return fault((400, Some(-32052), "Bad path or session id"));
        };
        let mut instances = self.instances.lock().await;
        if !instances.contains_key(header(SESSION_HEADER)) {
            let instance = serve(Server::new(card(), script).agentcore()).await;
            instances.insert(header(SESSION_HEADER).into(), instance);
        }
        let url = format!("{}{path}", instances[header(SESSION_HEADER)].url());
        drop(instances);

        let mut headers = head.headers.clone();
        for name in ["a2a-version", "a2a-extensions", "x-a2a-extensions", "host"] {
            headers.remove(name);
        }
        let request = reqwest::Client::new().request(head.method.clone(), url).headers(headers);
        let response = request.body(body).send().await.unwrap();
        if !response.status().is_success() {
            return fault((424, Some(-32055), "The runtime answered with an error"));
        }
        let content_type = [("content-type", response.headers()["content-type"].clone())];
        (content_type, Body::from_stream(response.bytes_stream())).into_response()
    }
}

fn fault((status, code, message): Fault) -> Response {
    let body = match code {
        Some(code) => {
            serde_json::json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}})
        }
        None => serde_json::json!({"message": message}),
    };
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

/// Checks a SigV4 signature from what arrived, with none of AWS's signing code.
fn is_signed(head: &Parts, body: &[u8]) -> Option<bool> {
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    let field =
        |name| header("authorization")?.split([' ', ',']).find_map(|it| it.strip_prefix(name));
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let sha = |bytes: &[u8]| hex(digest::digest(&digest::SHA256, bytes).as_ref());
    let (time, names) = (header("x-amz-date")?, field("SignedHeaders=")?);
    let scope = format!("{}/us-west-2/bedrock-agentcore/aws4_request", &time[..8]);

    let lines = names.split(';').map(|name| Some(format!("{name}:{}\n", header(name)?)));
    let canonical = [
        head.method.as_str(),
        &head.uri.path().replace('%', "%25"),
        head.uri.query().unwrap_or_default(),
        &lines.collect::<Option<String>>()?,
        names,
        &sha(body),
    ];
    let text =
        format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha(canonical.join("\n").as_bytes()));
    let mac = |key: Vec<u8>, data: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), data.as_bytes()).as_ref().to_vec()
    };
    let key = scope.split('/').fold(format!("AWS4{SECRET}").into_bytes(), mac);
    let covered =
        ["host", SESSION_HEADER].iter().all(|name| names.split(';').any(|it| it == *name));
    let identity = field("Credential=")? == format!("{KEY_ID}/{scope}");
    Some(covered && identity && field("Signature=")? == hex(&mac(key, &text)))
}
