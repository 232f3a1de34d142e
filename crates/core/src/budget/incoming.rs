//! Collecting a request's body within the budget.

use bytes::Bytes;

use super::Meter;
use crate::{Error, Result};

/// A body that is charged as it arrives, not as it was announced: announcing costs a sender nothing.
#[derive(Debug)]
pub struct Incoming<'a> {
    meter: &'a Meter,
    expected: Option<usize>,
    length: usize,
    kept: Kept,
}

#[derive(Debug)]
enum Kept {
    /// It came in one piece, which needs no copy.
    Whole(Bytes),
    Chunks(Vec<u8>),
    /// The rest is read and thrown away. A client that is cut off as it sends never sees the refusal.
    Refused(Error),
}

impl<'a> Incoming<'a> {
    pub(super) fn new(meter: &'a Meter, expected: Option<usize>) -> Self {
        Self { meter, expected, length: 0, kept: Kept::Chunks(Vec::new()) }
    }

    /// How many bytes have come.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Adds the next bytes.
    pub fn push(&mut self, chunk: Bytes) {
        let is_first = self.length == 0;
        self.length += chunk.len();
        let is_whole = is_first && self.expected == Some(self.length);
        let kept = std::mem::replace(&mut self.kept, Kept::Whole(Bytes::new()));
        let kept = match kept {
            Kept::Refused(refusal) => Err(refusal),
            _ if is_whole => self.meter.hold(self.length).map(|()| Kept::Whole(chunk)),
            Kept::Whole(first) if chunk.is_empty() => Ok(Kept::Whole(first)),
            Kept::Whole(first) => self.append(first.into(), &chunk),
            Kept::Chunks(buffer) => self.append(buffer, &chunk),
        };
        self.kept = kept.unwrap_or_else(|refusal| {
            _ = self.meter.hold(0);
            Kept::Refused(refusal)
        });
    }

    fn append(&self, mut buffer: Vec<u8>, chunk: &[u8]) -> Result<Kept> {
        if self.length > buffer.capacity() {
            let most = self.expected.filter(|expected| *expected >= self.length);
            let capacity = self.length.next_power_of_two().min(most.unwrap_or(usize::MAX));
            self.meter.hold(capacity)?;
            buffer.reserve_exact(capacity - buffer.len());
        }
        buffer.extend_from_slice(chunk);
        Ok(Kept::Chunks(buffer))
    }

    /// The whole body, unless there was no room for it.
    pub fn finish(self) -> Result<Bytes> {
        match self.kept {
            Kept::Whole(bytes) => Ok(bytes),
            Kept::Chunks(buffer) => Ok(buffer.into()),
            Kept::Refused(refusal) => Err(refusal),
        }
    }
}
