//! Server-Sent Events, written and read.

use std::convert::Infallible;
use std::time::Duration;

use a2akit_core::*;
use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::support::*;

const REST: (Binding, Version) = (Binding::Rest, NEW);

/// A server that streams these pieces, each as an HTTP chunk of its own.
async fn streaming<I>(pieces: I) -> String
where
    I: Iterator<Item = Bytes> + Clone + Send + Sync + 'static,
{
    listen(Router::new().fallback(async move || {
        let body = Body::from_stream(stream::iter(pieces).map(Ok::<_, Infallible>));
        ([("content-type", "text/event-stream; charset=utf-8")], body)
    }))
    .await
}

#[tokio::test]
async fn any_line_end_and_any_split_give_the_same_events() {
    let pretty = format!("{:#}", json!(chunk("é🦀"))).replace('\n', "\ndata:");
    let text = format!(
        "\u{feff}: hello\n\nretry: 5\nid: 3\ndata:{pretty}\n\nevent: ping\ndata: now\n\ndata:\n\n\
         event: message\n: aside\ndata: {}\n\n",
        json!(chunk("two"))
    );
    for line_end in ["\n", "\r\n", "\r"] {
        let text = text.replace('\n', line_end).into_bytes();
        for size in [1, 2, 7, text.len()] {
            let pieces: Vec<_> = text.chunks(size).map(Bytes::copy_from_slice).collect();
            let url = streaming(pieces.into_iter()).await;
            let items = follow(&*transport(&url, REST), "t").await.unwrap().into_iter();
            let seen: Vec<_> =
                items.map(Result::unwrap).map(|it| (it.sequence, it.into_event())).collect();
            assert_eq!(
                seen,
                [(Some(3), chunk("é🦀")), (None, chunk("two"))],
                "{line_end:?} {size}"
            );
        }
    }
}

#[tokio::test]
async fn a_5_mb_event_is_read() {
    let event = chunk(&"x".repeat(5 << 20));
    let url = streaming([format!("data: {}\n\n", json!(event)).into()].into_iter()).await;
    let mut items = follow(&*transport(&url, REST), "t").await.unwrap();
    assert!(items.remove(0).unwrap().into_event() == event);
}

#[tokio::test]
async fn a_line_or_event_that_never_ends_is_refused_at_the_cap() {
    for (start, again) in [("data: ", "x"), (": ", "x"), ("", "data: x\n")] {
        let endless = std::iter::repeat(Bytes::from(again.repeat(1000)));
        let url = streaming([Bytes::from(start)].into_iter().chain(endless)).await;
        let sender = sender(|limits| limits.reply_bytes = 10_000);
        let client = transport_for(sender, &AgentInterface::new(url, REST.0, REST.1));
        let error = follow(&*client, "t").await.and_then(|mut items| items.remove(0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert!(error.message().contains("10000 bytes"), "{error}");
    }
}

#[tokio::test]
async fn a_stream_with_no_first_event_still_opens() {
    let silent = async || {
        let body = Body::from_stream(stream::pending::<Result<Bytes, Infallible>>());
        ([("content-type", "text/event-stream")], body)
    };
    let client = transport(&listen(Router::new().fallback(silent)).await, (Binding::JsonRpc, OLD));
    let opened = client.subscribe_to_task(CallContext::default(), SubscribeToTaskRequest::new("t"));
    assert!(tokio::time::timeout(PATIENCE, opened).await.unwrap().is_ok());
}

#[tokio::test]
async fn a_quiet_stream_has_heartbeats() {
    let (url, _) = serve_with(|limits| limits.heartbeat = Duration::from_millis(10)).await;
    let request = "GET /tasks/quiet:subscribe HTTP/1.1\r\nhost: a\r\n\r\n";
    let seen = exchange(&url, request, ": heartbeat\n\n\r\nD\r\n: heartbeat\n\n").await;
    assert!(seen.contains("content-type: text/event-stream\r\n"), "{seen}");
    assert!(seen.contains("x-accel-buffering: no\r\n"), "{seen}");
    assert!(seen.contains("id: 0\ndata: {\"task\":"), "{seen}");
}

#[tokio::test]
async fn events_that_are_ready_together_share_a_write() {
    let (url, _) = serve().await;
    let request = "GET /tasks/50:subscribe HTTP/1.1\r\nhost: a\r\n\r\n";
    let seen = exchange(&url, request, "\r\n0\r\n\r\n").await;
    let chunks: Vec<_> = seen.split("\r\n").filter(|chunk| chunk.contains("data: ")).collect();
    assert_eq!((chunks.len(), chunks[0].matches("data: ").count()), (1, 52));
}
