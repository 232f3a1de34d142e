//! The `a2akit` command.

mod agentcore;
mod card;
mod conformance;
mod demo;
mod hosting;
mod security;
mod send;
mod storage;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Call, host and test Agent2Agent (A2A) agents.
#[derive(Parser)]
#[command(name = "a2akit", version)]
enum Command {
    /// Work with an Agent Card
    #[command(subcommand)]
    Card(card::Command),
    /// Send a message to an agent, and print its answer
    Send(send::Args),
    /// Serve the reference agent, whose behaviours are predictable
    DemoServer(demo::Args),
    /// Test an agent, or a client, against the A2A spec
    Conformance(Box<a2akit_conformance::cli::Args>),
    /// Be the client that `conformance client --exec` tests
    #[command(hide = true)]
    ConformanceAdapter,
}

#[tokio::main]
async fn main() -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let result = match Command::parse() {
        Command::Card(command) => card::run(command).await,
        Command::Send(args) => send::run(args).await,
        Command::DemoServer(args) => demo::run(args).await,
        Command::Conformance(args) => Ok(args.run().await),
        Command::ConformanceAdapter => conformance::adapter().await,
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
