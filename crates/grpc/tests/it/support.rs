//! A scripted service, servers on loopback, and raw gRPC that bypasses our client.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};

use a2akit_core::*;
use a2akit_grpc::{GrpcServer, GrpcTransport};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use prost::Message as _;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::Value;
use tokio::net::TcpListener;
use tower::ServiceExt;

pub(crate) const SEND: &str = "/lf.a2a.v1.A2AService/SendMessage";

pub(crate) static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(include_bytes!("../../src/generated/a2a.binpb").as_slice()).unwrap()
});

type Script = dyn Fn(&Call) -> Result<Reply<Answer>> + Send + Sync;

/// Answers from a closure, and records what it is asked.
pub(crate) struct Scripted {
    script: Box<Script>,
    pub(crate) seen: Mutex<Vec<(CallContext, Call)>>,
    pub(crate) ready: Mutex<Result<()>>,
}

impl Scripted {
    pub(crate) fn new(
        script: impl Fn(&Call) -> Result<Reply<Answer>> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (seen, ready) = (Mutex::default(), Mutex::new(Ok(())));
        Arc::new(Self { script: Box::new(script), seen, ready })
    }

    /// Sends a message back, as a reply or as a stream. Anything else is not found.
    pub(crate) fn echo() -> Arc<Self> {
        Self::new(|call| match call {
            Call::SendMessage(request) => {
                Ok(Reply::new(Answer::Sent(request.message.clone().into())))
            }
            Call::SendStreamingMessage(request) => {
                Ok(Reply::new(stream_of([Ok(request.message.clone().into())])))
            }
            _ => Err(Error::task_not_found("any")),
        })
    }

    pub(crate) fn last(&self) -> (CallContext, Call) {
        self.seen.lock().unwrap().pop().expect("the service was called")
    }
}

#[async_trait]
impl A2aService for Scripted {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let reply = (self.script)(&call);
        self.seen.lock().unwrap().push((context, call));
        reply
    }

    async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new(AgentCard::new("scripted", "answers as told")))
    }

    async fn ready(&self) -> Result<()> {
        self.ready.lock().unwrap().clone()
    }
}

pub(crate) fn stream_of(events: impl IntoIterator<Item = Result<Event>>) -> Answer {
    let items: Vec<_> = events.into_iter().map(|event| event.map(StreamItem::new)).collect();
    Answer::Stream(stream::iter(items).boxed())
}

pub(crate) fn status_update(state: TaskState) -> Event {
    TaskStatusUpdateEvent::new("t", "c", TaskStatus::new(state, None)).into()
}

pub(crate) async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub(crate) async fn serve(router: axum::Router) -> SocketAddr {
    let (listener, address) = listen().await;
    let listener = axum::serve::ListenerExt::tap_io(listener, |tcp| tcp.set_nodelay(true).unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

pub(crate) fn client(address: impl ToString, version: Version) -> GrpcTransport {
    GrpcTransport::builder(address.to_string()).version(version).build().unwrap()
}

pub(crate) fn trusting(roots: rustls::RootCertStore) -> rustls::ClientConfig {
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config = rustls::ClientConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap();
    config.with_root_certificates(roots).with_no_client_auth()
}

/// Our client, through a socket to our server, to `service`.
pub(crate) async fn connect(service: Arc<Scripted>, version: Version) -> GrpcTransport {
    client(serve(GrpcServer::new(service).router()).await, version)
}

/// The protobuf bytes of a message given in ProtoJSON.
pub(crate) fn protobuf(name: &str, json: Value) -> Vec<u8> {
    let descriptor = POOL.get_message_by_name(name).unwrap();
    DynamicMessage::deserialize(descriptor, json).unwrap().encode_to_vec()
}

pub(crate) fn frame(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}

pub(crate) fn request(path: &str, body: impl Into<Body>) -> http::Request<Body> {
    let request = http::Request::post(path).header("content-type", "application/grpc");
    request.body(body.into()).unwrap()
}

/// Sends a request straight into a router, and returns the body and the status that ends it.
pub(crate) async fn raw(
    router: &axum::Router,
    request: http::Request<Body>,
) -> (Bytes, tonic::Status) {
    let (head, body) = router.clone().oneshot(request).await.unwrap().into_parts();
    let body = body.collect().await.unwrap();
    let status = tonic::Status::from_header_map(body.trailers().unwrap_or(&head.headers));
    (body.to_bytes(), status.expect("the reply has a grpc-status"))
}

/// A gRPC response of exactly these bytes and trailers.
pub(crate) fn response(body: Vec<u8>, trailers: &[(&'static str, &'static str)]) -> Response {
    let trailers: HeaderMap = trailers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    let trailers = std::future::ready((!trailers.is_empty()).then_some(Ok(trailers)));
    let body = Body::new(Full::from(body).with_trailers(trailers));
    Response::builder().header("content-type", "application/grpc").body(body).unwrap()
}

/// The error of a call, whether it comes first or inside a stream.
pub(crate) async fn failure(agent: &GrpcTransport, call: Call) -> Option<Error> {
    match agent.call(CallContext::default(), call).await.map(|reply| reply.value) {
        Ok(Answer::Stream(events)) => events.collect::<Vec<_>>().await.pop()?.err(),
        outcome => outcome.err(),
    }
}
