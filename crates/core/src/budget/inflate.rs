//! Inflating a compressed request within the budget.

use std::io::Read;

use bytes::Bytes;
#[cfg(feature = "compression")]
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::Meter;
use crate::{Error, ErrorKind, Result};

/// A body that inflates to no more than this is inflated at once, and a larger one in turn.
const SMALL_BYTES: usize = 64 << 10;
/// How much is charged for, and then inflated, at a time.
const FIRST_STEP: usize = 8 << 10;
const LARGEST_STEP: usize = 1 << 20;

/// A compression that servers read.
#[derive(Clone, Copy, Debug)]
pub enum Compression {
    /// RFC 1952.
    Gzip,
    /// RFC 1950.
    Deflate,
}

impl Compression {
    #[cfg(feature = "compression")]
    pub(super) fn decoder(self, body: &[u8]) -> Result<Box<dyn Read + Send + '_>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(body)),
            Self::Deflate => Box::new(ZlibDecoder::new(body)),
        })
    }

    #[cfg(not(feature = "compression"))]
    pub(super) fn decoder(self, _: &[u8]) -> Result<std::io::Empty> {
        Err(Error::new(ErrorKind::InvalidRequest, "this program is built without compression"))
    }
}

impl Meter {
    /// Inflates a body, and stops as soon as it passes `limit` bytes or finds no room.
    pub async fn inflate(&self, body: Bytes, how: Compression, limit: usize) -> Result<Bytes> {
        if body.len() <= SMALL_BYTES
            && let Ok(inflated) = self.inflate_now(&body, how, limit.min(SMALL_BYTES))
        {
            return Ok(inflated);
        }
        let meter = self.clone();
        self.account().in_turn(move || meter.inflate_now(&body, how, limit)).await
    }

    fn inflate_now(&self, body: &[u8], how: Compression, limit: usize) -> Result<Bytes> {
        let name = match how {
            Compression::Gzip => "gzip",
            Compression::Deflate => "deflate",
        };
        let mut decoder = how.decoder(body)?.take((limit as u64).saturating_add(1));
        let mut inflated = Vec::new();
        loop {
            let step = inflated.len().clamp(FIRST_STEP, LARGEST_STEP);
            self.hold(body.len() + inflated.len() + step)?;
            let read = decoder.by_ref().take(step as u64).read_to_end(&mut inflated);
            let read = read.map_err(|error| {
                let problem = format!("the request's body is not valid {name}: {error}");
                Error::new(ErrorKind::InvalidRequest, problem)
            })?;
            if read < step {
                break;
            }
        }
        if inflated.len() > limit {
            let problem = format!("the request is over the limit of {limit} bytes once inflated");
            return Err(Error::new(ErrorKind::TooLarge, problem));
        }
        Ok(inflated.into())
    }
}
