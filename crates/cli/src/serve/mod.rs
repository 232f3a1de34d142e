//! `a2akit serve`: programs and other agents, hosted as agents.

mod config;
mod exec;
mod proxy;
mod reload;
mod source;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::ArgPredicate;

use self::source::Source;
use crate::call::failure::Failure;
use crate::hosting::Hosting;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").args(["exec", "proxy", "config"]).required(true).multiple(true),
    mut_arg("store", |arg| arg.default_value("sqlite:a2akit.db")),
    mut_arg("max_running", |arg| arg
        .default_value_if("exec", ArgPredicate::IsPresent, "16")
        .help("Turns that run at once [default: 16 programs, or 50000 relays]")),
)]
pub(crate) struct Args {
    /// Serve the agents in this TOML file as tenants. SIGHUP reloads it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Check the file, and exit without serving
    #[arg(long, requires = "config")]
    check: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten, next_help_heading = "The server")]
    hosting: Hosting,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match &args.config {
        Some(_) if args.source.is_given() => {
            Err(Failure::usage("with --config, exec and proxy go in the file").into())
        }
        Some(file) => {
            let flags: Vec<OsString> =
                std::env::args_os().skip_while(|word| word != "serve").skip(1).collect();
            reload::serve(file.clone(), flags, args.check).await
        }
        None => {
            let agent = args.source.agent(&args.hosting, "", None).await?;
            args.hosting.serve(agent).await
        }
    }
}
