//! Reading JSON with errors that name the field.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::error::Category;

use crate::{Error, ErrorKind, Result};

/// Reads a request. Broken JSON is [`ErrorKind::Parse`], and JSON of the wrong shape is
/// [`ErrorKind::InvalidParams`] with the path of the field.
pub fn from_slice<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        // Tracking the path is slow, so only a failed read is done again with it.
        let input = &mut serde_json::Deserializer::from_slice(json);
        let path = serde_path_to_error::deserialize::<_, T>(input).err();
        match (error.classify(), path.filter(|at| at.path().iter().len() > 0)) {
            (Category::Data, Some(at)) => Error::invalid(at.path().to_string(), brief(&error)),
            (Category::Data, None) => Error::new(ErrorKind::InvalidParams, brief(&error)),
            _ => Error::new(ErrorKind::Parse, format!("invalid JSON: {error}")),
        }
    })
}

/// Reads JSON that is already decoded. The error is that of [`from_slice`].
#[doc(hidden)]
pub fn from_value<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let problem = brief(error.inner());
        match error.path().iter().len() {
            0 => Error::new(ErrorKind::InvalidParams, problem),
            _ => Error::invalid(error.path().to_string(), problem),
        }
    })
}

/// Refuses JSON that holds more than about `limit` values, without decoding it.
pub fn check_values(json: &[u8], limit: usize) -> Result<()> {
    // Each value takes a byte at least, so a short text is never read.
    if json.len() <= limit { Ok(()) } else { weigh(json, limit).map(drop) }
}

/// About what JSON will weigh once decoded, without decoding it. It refuses as [`check_values`].
#[doc(hidden)]
pub fn weigh(json: &[u8], limit: usize) -> Result<u64> {
    // The first node of a map, the least that a list reserves, and a place in either.
    const OBJECT: usize = 640;
    const ARRAY: usize = 128;
    const PLACE: usize = 56;

    let mut values = 0;
    let mut weight = 0;
    let mut rest = json;
    while let [byte, after @ ..] = rest {
        rest = after;
        let bytes = match (byte, after.first()) {
            (b'"', _) => {
                rest = after_string(after);
                weight += (after.len() - rest.len()).next_multiple_of(16) as u64;
                continue;
            }
            (b'{', Some(b'}')) | (b'[', Some(b']')) => 0,
            (b'{', _) => OBJECT,
            (b'[', _) => ARRAY,
            (b',', _) => PLACE,
            _ => continue,
        };
        weight += bytes as u64;
        values += 1;
        if values > limit {
            return Err(Error::too_many_values(limit));
        }
    }
    Ok(weight)
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// serde quotes the offending value, which may be megabytes long.
fn brief(error: &serde_json::Error) -> String {
    format!("{:.400}", error.to_string())
}
