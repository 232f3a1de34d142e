//! One gRPC call on the server: decode, call the service, encode.

use std::sync::Arc;
use std::time::Instant;

use a2akit_core::{
    A2aService, Answer, AuthenticationInfo, Binding, Call, CallContext, Error, ErrorKind,
    EventStream, Limits, Operation, Result,
};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, header};
use tonic::Status;
use tonic::body::Body;
use tonic::codec::{CompressionEncoding, EncodeBody};

use crate::codec::{Codec, Encoded};
use crate::framing::{self, Reader, Writer};
use crate::status;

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

        let reply = framing::before(deadline, async {
            let call = self.read(operation, encoding, body).await?;
            self.service.call(context, call).await
        });
        let reply = reply.await?;

        let mut response = Response::new(match reply.value {
            Answer::Stream(events) => {
                let events = until(deadline, codec.events_to_send(events));
                let events = events.map_err(|error| status::from_error(&error));
                encode(Writer { codec, write: Codec::write_event }, events)
            }
            answer => {
                encode(Writer { codec, write: Codec::write_answer }, stream::iter([Ok(answer)]))
            }
        });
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
        operation: Operation,
        encoding: Option<CompressionEncoding>,
        body: Body,
    ) -> Result<Call> {
        let Limits { request_bytes, body_timeout, .. } = self.limits;
        let message = tokio::time::timeout(body_timeout, async {
            let mut reader =
                Reader::inflating(body, encoding, request_bytes, ErrorKind::InvalidRequest);
            match (reader.next().await?, reader.next().await?) {
                (Some(message), None) => Ok(message),
                _ => Err(Error::new(ErrorKind::InvalidRequest, "send exactly one gRPC message")),
            }
        });
        let message = message.await.map_err(|_| {
            Error::new(
                ErrorKind::Timeout,
                format!("the request took over {body_timeout:?} to send"),
            )
        })??;
        let mut call =
            self.codec.read_call(operation, Encoded::new(&message, self.limits.request_values))?;
        self.codec.unpack_call(&mut call)?;
        drop_empty_authentication(&mut call);
        Ok(call)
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

fn encode<T: Send + 'static>(
    writer: Writer<T>,
    items: impl Stream<Item = Result<T, Status>> + Send + 'static,
) -> Body {
    Body::new(EncodeBody::new_server(writer, items, None, Default::default(), None))
}
