//! Serving an `A2aService` over JSON-RPC.

use std::sync::Arc;

use a2akit_core::codec::Codec;
use a2akit_core::{
    A2aService, Answer, Binding, Bytes, CallContext, Error, ErrorKind, Limits, Meter, Operation,
    Outgoing, Reply, ResponseMeta, Result, Version,
};
use a2akit_http::server::{
    Encoder, decode_segment, error_response, read_json, response, stream_response, with_body,
};
use a2akit_http::{JSON, write_json};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::post};
use futures_util::future::join_all;
use futures_util::lock::Mutex;
use futures_util::stream;
use http::StatusCode;
use serde_json::Value;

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
        let mut context =
            Box::new(CallContext::from_request(head, Binding::JsonRpc, Version::V1_0));
        let meter = Meter::attach(&mut context.values);
        let requests = self.read(&meter, &mut context, body).await;
        match requests.unwrap_or_else(|error| Requests::One(Request::refused(None, error))) {
            Requests::One(request) => self.one(&meter, context, request).await,
            Requests::Batch(requests) => Box::pin(self.batch(&meter, &context, requests)).await,
        }
    }

    async fn read(&self, meter: &Meter, context: &mut CallContext, body: Body) -> Result<Requests> {
        let decoder = Decoder::new(context, self.limits.batch_calls);
        let decode = move |json: &[u8]| decoder.decode(json);
        let requests = read_json(meter, &context.headers, body, &self.limits, decode).await?;
        context.tenant = decode_segment("tenant", context.uri.path().trim_matches('/'))?;
        Ok(requests)
    }

    async fn one(
        &self,
        meter: &Meter,
        mut context: Box<CallContext>,
        request: Request,
    ) -> Response {
        let Request { id, codec, operation, call } = request;
        let version = codec.version();
        context.version = version;
        let result = match call {
            Ok(call) => self.service.call(*context, *call).await,
            Err(error) => Err(error),
        };
        let refused = result.as_ref().is_err_and(has_own_status);
        if id.is_none() && !refused {
            return StatusCode::NO_CONTENT.into_response();
        }
        let writer = Writer { id: id.unwrap_or_else(|| "null".into()), codec };
        let mut out = meter.reply(operation);
        let heartbeat = self.limits.heartbeat;
        let streams = operation.is_some_and(Operation::is_streaming);
        match result {
            Ok(Reply { value: Answer::Stream(events), meta, .. }) => {
                stream_response(&meta, codec, events, writer, out, heartbeat)
            }
            // 0.3 clients read nothing but frames in answer to a streaming call.
            Err(error) if streams && !codec.conventions().has_error_frames && !refused => {
                let meta = error.meta().clone();
                let events = Box::pin(stream::iter([Err(error)]));
                stream_response(&meta, codec, events, writer, out, heartbeat)
            }
            result => {
                let outcome = writer.reply(result, &mut out).await;
                with_body(head(&outcome, version), [out])
            }
        }
    }

    async fn batch(
        &self,
        meter: &Meter,
        context: &CallContext,
        requests: Vec<Request>,
    ) -> Response {
        let reading = Mutex::new(());
        let calls = requests.into_iter().map(|it| self.batched(meter, context, &reading, it));
        let mut answered: Vec<_> = join_all(calls).await.into_iter().flatten().collect();
        // One outcome gives the status and headers: a refusal only if every call was refused.
        let rank = |it: &&Answered| it.outcome.as_ref().err().map(has_own_status);
        let Some(best) = answered.iter().min_by_key(rank) else {
            return StatusCode::NO_CONTENT.into_response();
        };
        let response = head(&best.outcome, best.version);
        let mut opening = meter.reply(None);
        opening.text().push(b'[');
        let last = answered.len() - 1;
        for (index, one) in answered.iter_mut().enumerate() {
            one.out.text().push(if index == last { b']' } else { b',' });
        }
        with_body(response, [opening].into_iter().chain(answered.into_iter().map(|it| it.out)))
    }

    /// Sends may wait for each other, so they run at once. Reads go one by one, so that each task is
    /// encoded, and shared if it was read before, by the time that the next is loaded.
    async fn batched(
        &self,
        batch: &Meter,
        context: &CallContext,
        reading: &Mutex<()>,
        request: Request,
    ) -> Option<Answered> {
        let Request { id, codec, operation, call } = request;
        let is_read = operation.is_some_and(Operation::only_reads);
        let _alone = if is_read { Some(reading.lock().await) } else { None };
        let mut context = context.clone();
        context.version = codec.version();
        let meter = batch.fork(&mut context.values);
        let result = async { self.service.call(context, *call?).await }.await;
        let mut out = meter.reply(operation);
        let outcome = Writer { id: id?, codec }.reply(result, &mut out).await;
        Some(Answered { outcome, version: codec.version(), out })
    }
}

/// One call of a batch.
struct Answered {
    outcome: Result<ResponseMeta>,
    version: Version,
    out: Outgoing,
}

/// A response with no body yet.
fn head(outcome: &Result<ResponseMeta>, version: Version) -> Response {
    match outcome {
        Ok(meta) => response(meta, version, JSON, Body::empty()),
        Err(error) => {
            let mut response = error_response(error, version, JSON, Body::empty());
            if !has_own_status(error) {
                *response.status_mut() = StatusCode::OK;
            }
            response
        }
    }
}

/// HTTP clients and proxies act on these statuses. Every other error is a 200.
fn has_own_status(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        Unauthenticated | PermissionDenied | TooLarge | RateLimited | Unavailable
    )
}

#[derive(serde::Serialize)]
struct ErrorObject<'a> {
    code: i32,
    message: &'a str,
    data: Vec<Value>,
}

/// Writes the response objects of one request.
struct Writer {
    id: Box<str>,
    codec: Codec,
}

impl Writer {
    // Not `async`, so that the future does not hold and copy the answer.
    fn reply(
        &self,
        result: Result<Reply<Answer>>,
        out: &mut Outgoing,
    ) -> impl Future<Output = Result<ResponseMeta>> {
        let codec = self.codec;
        let encoding = result.map(|Reply { value, meta, .. }| {
            (out.encode(value, move |answer, out| codec.write_answer(answer, out)), meta)
        });
        async move {
            let written = async {
                let (json, meta) = encoding?;
                self.event(json.await?, out);
                Ok(meta)
            };
            written.await.inspect_err(|error| self.error(error, out.text()))
        }
    }

    /// Writes the response object up to the value of `member`.
    fn open(&self, member: &str, out: &mut Vec<u8>) {
        for text in [r#"{"jsonrpc":"2.0","id":"#, &self.id, ",\"", member, "\":"] {
            out.extend_from_slice(text.as_bytes());
        }
    }
}

impl Encoder for Writer {
    fn event(&self, json: Bytes, out: &mut Outgoing) {
        self.open("result", out.text());
        out.push(json);
        out.text().push(b'}');
    }

    fn error(&self, error: &Error, out: &mut Vec<u8>) {
        let code = error.kind().jsonrpc_code();
        let object = ErrorObject { code, message: error.message(), data: error.details() };
        self.open("error", out);
        // It holds only text and JSON, which cannot fail to serialise.
        _ = write_json(out, &object);
        out.push(b'}');
    }
}
