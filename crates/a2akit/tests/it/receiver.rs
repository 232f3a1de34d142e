//! A webhook on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::{HeaderMap, StatusCode};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::support::{listen, soon};

pub(crate) struct Receiver {
    pub(crate) url: String,
    received: mpsc::UnboundedReceiver<(HeaderMap, Value)>,
}

impl Receiver {
    /// It answers the first `failures` requests with an error, and keeps those too.
    pub(crate) async fn start(failures: usize) -> Self {
        let ((sender, received), count) =
            (mpsc::unbounded_channel(), Arc::new(AtomicUsize::new(0)));
        let receive = async move |headers: HeaderMap, body: String| {
            _ = sender.send((headers, serde_json::from_str(&body).unwrap()));
            match count.fetch_add(1, Ordering::SeqCst) < failures {
                true => StatusCode::SERVICE_UNAVAILABLE,
                false => StatusCode::NO_CONTENT,
            }
        };
        let (listener, url) = listen().await;
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        Self { url, received }
    }

    pub(crate) async fn next(&mut self) -> (HeaderMap, Value) {
        soon(self.received.recv()).await.unwrap()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.received.is_empty()
    }
}
