//! A point in time, written as §5.6.1 asks.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::fmt::temporal::DateTimePrinter;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, WriteJson};

/// A UTC instant with nanosecond precision, from the year 1 to 9999.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

const YEAR_ONE: i64 = -62_135_596_800;

impl Timestamp {
    /// The current time, to the millisecond.
    pub fn now() -> Self {
        let now = jiff::Timestamp::now();
        Self::from_millis(now.as_millisecond()).unwrap_or(Self(now))
    }

    /// From protobuf's form. `None` when out of range.
    pub fn from_unix(seconds: i64, nanos: u32) -> Option<Self> {
        let instant = jiff::Timestamp::new(seconds, nanos.try_into().ok()?).ok()?;
        (seconds >= YEAR_ONE).then_some(Self(instant))
    }

    /// Protobuf's form: seconds since 1970, and the nanoseconds after that second.
    pub fn to_unix(self) -> (i64, u32) {
        let nanos = self.0.subsec_nanosecond();
        (self.0.as_second() - i64::from(nanos < 0), nanos.rem_euclid(1_000_000_000).unsigned_abs())
    }

    /// From milliseconds since 1970. `None` when out of range.
    pub fn from_millis(millis: i64) -> Option<Self> {
        Self::from_unix(millis.div_euclid(1000), millis.rem_euclid(1000) as u32 * 1_000_000)
    }

    /// Whole milliseconds since 1970, rounded down.
    pub fn to_millis(self) -> i64 {
        let (seconds, nanos) = self.to_unix();
        seconds * 1000 + i64::from(nanos / 1_000_000)
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }

    fn printer(self) -> DateTimePrinter {
        let digits = match self.to_unix().1 {
            nanos if nanos % 1_000_000 == 0 => 3,
            nanos if nanos % 1_000 == 0 => 6,
            _ => 9,
        };
        DateTimePrinter::new().precision(Some(digits))
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = text.parse::<jiff::Timestamp>().ok().filter(|at| at.as_second() >= YEAR_ONE);
        parsed.map(Self).ok_or_else(|| {
            let reason = format!("{text:?} is not a time such as 2025-10-28T10:30:00Z");
            Error::new(crate::ErrorKind::InvalidParams, reason)
        })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.printer().timestamp_to_string(&self.0))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&self.printer().timestamp_to_string(&self.0))
    }
}

impl WriteJson for Timestamp {
    fn write_json(&self, out: &mut Vec<u8>) {
        out.push(b'"');
        // A buffer takes whatever is written to it.
        _ = self.printer().print_timestamp(&self.0, &mut *out);
        out.push(b'"');
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let parsed = String::deserialize(input)?.parse::<Self>();
        parsed.map_err(|error| de::Error::custom(error.message()))
    }
}

plain_field!(Timestamp);
