//! Serving a config file's agents as tenants, and replacing them when SIGHUP comes.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use a2akit::TenantMap;

use super::config::Config;
use crate::hosting::announce;

pub(super) async fn serve(
    file: PathBuf,
    flags: Vec<OsString>,
    only_check: bool,
) -> anyhow::Result<ExitCode> {
    let mut hangups = Hangups::listen()?;
    let tenants = TenantMap::new();
    let config = load(&file, &flags, &tenants).await?;
    let hosting = config.hosting()?;
    let server = hosting.server(tenants.clone()).map_err(|error| config.locate(error))?;
    if only_check {
        announce(&format!("{} is valid: {}\n", file.display(), count(&tenants)));
        return Ok(ExitCode::SUCCESS);
    }
    let greeting = |url: &str| {
        let mut text = format!("Serving {} on {url}", count(&tenants));
        tenants.names().iter().for_each(|name| _ = write!(text, "\n  {url}/{name}"));
        text
    };
    let reloading = async {
        loop {
            hangups.next().await;
            match load(&file, &flags, &tenants).await {
                Ok(new) => {
                    if new.fixed() != config.fixed() {
                        tracing::warn!(
                            "the server's own settings have changed, and need a restart"
                        );
                    }
                    announce(&format!("Reloaded: {}\n", count(&tenants)));
                }
                Err(error) => tracing::error!("nothing was reloaded: {error:#}"),
            }
        }
    };
    tokio::select! {
        served = hosting.listen(server, "/NAME", greeting) => served.map_err(|error| config.locate(error)),
        never = reloading => never,
    }
}

/// Changes `tenants` only once every agent is ready. Running turns and streams keep their old one.
async fn load(file: &Path, flags: &[OsString], tenants: &TenantMap) -> anyhow::Result<Config> {
    let config = Config::read(file, flags)?;
    let agents = config.agents().await?;
    for gone in tenants.names().iter().filter(|old| agents.iter().all(|(name, _)| name != *old)) {
        tenants.remove(gone);
    }
    for (name, agent) in agents {
        tenants.insert(&name, agent)?;
    }
    Ok(config)
}

fn count(tenants: &TenantMap) -> String {
    match tenants.names().len() {
        1 => "1 agent".into(),
        count => format!("{count} agents"),
    }
}

struct Hangups(#[cfg(unix)] tokio::signal::unix::Signal);

impl Hangups {
    fn listen() -> std::io::Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
        ))
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        self.0.recv().await;
        #[cfg(not(unix))]
        std::future::pending::<()>().await;
    }
}
