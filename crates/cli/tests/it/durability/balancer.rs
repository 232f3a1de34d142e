//! A round-robin proxy that sends each request, on HTTP/1.1 or HTTP/2, to the next replica.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpStream};

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Balancer {
    pub(super) url: String,
    replicas: Arc<Mutex<Replicas>>,
}

#[derive(Default)]
struct Replicas {
    in_turn: VecDeque<String>,
    pinned: Option<String>,
}

impl Balancer {
    pub(super) async fn start() -> Self {
        let replicas = Arc::<Mutex<Replicas>>::default();
        let shared = replicas.clone();
        Self { url: serve(move |request| forward(shared.clone(), request)).await, replicas }
    }

    pub(super) fn add(&self, url: &str) {
        self.replicas.lock().unwrap().in_turn.push_back(url.into());
    }

    pub(super) fn remove(&self, url: &str) {
        self.replicas.lock().unwrap().in_turn.retain(|known| known != url);
    }

    pub(super) fn pin(&self, url: Option<&str>) {
        self.replicas.lock().unwrap().pinned = url.map(String::from);
    }
}

async fn forward(
    replicas: Arc<Mutex<Replicas>>,
    request: Request<Incoming>,
) -> Result<Response<Incoming>, Failure> {
    let url = {
        let Replicas { in_turn, pinned } = &mut *replicas.lock().unwrap();
        let next = in_turn.pop_front().ok_or("no replica is up")?;
        in_turn.push_back(next.clone());
        pinned.clone().unwrap_or(next)
    };
    let socket = TcpStream::connect(url.trim_start_matches("http://")).await?;
    socket.set_nodelay(true)?;
    if request.version() == Version::HTTP_2 {
        let (mut sender, link) =
            http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
        tokio::spawn(link);
        Ok(sender.send_request(request).await?)
    } else {
        let (mut sender, link) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(link);
        Ok(sender.send_request(request).await?)
    }
}

/// Serves on a free port until the test ends, and returns the URL.
pub(super) async fn serve<F, B>(
    handle: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> String
where
    F: Future<Output = Result<Response<B>, Failure>> + Send + 'static,
    B: hyper::body::Body<Data: Send, Error: Into<Failure>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            _ = socket.set_nodelay(true);
            let service = hyper::service::service_fn(handle.clone());
            let server = auto::Builder::new(TokioExecutor::new());
            tokio::spawn(server.serve_connection(TokioIo::new(socket), service).into_owned());
        }
    });
    url
}
