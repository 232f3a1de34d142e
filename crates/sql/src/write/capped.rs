//! Encoding that gives up as soon as its output is too long.

use std::io;

use a2akit_core::Artifact;

use crate::db::Result;

/// The JSON of `artifacts`, or `None` if it is longer than `limit`.
pub(super) fn encode(artifacts: &[Artifact], limit: u64) -> Result<Option<Vec<u8>>> {
    let mut output = Capped { json: Vec::new(), limit };
    match serde_json::to_writer(&mut output, artifacts) {
        Ok(()) => Ok(Some(output.json)),
        Err(error) if error.is_io() => Ok(None),
        Err(error) => Err(error.into()),
    }
}

struct Capped {
    json: Vec<u8>,
    limit: u64,
}

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.json.len() + bytes.len()) as u64 > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.json.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
