//! Clients that write their own requests, and read only when they are told to.

use std::net::SocketAddr;

use a2akit::{Binding, Running};
use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinHandle;

use crate::support::soon;

/// A request, for either version of HTTP.
#[derive(Clone, Debug)]
pub(crate) struct Raw {
    pub(crate) method: &'static str,
    pub(crate) path: String,
    pub(crate) content_type: &'static str,
    pub(crate) body: Vec<u8>,
}

impl Raw {
    pub(crate) fn json(path: &str, body: &Value) -> Self {
        let body = body.to_string().into();
        Self { method: "POST", path: path.into(), content_type: "application/json", body }
    }

    pub(crate) fn grpc(path: &str, message: &[u8]) -> Self {
        let body = [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat();
        Self { method: "POST", path: path.into(), content_type: "application/grpc", body }
    }

    /// `GetTask` or `SubscribeToTask`. Each has an id of its own where the binding has ids.
    pub(crate) fn read(binding: Binding, method: &str, task: &str) -> Self {
        match binding {
            Binding::JsonRpc => Self::json("/", &rpc(method, json!({"id": task}))),
            Binding::Grpc => {
                let message = [&[0x12, task.len() as u8], task.as_bytes()].concat();
                Self::grpc(&format!("/lf.a2a.v1.A2AService/{method}"), &message)
            }
            _ if method == "GetTask" => {
                Self { method: "GET", ..Self::json(&format!("/tasks/{task}"), &json!({})) }
            }
            _ => Self::json(&format!("/tasks/{task}:subscribe"), &json!({})),
        }
    }

    /// Sends it over HTTP/1.1, on a socket that buffers little.
    pub(crate) async fn on_http1(&self, server: &Running) -> TcpStream {
        let Self { method, path, content_type, body } = self;
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: a\r\nA2A-Version: 1.0\r\n\
             Content-Type: {content_type}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let mut socket = narrow_socket(server.address()).await;
        socket.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
        socket
    }
}

pub(crate) fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": a2akit::new_id(), "method": method, "params": params})
}

async fn narrow_socket(address: SocketAddr) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(16 << 10).unwrap();
    socket.connect(address).await.unwrap()
}

/// What is left to read, once the server has closed the connection.
pub(crate) async fn until_closed(socket: &mut TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = soon(socket.read_to_end(&mut bytes)).await;
    bytes
}

/// An HTTP/2 connection that answers pings, and whose streams each take 64 KiB unread.
pub(crate) struct Http2 {
    requests: SendRequest<Bytes>,
    /// It ends when the connection does.
    pub(crate) connection: JoinHandle<()>,
}

impl Http2 {
    pub(crate) async fn to(server: &Running) -> Self {
        let socket = TcpStream::connect(server.address()).await.unwrap();
        let mut settings = h2::client::Builder::new();
        let handshake = settings.initial_connection_window_size(1 << 30).handshake(socket);
        let (requests, connection) = handshake.await.unwrap();
        Self { requests, connection: tokio::spawn(async move { _ = connection.await }) }
    }

    /// Sends a request, but not its end.
    pub(crate) async fn begin(&self, raw: &Raw) -> (ResponseFuture, SendStream<Bytes>) {
        let head = http::Request::builder()
            .method(raw.method)
            .uri(format!("http://a{}", raw.path))
            .header("content-type", raw.content_type)
            .header("a2a-version", "1.0");
        let mut requests = self.requests.clone().ready().await.unwrap();
        let (response, mut body) = requests.send_request(head.body(()).unwrap(), false).unwrap();
        _ = body.send_data(raw.body.clone().into(), false);
        (response, body)
    }

    pub(crate) async fn send(&self, raw: &Raw) -> http::Response<RecvStream> {
        let (response, mut body) = self.begin(raw).await;
        _ = body.send_data(Bytes::new(), true);
        soon(response).await.unwrap()
    }
}

pub(crate) async fn read_all(body: &mut RecvStream) -> Result<Vec<u8>, h2::Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = soon(body.data()).await.transpose()? {
        body.flow_control().release_capacity(chunk.len())?;
        bytes.extend(chunk);
    }
    Ok(bytes)
}
