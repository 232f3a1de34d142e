//! `a2akit task`: what can be done with a task that exists.

mod download;
mod list;
mod push_config;

use std::path::PathBuf;
use std::process::ExitCode;

use a2akit::{Client, GetTaskRequest, Task};

use crate::call::{self, Session, follow::Start};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    call: call::Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a task's state and artifacts
    Get {
        /// The task
        id: String,
        /// Show this many of its latest messages
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
        history: Option<i32>,
        /// Ask again until it ends or asks a question
        #[arg(long, alias = "watch")]
        wait: bool,
    },
    /// List your tasks, the latest first
    List(list::Args),
    /// Cancel a task
    Cancel {
        /// The task
        id: String,
    },
    /// Follow a task until it ends or asks a question
    Subscribe {
        /// The task
        id: String,
    },
    /// Save a task's artifacts as files
    Download {
        /// The task
        id: String,
        /// The folder to save them in. No file there is overwritten
        #[arg(long, default_value = ".")]
        dir: PathBuf,
    },
    /// Manage a task's webhooks
    #[command(subcommand)]
    PushConfig(push_config::Command),
}

pub(crate) async fn run(Args { command, call }: Args) -> anyhow::Result<ExitCode> {
    let run = async |session: &mut Session| {
        let client = session.connect().await?;
        match command {
            Command::Get { id, history, wait } => get(session, &client, id, history, wait).await?,
            Command::List(args) => list::run(session, &client, args).await?,
            Command::Cancel { id } => show(session, &client.cancel(&id).await?, false),
            Command::Subscribe { id } => subscribe(session, &client, &id).await?,
            Command::Download { id, dir } => {
                download::run(session, &client.get_task(&id).await?, &dir)?
            }
            Command::PushConfig(command) => push_config::run(session, &client, command).await?,
        }
        Ok(())
    };
    Ok(call::run(call, run).await)
}

async fn get(
    session: &mut Session,
    client: &Client,
    id: String,
    history: Option<i32>,
    wait: bool,
) -> anyhow::Result<()> {
    let mut request = GetTaskRequest::new(id);
    request.history_length = history;
    loop {
        let task = session.terminal.waiting(client.get_task(request.clone())).await?;
        if !wait || task.status.state.is_terminal() || task.status.state.is_interrupted() {
            show(session, &task, history.is_some());
            return Ok(());
        }
        session.terminal.progress(&task.status);
        session.waiting_for = Some(task.id);
        session.terminal.waiting(tokio::time::sleep(session.options.poll_interval)).await;
    }
}

async fn subscribe(session: &mut Session, client: &Client, id: &str) -> anyhow::Result<()> {
    // Text is for watching, so it is always live.
    session.options.stream |= !session.is_json();
    let response = session.follow(client.subscribe(id).await?, Start::default()).await?;
    match response.as_task() {
        Some(task) if session.options.stream => session.advise(task),
        Some(task) => show(session, task, false),
        None => anyhow::bail!("the agent sent a message, and no task"),
    }
    Ok(())
}

fn show(session: &mut Session, task: &Task, with_history: bool) {
    session.show(task, |session| session.task(task, with_history));
    session.advise(task);
}
