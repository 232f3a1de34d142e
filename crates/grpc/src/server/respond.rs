//! One gRPC call on the server: decode, call the service, encode.

use std::sync::Arc;
use std::time::Instant;

use a2akit_core::{
    A2aService, Answer, Binding, Call, CallContext, Error, ErrorKind, EventStream, Limits,
    Operation, Result,
};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Request, Response, header};
use tonic::Status;
use tonic::body::Body;
use tonic::codec::EncodeBody;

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
        self.answer(request).await.unwrap_or_else(|error| {
            let mut response = status::from_error(&error).into_http();
            response.headers_mut().extend(error.meta().response_headers(self.codec.version()));
            response
        })
    }

    async fn answer(&self, request: Request<Body>) -> Result<Response<Body>> {
        let (codec, (head, body)) = (self.codec, request.into_parts());
        let operation = self.operation(head.uri.path())?;
        refuse_compression(&head.headers)?;
        let timeout = head.headers.get(framing::TIMEOUT).map(framing::read_timeout).transpose()?;
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut context = CallContext::from_request(head, Binding::Grpc, codec.version());
        context.deadline = deadline;

        let reply = framing::before(deadline, async {
            let call = self.read(operation, body).await?;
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

    async fn read(&self, operation: Operation, body: Body) -> Result<Call> {
        let Limits { request_bytes, body_timeout, .. } = self.limits;
        let message = tokio::time::timeout(body_timeout, async {
            let mut reader = Reader::new(body, request_bytes, ErrorKind::InvalidRequest);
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
        Ok(call)
    }
}

/// gRPC asks for `UNIMPLEMENTED` here, which tells a client to send plain messages.
fn refuse_compression(headers: &HeaderMap) -> Result<()> {
    match headers.get("grpc-encoding") {
        Some(encoding) if encoding != HeaderValue::from_static("identity") => {
            let problem = format!("grpc-encoding {encoding:?} is not supported; use identity");
            Err(Error::new(ErrorKind::MethodNotFound, problem))
        }
        _ => Ok(()),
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
