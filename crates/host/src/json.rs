//! What the JSON lines of programs and of workers have in common.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The longest line that is read.
pub(crate) const LINE_BYTES: usize = 32 << 20;

/// Reads `afterSeconds`.
pub(crate) fn seconds<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Duration>, D::Error> {
    let seconds = Option::<f64>::deserialize(json)?;
    let duration = seconds.map(Duration::try_from_secs_f64).transpose();
    duration.map_err(|error| D::Error::custom(format_args!("afterSeconds: {error}")))
}
