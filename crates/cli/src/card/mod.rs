//! `a2akit card`: what can be done with an Agent Card.

mod get;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fetch an agent's card, and show it
    Get(get::Args),
}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Get(args) => get::run(args).await,
    }
}
