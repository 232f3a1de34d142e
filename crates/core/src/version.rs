//! Protocol versions and bindings, and how a server and a client settle on one (§3.6, §8.3).

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{AgentCard, AgentInterface, CallContext, Error, ErrorKind, Result};

/// A protocol version: major and minor. A patch number is read and ignored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(u16, u16);

impl Version {
    /// A2A 0.3.
    pub const V0_3: Self = Self(0, 3);
    /// A2A 1.0.
    pub const V1_0: Self = Self(1, 0);
    /// The versions that this library speaks, the newest first.
    pub const ALL: &[Self] = &[Self::V1_0, Self::V0_3];
}

impl Default for Version {
    fn default() -> Self {
        Self::V1_0
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut numbers = text.trim().splitn(3, '.').map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self(major, minor)),
            _ => Err(unsupported(format!("{text:?} is not a version such as 1.0"))),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A standard binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// JSON-RPC 2.0 over HTTP (§9).
    JsonRpc,
    /// HTTP+JSON (§11).
    Rest,
    /// gRPC (§10).
    Grpc,
}

impl Binding {
    /// All three, in the order that a card lists them.
    pub const ALL: &[Self] = &[Self::JsonRpc, Self::Rest, Self::Grpc];

    /// Its name in a card.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }
}

impl FromStr for Binding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "jsonrpc" => Ok(Self::JsonRpc),
            "rest" | "http+json" => Ok(Self::Rest),
            "grpc" => Ok(Self::Grpc),
            _ => Err(Error::invalid("binding", format!("{name:?} is not jsonrpc, rest or grpc"))),
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Which versions a server serves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VersionPolicy {
    /// The versions served. Default: all.
    pub served: Vec<Version>,
    /// Whether a request with no `A2A-Version` is always 0.3, as §3.6.2 says.
    ///
    /// Off by default: proxies strip the header, and 1.0 shares no method name with 0.3, so the
    /// name tells the version.
    pub strict: bool,
}

impl Default for VersionPolicy {
    fn default() -> Self {
        Self { served: Version::ALL.to_vec(), strict: false }
    }
}

impl VersionPolicy {
    /// Checks that the version a call is spoken in is served, and is the one that it asks for.
    pub fn negotiate(&self, context: &CallContext) -> Result<Version> {
        let spoken = context.version;
        let refuse = |problem: String| {
            unsupported(format!("{problem}; this agent serves {}", list(&self.served)))
        };
        let asked = match context.requested_version() {
            Some(text) => text.parse().map_err(|error: Error| refuse(error.message().into()))?,
            None if self.strict => Version::V0_3,
            None => spoken,
        };
        if !self.served.contains(&asked) {
            Err(refuse(format!("A2A version {asked} is not served")))
        } else if asked != spoken {
            Err(refuse(format!("the method is from A2A {spoken}, but A2A-Version means {asked}")))
        } else {
            Ok(spoken)
        }
    }
}

/// Picks the card's first interface among `bindings`, at the highest of `versions` on offer.
pub fn select_interface<'a>(
    card: &'a AgentCard,
    bindings: &[Binding],
    versions: &[Version],
) -> Result<&'a AgentInterface> {
    let bound = || {
        let usable = |interface: &&AgentInterface| {
            interface.binding().is_some_and(|binding| bindings.contains(&binding))
        };
        card.supported_interfaces.iter().filter(usable)
    };
    bound()
        .filter(|interface| interface.version().is_some_and(|version| versions.contains(&version)))
        .min_by_key(|interface| std::cmp::Reverse(interface.version()))
        .ok_or_else(|| {
            let offered = card.supported_interfaces.iter();
            let offered =
                offered.map(|it| format!("{} {}", it.protocol_binding, it.protocol_version));
            let kind = match bound().next() {
                Some(_) => ErrorKind::VersionNotSupported,
                None => ErrorKind::UnsupportedOperation,
            };
            let wanted = format!("[{}] at [{}]", list(bindings), list(versions));
            Error::new(kind, format!("the card offers [{}], and not {wanted}", list(offered)))
        })
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::VersionNotSupported, message)
}
