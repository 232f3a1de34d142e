//! A server that is listening, and its shutdown.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use a2akit_engine_base::Engine;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};

use super::connection::Connections;
use super::{App, Server};

/// How long a busy server goes on accepting once `/ready` fails, for its balancer to notice.
const NOTICE: Duration = Duration::from_secs(2);
/// How long a request that was on its way may take to reach the engine.
const IN_FLIGHT: Duration = Duration::from_millis(250);
/// How long the last replies may take to be written.
const LAST_REPLIES: Duration = Duration::from_secs(2);

/// A server that is listening. Dropping it closes the listener and its connections at once.
#[must_use = "the server stops when this is dropped"]
pub struct Running {
    address: SocketAddr,
    url: String,
    drain: Duration,
    connections: Arc<Connections>,
}

impl Running {
    pub(super) fn start(server: Server, listener: TcpListener) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let everywhere = address.ip().is_unspecified();
        let local = if everywhere { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address };
        let (scheme, tls) = (server.exposure.scheme(), server.exposure.tls.as_ref().cloned());
        let (url, drain, limits) = (format!("{scheme}://{local}"), server.drain, server.limits);
        let connections =
            Connections::new(App::new(server, (!everywhere).then(|| url.clone()))?, limits, tls);
        connections.open.spawn(connections.clone().accept(listener));
        connections.open.close();
        Ok(Self { address, url, drain, connections })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL that reaches it from this machine.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The engine, unless the server was made [for a service](Server::for_service).
    pub fn engine(&self) -> Option<&Engine> {
        self.connections.app.engine()
    }

    /// Serves until Ctrl-C or SIGTERM, and then shuts down. A second signal stops it at once.
    pub async fn until_signal(self) -> io::Result<()> {
        signal().await?;
        tokio::select! {
            () = self.shutdown() => Ok(()),
            again = signal() => again,
        }
    }

    /// Fails `/ready`, stops listening, [drains the engine](Engine::shutdown), and closes the
    /// connections. It takes at most the [drain time](Server::drain) and nine seconds.
    pub async fn shutdown(self) {
        let Connections { open, closing, .. } = &*self.connections;
        let Some(engine) = self.engine() else {
            closing.cancel();
            _ = timeout(self.drain, open.wait()).await;
            return;
        };
        let began = Instant::now();
        engine.drain();
        while engine.running() > 0 && began.elapsed() < NOTICE.min(self.drain / 2) {
            sleep(Duration::from_millis(20)).await;
        }
        closing.cancel();
        _ = timeout(IN_FLIGHT, open.wait()).await;
        engine.shutdown(self.drain.saturating_sub(began.elapsed())).await;
        _ = timeout(LAST_REPLIES, open.wait()).await;
    }
}

impl std::fmt::Debug for Running {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Running").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.connections.closed.cancel();
    }
}

async fn signal() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupted = tokio::signal::ctrl_c() => interrupted,
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}
