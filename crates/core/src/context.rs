//! What travels beside a request and its reply: the service parameters of §3.2.6, and more.

use std::borrow::Cow;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::{Binding, Caller, Error, Result, Version};

const VERSION: HeaderName = HeaderName::from_static("a2a-version");
const EXTENSIONS: HeaderName = HeaderName::from_static("a2a-extensions");
const EXTENSIONS_0_3: HeaderName = HeaderName::from_static("x-a2a-extensions");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// The other end of a connection. A server puts it in each request's `http::Extensions`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peer {
    /// Its address.
    pub address: SocketAddr,
    /// Its verified certificate chain in DER, its own first, if it showed one.
    pub certificates: Option<Arc<[Bytes]>>,
}

impl Peer {
    /// A peer that showed no certificate.
    pub fn new(address: SocketAddr) -> Self {
        Self { address, certificates: None }
    }
}

/// Everything about a call but its request.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CallContext {
    /// Who is calling. An authenticator sets it.
    pub caller: Caller,
    /// The tenant; empty for the default one. A binding sets it from the path, and the engine
    /// reconciles it with the request's.
    pub tenant: String,
    /// The version that the call is spoken in.
    pub version: Version,
    /// The binding that it came by, if a standard one.
    pub binding: Option<Binding>,
    /// The extensions asked for. An executor sees only those that are active.
    pub extensions: Vec<String>,
    /// HTTP headers or gRPC metadata.
    pub headers: HeaderMap,
    /// The request's target, with its query.
    pub uri: http::Uri,
    /// When the caller stops waiting.
    pub deadline: Option<Instant>,
    /// For a subscription, the sequence number of the last event that the caller has.
    pub resume_after: Option<u64>,
    /// Typed values from the host, such as the [`Peer`] and what axum layers add.
    pub values: http::Extensions,
}

impl CallContext {
    /// The context of a request that a binding has received, spoken in `version`.
    pub fn from_request(request: http::request::Parts, binding: Binding, version: Version) -> Self {
        let http::request::Parts { headers, uri, extensions: values, .. } = request;
        let resume_after = headers.get(LAST_EVENT_ID).and_then(|id| id.to_str().ok()?.parse().ok());
        Self {
            caller: Caller::default(),
            tenant: String::new(),
            version,
            binding: Some(binding),
            extensions: read_extensions(&headers),
            headers,
            uri,
            deadline: None,
            resume_after,
            values,
        }
    }

    /// The headers that a client transport speaking `version` sends for this call.
    ///
    /// Those that describe one hop are left out, so a gateway can pass a context straight on.
    pub fn request_headers(&self, version: Version) -> Result<HeaderMap> {
        let mut headers = end_to_end(&self.headers);
        let name = HeaderValue::try_from(version.to_string());
        headers.insert(VERSION, name.map_err(|error| Error::invalid("A2A-Version", error))?);
        write_extensions(&mut headers, &self.extensions, version)?;
        if let Some(sequence) = self.resume_after {
            headers.insert(LAST_EVENT_ID, sequence.into());
        }
        Ok(headers)
    }

    /// A header's first value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A query parameter's first value.
    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        let mut pairs = form_urlencoded::parse(self.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The token of an `Authorization: Bearer` header.
    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
    }

    /// The `A2A-Version` header or query parameter, unless it is empty.
    pub fn requested_version(&self) -> Option<Cow<'_, str>> {
        let header = self.headers.get(VERSION).filter(|value| !value.is_empty());
        let header = header.map(|value| String::from_utf8_lossy(value.as_bytes()));
        header.or_else(|| self.query("A2A-Version")).filter(|text| !text.is_empty())
    }

    /// The other end of the connection, if the server recorded it.
    pub fn peer(&self) -> Option<&Peer> {
        self.values.get()
    }
}

/// Headers and queries may hold credentials, so they are left out.
impl std::fmt::Debug for CallContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CallContext")
            .field("caller", &self.caller.subject)
            .field("tenant", &self.tenant)
            .field("version", &self.version)
            .field("binding", &self.binding)
            .finish_non_exhaustive()
    }
}

/// What goes with every reply, stream and error. It is known before the first event.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ResponseMeta {
    /// The extensions that were activated.
    pub extensions: Vec<String>,
    /// HTTP headers or gRPC metadata.
    pub headers: HeaderMap,
}

impl ResponseMeta {
    /// The metadata of a response that a client transport has received.
    pub fn from_headers(headers: HeaderMap) -> Self {
        Self { extensions: read_extensions(&headers), headers }
    }

    /// The headers that a binding speaking `version` adds to its response.
    pub fn response_headers(&self, version: Version) -> HeaderMap {
        let mut headers = end_to_end(&self.headers);
        // Activated extensions came in a header, so they fit in one.
        _ = write_extensions(&mut headers, &self.extensions, version);
        headers
    }
}

/// A value with its [`ResponseMeta`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply<T> {
    /// The answer.
    pub value: T,
    /// What goes with it.
    pub meta: ResponseMeta,
}

impl<T> Reply<T> {
    /// A reply with no metadata.
    pub fn new(value: T) -> Self {
        Self::with_meta(value, ResponseMeta::default())
    }

    /// A reply with metadata.
    pub fn with_meta(value: T, meta: ResponseMeta) -> Self {
        Self { value, meta }
    }

    /// Changes the value and keeps the metadata.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reply<U> {
        Reply { value: change(self.value), meta: self.meta }
    }
}

fn read_extensions(headers: &HeaderMap) -> Vec<String> {
    let lists = headers.get_all(EXTENSIONS).into_iter().chain(headers.get_all(EXTENSIONS_0_3));
    let uris = lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    let mut seen = std::collections::BTreeSet::new();
    uris.map(str::trim).filter(|uri| !uri.is_empty() && seen.insert(*uri)).map(Into::into).collect()
}

fn write_extensions(headers: &mut HeaderMap, uris: &[String], version: Version) -> Result<()> {
    if !uris.is_empty() {
        let list = HeaderValue::try_from(uris.join(","));
        let list = list.map_err(|error| Error::invalid("A2A-Extensions", error))?;
        if version == Version::V0_3 {
            headers.insert(EXTENSIONS_0_3, list.clone());
        }
        headers.insert(EXTENSIONS, list);
    }
    Ok(())
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    use header::*;
    let of_one_hop = |name: &HeaderName| {
        [HOST, CONNECTION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE, EXPECT, DATE].contains(name)
            || [ACCEPT, ACCEPT_ENCODING, LAST_EVENT_ID].contains(name)
            || ["content-", "grpc-", "proxy-", "keep-alive"]
                .iter()
                .any(|p| name.as_str().starts_with(p))
    };
    let kept = headers.iter().filter(|(name, _)| !of_one_hop(name));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
