//! One request and its reply, from its headers until the last byte has gone to the socket.
//!
//! An HTTP/2 client can stop reading one reply while its socket stays lively, so the socket does
//! not show a stall. The pieces of the reply do: hyper advances a piece as it writes it.

use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use a2akit_core::Charge;
use axum::body::{Body, HttpBody};
use bytes::{Buf, Bytes};
use futures_util::task::AtomicWaker;
use hyper::body::{Frame, SizeHint};
use tokio::task;

/// With more than this unread, a reply yields nothing further, not even its end. That bounds what a
/// slow reader holds, and keeps alive the task whose abort resets an HTTP/2 stream.
const AHEAD_BYTES: usize = 64 << 10;

/// It lives as long as the request's future, the reply's body or any piece of that.
pub(super) struct Exchange {
    /// The tokio task that serves it.
    pub(super) task: OnceLock<task::Id>,
    unread: AtomicUsize,
    advanced: AtomicBool,
    caught_up: AtomicWaker,
    _charge: Option<Charge>,
}

impl Exchange {
    pub(super) fn new(charge: Option<Charge>) -> Arc<Self> {
        Arc::new(Self {
            task: OnceLock::new(),
            unread: AtomicUsize::new(0),
            advanced: AtomicBool::new(false),
            caught_up: AtomicWaker::new(),
            _charge: charge,
        })
    }

    pub(super) fn has_unread(&self) -> bool {
        self.unread.load(SeqCst) > 0
    }

    /// Whether anything was written since this was last asked.
    pub(super) fn take_advanced(&self) -> bool {
        self.advanced.swap(false, SeqCst)
    }

    fn is_ahead(&self) -> bool {
        self.unread.load(SeqCst) > AHEAD_BYTES
    }

    fn count_written(&self, bytes: usize) {
        self.advanced.store(true, SeqCst);
        let before = self.unread.fetch_sub(bytes, SeqCst);
        if before > AHEAD_BYTES && before - bytes <= AHEAD_BYTES {
            self.caught_up.wake();
        }
    }
}

/// A reply's body, which tells its exchange how far it has been written.
pub(super) struct Watched {
    pub(super) body: Body,
    pub(super) exchange: Arc<Exchange>,
}

impl HttpBody for Watched {
    type Data = Piece;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Piece>, Self::Error>>> {
        if self.exchange.is_ahead() {
            self.exchange.caught_up.register(cx.waker());
            // It may have caught up just before that.
            if self.exchange.is_ahead() {
                return Poll::Pending;
            }
        }
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        frame.map_ok(|frame| frame.map_data(|bytes| Piece::new(bytes, self.exchange.clone())))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream() && !self.exchange.is_ahead()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Bytes of a reply that hyper has been handed.
pub(super) struct Piece {
    bytes: Bytes,
    exchange: Arc<Exchange>,
}

impl Piece {
    fn new(bytes: Bytes, exchange: Arc<Exchange>) -> Self {
        exchange.unread.fetch_add(bytes.len(), SeqCst);
        Self { bytes, exchange }
    }
}

impl Buf for Piece {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if count > 0 {
            self.exchange.count_written(count);
        }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.advance(self.remaining());
    }
}
