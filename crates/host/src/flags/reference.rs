//! How a user names another agent, and says how to call it.

use std::path::{Path, PathBuf};

use a2akit::agentcore::Runtime;
use a2akit::{AgentCard, Binding, Error, ErrorKind, Version};
use url::{Host, Url};

use super::{Fault, input};

/// Where a card is.
pub enum Reference {
    File(PathBuf),
    Url(String),
    Runtime(Runtime),
}

impl Reference {
    /// Reads a URL, a bare host, a file's name or an AgentCore ARN.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        if Runtime::is_named_by(text) {
            return text.parse().map(Self::Runtime).map_err(|it: Error| Fault::usage(it.message()));
        }
        if let Some(url) = Url::parse(text).ok().filter(|url| url.scheme() == "file") {
            let path =
                url.to_file_path().map_err(|()| Fault::usage("the file URL is not a local one"));
            return path.map(Self::File);
        }
        if text.contains("://") {
            return Ok(Self::Url(text.into()));
        }
        let path = PathBuf::from(text);
        let is_local = is_loopback(text);
        // A mistyped file name must not be looked up as a host, and be sent credentials.
        let names_a_file = text == "-"
            || path.is_file()
            || text.starts_with(['.', '/', '~'])
            || (text.ends_with(".json")
                && !text.contains("/.well-known/")
                && is_local != Some(true));
        Ok(match is_local {
            Some(_) if !names_a_file => Self::Url(with_scheme(text)),
            _ => Self::File(path),
        })
    }
}

/// Splits each NAME:VALUE. No error repeats a value, which may be a secret.
pub fn headers(params: &[String]) -> Result<Vec<(&str, String)>, Fault> {
    let mut headers = Vec::new();
    for param in params {
        let pair = param.split_once([':', '=']);
        let (name, value) = pair.ok_or_else(|| Fault::usage("write a header as NAME:VALUE"))?;
        headers.push((name.trim(), value.trim().into()));
    }
    Ok(headers)
}

/// Whether a host with no scheme is this machine. `None` if it is not a host.
fn is_loopback(host: &str) -> Option<bool> {
    Some(match Url::parse(&format!("http://{host}")).ok()?.host()? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

pub fn with_scheme(address: &str) -> String {
    match is_loopback(address) {
        _ if address.contains("://") => address.into(),
        Some(true) => format!("http://{address}"),
        Some(false) | None => format!("https://{address}"),
    }
}

/// Reads the file of a card that we are to serve, which must be well formed.
pub(crate) fn read_card(path: &Path) -> Result<AgentCard, Fault> {
    let card = AgentCard::from_json(read_card_text(path)?.as_bytes());
    card.map_err(|error| invalid_file(path, &error))
}

pub fn invalid_file(path: &Path, error: &Error) -> Fault {
    Fault::CardMalformed(format!("{}: {}", input::name(path), error.message()))
}

pub fn read_card_text(path: &Path) -> Result<String, Fault> {
    input::read_text(path).map_err(|error| match error.is::<std::io::Error>() {
        true => Fault::CardNotFound(format!("{error:#}")),
        false => Fault::CardInvalid(format!("{error:#}")),
    })
}

pub fn is_not_offered(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::UnsupportedOperation | ErrorKind::VersionNotSupported)
}

/// Before any operation, an error is about the flags or the card, and is not the agent's.
pub fn of_discovery(error: Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::InvalidAgentResponse if error.message().contains("not an agent card") => {
            Fault::CardMalformed(error.message().into()).into()
        }
        ErrorKind::InvalidAgentResponse if error.message().starts_with("found no") => {
            Fault::CardNotFound(error.message().into()).into()
        }
        ErrorKind::InvalidAgentResponse => Fault::CardInvalid(error.message().into()).into(),
        ErrorKind::InvalidParams => Fault::usage(error.message()).into(),
        _ => error.into(),
    }
}

pub fn binding(text: &str) -> Result<Binding, &'static str> {
    text.parse().map_err(|_| "use jsonrpc, rest or grpc")
}

pub fn version(text: &str) -> Result<Version, &'static str> {
    text.parse().ok().filter(|version| Version::ALL.contains(version)).ok_or("use 1.0 or 0.3")
}
