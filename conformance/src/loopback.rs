//! The listeners that the suite opens itself: the webhook receiver, and the scripted server.

use std::net::SocketAddr;

use axum::{Router, serve::ListenerExt};
use tokio::{net::TcpListener, sync::oneshot};

use crate::Error;

/// Serves until it is dropped.
pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Listener {
    pub(crate) async fn start(
        address: SocketAddr,
        router: impl FnOnce(SocketAddr) -> Router,
    ) -> Result<Self, Error> {
        let cannot = |error| Error::Usage(format!("cannot listen on {address}: {error}"));
        let socket = TcpListener::bind(address).await.map_err(cannot)?;
        let address = socket.local_addr().map_err(cannot)?;
        let (stop, stopped) = oneshot::channel();
        // Without this, a stream that is split on purpose would be joined again.
        let socket = socket.tap_io(|connection| _ = connection.set_nodelay(true));
        let server = axum::serve(socket, router(address));
        tokio::spawn(server.with_graceful_shutdown(async { _ = stopped.await }).into_future());
        Ok(Self { address, _stop: stop })
    }
}
