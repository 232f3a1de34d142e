//! Failures as the A2A CLI convention names them: a code, a message, a hint and an exit status.

use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use a2akit::{Error, ErrorKind};
use a2akit_host::flags::Fault;
use serde_json::json;

use super::terminal::{self, Terminal};

#[derive(Debug)]
pub(crate) struct Failure {
    code: String,
    exit: u8,
    message: String,
    hint: Option<String>,
    peer_code: Option<i32>,
}

impl Failure {
    fn local(symbol: &str, exit: u8, message: impl fmt::Display) -> Self {
        let (code, message) = (format!("A2ACLI_ERR_{symbol}"), format!("{message:#}"));
        Self { code, exit, message, hint: None, peer_code: None }
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::local("USAGE", 2, message)
    }

    pub(crate) fn card_not_found(message: impl fmt::Display) -> Self {
        Self::local("CARD_NOT_FOUND", 3, message)
    }

    pub(crate) fn card_invalid(message: impl fmt::Display) -> Self {
        Self::local("CARD_INVALID", 1, message)
    }

    pub(super) fn credentials_missing(message: impl fmt::Display) -> Self {
        Self::local("CREDENTIALS_MISSING", 4, message)
    }

    pub(super) fn timeout(limit: Duration) -> Self {
        Self::local("TIMEOUT", 5, format!("gave up after {}", humantime::format_duration(limit)))
    }

    pub(super) fn interrupted() -> Self {
        Self { code: "A2AKIT_ERR_INTERRUPTED".into(), ..Self::local("", 130, "interrupted") }
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn classify(error: anyhow::Error, has_credentials: bool) -> Self {
        match error.downcast_ref::<Error>() {
            Some(cause) => {
                let context = error.chain().take_while(|link| !link.is::<Error>());
                let context: String = context.map(|link| format!("{link}: ")).collect();
                let mut failure = Self::of_protocol(cause, has_credentials);
                failure.message.insert_str(0, &context);
                failure
            }
            None => error
                .downcast()
                .or_else(|error| error.downcast::<Fault>().map(Self::from))
                .unwrap_or_else(|error| Self::local("INTERNAL", 1, error)),
        }
    }

    fn of_protocol(error: &Error, has_credentials: bool) -> Self {
        use ErrorKind::*;
        let local = |symbol, exit| Self::local(symbol, exit, error.message());
        let named = |code| Self { code, ..local("", 1) };
        let failure = match error.kind() {
            Unreachable | Transport => local("UNREACHABLE", 3),
            Unauthenticated if !has_credentials => Self::credentials_missing(error.message())
                .hint("pass --bearer or --api-key; `a2akit card get` shows what the agent takes"),
            Unauthenticated | PermissionDenied => local("AUTH_FAILED", 4),
            Timeout => local("TIMEOUT", 5),
            kind @ (RateLimited | TooLarge | Unavailable) => {
                named(format!("A2AKIT_ERR_{}", kind.reason()))
            }
            Parse => named("JSONParseError".into()),
            kind => named(format!("{kind:?}Error")),
        };
        Self { peer_code: error.peer_code(), ..failure }
    }

    /// Prints it on stdout as the convention's JSON envelope, or else on stderr.
    pub(crate) fn report(self, as_json: bool) -> ExitCode {
        let Self { code, exit, message, hint, peer_code } = self;
        if as_json {
            let error =
                json!({"code": code, "message": message, "hint": hint, "a2aCode": peer_code});
            Terminal::default().json(&json!({"error": error}), false);
        } else {
            let is_named = !code.starts_with("A2A");
            terminal::note(
                "error",
                &if is_named { format!("{message} ({code})") } else { message },
            );
            hint.inspect(|hint| terminal::note("hint", hint));
        }
        exit.into()
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Usage(message) => Self::usage(message),
            Fault::CardNotFound(message) => Self::card_not_found(message),
            Fault::CardMalformed(message) => {
                Self::card_invalid(message).hint("`a2akit card validate` lists every problem")
            }
            Fault::CardInvalid(message) => Self::card_invalid(message),
            Fault::CredentialsMissing(message) => Self::credentials_missing(message),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
