//! `serve --exec`: an executor that runs a program for each turn.

mod json_lines;
mod output;
mod process;

use std::path::PathBuf;
use std::time::Duration;

use a2akit::Error;
use a2akit::prelude::*;

use self::json_lines::JsonLines;
use self::output::Output;
use self::process::Process;

pub(super) struct Exec {
    pub(super) command: String,
    pub(super) dir: Option<PathBuf>,
    pub(super) json_lines: bool,
    pub(super) join: bool,
}

#[async_trait]
impl Executor for Exec {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        let input = match self.json_lines {
            true => json_lines::input(&request)?,
            false if request.message().parts.iter().all(|it| it.as_text().is_some()) => {
                request.text()
            }
            false => {
                let problem = "this agent takes only text parts";
                return Ok(turn.refuse(Error::new(ErrorKind::ContentTypeNotSupported, problem)));
            }
        };
        let work = turn.start().await?;
        let mut process = Process::start(&self.command, self.dir.as_deref(), &request, input)?;
        let ending = tokio::select! {
            ending = self.relay(&mut process, &work) => ending,
            () = work.canceled() => Ok(Ending::Fail("The task was stopped.".into())),
        };
        process.stop().await;
        Ok(match ending? {
            Ending::Complete(None) => work.complete(),
            Ending::Complete(Some(message)) => work.complete_with(message),
            Ending::Fail(message) => work.fail(message),
            Ending::Reject(message) => work.reject(message),
            Ending::Ask(message) => work.ask(message),
            Ending::RequireAuth(message) => work.require_auth(message),
            Ending::Wait(None) => work.wait(),
            Ending::Wait(Some(timer)) => work.wait().wake_after(timer),
        })
    }
}

enum Ending {
    Complete(Option<Message>),
    Fail(Message),
    Reject(Message),
    Ask(Message),
    RequireAuth(Message),
    /// Until a message or a signal comes, or this time has passed.
    Wait(Option<Duration>),
}

impl Exec {
    /// Turns the program's output into the task's updates, until it exits.
    async fn relay(&self, process: &mut Process, work: &Work) -> Result<Ending> {
        let mut output = Output::new(work, self.join);
        let mut lines = JsonLines::default();
        loop {
            let chunk = process.next_chunk().await?;
            let is_last = chunk.is_last;
            if !self.json_lines {
                output.write(chunk.text, is_last).await?;
            } else if let Some(fault) = lines.feed(chunk, work, &mut output).await? {
                return Ok(Ending::Fail(fault.into()));
            }
            if is_last {
                break;
            }
        }
        output.close(String::new()).await?;
        let status = process.exit().await?;
        let mangled = "Some of the program's output was not UTF-8, and is shown as \u{fffd}.";
        Ok(match (lines.ending, status.code()) {
            (Some(ending @ (Ending::Fail(_) | Ending::Reject(_))), _) | (Some(ending), Some(0)) => {
                ending
            }
            (None, Some(0)) => Ending::Complete(process.mangled.then(|| mangled.into())),
            (_, Some(code)) => {
                Ending::Fail(format!("The program exited with status {code}.").into())
            }
            (_, None) => Ending::Fail(format!("The program was ended by {status}.").into()),
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use a2akit::store::TaskKey;
    use a2akit::{Agent, AgentCard, Client, Engine};
    use serde_json::json;

    use super::Exec;

    #[tokio::test]
    async fn a_signal_runs_the_program_again_with_its_value() {
        let command = r#"input=$(cat); case $input in
            *'"cause":"message"'*) echo '{"wait": {}}';;
            *) printf '{"complete": [{"data": %s}]}' "$input";;
        esac"#;
        let exec = Exec { command: command.into(), dir: None, json_lines: true, join: false };
        let engine = Engine::new(Agent::new(AgentCard::new("Waiter", "Waits"), exec));
        let client = Client::local(engine.clone()).await.unwrap();
        let id = client.submit("hi").await.unwrap().as_task().unwrap().id.clone();
        engine.signal(&TaskKey::new("", "", &id), "once", &json!({"paid": 5})).await.unwrap();
        let said = client.wait(&id).await.unwrap().status.message.unwrap();
        let input = said.parts[0].as_data().unwrap();
        assert_eq!((&input["cause"], &input["signal"]), (&json!("signal"), &json!({"paid": 5})));
    }
}
