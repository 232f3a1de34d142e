//! What a turn has printed, so that tokens run together and an answer is not printed twice.
//!
//! Many agents stream their answer as progress messages, and then send it again whole. A wrong
//! guess here costs a line break or a repeat: only text that has just been printed is left out.

use a2akit::{Artifact, Part};

/// Past this much text, repeats are no longer noticed.
const MAX_BYTES: usize = 1 << 20;
/// A word of up to this many characters may be the rest of the word before it.
const TOKEN_CHARS: usize = 6;

#[derive(Default)]
pub(crate) struct Shown {
    /// The text printed, in blocks.
    blocks: Vec<String>,
    bytes: usize,
    /// The artifact that the last block is of. `None` if it is of progress messages.
    artifact_id: Option<String>,
    /// Whether the last block is known to come a token at a time.
    in_tokens: bool,
    /// The parts of the last progress message.
    last_progress: Vec<Part>,
}

/// How to print a progress message's text.
#[derive(Debug, PartialEq)]
pub(super) enum Progress<'a> {
    NewBlock,
    /// Add this to the open block.
    Continue(&'a str),
}

impl Shown {
    /// Records the text of a progress message.
    pub(super) fn progress<'a>(&mut self, text: &'a str) -> Progress<'a> {
        let open = self.blocks.last().filter(|_| self.artifact_id.is_none());
        let step = match open {
            None => Progress::NewBlock,
            // LangGraph sends the whole text so far each time.
            Some(open) if text.starts_with(open) && !self.in_tokens => {
                Progress::Continue(&text[open.len()..])
            }
            Some(open) if is_token(open, text) || (self.in_tokens && !is_phrase(text)) => {
                self.in_tokens = true;
                Progress::Continue(text)
            }
            Some(_) => Progress::NewBlock,
        };
        match step {
            Progress::NewBlock => self.begin(None, text),
            Progress::Continue(more) => self.extend(more),
        }
        step
    }

    /// Records a progress message that is more than one text.
    pub(super) fn progress_parts(&mut self, parts: &[Part]) {
        self.begin(None, &text_of(parts));
        self.last_progress = parts.to_vec();
    }

    pub(super) fn artifact(&mut self, chunk: &Artifact, append: bool) {
        match append && self.artifact_id.as_ref() == Some(&chunk.artifact_id) {
            true => self.extend(&chunk.text()),
            false => self.begin(Some(chunk.artifact_id.clone()), &chunk.text()),
        }
    }

    /// Two artifacts with the same text are still two, so only progress or itself is repeated.
    pub(super) fn is_repeated_by_artifact(&self, artifact: &Artifact) -> bool {
        self.artifact_id.as_ref().is_none_or(|id| *id == artifact.artifact_id)
            && self.is_repeated_by(&artifact.parts)
    }

    /// Whether `parts` say just what the last blocks did, apart from white space.
    pub(super) fn is_repeated_by(&self, parts: &[Part]) -> bool {
        if !parts.is_empty() && parts == self.last_progress {
            return true;
        }
        if self.bytes > MAX_BYTES || parts.iter().any(|part| part.as_text().is_none()) {
            return false;
        }
        let whole = squeezed(&text_of(parts));
        let mut rest = whole.as_str();
        for block in self.blocks.iter().rev() {
            match rest.strip_suffix(&squeezed(block)) {
                Some("") => return !whole.is_empty(),
                Some(earlier) => rest = earlier,
                None => break,
            }
        }
        false
    }

    fn begin(&mut self, artifact_id: Option<String>, text: &str) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.artifact_id = artifact_id;
        self.in_tokens = false;
        self.last_progress.clear();
        self.blocks.push(String::new());
        self.bytes += size_of::<String>();
        self.extend(text);
    }

    fn extend(&mut self, text: &str) {
        self.bytes = self.bytes.saturating_add(text.len());
        if let Some(block) = self.blocks.last_mut().filter(|_| self.bytes <= MAX_BYTES) {
            block.push_str(text);
        }
    }
}

/// A model's tokens bring their own spaces, or are too short to be a message.
fn is_token(before: &str, text: &str) -> bool {
    let is_short = text.chars().nth(TOKEN_CHARS).is_none();
    let begins_word = text.starts_with(char::is_uppercase) || text.contains(' ');
    before.ends_with(' ') || text.starts_with(char::is_whitespace) || (is_short && !begins_word)
}

fn is_phrase(text: &str) -> bool {
    text.starts_with(char::is_uppercase) && text.trim().contains(' ')
}

fn text_of(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
