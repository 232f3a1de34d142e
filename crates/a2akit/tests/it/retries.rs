//! Timeouts and retries, against peers that hang, refuse and break.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use a2akit::prelude::*;
use a2akit::{
    A2aService, AgentInterface, Answer, Binding, Call, CallContext, Error, Reply, Version,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::support::{Wire, card, on_every_wire, script, serve, soon};

/// Fails the first `failures` calls with `error`, and counts them all.
struct Flaky {
    inner: Arc<dyn A2aService>,
    calls: Arc<AtomicUsize>,
    failures: usize,
    error: Error,
}

#[async_trait]
impl A2aService for Flaky {
    async fn call(&self, context: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        match self.calls.fetch_add(1, SeqCst) < self.failures {
            true => Err(self.error.clone()),
            false => self.inner.call(context, call).await,
        }
    }

    async fn card(&self, context: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        self.inner.card(context).await
    }
}

async fn flaky(failures: usize, error: Error) -> (a2akit::Running, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let calls = count.clone();
    let server = Server::new(card(), script);
    (
        serve(server.wrap(move |inner| Arc::new(Flaky { inner, calls, failures, error }))).await,
        count,
    )
}

/// A peer that reads a request and writes `answer`, or with none says nothing for ever.
async fn raw_peer(wire: Wire, answer: Option<&'static str>) -> (AgentCard, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (mut card, count) = (card(), Arc::new(AtomicUsize::new(0)));
    let url = format!("http://{}", listener.local_addr().unwrap());
    card.supported_interfaces = vec![AgentInterface::new(url, wire.binding, wire.version)];
    let calls = count.clone();
    tokio::spawn(async move {
        let mut held = Vec::new();
        while let Ok((mut socket, _)) = listener.accept().await {
            _ = socket.read(&mut [0; 8192]).await;
            calls.fetch_add(1, SeqCst);
            match answer {
                Some(answer) => _ = socket.write_all(answer.as_bytes()).await,
                None => held.push(socket),
            }
        }
    });
    (card, count)
}

const JSON_RPC: Wire = Wire { binding: Binding::JsonRpc, version: Version::V1_0 };

#[tokio::test]
async fn a_hung_agent_times_out() {
    on_every_wire(async |wire| {
        let (card, _) = raw_peer(wire, None).await;
        let client = wire.builder().timeout(Duration::from_millis(100)).with_card(card).unwrap();
        assert_eq!(client.send("hello").await.unwrap_err().kind(), ErrorKind::Timeout);
        assert_eq!(client.get_task("any").await.unwrap_err().kind(), ErrorKind::Timeout);
    })
    .await;
}

#[tokio::test]
async fn a_refused_send_waits_as_it_is_told_and_goes_again() {
    on_every_wire(async |wire| {
        let delay = Duration::from_millis(400);
        let (server, calls) =
            flaky(1, Error::new(ErrorKind::RateLimited, "busy").with_retry_after(delay)).await;
        let (client, began) = (wire.client(&server).await, Instant::now());
        assert_eq!(client.send("hello").await.unwrap().text(), "hello");
        assert!(began.elapsed() >= delay);
        assert_eq!(calls.load(SeqCst), 2);
    })
    .await;
}

#[tokio::test]
async fn a_retry_after_header_past_the_timeout_is_returned_at_once() {
    let answer = "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 3600\r\nContent-Length: 0\r\n\r\n";
    let (card, calls) = raw_peer(JSON_RPC, Some(answer)).await;
    let error = soon(JSON_RPC.builder().with_card(card).unwrap().send("hello")).await.unwrap_err();
    assert_eq!((error.retry_after(), calls.load(SeqCst)), (Some(Duration::from_secs(3600)), 1));
}

#[tokio::test]
async fn a_broken_connection_repeats_a_read_but_never_a_send() {
    let (card, calls) = raw_peer(JSON_RPC, Some("")).await;
    let client = JSON_RPC.builder().retries(2).with_card(card).unwrap();
    assert_eq!(client.send("hello").await.unwrap_err().kind(), ErrorKind::Transport);
    assert_eq!(calls.load(SeqCst), 1);
    assert_eq!(client.get_task("any").await.unwrap_err().kind(), ErrorKind::Transport);
    assert_eq!(calls.load(SeqCst), 4);
}

#[tokio::test]
async fn no_error_that_may_follow_the_work_repeats_a_send() {
    use ErrorKind::*;
    on_every_wire(async |wire| {
        // From a peer, `Unreachable` is about a call of its own.
        for kind in [Unavailable, Timeout, Transport, Unreachable, Internal] {
            let (server, calls) = flaky(1, Error::new(kind, "failed")).await;
            wire.client(&server).await.send("hello").await.unwrap_err();
            assert_eq!(calls.load(SeqCst), 1, "{kind:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn grpcs_resource_exhausted_alone_does_not_repeat_a_send() {
    let (server, calls) = flaky(1, Error::new(ErrorKind::RateLimited, "reply too large")).await;
    let client = Client::builder().binding(Binding::Grpc).connect(server.url()).await.unwrap();
    client.send("hello").await.unwrap_err();
    assert_eq!(calls.load(SeqCst), 1);
}

#[tokio::test]
async fn a_send_that_could_not_connect_goes_again() {
    let server = serve(Server::new(card(), script)).await;
    let (calls, error) =
        (Arc::new(AtomicUsize::new(0)), Error::new(ErrorKind::Unreachable, "down"));
    let count = calls.clone();
    let builder =
        Client::builder().wrap(|inner| Arc::new(Flaky { inner, calls, failures: 2, error }));
    let client = builder.connect(server.url()).await.unwrap();
    assert_eq!(client.send("hello").await.unwrap().text(), "hello");
    assert_eq!(count.load(SeqCst), 3);
}
