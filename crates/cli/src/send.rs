//! `a2akit send`.

use std::process::ExitCode;

use a2akit::{Client, TaskState};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent, or its card
    #[arg(short, long = "agent-card", value_name = "URL")]
    agent: String,
    /// What to say
    #[arg(long)]
    text: String,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let response = Client::connect(&args.agent).await?.send(args.text).await?;
    let is_safe = |letter: &char| !letter.is_control() || matches!(letter, '\n' | '\t');
    println!("{}", response.text().chars().filter(is_safe).collect::<String>());
    let state = response.as_task().map(|task| task.status.state);
    let failed = matches!(state, Some(TaskState::Failed | TaskState::Rejected));
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
