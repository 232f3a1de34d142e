//! Writing an artifact in chunks.

use a2akit_core::{Artifact, Part, new_id};

use crate::{Result, Work};

/// An artifact that is being written. It borrows its [`Work`], so the task cannot end under it.
///
/// Dropped unfinished, it leaves the chunks so far, with none marked as the last.
#[must_use = "nothing is written until a chunk is appended"]
pub struct ArtifactWriter<'a> {
    work: &'a Work,
    id: String,
    name: Option<String>,
    parts: usize,
}

impl<'a> ArtifactWriter<'a> {
    pub(crate) fn new(work: &'a Work, name: &str, earlier: Option<(String, usize)>) -> Self {
        let (id, parts) = earlier.unwrap_or_else(|| (new_id(), 0));
        Self { work, id, name: (!name.is_empty()).then(|| name.into()), parts }
    }

    /// How many parts the artifact has so far.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// Adds a chunk.
    pub async fn append(&mut self, part: impl Into<Part>) -> Result<()> {
        self.write(part.into(), false).await
    }

    /// Adds the last chunk.
    pub async fn finish_with(mut self, part: impl Into<Part>) -> Result<()> {
        self.write(part.into(), true).await
    }

    /// Marks the artifact as whole. An update must hold a part, so this adds an empty text.
    pub async fn finish(self) -> Result<()> {
        self.finish_with("").await
    }

    /// Ends the artifact by replacing all its chunks with one part.
    pub async fn replace_with(mut self, part: impl Into<Part>) -> Result<()> {
        self.parts = 0;
        self.finish_with(part).await
    }

    async fn write(&mut self, part: Part, last: bool) -> Result<()> {
        let append = self.parts > 0;
        let mut chunk = Artifact::default();
        (chunk.artifact_id, chunk.parts) = (self.id.clone(), vec![part]);
        chunk.name = if append { None } else { self.name.clone() };
        self.work.write_artifact(chunk, append, last).await?;
        self.parts += 1;
        Ok(())
    }
}
