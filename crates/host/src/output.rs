//! The artifact `output`, which holds a program's text.

use a2akit::ArtifactWriter;
use a2akit::prelude::{Result, Work};

pub(crate) struct Output<'a> {
    /// `None` once the last chunk is written.
    writer: Option<ArtifactWriter<'a>>,
    /// All the text so far, if it is to be joined. The limit on a task's size bounds it.
    whole: Option<String>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(work: &'a Work, join: bool) -> Self {
        Self { writer: Some(work.artifact("output")), whole: join.then(String::new) }
    }

    pub(crate) async fn write(&mut self, text: String, is_last: bool) -> Result<()> {
        if is_last {
            return self.close(text).await;
        }
        if let Some(whole) = &mut self.whole {
            whole.push_str(&text);
        }
        match &mut self.writer {
            Some(writer) => writer.append(text).await,
            None => Ok(()),
        }
    }

    /// Writes the last chunk, unless that is done. A program that printed no text leaves no artifact.
    pub(crate) async fn close(&mut self, text: String) -> Result<()> {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        if writer.parts() == 0 && text.is_empty() {
            return Ok(());
        }
        match self.whole.take() {
            Some(whole) => writer.replace_with(whole + &text).await,
            None => writer.finish_with(text).await,
        }
    }
}
