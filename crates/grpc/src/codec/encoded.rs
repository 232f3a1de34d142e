//! Counting a message's values, and what they will weigh, before it is decoded.
//!
//! Only the schema tells a nested message from a file's bytes, so the count follows the schema. It
//! reads as prost does. Where the message is broken it stops, since prost gets no further either,
//! and prost then names the fault.

use a2akit_core::{Error, Operation, Result};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::Codec;
use super::schema::{Kind, SCHEMA, Shape};

/// prost gives up at 100 levels.
const MAX_LEVELS: usize = 128;
/// The first node of a map.
const MAP_BYTES: u64 = 640;
/// A place in a list or a map.
const PLACE_BYTES: u64 = 64;
/// A message of the protocol's own, such as a part.
const MESSAGE_BYTES: u64 = 192;

/// About what a request will weigh once decoded. One of more than `values` values is refused.
#[cfg(feature = "server")]
pub(crate) fn weigh_request(
    codec: &dyn Codec,
    operation: Operation,
    bytes: &[u8],
    values: usize,
) -> Result<u64> {
    weigh(SCHEMA.method(codec, operation)?.request, bytes, values)
}

/// Refuses an answer or an event of more than `values` values.
#[cfg(feature = "client")]
pub(crate) fn check_reply(
    codec: &dyn Codec,
    operation: Operation,
    bytes: &[u8],
    values: usize,
) -> Result<()> {
    // Each value takes a byte at least, so a short message is never read.
    if bytes.len() <= values {
        return Ok(());
    }
    weigh_reply(codec, operation, bytes, values).map(drop)
}

/// About what an answer or an event will weigh once decoded. It refuses as [`check_reply`].
#[cfg(feature = "client")]
pub(crate) fn weigh_reply(
    codec: &dyn Codec,
    operation: Operation,
    bytes: &[u8],
    values: usize,
) -> Result<u64> {
    weigh(SCHEMA.method(codec, operation)?.reply, bytes, values)
}

fn weigh(shape: usize, bytes: &[u8], limit: usize) -> Result<u64> {
    let mut count = Count { rest: bytes, values: 0, limit, weight: MESSAGE_BYTES };
    count.message(SCHEMA.shape(shape), 0, 0);
    if count.values > limit { Err(Error::too_many_values(limit)) } else { Ok(count.weight) }
}

struct Count<'a> {
    rest: &'a [u8],
    values: usize,
    limit: usize,
    weight: u64,
}

impl Count<'_> {
    /// Reads fields until `end` bytes are left. `None` means that the count is over.
    ///
    /// A field that runs past that end is followed all the same, because prost decodes it before it
    /// objects.
    fn message(&mut self, shape: &Shape, end: usize, level: usize) -> Option<()> {
        if shape.kind == Kind::Object && self.rest.len() > end {
            self.weight += MAP_BYTES;
        }
        while self.rest.len() > end {
            if self.values > self.limit || level > MAX_LEVELS {
                return None;
            }
            self.field(shape, level)?;
        }
        Some(())
    }

    fn field(&mut self, shape: &Shape, level: usize) -> Option<()> {
        let (number, wire_type) = decode_key(&mut self.rest).ok()?;
        let Some(field) = shape.field(number) else { return self.skip(number, wire_type) };
        // The fields of a wrapper are the one value that was counted with the wrapper.
        if shape.kind != Kind::Wrapper {
            self.values += 1;
            self.weight += PLACE_BYTES;
        }
        let Some(nested) = field.message.filter(|_| wire_type == WireType::LengthDelimited) else {
            let before = self.rest.len();
            self.skip(number, wire_type)?;
            self.weight += (before - self.rest.len()) as u64;
            return Some(());
        };
        let nested = SCHEMA.shape(nested);
        if nested.kind == Kind::Protocol {
            self.weight += MESSAGE_BYTES;
        }
        let length = usize::try_from(decode_varint(&mut self.rest).ok()?).ok()?;
        self.message(nested, self.rest.len().checked_sub(length)?, level + 1)
    }

    fn skip(&mut self, number: u32, wire_type: WireType) -> Option<()> {
        skip_field(wire_type, number, &mut self.rest, DecodeContext::default()).ok()
    }
}
