//! Calling an agent over JSON-RPC.

use std::sync::atomic::{AtomicU64, Ordering};

use a2akit_core::tolerant::Excerpt;
use a2akit_core::{
    A2aService, AgentCard, AgentInterface, Answer, Bytes, Call, CallContext, Error, ErrorKind,
    Operation, Reply, Result, SendMessageConfiguration, StreamItem, async_trait, codec, json,
};
use a2akit_http::client::{Endpoint, Reader, Sender, within};
use http::{Method, StatusCode};
use serde_json::Value;
use serde_json::value::RawValue;

/// One JSON-RPC interface of an agent.
///
/// The context's deadline bounds a unary call or the opening of a stream. It never retries.
///
/// ```no_run
/// use a2akit_core::*;
/// use a2akit_jsonrpc::{JsonRpcTransport, Sender, discover};
///
/// # async fn call() -> Result<()> {
/// let (sender, context) = (Sender::new(Limits::default(), None)?, CallContext::default());
/// let card = discover(&sender, "http://127.0.0.1:9000", &context).await?.value.card;
/// let interface = select_interface(&card, &[Binding::JsonRpc], Version::ALL)?;
/// let agent = JsonRpcTransport::new(sender, interface)?;
/// println!("{}", agent.send_message(context, "hello".into()).await?.value.text());
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct JsonRpcTransport {
    endpoint: Endpoint,
    next_id: AtomicU64,
}

impl JsonRpcTransport {
    /// A transport for the interface's URL, version and tenant. It connects on the first call.
    pub fn new(sender: Sender, interface: &AgentInterface) -> Result<Self> {
        let endpoint = Endpoint::new(sender, interface, codec::for_json_rpc())?;
        Ok(Self { endpoint, next_id: AtomicU64::new(1) })
    }

    fn encode(&self, call: Call) -> Result<Vec<u8>> {
        let codec = self.endpoint.codec();
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let method = match &call {
            Call::Extension(request) => Value::from(request.method.as_str()),
            // A version that has no such method refuses to write the call.
            call => Value::from(codec.method(call.operation())),
        };
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{method},"params":"#);
        let mut body = start.into_bytes();
        if self.omits_output_modes(&call) {
            let mut params = Vec::new();
            codec.write_call(call, &mut params)?;
            let mut params: Value = json::from_slice(&params)?;
            params["configuration"]["acceptedOutputModes"] = Value::Array(Vec::new());
            a2akit_http::write_json(&mut body, &params)?;
        } else {
            codec.write_call(call, &mut body)?;
        }
        body.push(b'}');
        Ok(body)
    }

    /// Whether the call would have a `configuration` with no `acceptedOutputModes`, to which
    /// fasta2a answers 500. An empty list means the same.
    fn omits_output_modes(&self, call: &Call) -> bool {
        let (Call::SendMessage(send) | Call::SendStreamingMessage(send)) = call else {
            return false;
        };
        // 0.3 always writes one, to say whether the send blocks.
        let has_configuration = send.configuration != SendMessageConfiguration::default()
            || !self.endpoint.codec().conventions().is_model_json;
        has_configuration && send.configuration.accepted_output_modes.is_empty()
    }
}

#[async_trait]
impl A2aService for JsonRpcTransport {
    async fn call(&self, context: CallContext, mut call: Call) -> Result<Reply<Answer>> {
        let (operation, deadline) = (call.operation(), context.deadline);
        self.endpoint.address(&mut call);
        let path = match self.endpoint.codec().conventions().has_tenant_field {
            true => String::new(),
            false => self.endpoint.tenant_path(call.tenant_mut())?,
        };
        let body = self.encode(call)?;
        let sent = self.endpoint.send(&context, operation, (Method::POST, &path, &[]), body);
        let received = within(deadline, sent).await?;
        let reader = self.endpoint.reader_of(&received);
        if self.endpoint.is_stream(operation, &received)? {
            let read = move |status, frame: &[u8]| match result(status, frame) {
                Ok(json) => reader.event(json),
                Err(error) => read_bare_event(&reader, frame).unwrap_or(Err(error)),
            };
            return Ok(received.events(deadline, read).await?.map(Answer::Stream));
        }
        let read = |status: StatusCode, body: Bytes| match result(status, &body) {
            Ok(json) => reader.answer(operation, json),
            Err(error) if operation == Operation::SendMessage && status.is_success() => {
                read_bare_reply(&reader, &body).unwrap_or(Err(error))
            }
            Err(error) => Err(error),
        };
        within(deadline, received.decode_charged(read)).await
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.endpoint.card(context).await
    }
}

/// Some agents stream their events with no JSON-RPC response around them.
fn read_bare_event(reader: &Reader, frame: &[u8]) -> Option<Result<StreamItem>> {
    let Response { error: None, .. } = serde_json::from_slice(frame).ok()? else { return None };
    let item = reader.event(frame).ok()?;
    let fault = "an event outside a JSON-RPC response";
    Some(reader.tolerance().forgive(fault).map(|()| item))
}

/// The same, for the reply to a send.
fn read_bare_reply(reader: &Reader, body: &[u8]) -> Option<Result<Answer>> {
    let Response { error: None, .. } = serde_json::from_slice(body).ok()? else { return None };
    let answer = reader.answer(Operation::SendMessage, body).ok()?;
    Some(reader.tolerance().forgive("a reply outside a JSON-RPC response").map(|()| answer))
}

#[derive(serde::Deserialize)]
enum Protocol {
    #[serde(rename = "2.0")]
    Two,
}

#[derive(serde::Deserialize)]
struct Response<'a> {
    jsonrpc: Option<Protocol>,
    #[serde(borrow, default, deserialize_with = "crate::present")]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// The JSON of a response's result, or its error. HTTP pairs it with its request, so the id is not
/// needed.
fn result(status: StatusCode, body: &[u8]) -> Result<&[u8]> {
    let foreign = || Endpoint::foreign_error(status, body);
    let not_a_response = |cause: &str| match status.is_success() {
        true => {
            let problem =
                format!("not a JSON-RPC response: {cause:.200}; the agent sent: {}", Excerpt(body));
            Error::new(ErrorKind::InvalidAgentResponse, problem)
        }
        false => foreign(),
    };
    match serde_json::from_slice(body).map_err(|cause| not_a_response(&cause.to_string()))? {
        Response { error: Some(error), .. } => {
            let code = error["code"].as_i64().and_then(|code| code.try_into().ok());
            let code = code.ok_or_else(foreign)?;
            // A refusal's status says more than the general code that peers put beside it.
            let kind = match (status.as_u16(), ErrorKind::from_jsonrpc_code(code)) {
                (401 | 403 | 413 | 429, _) | (400.., None) => foreign().kind(),
                (_, kind) => kind.unwrap_or(ErrorKind::Internal),
            };
            let message = error["message"].as_str().unwrap_or_default();
            Err(Error::from_details(kind, message, &error["data"]).with_peer_code(code))
        }
        _ if !status.is_success() => Err(foreign()),
        Response { result: Some(result), .. } => Ok(result.get().as_bytes()),
        // Python leaves out a result that is null.
        Response { jsonrpc: Some(Protocol::Two), .. } => Ok(b"null"),
        _ => Err(not_a_response("it has no result")),
    }
}
