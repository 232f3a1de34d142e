//! Connections that are dropped, cut or quiet.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Binding, Limits, Running};
use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, Semaphore};

use crate::support::*;

/// A server behind a TCP proxy, which its card advertises.
struct Proxied {
    server: Running,
    url: String,
    cut: Arc<Notify>,
    connections: Arc<AtomicUsize>,
}

impl Proxied {
    /// The proxy cuts a connection on demand, and when the server is silent for `idle`.
    async fn start(server: Server, idle: Duration) -> Self {
        let (listener, url) = listen().await;
        let server = serve(server.public_url(&url)).await;
        let this = Self { server, url, cut: Arc::default(), connections: Arc::default() };
        let (address, cut, count) =
            (this.server.address(), this.cut.clone(), this.connections.clone());
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                count.fetch_add(1, Ordering::SeqCst);
                let cut = cut.clone().notified_owned();
                tokio::spawn(async move {
                    let Ok(far) = TcpStream::connect(address).await else { return };
                    let ((mut asked, mut back), (mut answers, mut on)) =
                        (near.into_split(), far.into_split());
                    let mut buffer = vec![0; 8192];
                    let answering = async {
                        while let Ok(Ok(length @ 1..)) =
                            tokio::time::timeout(idle, answers.read(&mut buffer)).await
                            && back.write_all(&buffer[..length]).await.is_ok()
                        {
                        }
                    };
                    tokio::select! {
                        biased;
                        () = cut => {}
                        _ = tokio::io::copy(&mut asked, &mut on) => {}
                        () = answering => {}
                    }
                });
            }
        });
        this
    }
}

const NEVER: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn work_goes_on_when_its_caller_has_gone() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let mut stream = wire.client(&server).await.stream("count 20 5").await.unwrap();
        let id = stream.next().await.unwrap().unwrap().task_id().unwrap().to_owned();
        drop(stream);
        eventually(async || server.engine().unwrap().running() == 0).await;
        let stored = wire.client(&server).await.get_task(&id).await.unwrap();
        assert_eq!((stored.status.state, stored.text()), (TaskState::Completed, counted(20)));
    })
    .await;
}

#[tokio::test]
async fn a_stream_that_is_cut_again_and_again_yields_each_chunk_once() {
    let resumed = Wire::all().map(async |wire| {
        let proxied = Proxied::start(Server::new(card(), script), NEVER).await;
        let client = wire.builder().connect(&proxied.url).await.unwrap();
        let (mut stream, mut chunks) = (client.stream("count 200 4").await.unwrap(), Vec::new());
        let opened = proxied.connections.load(Ordering::SeqCst);
        while let Some(event) = stream.next().await {
            if let Event::ArtifactUpdate(update) = event.unwrap() {
                assert_eq!(update.append, !chunks.is_empty());
                chunks.push(update.artifact.text());
                if chunks.len() % 40 == 1 {
                    proxied.cut.notify_waiters();
                }
            }
        }
        assert_eq!((chunks.len(), chunks.concat()), (200, counted(200)), "{wire:?}");
        assert_eq!(stream.task().unwrap().status.state, TaskState::Completed);
        assert!(proxied.connections.load(Ordering::SeqCst) > opened);
    });
    soon(join_all(resumed)).await;
}

#[tokio::test]
async fn a_resumed_stream_shows_a_replacement_and_ends_at_a_pause() {
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    let redraft = async move |_: Request, turn: Turn| {
        let work = turn.start().await?;
        let mut text = work.artifact("text");
        text.append("draft").await?;
        waiting.acquire().await?.forget();
        text.replace_with("final").await?;
        waiting.acquire().await?.forget();
        Ok(work.require_auth("sign in"))
    };
    let proxied = Proxied::start(Server::new(card(), redraft), NEVER).await;
    on_every_wire(async |wire| {
        let client = wire.builder().connect(&proxied.url).await.unwrap();
        let (mut stream, mut chunks) = (client.stream("go").await.unwrap(), Vec::new());
        while let Some(event) = stream.next().await {
            if let Event::ArtifactUpdate(update) = event.unwrap() {
                if chunks.is_empty() {
                    proxied.cut.notify_waiters();
                }
                chunks.push((update.artifact.text(), update.append));
                gate.add_permits(1);
            }
        }
        assert_eq!(chunks, [("draft".into(), false), ("final".into(), false)]);
        assert_eq!(stream.task().unwrap().status.state, TaskState::AuthRequired);
    })
    .await;
}

#[tokio::test]
async fn a_stream_whose_server_has_gone_is_an_error() {
    on_every_wire(async |wire| {
        let server = serve(Server::new(card(), script)).await;
        let client = wire.builder().retries(0).reconnect_for(Duration::from_millis(50));
        let mut stream = client.connect(server.url()).await.unwrap().stream("hold").await.unwrap();
        stream.next().await.unwrap().unwrap();
        drop(server);
        assert!(stream.finish().await.is_err());
    })
    .await;
}

#[tokio::test]
async fn a_quiet_stream_outlasts_a_proxys_idle_limit_and_the_clients_timeout() {
    let quiet = Wire::all().map(async |wire| {
        let (mut limits, limit) = (Limits::default(), Duration::from_secs(4));
        limits.heartbeat = Duration::from_millis(100);
        // gRPC has no heartbeat of its own: HTTP/2 pings keep its connection in use.
        if wire.binding == Binding::Grpc {
            limits.idle_timeout = Duration::from_secs(1);
        }
        let proxied = Proxied::start(Server::new(card(), script).limits(limits), limit).await;
        let client = wire.builder().timeout(limit).connect(&proxied.url).await.unwrap();
        let stream = client.stream("count 1 5000").await.unwrap();
        let opened = proxied.connections.load(Ordering::SeqCst);
        assert_eq!(task(stream.finish().await).status.state, TaskState::Completed);
        assert_eq!(proxied.connections.load(Ordering::SeqCst), opened, "{wire:?} was cut");
    });
    soon(join_all(quiet)).await;
}
