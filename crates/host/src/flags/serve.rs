//! All the flags of `a2akit serve`.

use std::path::PathBuf;

use clap::builder::ArgPredicate;

use super::{Hosting, Source};

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").args(["exec", "worker", "proxy", "config"]).required(true).multiple(true),
    mut_arg("store", |arg| arg.default_value("sqlite:a2akit.db")),
    mut_arg("max_running", |arg| arg
        .default_value_if("exec", ArgPredicate::IsPresent, "16")
        .help("Turns that run at once [default: 16 with --exec, or else 50000]")),
)]
pub struct Args {
    /// Serve the agents in this TOML file as tenants. SIGHUP reloads it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Check the file, and exit without serving
    #[arg(long, requires = "config")]
    pub check: bool,
    #[command(flatten)]
    pub(crate) source: Source,
    #[command(flatten, next_help_heading = "The server")]
    pub(crate) hosting: Hosting,
}
