//! Holds a connection's short writes back until the other ready connections have had their turn.
//!
//! HTTP/2 flushes after each data frame, so a gRPC reply and its trailers would be two packets, and
//! a packet costs about as much as the rest of a short call. Packets are cheaper still in a run:
//! the kernel's code stays in the cache, and whoever receives them is woken once.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A longer write goes straight through.
const HELD_BYTES: usize = 4096;

/// A stream that ignores flushes. Only [`Cork::drive`] makes them.
pub(super) struct Corked<S> {
    shared: Arc<Mutex<Holding<S>>>,
}

/// Drives a connection, and flushes what it writes to its [`Corked`] stream.
pub(super) struct Cork<S> {
    shared: Arc<Mutex<Holding<S>>>,
    ended: bool,
    yielded: bool,
}

/// Unlike a `BufWriter`, it keeps no buffer between writes, so an idle connection is small.
struct Holding<S> {
    stream: S,
    held: Vec<u8>,
}

impl<S: AsyncWrite + Unpin> Holding<S> {
    fn poll_release(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.held = self.held.split_off(written),
            }
        }
        Poll::Ready(Ok(()))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_release(cx))?;
        Pin::new(&mut self.stream).poll_flush(cx)
    }
}

impl<S: AsyncWrite + Unpin> Cork<S> {
    pub(super) fn pair(stream: S) -> (Corked<S>, Self) {
        let shared = Arc::new(Mutex::new(Holding { stream, held: Vec::new() }));
        (Corked { shared: shared.clone() }, Self { shared, ended: false, yielded: false })
    }

    /// Runs the connection until it has ended and all is written, or until a write fails.
    /// Cancel safe.
    pub(super) async fn drive(&mut self, mut connection: Pin<&mut impl Future>) {
        std::future::poll_fn(|cx| {
            self.ended = self.ended || connection.as_mut().poll(cx).is_ready();
            let mut holding = self.shared.lock();
            self.yielded = !self.yielded && !holding.held.is_empty();
            if self.yielded {
                // Its first poll has this task woken once the worker has run out of others.
                _ = pin!(tokio::task::yield_now()).poll(cx);
                return Poll::Pending;
            }
            match holding.poll_flush(cx) {
                Poll::Ready(flushed) if self.ended || flushed.is_err() => Poll::Ready(()),
                _ => Poll::Pending,
            }
        })
        .await;
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Corked<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.shared.lock().stream).poll_read(cx, into)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Corked<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut holding = self.shared.lock();
        let length: usize = slices.iter().map(|slice| slice.len()).sum();
        if holding.held.len() + length > HELD_BYTES {
            ready!(holding.poll_release(cx))?;
        }
        if length > HELD_BYTES {
            return Pin::new(&mut holding.stream).poll_write_vectored(cx, slices);
        }
        if holding.held.is_empty() {
            // With room for a gRPC reply's trailers.
            holding.held.reserve(length + 128);
        }
        Poll::Ready(io::Write::write_vectored(&mut holding.held, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut holding = self.shared.lock();
        ready!(holding.poll_release(cx))?;
        Pin::new(&mut holding.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn short_and_long_writes_reach_a_slow_reader_whole_and_in_order() {
        let lengths = [1, 300, HELD_BYTES, 7, HELD_BYTES + 1, 2, HELD_BYTES - 1, 50_000, 9];
        let writes: Vec<_> = (0..).zip(lengths).map(|(byte, length)| vec![byte; length]).collect();
        let (near, mut far) = tokio::io::duplex(100);
        let (mut stream, mut cork) = Cork::pair(near);
        let sent = writes.concat();
        tokio::spawn(async move {
            let connection = async move {
                for bytes in writes {
                    stream.write_all(&bytes).await.unwrap();
                }
            };
            cork.drive(pin!(connection)).await;
        });
        let mut received = Vec::new();
        far.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, sent);
    }
}
