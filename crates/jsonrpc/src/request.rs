//! Decoding the body of a JSON-RPC 2.0 request: one call, or a batch.

use std::borrow::Cow;

use a2akit_core::v03::Dialect;
use a2akit_core::{Call, Error, ErrorKind, Operation, Result, Version};
use serde::de::{self, Deserializer, IgnoredAny};
use serde_json::value::RawValue;

/// The id is repeated in every frame of a stream.
const MAX_ID_BYTES: usize = 1024;
const TWO: &str = "\"2.0\"";

#[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
pub(crate) enum Requests {
    One(Request),
    Batch(Vec<Request>),
}

pub(crate) struct Request {
    /// The id's JSON, verbatim. A notification has none.
    pub(crate) id: Option<Box<str>>,
    /// What the method's name stands for, if it is known.
    pub(crate) method: Option<(Operation, Version)>,
    pub(crate) call: Result<Call>,
}

/// jsonrpsee's `Request` cannot hold every id, nor say which member is wrong.
#[derive(serde::Deserialize)]
struct Envelope<'a, Params> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "crate::present")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    params: Option<Params>,
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Requests {
    pub(crate) fn decode(body: &[u8], batch_calls: usize) -> Self {
        if !body.trim_ascii_start().starts_with(b"[") {
            return Self::One(Request::decode(body));
        }
        let mut input = serde_json::Deserializer::from_slice(body);
        match input.deserialize_seq(Batch(batch_calls)).and_then(|all| input.end().map(|()| all)) {
            Ok(all) => Self::Batch(all),
            Err(error) => Self::One(Request::refused(None, unreadable(&error))),
        }
    }
}

impl Request {
    /// A request that is answered even if it has no id, since it is not a valid notification.
    pub(crate) fn refused(id: Option<&str>, error: Error) -> Self {
        Self { id: Some(id.unwrap_or("null").into()), method: None, call: Err(error) }
    }

    /// A valid 1.0 send, in one pass. It is the one request that can be large, and the general way
    /// reads the params three times.
    fn decode_send(json: &[u8]) -> Option<Self> {
        let Envelope { jsonrpc, id, method, params } =
            serde_json::from_str(str::from_utf8(json).ok()?).ok()?;
        let id = id.map(RawValue::get).filter(|id| is_id(id))?;
        let call = match (jsonrpc?.get(), method?.get()) {
            (TWO, "\"SendMessage\"") => Call::SendMessage(params?),
            (TWO, "\"SendStreamingMessage\"") => Call::SendStreamingMessage(params?),
            _ => return None,
        };
        let method = Some((call.operation(), Version::V1_0));
        Some(Self { id: Some(id.into()), method, call: Ok(call) })
    }

    fn decode(json: &[u8]) -> Self {
        let is_object = json.trim_ascii_start().starts_with(b"{");
        if is_object && let Some(send) = Self::decode_send(json) {
            return send;
        }
        let refuse =
            |id, problem| Self::refused(id, Error::new(ErrorKind::InvalidRequest, problem));
        let envelope = match is_object {
            true => serde_json::from_slice(json).map(Some),
            false => serde_json::from_slice(json).map(|IgnoredAny| None),
        };
        let Envelope { jsonrpc, id, method, params } = match envelope {
            Ok(Some(envelope)) => envelope,
            Ok(None) => return refuse(None, "a request must be an object"),
            Err(error) => return Self::refused(None, unreadable(&error)),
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
        let method = Version::ALL.iter().find_map(|&version| {
            let named = |it: &&Operation| crate::method_name(**it, version) == Some(&name);
            Some((*Operation::ALL.iter().find(named)?, version))
        });
        let params = params.map_or("{}", RawValue::get).as_bytes();
        let call = match method {
            Some((operation, Version::V0_3)) => Dialect::JsonRpc.read_call(operation, params),
            Some((operation, _)) => Call::from_json(operation, params),
            None => Err(Error::new(
                ErrorKind::MethodNotFound,
                format!("no method is named {name:.100}"),
            )),
        };
        Self { id: id.map(Into::into), method, call }
    }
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

/// Reads at most so many calls, and stops at the first one too many.
struct Batch(usize);

impl<'de> de::Visitor<'de> for Batch {
    type Value = Vec<Request>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a batch of 1 to {} calls", self.0)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Request>, A::Error> {
        let mut all = Vec::new();
        while all.len() <= self.0
            && let Some(item) = items.next_element::<&RawValue>()?
        {
            let request = Request::decode(item.get().as_bytes());
            all.push(match request.method {
                Some((operation, _)) if operation.is_streaming() => {
                    let problem = format!("{operation} streams, so it cannot be in a batch");
                    let call = Err(Error::new(ErrorKind::InvalidRequest, problem));
                    Request { call, ..request }
                }
                _ => request,
            });
        }
        match (1..=self.0).contains(&all.len()) {
            true => Ok(all),
            false => Err(de::Error::custom(format_args!("a batch holds 1 to {} calls", self.0))),
        }
    }
}
