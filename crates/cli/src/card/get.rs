//! `a2akit card get`.

use std::process::ExitCode;

use a2akit::Client;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent, or its card
    #[arg(short, long = "agent-card", value_name = "URL")]
    agent: String,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    println!("{}", serde_json::to_string_pretty(Client::connect(&args.agent).await?.card())?);
    Ok(ExitCode::SUCCESS)
}
