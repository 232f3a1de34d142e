//! One interface of an agent, as a transport addresses it.

use a2akit_core::codec::{self, Codec};
use a2akit_core::tolerant::{self, Excerpt, Tolerance};
use a2akit_core::{
    AgentCard, AgentInterface, Answer, Call, CallContext, Error, ErrorKind, Intake, Operation,
    Reply, Result, StreamItem, Version,
};
use http::{HeaderValue, Method, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::{Received, Sender, join};

/// A [`Sender`] aimed at one URL, version and tenant.
#[derive(Clone)]
pub struct Endpoint {
    sender: Sender,
    url: Url,
    codec: Codec,
    tenant: String,
}

impl Endpoint {
    /// Checks the interface's URL, and picks the codec of its version.
    pub fn new(sender: Sender, interface: &AgentInterface, codecs: &[Codec]) -> Result<Self> {
        let version = interface.protocol_version.parse()?;
        let codec = codec::find(codecs, version).ok_or_else(|| {
            let problem = format!("this client does not speak A2A {version}");
            Error::new(ErrorKind::VersionNotSupported, problem)
        })?;
        let url = super::parse_url(&interface.url)?;
        Ok(Self { sender, url, codec, tenant: interface.tenant.clone() })
    }

    /// The version spoken.
    pub fn version(&self) -> Version {
        self.codec.version()
    }

    /// The codec of that version.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// What reads this endpoint's replies.
    pub fn reader(&self) -> Reader {
        Reader { codec: self.codec, tolerance: self.sender.tolerance.clone() }
    }

    /// The same, for a reply that may be charged to a turn's caller.
    #[doc(hidden)]
    pub fn reader_of(&self, received: &Received) -> Reader {
        Reader { codec: self.codec, tolerance: self.sender.tolerance.paid_by(&received.intake) }
    }

    /// Whether `received` is to be read as a stream. Some agents stream even to a plain send.
    pub fn is_stream(&self, operation: Operation, received: &Received) -> Result<bool> {
        let is_unasked = operation == Operation::SendMessage && received.is_event_stream();
        if is_unasked {
            self.sender.tolerance.forgive("a stream in answer to a plain send")?;
        }
        Ok(is_unasked || operation.is_streaming())
    }

    /// Gives the call the interface's tenant, if it has one.
    pub fn address(&self, call: &mut Call) {
        if !self.tenant.is_empty() {
            call.tenant_mut().clone_from(&self.tenant);
        }
    }

    /// `/{tenant}`, unless it is empty or the URL ends with it already. This is the only place that
    /// 0.3 has for a tenant.
    pub fn tenant_path(&self, tenant: &str) -> Result<String> {
        if tenant.is_empty() {
            return Ok(String::new());
        }
        let path = encode_segment("tenant", tenant)?;
        Ok(if self.url.path().trim_end_matches('/').ends_with(&path) { "".into() } else { path })
    }

    /// Sends a request to `path` under the URL. An empty `body` is none.
    pub async fn send(
        &self,
        context: &CallContext,
        operation: Operation,
        (method, path, query): (Method, &str, &[(String, String)]),
        body: Vec<u8>,
    ) -> Result<Received> {
        let mut url = if path.is_empty() { self.url.clone() } else { join(&self.url, path) };
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let mut headers = context.request_headers(self.version())?;
        let accept = if operation.is_streaming() { crate::EVENT_STREAM } else { crate::JSON };
        headers.insert(header::ACCEPT, HeaderValue::from_static(accept));
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(crate::JSON));
        }
        self.sender.send(method, url, headers, body.into(), Intake::of(&context.values)).await
    }

    /// Finds the public card from the interface's URL and tenant.
    pub async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        let url = join(&self.url, &self.tenant_path(&self.tenant)?);
        let found = super::discover(&self.sender, url.as_str(), &context).await?;
        Ok(found.map(|found| found.card))
    }

    /// The error for a failure whose body is not the binding's, such as a proxy's page.
    pub fn foreign_error(status: StatusCode, body: &[u8]) -> Error {
        let kind = match status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => ErrorKind::MethodNotFound,
            _ if status.as_u16() < 400 => ErrorKind::InvalidAgentResponse,
            _ => ErrorKind::from_http_status(status.as_u16()),
        };
        match body.trim_ascii() {
            [] => Error::new(kind, format!("the server answered {status} with no body")),
            body => Error::new(kind, format!("the server answered {status}: {}", Excerpt(body))),
        }
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at A2A {}", super::sender::origin(&self.url), self.version())
    }
}

/// Reads the JSON of replies tolerantly.
#[derive(Clone, Debug)]
pub struct Reader {
    codec: Codec,
    tolerance: Tolerance,
}

impl Reader {
    /// Reads the answer to an operation that does not stream.
    pub fn answer(&self, operation: Operation, json: &[u8]) -> Result<Answer> {
        tolerant::read_answer(self.codec, operation, json, &self.tolerance)
    }

    /// Reads a stream's item.
    pub fn event(&self, json: &[u8]) -> Result<StreamItem> {
        tolerant::read_event(self.codec, json, &self.tolerance)
    }

    /// What decides on faults that only the binding can see.
    pub fn tolerance(&self) -> &Tolerance {
        &self.tolerance
    }
}

/// A slash and then `value`, which is `field`, percent-encoded so that it stays one segment.
pub fn encode_segment(field: &str, value: &str) -> Result<String> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    match value {
        "" => Err(Error::invalid(field, "is required")),
        "." | ".." => Err(Error::invalid(field, "cannot be sent in a path")),
        _ => Ok(format!("/{}", utf8_percent_encode(value, RESERVED))),
    }
}
