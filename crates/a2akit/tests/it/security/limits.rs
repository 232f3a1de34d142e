//! Past a limit, the refusal names it, on every binding.

use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{CallerLimits, Limits, MAX_DEPTH, Role, TenantMap};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{client_of, http, kind, scripted};
use crate::support::{card, on_every_wire, script, serve, soon, task};

fn assert_limited<T>(result: a2akit::Result<T>, limit: &str) {
    let error = result.err().expect("a refusal");
    assert_eq!(error.kind(), ErrorKind::RateLimited, "{error}");
    assert!(error.message().contains(limit) && error.retry_after().is_some(), "{error}");
}

fn any_input() -> Agent {
    Agent::new(card().with_input_modes(["*/*"]), script).authenticator(super::tokens(&["a"]))
}

async fn eventually(check: impl AsyncFn() -> bool) {
    while !check().await {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn streams_and_tasks_are_counted_by_caller_until_they_end() {
    on_every_wire(async |wire| {
        let mut limits = CallerLimits::default();
        (limits.streams, limits.tasks) = (1, 2);
        let server = serve(Server::host(scripted(&["a", "b"]).caller_limits(limits))).await;
        let (a, b) = (client_of("a", wire, &server).await, client_of("b", wire, &server).await);
        let stream = a.stream("hold").await.unwrap();
        assert_limited(a.stream("hold").await, "1 open streams");
        let held = task(a.submit("hold").await);
        assert_limited(a.send("hi").await, "2 running tasks");
        assert_eq!(b.stream("hi").await.unwrap().finish().await.unwrap().text(), "hi");

        drop(stream);
        eventually(async || a.subscribe(&held.id).await.is_ok()).await;
        a.cancel(&held.id).await.unwrap();
        eventually(async || a.send("hi").await.is_ok()).await;
    })
    .await;
}

#[tokio::test]
async fn a_caller_past_its_rate_is_told_when_to_return() {
    on_every_wire(async |wire| {
        let mut limits = CallerLimits::default();
        (limits.requests_per_second, limits.burst) = (Some(1), Some(3));
        let server = serve(Server::host(scripted(&["a", "b"]).caller_limits(limits))).await;
        let (a, b) = (client_of("a", wire, &server).await, client_of("b", wire, &server).await);
        let mut admitted = 0;
        let refusal = loop {
            match a.send("hi").await {
                Ok(_) => admitted += 1,
                refusal => break refusal,
            }
        };
        assert!(admitted >= 3);
        assert_limited(refusal, "1 requests a second");
        b.send("hi").await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_full_tenant_queues_then_refuses_and_holds_up_no_other() {
    on_every_wire(async |wire| {
        let tenants = TenantMap::new();
        tenants.insert("", scripted(&["a"]).concurrency(1, 1)).unwrap();
        tenants.insert("calm", scripted(&["a"]).concurrency(1, 0)).unwrap();
        let server = serve(Server::host(tenants)).await;
        let busy = client_of("a", wire, &server).await;
        let (running, queued) = (task(busy.submit("hold").await), task(busy.submit("hi").await));
        assert_eq!(busy.get_task(&queued.id).await.unwrap().status.state, TaskState::Submitted);
        assert_limited(busy.submit("hi").await, "running and queued");
        let calm = Client::builder().tenant("calm").bearer("a-token").connect(server.url()).await;
        calm.unwrap().send("hi").await.unwrap();
        busy.cancel(&running.id).await.unwrap();
        assert_eq!(busy.wait(&queued.id).await.unwrap().status.state, TaskState::Completed);
    })
    .await;
}

#[tokio::test]
async fn many_small_values_are_refused_before_they_are_decoded() {
    let mut limits = Limits::default();
    (limits.request_values, limits.request_bytes) = (1000, 1 << 20);
    let server = serve(Server::host(any_input()).limits(limits)).await;
    on_every_wire(async |wire| {
        let numbers = |count| Message::user(Part::data(json!({"all": vec![0; count]})));
        let (client, anyone) = (client_of("a", wire, &server).await, wire.client(&server).await);
        for message in [numbers(10_000), Message::new(Role::User, vec![Part::text(""); 10_000])] {
            let error = anyone.send(message).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
            assert!(error.message().contains("1000 values"), "{error}");
        }
        let members = serde_json::Map::from_iter((0..950).map(|n| (n.to_string(), json!("x"))));
        client.send(Message::user(Part::data(json!(members)))).await.unwrap();
        // What looks like JSON inside a string is one value.
        client.send("[{\",\\".repeat(10_000)).await.unwrap();

        let mut small = Limits::default();
        small.reply_values = 200;
        let wary =
            wire.builder().bearer("a-token").limits(small).connect(server.url()).await.unwrap();
        assert_eq!(kind(wary.send(numbers(900)).await), Some(ErrorKind::TooLarge));
        let streamed = async { wary.stream(numbers(900)).await?.finish().await };
        assert_eq!(kind(streamed.await), Some(ErrorKind::TooLarge));
    })
    .await;
}

#[tokio::test]
async fn deep_json_is_invalid_params() {
    let server = serve(Server::new(card().with_input_modes(["*/*"]), script)).await;
    on_every_wire(async |wire| {
        let nested =
            |depth| Message::user(Part::data((0..depth).fold(json!(1), |it, _| json!({"a": it}))));
        let client = wire.client(&server).await;
        client.send(nested(MAX_DEPTH - 1)).await.unwrap();
        let error = client.send(nested(MAX_DEPTH + 10)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidParams);
        assert!(error.message().contains("30 levels"), "{error}");
    })
    .await;
    let bad_utf8 = http().post(format!("{}/message:send", server.url()));
    let bad_utf8 = bad_utf8.body(&b"{\"message\":{\"messageId\":\"\xff\"}}"[..]);
    assert_eq!(bad_utf8.send().await.unwrap().status(), 400);
}

#[tokio::test]
async fn a_request_that_is_too_long_or_too_slow_is_cut_off() {
    let mut limits = Limits::default();
    (limits.header_timeout, limits.body_timeout) =
        (Duration::from_secs(2), Duration::from_millis(100));
    let server = serve(Server::new(card(), script).limits(limits)).await;
    let head = "POST /message:send HTTP/1.1\r\nHost: a\r\nConnection: close\r\n";
    let cases = [
        (format!("{head}Content-Length: 40000000\r\n\r\n"), "HTTP/1.1 413", "33554432 bytes"),
        (format!("{head}Content-Length: 10\r\n\r\n{{"), "HTTP/1.1 400", "did not arrive"),
        (head.to_owned(), "", ""),
    ];
    for (sent, status, cause) in cases {
        let mut socket = tokio::net::TcpStream::connect(server.address()).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        let mut answer = String::new();
        soon(socket.read_to_string(&mut answer)).await.unwrap();
        assert!(answer.starts_with(status) && answer.contains(cause), "{answer}");
    }
}
