//! The JSON of each protocol version, for JSON-RPC and HTTP+JSON.
//!
//! A server or a client picks a [`JsonCodec`] once for a call, and asks it whatever differs between
//! versions. A new version is one more entry in [`for_json_rpc`] and [`for_rest`]. It may share its
//! method names and paths with an older one: `A2A-Version` then [chooses](choose) between them.

mod v03;
mod v1;

use std::fmt::Debug;

use serde::Serialize;
use serde_json::Value;

pub use self::v1::V1;
use self::v03::V0_3;
use crate::v03::{Dialect, SchemeForm};
use crate::{AgentCard, Answer, Call, Error, ErrorKind, Operation, Result, StreamItem, Version};

/// The codec of one version.
pub type Codec = &'static dyn JsonCodec;

/// What differs between versions on the JSON bindings. The `write_` methods append to `out`.
pub trait JsonCodec: Debug + Send + Sync {
    /// The version that it speaks.
    fn version(&self) -> Version;
    /// Its paths, and the rules of its envelopes.
    fn conventions(&self) -> &'static Conventions;
    /// The operation's JSON-RPC method, if this version has one.
    fn method(&self, operation: Operation) -> Option<&'static str>;

    /// Reads a request.
    fn read_call(&self, operation: Operation, json: &[u8]) -> Result<Call>;
    /// Reads the params of an extension's method.
    fn read_extension(&self, method: &str, json: &[u8]) -> Result<Call> {
        let mut call = self.read_call(Operation::Extension, json)?;
        if let Call::Extension(request) = &mut call {
            request.method = method.into();
        }
        Ok(call)
    }
    /// Reads the answer to an operation that does not stream.
    fn read_answer(&self, operation: Operation, json: &[u8]) -> Result<Answer>;
    /// Reads a stream's item.
    fn read_event(&self, json: &[u8]) -> Result<StreamItem>;

    /// Writes a request, or refuses one that this version cannot express.
    fn write_call(&self, call: Call, out: &mut Vec<u8>) -> Result<()>;
    /// Writes any answer but a stream.
    fn write_answer(&self, answer: Answer, out: &mut Vec<u8>) -> Result<()>;
    /// Writes a stream's item. Follow it with its [`closing_event`](Self::closing_event).
    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()>;
    /// Writes the public card.
    fn write_card(&self, card: &AgentCard, schemes: SchemeForm, out: &mut Vec<u8>) -> Result<()>;

    /// The event that must follow `item`, where `item` cannot itself end a stream.
    fn closing_event(&self, _item: &StreamItem) -> Option<StreamItem> {
        None
    }

    /// Adds to the body of an HTTP+JSON error what this version's clients read.
    fn extend_rest_error(&self, _error: &Error, _body: &mut Value) {}
}

/// The facts about a version that a binding acts on.
#[derive(Debug)]
#[non_exhaustive]
pub struct Conventions {
    /// Whether its JSON is the model's own, so that serde can read a request inside its envelope.
    pub is_model_json: bool,
    /// Whether a request has a `tenant`. Otherwise the tenant goes in the URL.
    pub has_tenant_field: bool,
    /// Whether a stream has frames named `error`. Otherwise an error goes in an ordinary frame.
    pub has_error_frames: bool,
    /// Whether the update that ends a stream says so.
    pub marks_last_update: bool,
    /// The header in which its clients ask for extensions.
    pub extensions_header: &'static str,
    /// The comment that keeps a silent stream open.
    pub heartbeat: &'static str,
    /// What every HTTP+JSON path starts with, after the tenant.
    pub rest_prefix: &'static str,
    /// The path of the extended card, after the prefix.
    pub extended_card_path: &'static str,
    /// The id in the path of a push get that names no config, if the version allows such a get.
    pub no_config_id: Option<&'static str>,
}

/// The codecs of JSON-RPC, the newest first.
pub fn for_json_rpc() -> &'static [Codec] {
    &[&V1(Version::V1_0), &V0_3(Dialect::JsonRpc)]
}

/// The codecs of HTTP+JSON, the newest first. `python_bytes` is [`Dialect::PythonProto`].
pub fn for_rest(python_bytes: bool) -> &'static [Codec] {
    if python_bytes {
        &[&V1(Version::V1_0), &V0_3(Dialect::PythonProto)]
    } else {
        &[&V1(Version::V1_0), &V0_3(Dialect::Proto)]
    }
}

/// The codec of a version, if this library speaks it.
pub fn find(codecs: &[Codec], version: Version) -> Option<Codec> {
    codecs.iter().copied().find(|codec| codec.version() == version)
}

/// The codec for a request, among those that know its method or path, given the newest first.
///
/// It is that of the version `asked` for, or else the oldest, which is where the name came from.
/// The service then refuses a call that is spoken in one version and asks for another.
pub fn choose(
    candidates: impl IntoIterator<Item = Codec>,
    asked: Option<Version>,
) -> Option<Codec> {
    let mut oldest = None;
    for codec in candidates {
        if Some(codec.version()) == asked {
            return Some(codec);
        }
        oldest = Some(codec);
    }
    oldest
}

/// The codec and the operation that a JSON-RPC method stands for.
pub fn choose_by_method(
    codecs: &[Codec],
    name: &str,
    asked: Option<Version>,
) -> Option<(Codec, Operation)> {
    let operation_in = |codec: Codec| {
        Operation::ALL.iter().copied().find(|operation| codec.method(*operation) == Some(name))
    };
    let candidates = codecs.iter().copied().filter(|codec| operation_in(*codec).is_some());
    let codec = choose(candidates, asked)?;
    Some((codec, operation_in(codec)?))
}

fn write(value: &impl Serialize, out: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(out, value)
        .map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}
