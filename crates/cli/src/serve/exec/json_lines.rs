//! `serve --exec --json-lines`: the whole request in, and one instruction a line out.

use a2akit::prelude::*;
use a2akit::{ArtifactWriter, Role, new_id};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Ending;

const LINE_BYTES: usize = 32 << 20;

pub(super) fn input(request: &Request) -> Result<String> {
    let input = json!({
        "text": request.text(),
        "message": request.message(),
        "task": request.task(),
        "metadata": request.metadata(),
        "caller": request.caller(),
        "saved": request.saved::<Value>()?,
    });
    Ok(format!("{input}\n"))
}

/// An object with one of these as its only key.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Text(String),
    Status(Words),
    Artifact(Artifact),
    Append(Artifact),
    Save(Value),
    Complete(Words),
    Fail(Words),
    Reject(Words),
    Ask(Words),
    RequireAuth(Words),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or an array of parts")]
enum Words {
    Text(String),
    Parts(Vec<Part>),
}

impl From<Words> for Message {
    fn from(words: Words) -> Self {
        match words {
            Words::Text(text) => Self::agent(text),
            Words::Parts(parts) => Self::new(Role::Agent, parts),
        }
    }
}

#[derive(Default)]
pub(super) struct JsonLines {
    unfinished: String,
    count: usize,
    /// How the program asked to end. It takes effect when the program exits.
    pub(super) ending: Option<Ending>,
}

impl JsonLines {
    /// Obeys each line that `text`, or the end of the output, completes. Returns the first fault.
    pub(super) async fn feed(
        &mut self,
        text: Option<&str>,
        work: &Work,
        output: &mut ArtifactWriter<'_>,
    ) -> Result<Option<String>> {
        for piece in text.unwrap_or("\n").split_inclusive('\n') {
            self.unfinished.push_str(piece);
            let number = self.count + 1;
            if self.unfinished.len() > LINE_BYTES {
                return Ok(Some(format!("Line {number} of the program's output is over 32 MiB.")));
            }
            if !piece.ends_with('\n') {
                break;
            }
            self.count = number;
            let line = std::mem::take(&mut self.unfinished);
            if line.trim().is_empty() {
                continue;
            }
            match serde_json::from_str(&line) {
                Ok(line) => self.obey(line, work, output).await?,
                Err(error) => {
                    tracing::warn!(target: "program", "line {number} of stdout: {:.400}", error.to_string());
                    let fault =
                        "is not a JSON object with one known key; the server's log says more";
                    return Ok(Some(format!("Line {number} of the program's output {fault}.")));
                }
            }
        }
        Ok(None)
    }

    async fn obey(
        &mut self,
        line: Line,
        work: &Work,
        output: &mut ArtifactWriter<'_>,
    ) -> Result<()> {
        // Only an artifact with an id of the program's choosing can be added to.
        let write = async |mut artifact: Artifact, append| {
            let whole = artifact.artifact_id.is_empty();
            if whole {
                artifact.artifact_id = new_id();
            }
            work.write_artifact(artifact, append, whole).await
        };
        self.ending = Some(match line {
            Line::Text(text) => return output.append(text).await,
            Line::Status(words) => return work.status(words).await,
            Line::Artifact(artifact) => return write(artifact, false).await,
            Line::Append(artifact) => return write(artifact, true).await,
            Line::Save(state) => return work.save(&state),
            Line::Complete(words) => Ending::Complete(Some(words.into())),
            Line::Fail(words) => Ending::Fail(words.into()),
            Line::Reject(words) => Ending::Reject(words.into()),
            Line::Ask(words) => Ending::Ask(words.into()),
            Line::RequireAuth(words) => Ending::RequireAuth(words.into()),
        });
        Ok(())
    }
}
