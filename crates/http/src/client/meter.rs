//! Measuring JSON against a limit, with each escape counted as the one byte that it stands for.
//!
//! A server limits a task by its content. Counted on the wire, control characters would take six
//! times their size, and a task that the server admitted could not be read.

use a2akit_core::{Error, ErrorKind, Result};

/// The length of the longest escape, `\u0000`.
const LONGEST_ESCAPE: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Meter {
    limit: usize,
    counted: usize,
    /// The same bytes, with each escape at its full length.
    on_wire: usize,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Plain,
    AfterBackslash,
    /// This many hexadecimal digits are still to come.
    InDigits(u8),
}

impl Meter {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, counted: 0, on_wire: 0, place: Place::Plain }
    }

    /// The most bytes on the wire that can be within the limit.
    pub(super) fn wire_limit(&self) -> usize {
        self.limit.saturating_mul(LONGEST_ESCAPE)
    }

    pub(super) fn on_wire(&self) -> usize {
        self.on_wire
    }

    pub(super) fn restart(&mut self) {
        *self = Self::new(self.limit);
    }

    pub(super) fn count(&mut self, bytes: &[u8]) {
        self.on_wire += bytes.len();
        if self.place == Place::Plain && !bytes.contains(&b'\\') {
            self.counted += bytes.len();
            return;
        }
        for &byte in bytes {
            self.place = match (self.place, byte) {
                (Place::Plain, _) => {
                    self.counted += 1;
                    if byte == b'\\' { Place::AfterBackslash } else { Place::Plain }
                }
                (Place::AfterBackslash, b'u') => Place::InDigits(4),
                (Place::InDigits(left @ 2..), _) => Place::InDigits(left - 1),
                (Place::AfterBackslash | Place::InDigits(_), _) => Place::Plain,
            };
        }
    }

    /// Fails if what has been counted is over the limit.
    pub(super) fn check(&self) -> Result<()> {
        if self.counted > self.limit { Err(self.too_large()) } else { Ok(()) }
    }

    /// Fails if `json` alone is over the limit.
    pub(super) fn check_whole(&self, json: &[u8]) -> Result<()> {
        let mut meter = Self::new(self.limit);
        if json.len() > self.limit {
            meter.count(json);
        }
        meter.check()
    }

    pub(super) fn too_large(&self) -> Error {
        let problem = format!("the agent's answer is larger than {} bytes", self.limit);
        Error::new(ErrorKind::TooLarge, problem)
    }
}
