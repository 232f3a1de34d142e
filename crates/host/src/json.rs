//! What the JSON lines of programs and of workers have in common.

use std::time::Duration;

use a2akit::Error;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The longest line that is read.
pub(crate) const LINE_BYTES: usize = 32 << 20;

/// About what whole lines will weigh once decoded.
pub(crate) fn weigh(lines: &[u8]) -> Result<u64, Error> {
    a2akit::json::weigh(lines, usize::MAX)
}

/// What the caller is told of a line for which there is no memory.
pub(crate) fn no_room(refusal: &Error) -> String {
    format!("The server has {}.", refusal.message())
}

/// Reads `afterSeconds`.
pub(crate) fn seconds<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Duration>, D::Error> {
    let seconds = Option::<f64>::deserialize(json)?;
    let duration = seconds.map(Duration::try_from_secs_f64).transpose();
    duration.map_err(|error| D::Error::custom(format_args!("afterSeconds: {error}")))
}
