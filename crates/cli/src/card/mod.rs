//! `a2akit card`: what can be done with an Agent Card.

mod get;
mod signatures;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fetch an agent's card, and show it
    Get(get::Args),
    #[command(flatten)]
    Signatures(signatures::Command),
}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Get(args) => get::run(args).await,
        Command::Signatures(command) => signatures::run(command).await,
    }
}
