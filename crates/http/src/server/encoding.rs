//! Inflating a compressed request.

use std::io::Read;

use a2akit_core::{Error, ErrorKind, Result};
use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

/// A `Content-Encoding` that the server reads.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Gzip,
    Deflate,
}

impl Encoding {
    /// How a request's body is compressed, if it is.
    pub(super) fn of(headers: &HeaderMap) -> Result<Option<Self>> {
        let lists = headers.get_all(CONTENT_ENCODING).into_iter();
        let mut names = lists
            .flat_map(|list| list.as_bytes().split(|byte| *byte == b','))
            .map(|name| String::from_utf8_lossy(name.trim_ascii()).to_ascii_lowercase())
            .filter(|name| !name.is_empty() && name != "identity");
        match (names.next().as_deref(), names.next()) {
            (None, _) => Ok(None),
            (Some("gzip" | "x-gzip"), None) => Ok(Some(Self::Gzip)),
            (Some("deflate"), None) => Ok(Some(Self::Deflate)),
            (Some(name), None) => Err(unsupported(&format!("{name:.32}"))),
            (Some(_), Some(_)) => Err(unsupported("with several layers")),
        }
    }

    /// Inflates a body, and stops as soon as it passes `limit` bytes.
    pub(super) fn inflate(self, body: &[u8], limit: usize) -> Result<Bytes> {
        let (name, decoder): (_, Box<dyn Read>) = match self {
            Self::Gzip => ("gzip", Box::new(MultiGzDecoder::new(body))),
            Self::Deflate => ("deflate", Box::new(ZlibDecoder::new(body))),
        };
        let mut inflated = Vec::new();
        let read = decoder.take((limit as u64).saturating_add(1)).read_to_end(&mut inflated);
        if let Err(error) = read {
            let problem = format!("the request's body is not valid {name}: {error}");
            return Err(Error::new(ErrorKind::InvalidRequest, problem));
        }
        if inflated.len() > limit {
            let problem = format!("the request is larger than {limit} bytes once inflated");
            return Err(Error::new(ErrorKind::TooLarge, problem));
        }
        Ok(inflated.into())
    }
}

fn unsupported(what: &str) -> Error {
    let problem = format!("Content-Encoding {what} is not supported; use gzip, deflate or none");
    Error::new(ErrorKind::InvalidRequest, problem)
}
