//! Writing an artifact in chunks.

use a2akit_core::{Artifact, Metadata, Part, Weight, new_id};

use crate::{Result, Work};

/// The most that is sent again, to end an artifact that is not text.
const RESENT_BYTES: u64 = 1 << 20;

/// An artifact that is being written. It borrows its [`Work`], so the task cannot end under it.
///
/// Dropped unfinished, it leaves the chunks so far, with none marked as the last.
#[must_use = "nothing is written until a chunk is appended"]
#[derive(Debug)]
pub struct ArtifactWriter<'a> {
    work: &'a Work,
    id: String,
    name: Option<String>,
    parts: usize,
    /// All its parts, while none is text and they are few enough to send again.
    kept: Option<Vec<Part>>,
    kept_weight: u64,
    ends_in_text: bool,
}

impl<'a> ArtifactWriter<'a> {
    pub(crate) fn new(work: &'a Work, name: &str, earlier: Option<(String, usize)>) -> Self {
        let (id, parts) = earlier.unwrap_or_else(|| (new_id(), 0));
        let name = (!name.is_empty()).then(|| name.into());
        let kept = (parts == 0).then(Vec::new);
        Self { work, id, name, parts, kept, kept_weight: 0, ends_in_text: true }
    }

    /// How many parts the artifact has so far.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// Adds a chunk.
    pub async fn append(&mut self, part: impl Into<Part>) -> Result<()> {
        let part = part.into();
        let is_text = part.as_text().is_some();
        let weight = self.kept_weight + part.weight();
        let copy =
            (self.kept.is_some() && !is_text && weight <= RESENT_BYTES).then(|| part.clone());
        self.write(vec![part], false).await?;
        self.ends_in_text = is_text;
        self.kept_weight = weight;
        match (&mut self.kept, copy) {
            (Some(kept), Some(copy)) => kept.push(copy),
            _ => self.kept = None,
        }
        Ok(())
    }

    /// Adds the last chunk.
    pub async fn finish_with(mut self, part: impl Into<Part>) -> Result<()> {
        self.write(vec![part.into()], true).await
    }

    /// Marks the artifact as whole.
    ///
    /// An update must hold a part, so a text ends with an empty one. An artifact of data or files
    /// gains none: its last chunk is marked, or if that has gone out, the whole replaces the chunks.
    /// Only past 1 MiB does it too need the empty text, which [`finish_with`](Self::finish_with)
    /// avoids.
    pub async fn finish(mut self) -> Result<()> {
        if !self.ends_in_text {
            if self.work.0.mark_last_chunk(&self.id) {
                return Ok(());
            }
            if let Some(parts) = self.kept.take() {
                self.parts = 0;
                return self.write(parts, true).await;
            }
        }
        self.finish_with("").await
    }

    /// Ends the artifact by replacing all its chunks with one part.
    pub async fn replace_with(mut self, part: impl Into<Part>) -> Result<()> {
        self.parts = 0;
        self.finish_with(part).await
    }

    async fn write(&mut self, parts: Vec<Part>, last: bool) -> Result<()> {
        let append = self.parts > 0;
        self.work.publish(self.chunk(parts, append), append, last, Metadata::new()).await?;
        self.parts += 1;
        Ok(())
    }

    fn chunk(&self, parts: Vec<Part>, append: bool) -> Artifact {
        let mut chunk = Artifact::default();
        chunk.artifact_id.clone_from(&self.id);
        chunk.parts = parts;
        chunk.name = if append { None } else { self.name.clone() };
        chunk
    }
}
