//! Calling an agent over JSON-RPC.

use std::sync::atomic::{AtomicU64, Ordering};

use a2akit_core::v03::Dialect;
use a2akit_core::*;
use a2akit_http::client::{Endpoint, Sender, within};
use http::{Method, StatusCode};
use jsonrpsee_types::{Id, TwoPointZero};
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
        Ok(Self { endpoint: Endpoint::new(sender, interface)?, next_id: AtomicU64::new(1) })
    }

    fn encode(&self, operation: Operation, params: impl serde::Serialize) -> Result<Vec<u8>> {
        #[derive(serde::Serialize)]
        struct Request<P> {
            jsonrpc: TwoPointZero,
            id: Id<'static>,
            method: Option<&'static str>,
            params: P,
        }
        let id = Id::Number(self.next_id.fetch_add(1, Ordering::Relaxed));
        let method = crate::method_name(operation, self.endpoint.version());
        let mut body = Vec::with_capacity(512);
        a2akit_http::write_json(&mut body, &Request { jsonrpc: TwoPointZero, id, method, params })?;
        Ok(body)
    }
}

#[async_trait]
impl A2aService for JsonRpcTransport {
    async fn call(&self, context: CallContext, mut call: Call) -> Result<Reply<Answer>> {
        let (operation, deadline) = (call.operation(), context.deadline);
        let old = self.endpoint.version() == Version::V0_3;
        self.endpoint.address(&mut call);
        let (path, body) = if old {
            let path = self.endpoint.tenant_path(call.tenant_mut())?;
            (path, self.encode(operation, Dialect::JsonRpc.write_call(call)?)?)
        } else {
            (String::new(), self.encode(operation, call)?)
        };
        let sent = self.endpoint.send(&context, operation, (Method::POST, &path, &[]), body);
        let received = within(deadline, sent).await?;
        if operation.is_streaming() {
            let events = received.events(deadline, move |status, frame| match old {
                true => Dialect::JsonRpc.read_event(result(status, frame)?),
                false => Endpoint::read_event(result(status, frame)?),
            });
            return Ok(events.await?.map(Answer::Stream));
        }
        let answer = received.decode(|status, body| match old {
            true => Dialect::JsonRpc.read_answer(operation, result(status, &body)?),
            false => Endpoint::read_answer(operation, result(status, &body)?),
        });
        within(deadline, answer).await
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.endpoint.card(context).await
    }
}

/// jsonrpsee's `Response` refuses an error with a member that it does not know.
#[derive(serde::Deserialize)]
struct Response<'a> {
    jsonrpc: Option<TwoPointZero>,
    #[serde(borrow, default, deserialize_with = "crate::present")]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// The JSON of a response's result, or its error. HTTP pairs it with its request, so the id is not
/// needed.
fn result(status: StatusCode, body: &[u8]) -> Result<&[u8]> {
    let foreign = || Endpoint::foreign_error(status, body);
    match serde_json::from_slice(body).map_err(|_| foreign())? {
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
        Response { jsonrpc: Some(TwoPointZero), .. } => Ok(b"null"),
        _ => Err(foreign()),
    }
}
