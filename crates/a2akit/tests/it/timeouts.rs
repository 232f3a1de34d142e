//! Each limit of time acts, on HTTP/1.1, HTTP/2 and gRPC alike.

use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Binding, Budget, Limits, Running, SendMessageRequest, Settings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::sockets::{Http2, Raw, read_all, until_closed};
use crate::support::{card, eventually, script, serve, soon, task};

const SHORT: Duration = Duration::from_millis(200);
/// More than the kernel buffers for a socket.
const LARGE: usize = 6 << 20;

async fn serve_with(change: impl FnOnce(&mut Limits)) -> (Running, Budget) {
    let mut limits = Limits::default();
    change(&mut limits);
    let settings = Settings::default();
    let budget = settings.budget.clone();
    (serve(Server::new(card(), script).limits(limits).settings(settings)).await, budget)
}

/// The id of a task that waits for input, and holds about this many bytes.
async fn paused_task(server: &Running, bytes: usize) -> String {
    let mut request = SendMessageRequest::from(format!("ask {}", "x".repeat(bytes)));
    request.configuration.history_length = Some(0);
    task(Client::connect(server.url()).await.unwrap().send(request).await).id
}

#[tokio::test]
async fn an_unread_reply_closes_its_http1_connection() {
    let (server, budget) = serve_with(|limits| limits.stall_timeout = SHORT).await;
    let id = paused_task(&server, LARGE).await;
    for method in ["GetTask", "SubscribeToTask"] {
        let mut socket = Raw::read(Binding::JsonRpc, method, &id).on_http1(&server).await;
        socket.read_u8().await.unwrap();
        eventually(async || budget.used() < LARGE as u64).await;
        assert!(until_closed(&mut socket).await.len() < LARGE, "{method}");
    }
}

#[tokio::test]
async fn an_unread_reply_resets_its_http2_stream_and_no_other() {
    let (server, budget) = serve_with(|limits| limits.stall_timeout = SHORT).await;
    let large = paused_task(&server, 1 << 20).await;
    let small = paused_task(&server, 10).await;
    let client = Http2::to(&server).await;
    for &binding in Binding::ALL {
        for method in ["GetTask", "SubscribeToTask"] {
            let mut reply = client.send(&Raw::read(binding, method, &large)).await;
            eventually(async || budget.used() < 1 << 20).await;
            let error = read_all(reply.body_mut()).await.unwrap_err();
            assert!(error.is_reset(), "{binding} {method}: {error}");
        }
        let mut reply = client.send(&Raw::read(binding, "GetTask", &small)).await;
        assert!(!read_all(reply.body_mut()).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn an_unread_end_of_a_reply_closes_its_http2_connection() {
    let (server, _) = serve_with(|limits| limits.stall_timeout = SHORT).await;
    // A little more than the stream's window, so that the server has handed all of it over.
    let id = paused_task(&server, 80 << 10).await;
    let client = Http2::to(&server).await;
    let _unread = client.send(&Raw::read(Binding::Rest, "GetTask", &id)).await;
    eventually(async || client.connection.is_finished()).await;
}

#[tokio::test]
async fn a_slow_reader_is_not_a_stalled_one() {
    let patience = Duration::from_secs(2);
    let (server, _) = serve_with(|limits| limits.stall_timeout = patience).await;
    let id = paused_task(&server, 1 << 20).await;
    let client = Http2::to(&server).await;
    let mut body = client.send(&Raw::read(Binding::Grpc, "GetTask", &id)).await.into_body();
    let mut length = 0;
    while let Some(chunk) = body.data().await.transpose().unwrap() {
        length += chunk.len();
        body.flow_control().release_capacity(chunk.len()).unwrap();
        tokio::time::sleep(patience / 32).await;
    }
    assert!(length > 1 << 20);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nor_is_one_on_http1_whose_reply_fills_the_kernels_buffers() {
    let patience = Duration::from_secs(3);
    let (server, _) = serve_with(|limits| limits.stall_timeout = patience).await;
    let id = paused_task(&server, LARGE).await;
    let mut socket = Raw::read(Binding::Rest, "GetTask", &id).on_http1(&server).await;
    let mut piece = vec![0; 32 << 10];
    for count in 0..LARGE / piece.len() {
        socket.read_exact(&mut piece).await.unwrap();
        if count < 48 {
            tokio::time::sleep(patience / 32).await;
        }
    }
}

#[tokio::test]
async fn an_idle_connection_is_closed() {
    let (server, _) = serve_with(|limits| limits.idle_timeout = Duration::from_secs(1)).await;
    let missing = Raw::read(Binding::Rest, "GetTask", "none");
    let answer = until_closed(&mut missing.on_http1(&server).await).await;
    assert!(answer.starts_with(b"HTTP/1.1 404"));

    let client = Http2::to(&server).await;
    assert_eq!(client.send(&missing).await.status(), 404);
    eventually(async || client.connection.is_finished()).await;
}

#[tokio::test]
async fn a_connection_that_sends_no_request_is_closed() {
    let (server, _) = serve_with(|limits| {
        limits.header_timeout = SHORT;
        limits.idle_timeout = Duration::from_secs(3600);
    })
    .await;
    let mut silent = TcpStream::connect(server.address()).await.unwrap();
    assert_eq!(until_closed(&mut silent).await, b"");
    let client = Http2::to(&server).await;
    eventually(async || client.connection.is_finished()).await;
}

#[tokio::test]
async fn a_body_that_never_ends_is_refused_on_every_route() {
    let (server, _) = serve_with(|limits| limits.body_timeout = SHORT).await;
    let client = Http2::to(&server).await;
    for path in ["/", "/message:send"] {
        let (reply, _open) = client.begin(&Raw::json(path, &serde_json::json!({}))).await;
        let said = read_all(soon(reply).await.unwrap().body_mut()).await.unwrap();
        assert!(String::from_utf8_lossy(&said).contains("did not arrive"), "{path}");
    }
    for path in [
        "/lf.a2a.v1.A2AService/GetTask",
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ] {
        let mut request = Raw::grpc(path, b"\x0a\x01x");
        request.body.pop();
        let (reply, _open) = client.begin(&request).await;
        let (head, mut body) = soon(reply).await.unwrap().into_parts();
        let trailers = soon(body.trailers()).await.ok().flatten().unwrap_or(head.headers);
        // tonic's reflection ends a call with OK when its requests break off.
        let expected = if path.contains("reflection") { "0" } else { "4" };
        assert_eq!(trailers["grpc-status"], expected, "{path}");
    }
}

#[tokio::test]
async fn endless_headers_are_refused() {
    let (server, _) = serve_with(|_| {}).await;
    for (length, status) in [(60_000, "HTTP/1.1 200"), (140_000, "HTTP/1.1 431")] {
        let head = format!("GET /ready HTTP/1.1\r\nHost: a\r\nX: {}\r\n\r\n", "x".repeat(length));
        let mut socket = TcpStream::connect(server.address()).await.unwrap();
        _ = socket.write_all(head.as_bytes()).await;
        let mut answer = [0; 12];
        soon(socket.read_exact(&mut answer)).await.unwrap();
        assert_eq!(answer, status.as_bytes());
    }
    let client = Http2::to(&server).await;
    for (length, status) in [(15_000, 200), (17_000, 431)] {
        let path = format!("/ready?{}", "x".repeat(length));
        let request = Raw { method: "GET", ..Raw::json(&path, &serde_json::Value::Null) };
        assert_eq!(client.send(&request).await.status(), status);
    }
}
