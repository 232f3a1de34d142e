//! Accepting connections, and serving HTTP/1.1 or HTTP/2 on each within the limits of time.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Account, Limits, Peer, Weight};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::TryFutureExt;
use futures_util::future::{Either, ready};
use http::{HeaderMap, Request, StatusCode, Version, header};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::App;
use super::activity::{Activity, Finding, Streams, check_interval};
use super::cork::Corked;
use super::exchange::{Exchange, Watched};
use super::exposure::Tls;
use super::slots::{Slot, Slots, most_connections};

/// One gRPC client may hold this many streams. hyper's own default is 200.
const STREAMS_PER_CONNECTION: u32 = 16_384;
/// About what an HTTP/2 stream takes besides its headers.
const STREAM_BYTES: u64 = 4 << 10;
/// The most that HTTP/1.1 buffers each way, and so the longest head. hyper's default is 408 KiB.
const HTTP1_BUFFER_BYTES: usize = 64 << 10;
/// What the kernel may hold unsent. By default that is megabytes, and a write waits until a third
/// have gone, so a slow reader would look like a stalled one.
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 256 << 10;

pub(super) struct Connections {
    pub(super) app: App,
    limits: Limits,
    tls: Option<Tls>,
    slots: Arc<Slots>,
    pub(super) open: TaskTracker,
    /// Stops listening, and lets each connection finish what it has begun.
    pub(super) closing: CancellationToken,
    /// Cuts what is left.
    pub(super) closed: CancellationToken,
}

impl Connections {
    pub(super) fn new(app: App, limits: Limits, tls: Option<Tls>) -> Arc<Self> {
        let closed = CancellationToken::new();
        Arc::new(Self {
            slots: Slots::new(most_connections(&app.budget)),
            app,
            limits,
            tls,
            open: TaskTracker::new(),
            closing: closed.child_token(),
            closed,
        })
    }

    pub(super) async fn accept(self: Arc<Self>, listener: TcpListener) {
        let accepting = async {
            loop {
                match listener.accept().await {
                    Ok((stream, address)) => {
                        self.slots.make_room().await;
                        let slot = self.slots.take(Activity::new(self.closed.child_token()));
                        self.open.spawn(self.clone().serve(stream, Peer::new(address), slot));
                    }
                    Err(error) => {
                        // Most often the process is out of descriptors, which only time can mend.
                        tracing::warn!(%error, "could not accept a connection");
                        sleep(Duration::from_millis(50)).await;
                    }
                }
            }
        };
        self.closing.run_until_cancelled(accepting).await;
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, peer: Peer, slot: Slot) {
        tokio::select! {
            biased;
            () = slot.activity.cut.cancelled() => {}
            () = self.secure_and_speak(stream, peer, &slot.activity) => {}
        }
    }

    async fn secure_and_speak(&self, stream: TcpStream, peer: Peer, activity: &Arc<Activity>) {
        _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(UNSENT_BYTES);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.limits.stall_timeout));
        let stream = Box::pin(stream);
        match &self.tls {
            None => self.speak(stream, peer, activity).await,
            // Boxed, so that a plain connection does not carry the room for TLS.
            #[cfg(feature = "server")]
            Some(tls) => Box::pin(self.speak_in_tls(tls, stream, peer, activity)).await,
            #[cfg(not(feature = "server"))]
            Some(none) => match *none {},
        }
    }

    #[cfg(feature = "server")]
    async fn speak_in_tls(
        &self,
        tls: &Tls,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        mut peer: Peer,
        activity: &Arc<Activity>,
    ) {
        let secured = super::tls::handshake(tls, stream, &mut peer, self.limits.header_timeout);
        match self.closing.run_until_cancelled(secured).await {
            Some(Ok(stream)) => self.speak(stream, peer, activity).await,
            Some(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
            None => {}
        }
    }

    async fn speak(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer,
        activity: &Arc<Activity>,
    ) {
        let account = self.app.budget.stranger(Some(peer.address.ip()));
        let service =
            hyper::service::service_fn(|request| self.answer(request, &peer, &account, activity));
        let http = self.http(activity);
        let mut connection =
            pin!(http.serve_connection(TokioIo::new(Corked::new(stream)), service));
        // Its own token, so that polling it contends with no other connection.
        let closing = self.closing.child_token();
        let mut closing = pin!(closing.cancelled());

        let opened = Instant::now();
        let interval = check_interval(&self.limits);
        let mut check = pin!(sleep(interval.min(self.limits.header_timeout)));
        let mut is_leaving = false;
        loop {
            let should_leave = tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                () = &mut closing, if !is_leaving => true,
                () = &mut check => {
                    let mut wait = interval;
                    if !activity.is_used() {
                        let left = self.limits.header_timeout.checked_sub(opened.elapsed());
                        let Some(left) = left else { return };
                        wait = wait.min(left);
                    }
                    check.set(sleep(wait));
                    match activity.check(&self.limits) {
                        Finding::Fine => false,
                        Finding::Idle if !is_leaving => true,
                        Finding::Idle | Finding::Stalled => return,
                    }
                }
            };
            if should_leave {
                connection.as_mut().graceful_shutdown();
                is_leaving = true;
            }
        }
    }

    fn http(&self, activity: &Arc<Activity>) -> Builder<Streams> {
        let mut http = Builder::new(Streams(activity.clone()));
        http.http1()
            .timer(TokioTimer::new())
            .header_read_timeout(self.limits.idle_timeout)
            .max_buf_size(HTTP1_BUFFER_BYTES);
        http.http2()
            .timer(TokioTimer::new())
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .keep_alive_interval(self.limits.idle_timeout);
        http
    }

    fn answer(
        &self,
        mut request: Request<Incoming>,
        peer: &Peer,
        account: &Account,
        activity: &Activity,
    ) -> impl Future<Output = Result<Response<Watched>, Infallible>> + use<> {
        // HTTP/1.1 has one request a connection, which the count of connections allows for.
        let charge = if request.version() < Version::HTTP_2 {
            copy_head(&mut request);
            Ok(None)
        } else {
            account.charge(STREAM_BYTES + request.headers().weight()).map(Some)
        };
        let response = if charge.is_ok() {
            request.extensions_mut().insert(peer.clone());
            request.extensions_mut().insert(account.clone());
            Either::Left(self.app.route(request.headers()).clone().oneshot(request))
        } else {
            Either::Right(ready(Ok(too_many_streams(request.headers()))))
        };
        let exchange = Exchange::new(charge.unwrap_or_default());
        activity.begin(&exchange);
        response.map_ok(move |response| {
            exchange.task.get_or_init(tokio::task::id);
            response.map(|body| Watched { body, exchange })
        })
    }
}

/// It has no body, since an unread one would keep the stream open.
fn too_many_streams(request: &HeaderMap) -> Response {
    let content_type = request.get(header::CONTENT_TYPE);
    if content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/grpc")) {
        let resource_exhausted = [
            ("content-type", "application/grpc"),
            ("grpc-status", "8"),
            ("grpc-message", "this connection has too many open streams"),
            ("retry-after", "1"),
        ];
        return (resource_exhausted, Body::empty()).into_response();
    }
    (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], Body::empty()).into_response()
}

/// An HTTP/1 head points into a read buffer of 8 KB or more, which a task would keep while it runs.
fn copy_head<B>(request: &mut Request<B>) {
    for value in request.headers_mut().values_mut() {
        if let Ok(copy) = http::HeaderValue::from_bytes(value.as_bytes()) {
            *value = copy;
        }
    }
    if let Ok(copy) = request.uri().to_string().try_into() {
        *request.uri_mut() = copy;
    }
}
