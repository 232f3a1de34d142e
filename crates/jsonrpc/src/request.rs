//! Decoding the body of a JSON-RPC 2.0 request: one call, or a batch.

use std::borrow::Cow;

use a2akit_core::codec::{self, Codec};
use a2akit_core::{Call, CallContext, Error, ErrorKind, Operation, Result, Version};
use a2akit_http::server::asked_version;
use serde::de::{self, Deserializer, IgnoredAny};
use serde_json::value::RawValue;

/// The id is repeated in every frame of a stream.
const MAX_ID_BYTES: usize = 1024;
const TWO: &str = "\"2.0\"";

pub(crate) enum Requests {
    One(Request),
    Batch(Vec<Request>),
}

pub(crate) struct Request {
    /// The id's JSON, verbatim. A notification has none.
    pub(crate) id: Option<Box<str>>,
    /// The version that it is spoken in, and so answered in.
    pub(crate) codec: Codec,
    /// What the method's name stands for, if it is known.
    pub(crate) operation: Option<Operation>,
    /// Boxed, since each future on the way would copy it.
    pub(crate) call: Result<Box<Call>>,
}

/// Its members stay raw, so that any id is kept and an error can say which member is wrong.
#[derive(serde::Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "crate::present")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Request {
    /// A request that is answered even if it has no id, since it is not a valid notification.
    pub(crate) fn refused(id: Option<&str>, error: Error) -> Self {
        Self::unknown(Some(id.unwrap_or("null").into()), error)
    }

    /// A request that shows no version. Errors are written alike in all of them.
    fn unknown(id: Option<Box<str>>, error: Error) -> Self {
        Self { id, codec: codec::for_json_rpc()[0], operation: None, call: Err(error) }
    }
}

/// Decodes the body of one HTTP request.
#[derive(Clone, Copy)]
pub(crate) struct Decoder {
    asked: Option<Version>,
    /// The codec for an extension's method. Without an extension, no name but the spec's is known.
    extension_codec: Option<Codec>,
    batch_calls: usize,
}

impl Decoder {
    pub(crate) fn new(context: &CallContext, batch_calls: usize) -> Self {
        let asked = asked_version(context);
        Self { asked, extension_codec: extension_codec(context, asked), batch_calls }
    }

    pub(crate) fn decode(self, body: &[u8]) -> Requests {
        if !body.trim_ascii_start().starts_with(b"[") {
            return Requests::One(self.request(body));
        }
        let mut input = serde_json::Deserializer::from_slice(body);
        match input.deserialize_seq(self).and_then(|all| input.end().map(|()| all)) {
            Ok(all) => Requests::Batch(all),
            Err(error) => Requests::One(Request::refused(None, unreadable(&error))),
        }
    }

    fn method(self, name: &str) -> Option<(Codec, Operation)> {
        codec::choose_by_method(codec::for_json_rpc(), name, self.asked)
    }

    fn request(self, json: &[u8]) -> Request {
        let is_object = json.trim_ascii_start().starts_with(b"{");
        let refuse =
            |id, problem| Request::refused(id, Error::new(ErrorKind::InvalidRequest, problem));
        let envelope = match is_object {
            true => serde_json::from_slice(json).map(Some),
            false => serde_json::from_slice(json).map(|IgnoredAny| None),
        };
        let Envelope { jsonrpc, id, method, params } = match envelope {
            Ok(Some(envelope)) => envelope,
            Ok(None) => return refuse(None, "a request must be an object"),
            Err(error) => return Request::refused(None, unreadable(&error)),
        };
        let id = id.map(RawValue::get);
        if id.is_some_and(|id| !is_id(id)) {
            return refuse(None, "id must be a string, a number or null, of at most 1024 bytes");
        }
        if jsonrpc.map(RawValue::get) != Some(TWO) {
            return refuse(id, "jsonrpc must be \"2.0\"");
        }
        let Some(Ok(Name(name))) = method.map(|name| serde_json::from_str(name.get())) else {
            return refuse(id, "method must be a string");
        };
        let id = id.map(Into::into);
        let params = params.map_or("{}", RawValue::get).as_bytes();
        if let Some((codec, operation)) = self.method(&name) {
            let call = codec.read_call(operation, params).map(Box::new);
            return Request { id, codec, operation: Some(operation), call };
        }
        if let Some(codec) = self.extension_codec {
            let call = codec.read_extension(&name, params).map(Box::new);
            return Request { id, codec, operation: Some(Operation::Extension), call };
        }
        let problem = format!(
            "no method is named {name:.100}; an extension's method needs its URI in A2A-Extensions"
        );
        Request::unknown(id, Error::new(ErrorKind::MethodNotFound, problem))
    }
}

/// An extension's method has one name in every version. So if the request asks for no version, the
/// header that names the extension tells it.
fn extension_codec(context: &CallContext, asked: Option<Version>) -> Option<Codec> {
    if context.extensions.is_empty() {
        return None;
    }
    let codecs = codec::for_json_rpc();
    let has_header = |it: &Codec| context.headers.contains_key(it.conventions().extensions_header);
    let by_version = asked.and_then(|version| codec::find(codecs, version));
    by_version.or_else(|| codec::choose(codecs.iter().copied().filter(has_header), None))
}

fn is_id(json: &str) -> bool {
    !json.starts_with(['{', '[', 't', 'f']) && json.len() <= MAX_ID_BYTES
}

fn unreadable(error: &serde_json::Error) -> Error {
    match error.is_data() {
        true => Error::new(ErrorKind::InvalidRequest, error.to_string()),
        false => Error::new(ErrorKind::Parse, format!("invalid JSON: {error}")),
    }
}

/// Reads a batch, and stops at the first call too many.
impl<'de> de::Visitor<'de> for Decoder {
    type Value = Vec<Request>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a batch of 1 to {} calls", self.batch_calls)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Request>, A::Error> {
        let limit = self.batch_calls;
        let mut all = Vec::new();
        while all.len() <= limit
            && let Some(item) = items.next_element::<&RawValue>()?
        {
            let mut request = self.request(item.get().as_bytes());
            if let Some(operation) = request.operation.filter(|it| it.is_streaming()) {
                let problem = format!("{operation} streams, so it cannot be in a batch");
                request.call = Err(Error::new(ErrorKind::InvalidRequest, problem));
            }
            all.push(request);
        }
        if all.is_empty() || all.len() > limit {
            return Err(de::Error::custom(format_args!("a batch holds 1 to {limit} calls")));
        }
        Ok(all)
    }
}
