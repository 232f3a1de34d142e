//! A message's bytes, with a cap on how many values they may decode to.

use a2akit_core::{Error, Result};
use bytes::Buf;
use prost::Message;

/// prost reads a key, a length and a payload in one step each. An object's member takes the most,
/// ten, so this admits whatever the JSON bindings do.
const STEPS_PER_VALUE: usize = 10;

/// Only the schema tells a nested message from a file's bytes, so values cannot be counted ahead.
/// Instead the decoder's steps are, and the input ends early when they run out.
#[derive(Clone, Copy)]
pub(crate) struct Encoded<'a> {
    bytes: &'a [u8],
    values: usize,
    steps: usize,
}

impl<'a> Encoded<'a> {
    pub(crate) fn new(bytes: &'a [u8], values: usize) -> Self {
        Self { bytes, values, steps: values.saturating_mul(STEPS_PER_VALUE) }
    }

    /// The outer error is that of the cap.
    pub(super) fn decode<P: Message + Default>(mut self) -> Result<Result<P, prost::DecodeError>> {
        let decoded = P::decode(&mut self);
        if self.steps == 0 { Err(Error::too_many_values(self.values)) } else { Ok(decoded) }
    }
}

impl Buf for Encoded<'_> {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.steps = self.steps.saturating_sub(1);
        self.bytes = if self.steps == 0 { &[] } else { &self.bytes[count..] };
    }
}
