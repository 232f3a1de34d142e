//! Joins all that one poll of a connection writes into one write to the socket.
//!
//! HTTP/2 flushes after each data frame, so a gRPC reply and its trailers would be two packets, and
//! a packet costs about as much as the rest of a short call.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};

/// A longer write goes straight through.
const BUFFER_BYTES: usize = 2048;

/// A stream that ignores flushes. Only [`Cork::drive`] makes them.
pub(super) struct Cork<S> {
    stream: Arc<Mutex<BufWriter<S>>>,
    ended: bool,
}

impl<S: AsyncWrite + Unpin> Cork<S> {
    /// One to hand to the connection, and one to drive it with.
    pub(super) fn pair(stream: S) -> (Self, Self) {
        let stream = Arc::new(Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, stream)));
        (Self { stream: stream.clone(), ended: false }, Self { stream, ended: false })
    }

    /// Runs the connection until it has ended and all is written, or until a write fails.
    /// Cancel safe.
    pub(super) async fn drive(&mut self, mut connection: Pin<&mut impl Future>) {
        std::future::poll_fn(|cx| {
            self.ended = self.ended || connection.as_mut().poll(cx).is_ready();
            match self.with(|stream| stream.poll_flush(cx)) {
                Poll::Ready(flushed) if self.ended || flushed.is_err() => Poll::Ready(()),
                _ => Poll::Pending,
            }
        })
        .await;
    }

    fn with<T>(&self, poll: impl FnOnce(Pin<&mut BufWriter<S>>) -> T) -> T {
        poll(Pin::new(&mut self.stream.lock()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Cork<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_read(cx, into))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Cork<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_shutdown(cx))
    }
}
