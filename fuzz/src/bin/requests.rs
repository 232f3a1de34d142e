//! Whole requests to the three bindings: paths, queries, envelopes, framing and protobuf.
//!
//! An input is `METHOD TARGET`, a line feed, and the body. The method `RPC` means JSON-RPC, and
//! `GRPC` a gRPC message, which is framed here. A method may end in `Z`, to compress the body, and
//! then in `+`, for the default limit on values. The body is [expanded](expand) first.

#![no_main]

use std::io::Write;
use std::sync::{Arc, LazyLock};

use a2akit_core::{
    A2aService, AgentCard, Answer, Budget, Call, CallContext, Error, Event, Limits, Reply, Result,
    SendMessageResponse, StreamItem, async_trait,
};
use a2akit_fuzz::{expand, split_at_first};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

/// Answers with what it was sent, so that the encoders see it too.
struct Echo;

#[async_trait]
impl A2aService for Echo {
    async fn call(&self, _: CallContext, call: Call) -> Result<Reply<Answer>> {
        call.validate()?;
        Ok(Reply::new(match call {
            Call::SendMessage(request) => SendMessageResponse::from(request.message).into(),
            Call::SendStreamingMessage(request) => {
                let item = StreamItem::new(Event::from(request.message));
                Answer::Stream(Box::pin(futures_util::stream::iter([Ok(item)])))
            }
            Call::CreateTaskPushNotificationConfig(config) => config.into(),
            call => return Err(Error::task_not_found(&format!("{call:?}"))),
        }))
    }

    async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new(AgentCard::default()))
    }
}

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// Small enough for an expanded input to fill.
static BUDGET: LazyLock<Budget> = LazyLock::new(|| Budget::new(32 << 20));
/// With a limit on values that short inputs reach.
static STRICT: LazyLock<Routers> = LazyLock::new(|| Routers::new(60));
static USUAL: LazyLock<Routers> = LazyLock::new(|| Routers::new(Limits::default().request_values));

struct Routers {
    json_rpc: Router,
    grpc: Router,
    rest: Router,
}

impl Routers {
    fn new(values: usize) -> Self {
        let mut limits = Limits::default();
        limits.request_values = values;
        limits.request_bytes = 2 << 20;
        Self {
            json_rpc: a2akit_jsonrpc::router(Arc::new(Echo), limits),
            grpc: a2akit_grpc::GrpcServer::new(Arc::new(Echo)).limits(limits).router(),
            rest: a2akit_rest::router(Arc::new(Echo), limits, Default::default()),
        }
    }
}

fn gzip(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).unwrap();
    encoder.finish().unwrap()
}

fn request(input: &[u8]) -> Option<(&Router, Request<Body>)> {
    let (line, body) = split_at_first(input, b"\n")?;
    let (method, target) = str::from_utf8(line).ok()?.split_once(' ')?;
    let routers = if method.ends_with('+') { &USUAL } else { &STRICT };
    let method = method.trim_end_matches('+');
    let is_compressed = method.ends_with('Z');

    let mut request = Request::builder().uri(target).extension(BUDGET.clone());
    let mut body = expand(body);
    if is_compressed {
        request = request.header("content-encoding", "gzip").header("grpc-encoding", "gzip");
        body = gzip(&body);
    }
    let (router, method, media) = match method.trim_end_matches('Z') {
        "RPC" => (&routers.json_rpc, "POST", "application/json"),
        "GRPC" => {
            let length = (body.len() as u32).to_be_bytes();
            body = [&[u8::from(is_compressed)], &length[..], &body].concat();
            (&routers.grpc, "POST", "application/grpc")
        }
        method => (&routers.rest, method, "application/json"),
    };
    let request = request.method(method).header("content-type", media);
    Some((router, request.body(body.into()).ok()?))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((router, request)) = request(input) else { return };
    RUNTIME.block_on(async {
        let response = router.clone().oneshot(request).await.unwrap();
        let is_refusal = response.headers().contains_key("retry-after");
        let is_fault = response.status().is_server_error() && !is_refusal;
        assert!(!is_fault, "bad input is not the server's fault");
        to_bytes(response.into_body(), usize::MAX).await.unwrap();
    });
    assert_eq!(BUDGET.used(), 0, "a request gives back all that it was charged");
});
