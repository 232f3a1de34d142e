//! Serving TLS.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Peer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::Server;

impl Server {
    /// Serves TLS on the port, and nothing else. [`tls::server`](crate::tls::server) makes the
    /// settings from files. HTTP/2 and HTTP/1.1 are offered unless they name protocols themselves.
    pub fn tls(mut self, mut config: rustls::ServerConfig) -> Self {
        if config.alpn_protocols.is_empty() {
            config.alpn_protocols = crate::tls::protocols();
        }
        self.exposure.tls = Some(Arc::new(config).into());
        self
    }
}

/// Shakes hands within `patience`, and records the client's certificates.
pub(super) async fn handshake<S: AsyncRead + AsyncWrite + Unpin>(
    tls: &TlsAcceptor,
    stream: S,
    peer: &mut Peer,
    patience: Duration,
) -> io::Result<TlsStream<S>> {
    let stream = tokio::time::timeout(patience, tls.accept(stream)).await??;
    let chain = stream.get_ref().1.peer_certificates();
    peer.certificates = chain.map(|chain| chain.iter().map(|it| it.to_vec().into()).collect());
    Ok(stream)
}
