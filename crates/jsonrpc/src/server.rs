//! Serving an `A2aService` over JSON-RPC.

use std::sync::Arc;

use a2akit_core::codec::Codec;
use a2akit_core::{
    A2aService, Answer, Binding, CallContext, Error, ErrorKind, Limits, Operation, Reply,
    ResponseMeta, Result, StreamItem, Version,
};
use a2akit_http::server::{
    Encoder, decode_segment, error_response, read_body, response, stream_response,
};
use a2akit_http::{JSON, write_json};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::post};
use futures_util::{future::join_all, stream};
use http::StatusCode;
use jsonrpsee_types::ErrorObject;

use crate::request::{Decoder, Request, Requests};

/// Serves both versions by `POST` at `/`, and for a tenant at `/{tenant}` and `/{tenant}/`.
///
/// It merges with the REST and card routers. Under a prefix, `Router::nest_service` answers with
/// and without a final slash, and `Router::nest` only without.
///
/// ```
/// # fn mount(agent: std::sync::Arc<dyn a2akit_core::A2aService>) {
/// let card = a2akit_jsonrpc::card_router(agent.clone(), Default::default());
/// let routes = a2akit_jsonrpc::router(agent, Default::default()).merge(card);
/// let site: axum::Router = axum::Router::new().nest_service("/agent", routes);
/// # }
/// ```
pub fn router(service: Arc<dyn A2aService>, limits: Limits) -> Router {
    let server = Arc::new(Server { service, limits });
    let root = post(move |request| server.serve(request));
    // Any path might name a tenant, so another method there is no page at all.
    let tenant = root.clone().fallback(|| async { StatusCode::NOT_FOUND });
    let router = Router::new().route("/", root).route("/{tenant}", tenant.clone());
    // Giving the state now builds each route once, instead of for each request.
    router.route("/{tenant}/", tenant).with_state(())
}

struct Server {
    service: Arc<dyn A2aService>,
    limits: Limits,
}

impl Server {
    async fn serve(self: Arc<Self>, request: axum::extract::Request) -> Response {
        let (head, body) = request.into_parts();
        // A colon marks a REST verb, here a misspelled one.
        if head.uri.path().contains(':') {
            return StatusCode::NOT_FOUND.into_response();
        }
        let mut context = CallContext::from_request(head, Binding::JsonRpc, Version::V1_0);
        let requests = read_body(&context.headers, body, &self.limits).await.and_then(|body| {
            context.tenant = decode_segment("tenant", context.uri.path().trim_matches('/'))?;
            Ok(Decoder::new(&context, self.limits.batch_calls).decode(&body))
        });
        match requests.unwrap_or_else(|error| Requests::One(Request::refused(None, error))) {
            Requests::One(request) => self.one(context, request).await,
            Requests::Batch(requests) => Box::pin(self.batch(context, requests)).await,
        }
    }

    async fn one(&self, mut context: CallContext, request: Request) -> Response {
        let Request { id, codec, operation, call } = request;
        let version = codec.version();
        context.version = version;
        let result = match call {
            Ok(call) => self.service.call(context, call).await,
            Err(error) => Err(error),
        };
        let refused = result.as_ref().is_err_and(has_own_status);
        if id.is_none() && !refused {
            return StatusCode::NO_CONTENT.into_response();
        }
        let writer = Writer { id: id.unwrap_or_else(|| "null".into()), codec };
        let heartbeat = self.limits.heartbeat;
        let streams = operation.is_some_and(Operation::is_streaming);
        match result {
            Ok(Reply { value: Answer::Stream(events), meta, .. }) => {
                stream_response(&meta, codec, events, writer, heartbeat)
            }
            // 0.3 clients read nothing but frames in answer to a streaming call.
            Err(error) if streams && !codec.conventions().has_error_frames && !refused => {
                let meta = error.meta().clone();
                let events = Box::pin(stream::iter([Err(error)]));
                stream_response(&meta, codec, events, writer, heartbeat)
            }
            result => {
                let mut out = Vec::with_capacity(1024);
                let outcome = writer.reply(result, &mut out);
                finish(outcome, version, out)
            }
        }
    }

    async fn batch(&self, context: CallContext, requests: Vec<Request>) -> Response {
        let calls = requests.into_iter().map(|Request { id, codec, call, .. }| {
            let mut context = context.clone();
            context.version = codec.version();
            async move {
                let result = async { self.service.call(context, call?).await }.await;
                Some((Writer { id: id?, codec }, result))
            }
        });
        let (mut out, mut outcomes) = (Vec::new(), Vec::new());
        for (writer, result) in join_all(calls).await.into_iter().flatten() {
            out.push(if out.is_empty() { b'[' } else { b',' });
            outcomes.push((writer.reply(result, &mut out), writer.codec.version()));
        }
        out.push(b']');
        // One outcome gives the status and headers: a refusal only if every call was refused.
        let rank = |outcome: &Result<_>| outcome.as_ref().err().map(has_own_status);
        match outcomes.into_iter().min_by_key(|(outcome, _)| rank(outcome)) {
            Some((outcome, version)) => finish(outcome, version, out),
            None => StatusCode::NO_CONTENT.into_response(),
        }
    }
}

fn finish(outcome: Result<ResponseMeta>, version: Version, body: Vec<u8>) -> Response {
    match outcome {
        Ok(meta) => response(&meta, version, JSON, body),
        Err(error) => {
            let mut response = error_response(&error, version, JSON, body);
            if !has_own_status(&error) {
                *response.status_mut() = StatusCode::OK;
            }
            response
        }
    }
}

/// HTTP clients and proxies act on these statuses. Every other error is a 200.
fn has_own_status(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), Unauthenticated | PermissionDenied | TooLarge | RateLimited)
}

/// Writes the response objects of one request.
struct Writer {
    id: Box<str>,
    codec: Codec,
}

impl Writer {
    fn reply(&self, result: Result<Reply<Answer>>, out: &mut Vec<u8>) -> Result<ResponseMeta> {
        let start = out.len();
        let written = result.and_then(|Reply { value, meta, .. }| {
            self.write("result", out, |out| self.codec.write_answer(value, out))?;
            Ok(meta)
        });
        written.inspect_err(|error| {
            out.truncate(start);
            self.write_error(error, out);
        })
    }

    fn write_error(&self, error: &Error, out: &mut Vec<u8>) {
        let code = error.kind().jsonrpc_code();
        let object = ErrorObject::owned(code, error.message(), Some(error.details()));
        // It holds only text and JSON, which cannot fail to serialise.
        _ = self.write("error", out, |out| write_json(out, &object));
    }

    fn write(
        &self,
        member: &str,
        out: &mut Vec<u8>,
        write_value: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        for text in [r#"{"jsonrpc":"2.0","id":"#, &self.id, ",\"", member, "\":"] {
            out.extend_from_slice(text.as_bytes());
        }
        write_value(out)?;
        out.push(b'}');
        Ok(())
    }
}

impl Encoder for Writer {
    fn event(&mut self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        self.write("result", out, |out| self.codec.write_event(item, out))
    }

    fn error(&mut self, error: &Error, out: &mut Vec<u8>) {
        self.write_error(error, out);
    }
}
