//! Lets short writes share a packet.
//!
//! HTTP/2 flushes after each data frame, so a gRPC reply and its trailers would be two packets, and
//! a packet costs about as much as the rest of a short call. So a flush first yields once, to let
//! more be written. It is ready only when everything has reached the stream below.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A longer write goes straight through.
const HELD_BYTES: usize = 4096;

/// Unlike a `BufWriter`, it keeps no buffer between writes, so an idle connection is small.
pub(super) struct Corked<S> {
    stream: S,
    held: Vec<u8>,
    /// Whether a flush has yielded already for what is held.
    yielded: bool,
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, held: Vec::new(), yielded: false }
    }

    fn poll_release(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.held = self.held.split_off(written),
            }
        }
        self.yielded = false;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Corked<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, into)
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
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length: usize = slices.iter().map(|slice| slice.len()).sum();
        if self.held.len() + length > HELD_BYTES {
            ready!(self.poll_release(cx))?;
        }
        if length > HELD_BYTES {
            return Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        }
        if self.held.is_empty() {
            // With room for a gRPC reply's trailers.
            self.held.reserve(length + 128);
        }
        Poll::Ready(io::Write::write_vectored(&mut self.held, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.held.is_empty() && !self.yielded {
            self.yielded = true;
            // Its first poll has this task woken once the worker has run out of others.
            ready!(pin!(tokio::task::yield_now()).poll(cx));
        }
        ready!(self.poll_release(cx))?;
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_release(cx))?;
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::{Corked, HELD_BYTES};

    #[tokio::test]
    async fn short_and_long_writes_reach_a_slow_reader_whole_and_in_order() {
        let lengths = [1, 300, HELD_BYTES, 7, HELD_BYTES + 1, 2, HELD_BYTES - 1, 50_000, 9];
        let writes: Vec<_> = (0..).zip(lengths).map(|(byte, length)| vec![byte; length]).collect();
        let (near, mut far) = tokio::io::duplex(100);
        let mut stream = Corked::new(near);
        let sent = writes.concat();
        tokio::spawn(async move {
            for bytes in writes {
                stream.write_all(&bytes).await.unwrap();
            }
            stream.flush().await.unwrap();
        });
        let mut received = Vec::new();
        far.read_to_end(&mut received).await.unwrap();
        assert_eq!(received, sent);
    }

    #[tokio::test]
    async fn a_flush_waits_once_for_more_and_is_ready_when_all_is_written() {
        let mut stream = Corked::new(Vec::new());
        stream.write_all(b"reply").await.unwrap();
        assert!(stream.flush().now_or_never().is_none());
        stream.write_all(b", trailers").await.unwrap();
        assert!(stream.stream.is_empty());
        stream.flush().now_or_never().unwrap().unwrap();
        assert_eq!(stream.stream, b"reply, trailers");
    }
}
