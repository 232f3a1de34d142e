//! What each behaviour of the reference agent does.

use std::time::Duration;

use a2akit::prelude::*;
use serde_json::json;

use super::behaviour::{Behaviour, first_text};

pub(super) async fn execute(request: Request, turn: Turn) -> Result<Outcome> {
    let message = request.message();
    let behaviour = Behaviour::pick(request.task().history.first().unwrap_or(message), message);
    if behaviour == Behaviour::MessageResponse {
        return Ok(turn.reply("Direct message response"));
    }
    let work = turn.start().await?;
    match behaviour {
        Behaviour::Echo | Behaviour::MessageResponse => {
            work.add_artifact(Artifact::new("echo", message.parts.clone())).await?;
        }
        Behaviour::Stream { chunks, gap } => stream(&work, chunks, gap).await?,
        Behaviour::Sleep(time) => _ = tokio::time::timeout(time, work.canceled()).await,
        Behaviour::Wait(time) if request.is_first_turn() => {
            return Ok(work.wait().wake_after(time));
        }
        Behaviour::Wait(_) => {}
        Behaviour::LongRunning => {
            _ = tokio::time::timeout(Duration::from_secs(1), work.canceled()).await;
            // ACTS expects an artifact of this behaviour.
            work.add("text", "Done").await?;
        }
        Behaviour::UntilCanceled => work.canceled().await,
        Behaviour::Panic => panic!("the message asked for a panic"),
        Behaviour::Complete => return Ok(work.complete_with("Hello from TCK")),
        Behaviour::InputRequired => return Ok(work.ask("More input is needed")),
        Behaviour::AuthRequired => return Ok(work.require_auth("Authorization is needed")),
        Behaviour::MultiTurn if first_text(message).starts_with("done") => {}
        Behaviour::MultiTurn => return Ok(work.ask("Say more, or say done")),
        Behaviour::Fail => return Ok(work.fail("The task failed, as asked")),
        Behaviour::Reject => return Ok(work.reject("The task was rejected, as asked")),
        Behaviour::Text => work.add("text", "Generated text content").await?,
        Behaviour::Data => work.add("data", json!({"key": "value", "count": 42})).await?,
        Behaviour::File => work.add("file", output_file(Part::raw("tck"))).await?,
        Behaviour::FileUrl => {
            work.add("file", output_file(Part::url("https://example.com/output.txt"))).await?;
        }
        Behaviour::Chunked => {
            let mut text = work.artifact("text");
            text.append("Generated ").await?;
            text.append("text ").await?;
            text.finish_with("content").await?;
        }
    }
    Ok(work.complete())
}

async fn stream(work: &Work, chunks: usize, gap: Duration) -> Result<()> {
    let mut artifact = work.resume_artifact("stream");
    for index in artifact.parts()..chunks {
        if index > 0 && !gap.is_zero() {
            _ = tokio::time::timeout(gap, work.canceled()).await;
        }
        let chunk = format!("{index:031}\n");
        if index + 1 == chunks {
            return artifact.finish_with(chunk).await;
        }
        artifact.append(chunk).await?;
    }
    Ok(())
}

fn output_file(part: Part) -> Part {
    part.with_filename("output.txt").with_media_type("text/plain")
}
