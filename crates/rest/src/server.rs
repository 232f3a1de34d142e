//! Serving an `A2aService` over HTTP+JSON.

use std::collections::BTreeSet;
use std::sync::Arc;

use a2akit_core::codec::{self, Codec, Conventions};
use a2akit_core::{
    A2aService, Answer, Binding, CallContext, Error, ErrorKind, Event, Limits, Message, Meter,
    Reply, StreamItem, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus, TaskStatusUpdateEvent,
    Version,
};
use a2akit_http::server::{
    Encoder, asked_version, decode_segment, error_response, read_json, response, status_json,
    stream_response, with_body,
};
use a2akit_http::{A2A_JSON, JSON, names, write_json};
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::{Router, routing::any};
use http::{Method, StatusCode, header};
use serde_json::Value;

use crate::route::Route;
use crate::{EXTENSION, Options};

/// Serves 1.0 at `/message:send`, `/tasks/…` and so on, 0.3 under `/v1`, and both under
/// `/{tenant}`. No tenant can be named `tasks` or `v1`. An extension's methods are at
/// `/extension:{method}`.
///
/// It merges with the JSON-RPC and card routers, and nests under any prefix.
///
/// ```
/// # fn mount(agent: std::sync::Arc<dyn a2akit_core::A2aService>) {
/// let routes = a2akit_rest::router(agent, Default::default(), Default::default());
/// let site: axum::Router = axum::Router::new().nest("/a2a/v1", routes);
/// # }
/// ```
pub fn router(service: Arc<dyn A2aService>, limits: Limits, options: Options) -> Router {
    let codecs = codec::for_rest(options.python_bytes);
    let server = Arc::new(Server { service, limits, codecs });
    let route = any(move |request| server.serve(request));
    let mut router = Router::new();
    for path in paths(codecs) {
        router = router.route(&path, route.clone());
        router = router.route(&format!("/{{tenant}}{path}"), route.clone());
    }
    // Giving the state now builds each route once, instead of for each request.
    router.with_state(())
}

/// Every version's paths, each once: versions may share them.
fn paths(codecs: &[Codec]) -> BTreeSet<String> {
    let of_version = |codec: &Codec| {
        let Conventions { rest_prefix, extended_card_path, .. } = codec.conventions();
        let extension = format!("/{EXTENSION}{{*method}}");
        [
            "/message:send",
            "/message:stream",
            "/tasks",
            "/tasks/{*rest}",
            extended_card_path,
            &extension,
        ]
        .map(|path| format!("{rest_prefix}{path}"))
    };
    codecs.iter().flat_map(of_version).collect()
}

struct Server {
    service: Arc<dyn A2aService>,
    limits: Limits,
    codecs: &'static [Codec],
}

impl Server {
    async fn serve(self: Arc<Self>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let method = head.method.clone();
        let uri = head.uri.clone();
        let mut context = CallContext::from_request(head, Binding::Rest, Version::default());
        let asked = asked_version(&context);
        let route = Route::new(uri.path(), self.codecs, asked);
        let codec = route.codec;
        let version = codec.version();
        context.version = version;
        let asks = |name| names(context.headers.get(name), A2A_JSON);
        let content_type =
            if asks(header::ACCEPT) || asks(header::CONTENT_TYPE) { A2A_JSON } else { JSON };
        let Some(&(_, operation)) = route.methods.iter().find(|(name, _)| method == *name) else {
            return no_route(&route, &method, content_type);
        };

        let meter = Meter::attach(&mut context.values);
        let served = async {
            context.tenant = decode_segment("tenant", route.tenant)?;
            let body = if method == Method::POST { body } else { Body::empty() };
            // A large body is decoded on another thread, which needs a route of its own.
            let (uri, codecs) = (uri.clone(), self.codecs);
            let decode = move |json: &[u8]| {
                let query = uri.query().unwrap_or_default();
                Route::new(uri.path(), codecs, asked).decode(operation, query, json)
            };
            let call = read_json(&meter, &context.headers, body, &self.limits, decode).await??;
            let reply = self.service.call(context, call).await;
            let mut out = meter.reply(Some(operation));
            let Reply { value, meta, .. } = reply?;
            if let Answer::Stream(events) = value {
                let writer = Writer { codec, task: None };
                return Ok(stream_response(
                    &meta,
                    codec,
                    events,
                    writer,
                    out,
                    self.limits.heartbeat,
                ));
            }
            let json =
                out.encode(value, move |answer, out| codec.write_answer(answer, out)).await?;
            out.push(json);
            Ok(with_body(response(&meta, version, content_type, Body::empty()), [out]))
        };
        served.await.unwrap_or_else(|error| {
            let body = meter.account().keep(error_json(&error, codec).to_string().into());
            error_response(&error, version, content_type, body)
        })
    }
}

/// A 404, or a 405 if the path has other methods.
fn no_route(route: &Route<'_>, method: &Method, content_type: &'static str) -> Response {
    let error = Error::new(ErrorKind::MethodNotFound, format!("this path has no {method}"));
    let allowed = route.methods.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let status =
        if allowed.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::METHOD_NOT_ALLOWED };
    let mut body = error_json(&error, route.codec);
    body["error"]["code"] = status.as_u16().into();
    let mut response =
        error_response(&error, route.codec.version(), content_type, body.to_string());
    *response.status_mut() = status;
    if let Ok(allowed) = allowed.parse()
        && status == StatusCode::METHOD_NOT_ALLOWED
    {
        response.headers_mut().insert(header::ALLOW, allowed);
    }
    response
}

fn error_json(error: &Error, codec: Codec) -> Value {
    let mut json = status_json(error);
    codec.extend_rest_error(error, &mut json);
    json
}

struct Writer {
    codec: Codec,
    /// Where an error must be sent as an update, the ids of the stream's task and context.
    task: Option<(String, String)>,
}

impl Encoder for Writer {
    fn observe(&mut self, item: &StreamItem) {
        if self.task.is_none() && !self.codec.conventions().has_error_frames {
            self.task = match &*item.event {
                Event::Task(Task { id, context_id, .. })
                | Event::StatusUpdate(TaskStatusUpdateEvent { task_id: id, context_id, .. })
                | Event::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id: id, context_id, ..
                }) => Some((id.clone(), context_id.clone())),
                _ => None,
            };
        }
    }

    fn error(&self, error: &Error, out: &mut Vec<u8>) {
        let json = error_json(error, self.codec);
        // Neither form holds anything but text and JSON, so neither can fail to serialise.
        _ = match self.task.clone() {
            Some((id, context_id)) => {
                let reason = Message::agent(error.message());
                let status = TaskStatus::new(TaskState::Failed, Some(reason));
                let mut update = TaskStatusUpdateEvent::new(id, context_id, status);
                update.metadata.insert(crate::STREAM_ERROR.into(), json);
                self.codec.write_event(StreamItem::new(Event::from(update)), out)
            }
            None => write_json(out, &json),
        };
    }
}
