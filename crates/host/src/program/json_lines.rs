//! JSON lines: the whole request in, and one instruction a line out.

use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Error, Intake, Role, new_id};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Ending;
use super::process::Chunk;
use crate::json::{LINE_BYTES, no_room, seconds, weigh};
use crate::output::Output;

pub(super) async fn input(request: &Request, exchanges: usize) -> Result<String> {
    let input = json!({
        "text": request.text(),
        "message": request.message(),
        "task": request.task(),
        "metadata": request.metadata(),
        "caller": request.caller(),
        "saved": request.saved::<Value>()?,
        "savedContext": request.saved_context::<Value>().await?,
        "earlier": earlier(request, exchanges).await?,
        "cause": request.cause(),
        "signal": request.signal::<Value>()?,
    });
    Ok(format!("{input}\n"))
}

/// `None` if they are too large to load. That must not fail a program that never reads them.
async fn earlier(request: &Request, exchanges: usize) -> Result<Option<Vec<Task>>> {
    match request.earlier_exchanges(exchanges).await {
        Err(error) if error.downcast_ref().map(Error::kind) == Some(ErrorKind::TooLarge) => {
            tracing::warn!(%error, "the program is not given the earlier exchanges");
            Ok(None)
        }
        loaded => loaded.map(Some),
    }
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
    SaveContext(Value),
    Complete(Words),
    Fail(Words),
    Reject(Words),
    Ask(Words),
    RequireAuth(Words),
    Wait(Wait),
}

/// A mistyped key is refused, since it would leave the task waiting with no timer.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Wait {
    #[serde(default, deserialize_with = "seconds")]
    after_seconds: Option<Duration>,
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

pub(super) struct JsonLines {
    intake: Intake,
    unfinished: String,
    count: usize,
    /// How the program asked to end. It takes effect when the program exits.
    pub(super) ending: Option<Ending>,
}

impl JsonLines {
    pub(super) fn new(request: &Request) -> Self {
        let intake = request.payer().intake();
        Self { intake, unfinished: String::new(), count: 0, ending: None }
    }

    /// Obeys each line that `chunk` completes, up to the first fault, which it returns.
    pub(super) async fn feed(
        &mut self,
        mut chunk: Chunk,
        work: &Work,
        output: &mut Output<'_>,
    ) -> Result<Option<String>> {
        if chunk.is_last {
            chunk.text.push('\n');
        }
        let (lines, fault) = match self.decode(&chunk.text).await {
            Ok(decoded) => decoded,
            Err(refusal) => return Ok(Some(no_room(&refusal))),
        };
        let ends_well = chunk.is_last && fault.is_none();
        let last_text = lines.iter().rposition(|line| matches!(line, Line::Text(_)));
        for (index, line) in lines.into_iter().enumerate() {
            let closes_output = ends_well && last_text == Some(index);
            self.obey(line, work, output, closes_output).await?;
        }
        if fault.is_some() {
            return Ok(fault);
        }
        if self.unfinished.len() > LINE_BYTES {
            return Ok(Some(too_long(self.count + 1)));
        }
        // The lines are the task's now, so only the unfinished one stays charged.
        Ok(self.intake.buffer(self.unfinished.len()).await.err().as_ref().map(no_room))
    }

    /// The lines that `text` completes, up to the first fault. The error is a lack of memory.
    async fn decode(&mut self, text: &str) -> Result<(Vec<Line>, Option<String>), Error> {
        self.intake.buffer(self.unfinished.len() + text.len()).await?;
        let Some((end, rest)) = text.rsplit_once('\n') else {
            self.unfinished.push_str(text);
            return Ok((Vec::new(), None));
        };
        let whole = std::mem::replace(&mut self.unfinished, rest.into()) + end;
        let parse_all = || {
            let mut lines = Vec::new();
            let fault = parse(&whole, &mut self.count, &mut lines).err();
            (lines, fault)
        };
        let decoded = self.intake.decode(weigh(whole.as_bytes())?, parse_all).await?;
        self.intake.free_buffer();
        Ok(decoded)
    }

    async fn obey(
        &mut self,
        line: Line,
        work: &Work,
        output: &mut Output<'_>,
        closes_output: bool,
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
            Line::Text(text) => return output.write(text, closes_output).await,
            Line::Status(words) => return work.status(words).await,
            Line::Artifact(artifact) => return write(artifact, false).await,
            Line::Append(artifact) => return write(artifact, true).await,
            Line::Save(state) => return work.save(&state),
            Line::SaveContext(state) => return work.save_context(&state),
            Line::Complete(words) => Ending::Complete(Some(words.into())),
            Line::Fail(words) => Ending::Fail(words.into()),
            Line::Reject(words) => Ending::Reject(words.into()),
            Line::Ask(words) => Ending::Ask(words.into()),
            Line::RequireAuth(words) => Ending::RequireAuth(words.into()),
            Line::Wait(wait) => Ending::Wait(wait.after_seconds),
        });
        Ok(())
    }
}

/// Adds the lines of `text` to `lines`, and counts them. The error is for the caller to read.
fn parse(text: &str, count: &mut usize, lines: &mut Vec<Line>) -> Result<(), String> {
    for line in text.split('\n') {
        *count += 1;
        let number = *count;
        // Its newline counts too.
        if line.len() >= LINE_BYTES {
            return Err(too_long(number));
        }
        if line.trim().is_empty() {
            continue;
        }
        match serde_json::from_str(line) {
            Ok(line) => lines.push(line),
            Err(error) => {
                tracing::warn!(target: "program", "line {number} of stdout: {:.400}", error.to_string());
                let fault = "is not a JSON object with one known key; the server's log says more";
                return Err(format!("Line {number} of the program's output {fault}."));
            }
        }
    }
    Ok(())
}

fn too_long(number: usize) -> String {
    format!("Line {number} of the program's output is over 32 MiB.")
}
