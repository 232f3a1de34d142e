//! Splits a worker's stdout into lines of a bounded length.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::json::LINE_BYTES;

const READ_BYTES: usize = 64 << 10;

pub(super) enum Piece<'a> {
    /// A line, with its newline.
    Line(&'a [u8]),
    /// The start of a line that is too long. Its rest is skipped.
    TooLong(&'a [u8]),
}

#[derive(Default)]
pub(super) struct Splitter {
    buffer: Vec<u8>,
    /// Where the next line begins.
    start: usize,
    /// How far it is known to have no newline.
    searched: usize,
    skips_line: bool,
}

impl Splitter {
    /// Reads once. False at the end, where a line with no newline is dropped. Cancel safe.
    pub(super) async fn fill(&mut self, from: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        self.buffer.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        if self.buffer.len() < READ_BYTES {
            self.buffer.shrink_to(2 * READ_BYTES);
        }
        self.buffer.reserve(READ_BYTES);
        Ok(from.read_buf(&mut self.buffer).await? > 0)
    }

    /// The next of the lines that have been read. Empty ones are skipped.
    pub(super) fn next(&mut self) -> Option<Piece<'_>> {
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer[self.searched..]);
            let end = newline.map_or(self.buffer.len(), |at| self.searched + at);
            let is_too_long = end - self.start > LINE_BYTES;
            self.searched = end + usize::from(newline.is_some());
            if newline.is_none() && !is_too_long && !self.skips_line {
                return None;
            }
            let line = &self.buffer[self.start..self.searched];
            self.start = self.searched;
            match (std::mem::replace(&mut self.skips_line, newline.is_none()), newline) {
                (true, None) => return None,
                (true, Some(_)) => {}
                (false, _) if is_too_long => return Some(Piece::TooLong(line)),
                (false, _) if line.trim_ascii().is_empty() => {}
                (false, _) => return Some(Piece::Line(line)),
            }
        }
    }
}

/// The start of a line, for the log.
pub(super) fn excerpt(line: &[u8]) -> String {
    printable(line, 400)
}

/// Up to `most` bytes of a worker's text. Control characters are spelt out, so that it can neither
/// drive a terminal nor pass for another line of the log.
pub(super) fn printable(text: &[u8], most: usize) -> String {
    let text = text.trim_ascii_end();
    let mut shown = String::new();
    for letter in String::from_utf8_lossy(&text[..text.len().min(most)]).chars() {
        match letter.is_control() {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::{LINE_BYTES, Piece, Splitter};

    /// The length of each line, or `None` for one that is too long.
    async fn lengths(mut input: &[u8]) -> Vec<Option<usize>> {
        let mut splitter = Splitter::default();
        let mut lengths = Vec::new();
        while splitter.fill(&mut input).await.unwrap() {
            while let Some(piece) = splitter.next() {
                lengths.push(match piece {
                    Piece::Line(line) => Some(line.len()),
                    Piece::TooLong(_) => None,
                });
            }
        }
        lengths
    }

    #[tokio::test]
    async fn empty_and_unfinished_lines_are_dropped() {
        assert_eq!(lengths(b"a\n\n \r\nbc\r\nunfinished").await, [Some(2), Some(4)]);
    }

    #[tokio::test]
    async fn a_line_past_the_limit_is_reported_once_and_the_next_is_read() {
        let line_then_another = |bytes| [vec![b'x'; bytes], b"\nnext\n".into()].concat();
        assert_eq!(lengths(&line_then_another(LINE_BYTES)).await, [Some(LINE_BYTES + 1), Some(5)]);
        for bytes in [LINE_BYTES + 1, 4 * LINE_BYTES] {
            assert_eq!(lengths(&line_then_another(bytes)).await, [None, Some(5)]);
        }
    }
}
