//! `a2akit chat`: a conversation, a line a turn.

use std::io::{BufRead, IsTerminal, Write};
use std::process::ExitCode;

use a2akit::{Conversation, Part, SendMessageResponse, Task};
use tokio::sync::mpsc;

use crate::call::{self, Session, answering, failure::Failure, follow::Start, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Go on in this context
    #[arg(long, env = "A2ACLI_CONTEXT_ID", value_name = "ID")]
    context_id: Option<String>,
    #[command(flatten)]
    call: call::Options,
}

pub(crate) async fn run(Args { context_id, mut call }: Args) -> anyhow::Result<ExitCode> {
    let limit = call.timeout.take();
    let chat = async |session: &mut Session| {
        let typed = std::io::stdin().is_terminal();
        if typed && !std::io::stdout().is_terminal() {
            return Err(
                Failure::usage("chat needs a terminal for its output, or piped input").into()
            );
        }
        session.options.stream = true;
        session.options.quiet |= typed && !session.options.verbose;
        let client = call::within(limit, session.connect()).await?;
        let mut conversation =
            context_id.into_iter().fold(client.conversation(), Conversation::in_context);
        if typed {
            let name = terminal::one_line(&client.card().name);
            terminal::note("chat", &format!("talking to {name}; Ctrl-D ends it"));
        }
        let mut lines = lines();
        let mut open_task = None;
        while let Some(line) = prompt(&mut lines, typed).await.transpose()? {
            let line = line.trim_start_matches('\u{feff}');
            if line.trim().is_empty() {
                continue;
            }
            match call::within(limit, turn(session, &mut conversation, &mut open_task, line)).await
            {
                Err(error) if typed => {
                    session.terminal.settle();
                    session.failure(error).report(session.is_json());
                    session.waiting_for = None;
                }
                result => result?,
            }
        }
        if let Some(id) = conversation.context_id().filter(|_| typed) {
            let command = session.options.target.command("chat", &[("--context-id", id)]);
            eprintln!();
            terminal::note("hint", &format!("go on with: {command}"));
        }
        Ok(())
    };
    Ok(call::run(call, chat).await)
}

/// `open_task` is the task that has asked a question, as it was then.
async fn turn(
    session: &mut Session,
    conversation: &mut Conversation,
    open_task: &mut Option<Task>,
    line: &str,
) -> anyhow::Result<()> {
    let task_id = conversation.task_id();
    let asked = open_task.as_ref().filter(|task| Some(&task.id) == task_id.as_ref());
    let part = asked.map_or_else(|| Part::text(line), |task| answering::part(task, line));
    let printed = asked.map_or(&[][..], |task| &task.artifacts);
    let stream = session.terminal.waiting(conversation.stream(part)).await?;
    let start = Start { answering: task_id.is_some(), chat: Some(printed) };
    let response = session.follow(stream, start).await?;
    session.terminal.settle();
    *open_task = match response {
        SendMessageResponse::Task(task) if task.status.state.is_terminal() => {
            session.advise(&task);
            None
        }
        SendMessageResponse::Task(task) => Some(task),
        SendMessageResponse::Message(_) => None,
    };
    Ok(())
}

type Lines = mpsc::Receiver<std::io::Result<String>>;

/// Read on a thread of their own, since a runtime cannot shut down during a blocking read.
fn lines() -> Lines {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lock().lines().all(|line| sender.blocking_send(line).is_ok())
    });
    receiver
}

async fn prompt(lines: &mut Lines, typed: bool) -> Option<std::io::Result<String>> {
    if typed {
        let style = anstyle::AnsiColor::Cyan.on_default().bold();
        _ = write!(anstream::stderr(), "{style}>{style:#} ");
    }
    lines.recv().await
}
