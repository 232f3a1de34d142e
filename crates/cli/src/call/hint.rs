//! What to try next: commands that work when pasted, and flags that get around a failure.

use a2akit::{Error, ErrorKind};

use super::target::Target;
use super::terminal;

impl Target {
    /// The command `name` for this same agent, safe to paste into a shell.
    pub(crate) fn command(&self, name: &str, flags: &[(&str, String)]) -> String {
        let mut words = self.switches();
        for (flag, value) in self.flags().iter().chain(flags) {
            let value = terminal::one_line(value);
            match value.starts_with('-') {
                true => words.push(format!("{flag}={value}")),
                false => words.extend([flag.to_string(), value]),
            }
        }
        let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("a2akit {name} {words}")
    }

    pub(super) fn how_to_wait(&self, task_id: &str) -> String {
        let separator = if task_id.starts_with('-') { "-- " } else { "" };
        let id = terminal::one_line(task_id);
        let id = shlex::try_quote(&id).unwrap_or_default();
        let command = self.command("task get --wait", &[]);
        format!("the task may still be running: {command} {separator}{id}")
    }

    fn switches(&self) -> Vec<String> {
        let switches = [
            ("--no-stream", self.no_stream),
            ("--strict", self.strict),
            ("--python-bytes", self.python_bytes),
            ("--insecure", self.credentials.insecure),
        ];
        switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.into()).collect()
    }

    /// The flags that say how the agent is reached. Secrets, and headers that may be, are left out.
    fn flags(&self) -> Vec<(&'static str, String)> {
        let path = |file: &Option<std::path::PathBuf>| Some(file.as_ref()?.display().to_string());
        let single = [
            ("-a", self.agent.clone()),
            ("--address", self.address.clone()),
            ("--a2a-version", self.a2a_version.map(String::from)),
            ("--ca", path(&self.credentials.ca)),
            ("--cert", path(&self.credentials.cert)),
            ("--key", path(&self.credentials.key)),
            ("--jwks", path(&self.credentials.jwks)),
            ("--tenant", self.tenant.clone()),
            ("--qualifier", self.qualifier.clone()),
            ("--session-id", self.session_id.clone()),
        ];
        let transports =
            self.transport.iter().map(|it| ("--transport", it.to_string().to_lowercase()));
        let extensions = self.extension.iter().map(|uri| ("--extension", uri.clone()));
        let single = single.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        single.chain(transports).chain(extensions).collect()
    }

    /// The flag that may get around an error, or else show more of it.
    pub(super) fn way_out(&self, error: &Error) -> Option<String> {
        use ErrorKind::{InvalidAgentResponse, MethodNotFound, VersionNotSupported};
        let kind = error.kind();
        let hint = match kind {
            MethodNotFound | VersionNotSupported if self.a2a_version.is_none() => {
                "if the card is wrong, --a2a-version or --address overrides it"
            }
            InvalidAgentResponse if self.strict => "without --strict, the reply may be understood",
            InvalidAgentResponse if !self.no_stream && !self.debug => {
                "--debug shows the exchange, and --no-stream may get around it"
            }
            ErrorKind::Unauthenticated | ErrorKind::PermissionDenied | ErrorKind::TooLarge => {
                return None;
            }
            _ if self.debug || kind.is_transient() => return None,
            _ => "--debug shows the exchange",
        };
        Some(hint.into())
    }
}
