//! The gRPC server, and the ways to mount it.

mod health;
mod message;
mod public;
mod replies;
mod respond;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use a2akit_core::{A2aService, Limits};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use http::{HeaderMap, StatusCode, header};
use tonic::body::Body;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tower::BoxError;

use crate::codec::{Codec, DESCRIPTORS, V0_3, V1_0};
use respond::Responder;

/// Serves an [`A2aService`] over gRPC.
///
/// ```no_run
/// # async fn serve(agent: std::sync::Arc<dyn a2akit_core::A2aService>) -> Result<(), tower::BoxError> {
/// let grpc = a2akit_grpc::GrpcServer::new(agent);
/// tonic::transport::Server::builder()
///     .add_service(grpc.v1_0())
///     .add_service(grpc.v0_3())
///     .serve("127.0.0.1:9000".parse()?)
///     .await?;
/// # Ok(()) }
/// ```
///
/// A request's extensions become its context's values, so a layer that inserts an
/// [`a2akit_core::Peer`] tells the service who is connected.
#[derive(Clone)]
pub struct GrpcServer {
    service: Arc<dyn A2aService>,
    limits: Limits,
    python_bytes: bool,
}

impl GrpcServer {
    /// A server with the default limits.
    pub fn new(service: Arc<dyn A2aService>) -> Self {
        Self { service, limits: Limits::default(), python_bytes: false }
    }

    /// Sets how large a request may be, and how long it may take to arrive.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// In 0.3, reads and writes a file's bytes field as base64 text, as the Python SDKs do.
    ///
    /// Off by default: the schema and the JS SDK put the bytes themselves there. The two forms
    /// cannot be told apart, so files from a peer that uses the other one are misread or refused.
    pub fn python_bytes(mut self, on: bool) -> Self {
        self.python_bytes = on;
        self
    }

    /// The service `lf.a2a.v1.A2AService`, alone.
    pub fn v1_0(&self) -> GrpcService<1, 0> {
        GrpcService(self.responder(&V1_0))
    }

    /// The service `a2a.v1.A2AService`, alone. It serves only the default tenant.
    pub fn v0_3(&self) -> GrpcService<0, 3> {
        GrpcService(self.responder(V0_3::codec(self.python_bytes)))
    }

    /// The services of every version, with gRPC health and reflection (v1 and v1alpha).
    ///
    /// Health follows [`A2aService::ready`]. The [`A2aService`] refuses a version that it does not
    /// serve. The fallback answers other gRPC calls with `UNIMPLEMENTED`, and the rest with 404;
    /// call `reset_fallback` before merging with a router that has its own.
    pub fn router(&self) -> axum::Router {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let generated = "the descriptors are generated";
        let v1 = reflection().build_v1().expect(generated);
        let v1alpha = reflection().build_v1alpha().expect(generated);
        let health = HealthServer::new(health::Readiness::new(self.service.clone()));
        let limited = |routes: Routes, bytes| {
            let limits = from_fn_with_state((self.limits, bytes), public::within_limits);
            routes.into_axum_router().reset_fallback().route_layer(limits)
        };
        let health = Routes::new(health.max_decoding_message_size(public::REQUEST_BYTES));
        let reflection = Routes::new(v1.max_decoding_message_size(public::REQUEST_BYTES))
            .add_service(v1alpha.max_decoding_message_size(public::REQUEST_BYTES));
        Routes::new(self.v1_0())
            .add_service(self.v0_3())
            .into_axum_router()
            .merge(limited(health, public::HEALTH_BYTES))
            .merge(limited(reflection, public::REFLECTION_BYTES))
            .fallback(no_such_service)
    }

    fn responder(&self, codec: &'static dyn Codec) -> Arc<Responder> {
        Arc::new(Responder { service: self.service.clone(), limits: self.limits, codec })
    }
}

impl fmt::Debug for GrpcServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrpcServer").field("limits", &self.limits).finish_non_exhaustive()
    }
}

async fn no_such_service(headers: HeaderMap) -> Response {
    match headers.get(header::CONTENT_TYPE) {
        Some(media) if media.as_bytes().starts_with(b"application/grpc") => {
            tonic::Status::unimplemented("no such gRPC service").into_http()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

/// The tower service of one protocol version, from [`GrpcServer`].
///
/// Add it to a tonic server, or route `/{NAME}/{method}` to it in axum. It reads only the path's
/// last segment, so it works under any prefix.
#[derive(Clone)]
pub struct GrpcService<const MAJOR: u16, const MINOR: u16>(Arc<Responder>);

impl NamedService for GrpcService<1, 0> {
    const NAME: &str = V1_0::SERVICE;
}

impl NamedService for GrpcService<0, 3> {
    const NAME: &str = V0_3::SERVICE;
}

impl<B, const MAJOR: u16, const MINOR: u16> tower::Service<http::Request<B>>
    for GrpcService<MAJOR, MINOR>
where
    B: http_body::Body<Data = bytes::Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let (responder, request) = (self.0.clone(), request.map(Body::new));
        Box::pin(async move { Ok(responder.respond(request).await) })
    }
}

impl<const MAJOR: u16, const MINOR: u16> fmt::Debug for GrpcService<MAJOR, MINOR> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GrpcService").field(&self.0.codec.service()).finish()
    }
}
