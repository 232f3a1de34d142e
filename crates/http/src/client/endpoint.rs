//! One interface of an agent, as a transport addresses it.

use a2akit_core::*;
use http::{HeaderValue, Method, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::{Received, Sender, join};

/// A [`Sender`] aimed at one URL, version and tenant.
#[derive(Clone)]
pub struct Endpoint {
    sender: Sender,
    url: Url,
    version: Version,
    tenant: String,
}

impl Endpoint {
    /// Checks the interface's URL and version.
    pub fn new(sender: Sender, interface: &AgentInterface) -> Result<Self> {
        let version = interface.protocol_version.parse()?;
        if !Version::ALL.contains(&version) {
            let problem = format!("this client does not speak A2A {version}");
            return Err(Error::new(ErrorKind::VersionNotSupported, problem));
        }
        let url = super::parse_url(&interface.url)?;
        Ok(Self { sender, url, version, tenant: interface.tenant.clone() })
    }

    /// The version spoken.
    pub fn version(&self) -> Version {
        self.version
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
        let mut headers = context.request_headers(self.version)?;
        let accept = if operation.is_streaming() { crate::EVENT_STREAM } else { crate::JSON };
        headers.insert(header::ACCEPT, HeaderValue::from_static(accept));
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(crate::JSON));
        }
        self.sender.send(method, url, headers, body.into()).await
    }

    /// Finds the public card from the interface's URL and tenant.
    pub async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        let url = join(&self.url, &self.tenant_path(&self.tenant)?);
        let found = super::discover(&self.sender, url.as_str(), &context).await?;
        Ok(found.map(|found| found.card))
    }

    /// Reads the 1.0 JSON of an answer. A card is read as leniently as the public one.
    pub fn read_answer(operation: Operation, json: &[u8]) -> Result<Answer> {
        match operation {
            Operation::GetExtendedAgentCard => Ok(Box::new(v03::read_card(json)?).into()),
            _ => Answer::from_json(operation, json),
        }
    }

    /// Reads the 1.0 JSON of a stream's item.
    pub fn read_event(json: &[u8]) -> Result<StreamItem> {
        let blame = |error: Error| Error::new(ErrorKind::InvalidAgentResponse, error.message());
        json::from_slice::<Event>(json).map(StreamItem::new).map_err(blame)
    }

    /// The error for a failure whose body is not the binding's, such as a proxy's page.
    pub fn foreign_error(status: StatusCode, body: &[u8]) -> Error {
        let kind = match status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => ErrorKind::MethodNotFound,
            _ if status.as_u16() < 400 => ErrorKind::InvalidAgentResponse,
            _ => ErrorKind::from_http_status(status.as_u16()),
        };
        let start = String::from_utf8_lossy(&body[..body.len().min(200)]);
        Error::new(kind, format!("the server answered {status} with {:?}", start.trim()))
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at A2A {}", super::sender::origin(&self.url), self.version)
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
