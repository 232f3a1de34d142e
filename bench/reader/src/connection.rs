//! One connection to a server on this machine: HTTP/2 for gRPC, and HTTP/1.1 otherwise.

use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use crate::excerpt;

pub enum Connection {
    Json(http1::SendRequest<Full<Bytes>>),
    Grpc(http2::SendRequest<Full<Bytes>>),
}

impl Connection {
    pub async fn open(port: u16, grpc: bool) -> Result<Self> {
        let socket = TcpStream::connect(("127.0.0.1", port)).await?;
        socket.set_nodelay(true)?;
        if grpc {
            let (sender, io) = http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
            tokio::spawn(io);
            return Ok(Self::Grpc(sender));
        }
        let (sender, io) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(io);
        Ok(Self::Json(sender))
    }

    pub async fn post(&mut self, path: &str, body: Bytes) -> Result<Incoming> {
        let request = hyper::Request::builder().method("POST").header("a2a-version", "1.0");
        let response = match self {
            Self::Json(sender) => {
                let request = request
                    .uri(path)
                    .header("host", "127.0.0.1")
                    .header("content-type", "application/json");
                sender.ready().await?;
                sender.send_request(request.body(Full::new(body))?).await?
            }
            Self::Grpc(sender) => {
                let request = request
                    .uri(format!("http://127.0.0.1{path}"))
                    .header("te", "trailers")
                    .header("content-type", "application/grpc");
                sender.ready().await?;
                sender.send_request(request.body(Full::new(body))?).await?
            }
        };
        ensure!(response.status() == 200, "HTTP status {}", response.status());
        Ok(response.into_body())
    }

    pub async fn begin(&mut self, method: &str, params: Value) -> Result<Incoming> {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.post("/", call.to_string().into()).await
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let body = self.begin(method, params).await?.collect().await?.to_bytes();
        let result = serde_json::from_slice::<Value>(&body)?["result"].take();
        ensure!(!result.is_null(), "{method} failed: {}", excerpt(&body));
        Ok(result)
    }
}
