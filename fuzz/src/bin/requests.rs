//! Whole requests to the three bindings: paths, queries, envelopes, framing and protobuf.
//!
//! An input is `METHOD TARGET`, a line feed, and the body. The method `RPC` means JSON-RPC, and
//! `GRPC` a gRPC message, which is framed here.

#![no_main]

use std::sync::{Arc, LazyLock};

use a2akit_core::*;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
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

static ROUTERS: LazyLock<[Router; 3]> = LazyLock::new(|| {
    // Low, so that inputs reach it.
    let mut limits = Limits::default();
    limits.request_values = 60;
    [
        a2akit_jsonrpc::router(Arc::new(Echo), limits),
        a2akit_grpc::GrpcServer::new(Arc::new(Echo)).limits(limits).router(),
        a2akit_rest::router(Arc::new(Echo), limits, Default::default()),
    ]
});

fn request(input: &[u8]) -> Option<(&Router, Request<Body>)> {
    let (line, body) = input.split_at(input.iter().position(|byte| *byte == b'\n')?);
    let ((method, target), body) = (str::from_utf8(line).ok()?.split_once(' ')?, &body[1..]);
    let framed = || [&[0], &(body.len() as u32).to_be_bytes()[..], body].concat();
    let (router, method, media, body) = match method {
        "RPC" => (&ROUTERS[0], "POST", "application/json", body.into()),
        "GRPC" => (&ROUTERS[1], "POST", "application/grpc", framed()),
        _ => (&ROUTERS[2], method, "application/json", body.into()),
    };
    let request = Request::builder().method(method).uri(target).header("content-type", media);
    Some((router, request.body(body.into()).ok()?))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((router, request)) = request(input) else { return };
    RUNTIME.block_on(async {
        let response = router.clone().oneshot(request).await.unwrap();
        assert!(!response.status().is_server_error(), "bad input is not the server's fault");
        to_bytes(response.into_body(), usize::MAX).await.unwrap();
    });
});
