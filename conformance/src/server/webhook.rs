//! Receives push notifications. Each check has an address of its own, which cannot be guessed.

use std::{collections::HashMap, sync::Arc};

use axum::{Router, body::Bytes, extract::State};
use http::{HeaderMap, Method, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::stream::view;
use crate::{
    Error, Failure, Options, Version, acts::matcher::matches, driver::headers_as_json, legacy,
    loopback::Listener, schema, trace::Trace,
};

const MAX_DELIVERIES: usize = 1000;
/// At this path under a check's address, the first delivery is answered with 503.
const FLAKY: &str = "/flaky";

struct Delivery {
    method: Method,
    path: String,
    headers: HeaderMap,
    body: Bytes,
    refused: bool,
}

type Inboxes = Arc<Mutex<HashMap<String, watch::Sender<Vec<Delivery>>>>>;

pub(super) struct Receiver {
    listener: Listener,
    url: String,
    inboxes: Inboxes,
}

impl Receiver {
    pub(super) async fn start(options: &Options) -> Result<Self, Error> {
        let inboxes = Inboxes::default();
        let router = |_| Router::new().fallback(receive).with_state(inboxes.clone());
        let listener = Listener::start(options.webhook_listen, router).await?;
        let mut address = listener.address;
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        let url = options.webhook_url.clone().unwrap_or(format!("http://{address}"));
        Ok(Self { listener, url: url.trim_end_matches('/').into(), inboxes })
    }

    /// Whether it listens on an address that means the same to another machine.
    pub(super) fn is_public(&self) -> bool {
        let address = self.listener.address.ip();
        !address.is_loopback() && !address.is_unspecified()
    }

    pub(super) fn inbox(&self) -> Inbox {
        let key = uuid::Uuid::new_v4().to_string();
        let (sender, deliveries) = watch::channel(Vec::new());
        self.inboxes.lock().insert(key.clone(), sender);
        Inbox { url: format!("{}/hook/{key}", self.url), deliveries }
    }
}

async fn receive(
    State(inboxes): State<Inboxes>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    let Some((_, address)) = uri.path().rsplit_once("/hook/") else { return StatusCode::NOT_FOUND };
    let (key, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let inboxes = inboxes.lock();
    let Some(inbox) = inboxes.get(key) else { return StatusCode::NOT_FOUND };
    let refused = path == FLAKY && inbox.borrow().iter().all(|delivery| delivery.path != FLAKY);
    if !inbox.is_closed() && inbox.borrow().len() < MAX_DELIVERIES {
        inbox.send_modify(|all| {
            all.push(Delivery { method, path: path.into(), headers, body, refused })
        });
    }
    if refused { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }
}

pub(super) struct Inbox {
    pub(super) url: String,
    deliveries: watch::Receiver<Vec<Delivery>>,
}

impl Inbox {
    /// What was delivered to `path`, once an accepted event matches `until`.
    pub(super) async fn read(
        &self,
        path: &str,
        until: Option<&Value>,
        version: Version,
        trace: &Trace,
    ) -> Value {
        let mut deliveries = self.deliveries.clone();
        let (mut seen, mut events, mut headers) = (0, Vec::new(), Vec::new());
        loop {
            for delivery in
                deliveries.borrow_and_update().iter().filter(|d| d.path == path).skip(seen)
            {
                seen += 1;
                let event = delivery.event(version, trace);
                if !delivery.refused {
                    events.push(view(&event));
                    headers.push(headers_as_json(&delivery.headers));
                }
            }
            let arrived =
                until.is_none_or(|until| events.iter().any(|event| matches(until, event)));
            if arrived || deliveries.changed().await.is_err() {
                return json!({"events": events, "headers": headers});
            }
        }
    }
}

impl Delivery {
    fn event(&self, version: Version, trace: &Trace) -> Value {
        let text = String::from_utf8_lossy(&self.body);
        let line = format!("Notification: {} {{{{webhookUrl}}}}{}", self.method, self.path);
        let exchange = trace.request(&line, &self.headers, &text);
        trace.response(exchange, if self.refused { "HTTP 503" } else { "HTTP 200" });
        if self.method != Method::POST {
            trace.fail(Failure::of("push-payload", "method", "POST", &self.method));
        }
        let body: Value = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(&*text));
        schema::check_notification(version, &body, trace);
        match version {
            Version::V0_3 if body.get("kind").is_some() => legacy::event(body, true),
            Version::V0_3 if body.get("id").is_some() => {
                legacy::event(json!({"task": body}), false)
            }
            Version::V0_3 => legacy::event(body, false),
            Version::V1_0 => body,
        }
    }
}
