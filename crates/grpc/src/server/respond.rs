//! One gRPC call on the server: decode, call the service, encode.

use std::sync::Arc;
use std::time::Instant;

use a2akit_core::{
    A2aService, Answer, AuthenticationInfo, Binding, Call, CallContext, Error, ErrorKind,
    EventStream, Limits, Meter, Operation, Result,
};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, header};
use tonic::body::Body;
use tonic::codec::CompressionEncoding;

use super::message::read_message;
use super::replies::Replies;
use crate::codec::{Codec, weigh_request};
use crate::{framing, status};

pub(super) struct Responder {
    pub(super) service: Arc<dyn A2aService>,
    pub(super) limits: Limits,
    pub(super) codec: &'static dyn Codec,
}

impl Responder {
    pub(super) async fn respond(&self, request: Request<Body>) -> Response<Body> {
        if !is_plain_grpc(request.headers()) {
            return unsupported_media_type();
        }
        self.answer(request).await.unwrap_or_else(|error| {
            let mut response = status::from_error(&error).into_http();
            response.headers_mut().extend(error.meta().response_headers(self.codec.version()));
            // This tells a client whose encoding was refused which ones to use.
            let accepted = HeaderValue::from_static("identity,gzip,deflate");
            response.headers_mut().insert("grpc-accept-encoding", accepted);
            response
        })
    }

    async fn answer(&self, request: Request<Body>) -> Result<Response<Body>> {
        let (codec, (head, body)) = (self.codec, request.into_parts());
        let operation = self.operation(head.uri.path())?;
        // gRPC asks for `UNIMPLEMENTED` when the encoding is unknown.
        let encoding = framing::encoding(&head.headers, ErrorKind::MethodNotFound)?;
        let timeout = head.headers.get(framing::TIMEOUT).map(framing::read_timeout).transpose()?;
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut context = CallContext::from_request(head, Binding::Grpc, codec.version());
        context.deadline = deadline;
        let meter = Meter::attach(&mut context.values);

        let reply = framing::before(deadline, async {
            let call = self.read(&meter, operation, encoding, body).await?;
            self.service.call(context, call).await
        });
        let reply = reply.await;
        let mut out = meter.reply(Some(operation));
        let reply = reply?;

        let replies = match reply.value {
            Answer::Stream(events) => {
                Replies::stream(codec, out, until(deadline, codec.events_to_send(events)))
            }
            answer => {
                let write = move |answer, out: &mut Vec<u8>| codec.write_answer(answer, out);
                let message = out.encode(answer, write).await?;
                Replies::one(codec, out, message)
            }
        };
        let mut response = Response::new(Body::new(replies));
        *response.headers_mut() = reply.meta.response_headers(codec.version());
        response.headers_mut().insert(header::CONTENT_TYPE, framing::CONTENT_TYPE);
        Ok(response)
    }

    fn operation(&self, path: &str) -> Result<Operation> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let found = Operation::ALL.iter().find(|it| self.codec.method(**it) == Some(name));
        found.copied().ok_or_else(|| {
            let problem = format!("{} has no method {name:?}", self.codec.service());
            Error::new(ErrorKind::MethodNotFound, problem)
        })
    }

    async fn read(
        &self,
        meter: &Meter,
        operation: Operation,
        encoding: Option<CompressionEncoding>,
        body: Body,
    ) -> Result<Call> {
        let message = read_message(meter, body, encoding, &self.limits).await?;
        let codec = self.codec;
        let values = self.limits.request_values;
        let weigh = move |message: &[u8]| weigh_request(codec, operation, message, values);
        let decode = move |message: &[u8]| {
            let mut call = codec.read_call(operation, message)?;
            codec.unpack_call(&mut call)?;
            drop_empty_authentication(&mut call);
            Ok(call)
        };
        meter.decode(message, weigh, decode).await?
    }
}

fn is_plain_grpc(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let media_type = content_type.split(|byte| *byte == b';').next().unwrap_or_default();
    matches!(media_type.trim_ascii(), b"application/grpc" | b"application/grpc+proto")
}

/// Refuses gRPC-Web and the like. They could not read the answer, so the call must not run.
fn unsupported_media_type() -> Response<Body> {
    let problem = "Content-Type must be application/grpc; gRPC-Web is not served";
    let error = Error::new(ErrorKind::ContentTypeNotSupported, problem);
    let mut response = status::from_error(&error).into_http();
    *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
    response
}

/// A webhook's `authentication` with no field set means none, as `{}` does in JSON.
fn drop_empty_authentication(call: &mut Call) {
    let config = match call {
        Call::SendMessage(send) | Call::SendStreamingMessage(send) => {
            send.configuration.task_push_notification_config.as_mut()
        }
        Call::CreateTaskPushNotificationConfig(config) => Some(config),
        _ => None,
    };
    if let Some(config) = config {
        config.authentication.take_if(|it| *it == AuthenticationInfo::default());
    }
}

/// Ends a stream with an error at the caller's deadline.
fn until(deadline: Option<Instant>, events: EventStream) -> EventStream {
    let Some(deadline) = deadline else { return events };
    Box::pin(stream::try_unfold(events, move |mut events| async move {
        if Instant::now() >= deadline {
            return Err(framing::deadline_passed());
        }
        let next = framing::before(Some(deadline), async { events.next().await.transpose() });
        Ok(next.await?.map(|item| (item, events)))
    }))
}
