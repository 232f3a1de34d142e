//! A response's body, a chunk at a time, inflated if it is compressed.

use std::io::{self, Write};

use a2akit_core::{Error, ErrorKind, Result};
use bytes::Bytes;
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header;

use super::sender::failure;

/// Deflate shrinks by about a thousand at most, so one step yields no more than about 1 MiB.
const INFLATE_STEP: usize = 1024;

pub(super) struct Body {
    response: reqwest::Response,
    inflater: Option<Inflater>,
    /// What has been received and not yet inflated.
    compressed: Bytes,
}

impl Body {
    /// We never ask for compression, which delays a stream's events, but some servers apply it.
    pub(super) fn new(response: reqwest::Response) -> Result<Self> {
        let coding = response.headers().get(header::CONTENT_ENCODING);
        let coding = coding.map(|name| String::from_utf8_lossy(name.as_bytes()).to_lowercase());
        let inflater = match coding.as_deref().map(str::trim) {
            Some("gzip" | "x-gzip") => Some(Inflater::Gzip(MultiGzDecoder::new(Vec::new()))),
            Some("deflate") => Some(Inflater::Deflate(ZlibDecoder::new(Vec::new()))),
            Some(name @ ("br" | "zstd" | "compress")) if response.status().is_success() => {
                let problem = format!("the reply is compressed with {name}, and not with gzip");
                return Err(Error::new(ErrorKind::InvalidAgentResponse, problem));
            }
            _ => None,
        };
        Ok(Self { response, inflater, compressed: Bytes::new() })
    }

    /// The length on the wire, if it was declared.
    pub(super) fn declared_length(&self) -> Option<u64> {
        self.response.content_length()
    }

    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(inflater) = self.inflater.as_mut().filter(|_| !self.compressed.is_empty()) {
                let step = self.compressed.split_to(self.compressed.len().min(INFLATE_STEP));
                return inflater.inflate(&step).map(Some).map_err(damaged);
            }
            let received = self.response.chunk().await;
            match received.map_err(|error| failure(self.response.url(), error))? {
                Some(chunk) if self.inflater.is_some() => self.compressed = chunk,
                Some(chunk) => return Ok(Some(chunk)),
                None => {
                    self.inflater.take().map_or(Ok(()), Inflater::finish).map_err(damaged)?;
                    return Ok(None);
                }
            }
        }
    }
}

enum Inflater {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
    /// Some servers leave out the zlib wrapper that HTTP's `deflate` has.
    RawDeflate(DeflateDecoder<Vec<u8>>),
}

impl Inflater {
    fn inflate(&mut self, input: &[u8]) -> io::Result<Bytes> {
        // The low half of zlib's first byte is always 8.
        let is_zlib = input.first().is_none_or(|byte| byte & 0x0f == 8);
        if !is_zlib && matches!(self, Self::Deflate(decoder) if decoder.total_in() == 0) {
            *self = Self::RawDeflate(DeflateDecoder::new(Vec::new()));
        }
        let writer: &mut dyn Write = match self {
            Self::Gzip(decoder) => decoder,
            Self::Deflate(decoder) => decoder,
            Self::RawDeflate(decoder) => decoder,
        };
        writer.write_all(input)?;
        writer.flush()?;
        let output = match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
            Self::RawDeflate(decoder) => decoder.get_mut(),
        };
        Ok(std::mem::take(output).into())
    }

    /// Checks the checksum.
    fn finish(self) -> io::Result<()> {
        match self {
            Self::Gzip(decoder) => decoder.finish().map(drop),
            Self::Deflate(decoder) => decoder.finish().map(drop),
            Self::RawDeflate(decoder) => decoder.finish().map(drop),
        }
    }
}

fn damaged(error: io::Error) -> Error {
    let problem = format!("the compressed reply is damaged: {error}");
    Error::new(ErrorKind::InvalidAgentResponse, problem)
}
