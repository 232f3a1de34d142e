//! Accepting connections, and serving HTTP/1.1 or HTTP/2 on each within the limits of time.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2akit_core::{Limits, Peer};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::App;
use super::cork::Cork;

/// One gRPC client may hold this many streams. hyper's own default is 200.
const STREAMS_PER_CONNECTION: u32 = 16_384;

pub(super) struct Connections {
    pub(super) app: App,
    limits: Limits,
    tls: Option<TlsAcceptor>,
    http: Builder<TokioExecutor>,
    pub(super) open: TaskTracker,
    /// Stops listening, and lets each connection finish what it has begun.
    pub(super) closing: CancellationToken,
    /// Cuts what is left.
    pub(super) closed: CancellationToken,
}

impl Connections {
    pub(super) fn new(app: App, limits: Limits, tls: Option<TlsAcceptor>) -> Arc<Self> {
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(limits.idle_timeout);
        http.http2()
            .timer(TokioTimer::new())
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .keep_alive_interval(limits.idle_timeout);
        let closed = CancellationToken::new();
        Arc::new(Self {
            app,
            limits,
            tls,
            http,
            open: TaskTracker::new(),
            closing: closed.child_token(),
            closed,
        })
    }

    pub(super) async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, address)) => {
                    _ = self.open.spawn(self.clone().serve(stream, Peer::new(address)));
                }
                Err(error) => {
                    // Most often the process is out of descriptors, which only time can mend.
                    tracing::warn!(%error, "could not accept a connection");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, mut peer: Peer) {
        _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.limits.stall_timeout));
        let stream = Box::pin(stream);
        let Some(tls) = &self.tls else { return self.speak(stream, peer).await };
        // Boxed, so that a plain connection does not carry the room for TLS.
        Box::pin(async {
            let patience = self.limits.header_timeout;
            let secured = super::exposure::handshake(tls, stream, &mut peer, patience);
            match self.closing.run_until_cancelled(secured).await {
                Some(Ok(stream)) => self.speak(stream, peer).await,
                Some(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
                None => {}
            }
        })
        .await;
    }

    async fn speak(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer,
    ) {
        let used = AtomicBool::new(false);
        let service =
            hyper::service::service_fn(|mut request: http::Request<hyper::body::Incoming>| {
                used.store(true, Ordering::Relaxed);
                if request.version() < http::Version::HTTP_2 {
                    copy_head(&mut request);
                }
                request.extensions_mut().insert(peer.clone());
                self.app.route(request.headers()).clone().oneshot(request)
            });
        let (stream, mut cork) = Cork::pair(stream);
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        // Its own token, so that polling it contends with no other connection.
        let closing = self.closing.child_token();
        let mut closing = pin!(closing.cancelled());
        let mut first_headers = pin!(tokio::time::sleep(self.limits.header_timeout));
        loop {
            tokio::select! {
                biased;
                () = cork.drive(connection.as_mut()) => return,
                () = &mut closing => break,
                () = &mut first_headers, if !used.load(Ordering::Relaxed) => {
                    if !used.load(Ordering::Relaxed) {
                        return;
                    }
                }
            }
        }
        connection.as_mut().graceful_shutdown();
        self.closed.run_until_cancelled(cork.drive(connection)).await;
    }
}

/// An HTTP/1 head points into a read buffer of 8 KB or more, which a task would keep while it runs.
fn copy_head<B>(request: &mut http::Request<B>) {
    for value in request.headers_mut().values_mut() {
        if let Ok(copy) = http::HeaderValue::from_bytes(value.as_bytes()) {
            *value = copy;
        }
    }
    if let Ok(copy) = request.uri().to_string().try_into() {
        *request.uri_mut() = copy;
    }
}
