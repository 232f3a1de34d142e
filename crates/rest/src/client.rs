//! Calling an agent over HTTP+JSON.

use a2akit_core::codec::{self, Conventions};
use a2akit_core::{
    A2aService, AgentCard, AgentInterface, Answer, Call, CallContext, Error, ErrorKind, Event,
    Operation, Reply, Result, StreamItem, async_trait, json,
};
use a2akit_http::client::{Endpoint, Reader, Sender, encode_segment, within};
use http::{Method, StatusCode};
use serde_json::Value;

use crate::Options;

/// One HTTP+JSON interface of an agent.
///
/// The context's deadline bounds a unary call or the opening of a stream. It never retries, but
/// where servers disagree on the form of a request, a refusal of one form is followed by the other.
///
/// ```no_run
/// use a2akit_core::*;
/// use a2akit_rest::{RestTransport, Sender, discover};
///
/// # async fn call() -> Result<()> {
/// let (sender, context) = (Sender::new(Limits::default(), None)?, CallContext::default());
/// let card = discover(&sender, "http://127.0.0.1:9000", &context).await?.value.card;
/// let interface = select_interface(&card, &[Binding::Rest], Version::ALL)?;
/// let agent = RestTransport::new(sender, interface, Default::default())?;
/// println!("{}", agent.send_message(context, "hello".into()).await?.value.text());
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct RestTransport {
    endpoint: Endpoint,
}

struct Request {
    operation: Operation,
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    body: Vec<u8>,
}

impl RestTransport {
    /// A transport for the interface's URL, version and tenant. It connects on the first call.
    pub fn new(sender: Sender, interface: &AgentInterface, options: Options) -> Result<Self> {
        let codecs = codec::for_rest(options.python_bytes);
        Ok(Self { endpoint: Endpoint::new(sender, interface, codecs)? })
    }

    fn encode(&self, mut call: Call) -> Result<Request> {
        let codec = self.endpoint.codec();
        let conventions = codec.conventions();
        let operation = call.operation();
        let (method, path) = target(&call, conventions)?;
        let tenant = match call.tenant_mut().as_str() {
            "" => String::new(),
            tenant if conventions.has_tenant_field => encode_segment("tenant", tenant)?,
            tenant => self.endpoint.tenant_path(tenant)?,
        };
        let path = format!("{tenant}{}{path}", conventions.rest_prefix);
        let mut body = Vec::new();
        codec.write_call(call, &mut body)?;
        if method == Method::POST {
            return Ok(Request { operation, method, path, query: Vec::new(), body });
        }
        let query = parameters(&json::from_slice(&body)?);
        Ok(Request { operation, method, path, query, body: Vec::new() })
    }

    async fn send(&self, context: &CallContext, request: Request) -> Result<Reply<Answer>> {
        let Request { operation, method, path, query, body } = request;
        let deadline = context.deadline;
        let sent = self.endpoint.send(context, operation, (method, &path, &query), body);
        let received = within(deadline, sent).await?;
        let reader = self.endpoint.reader_of(&received);
        if self.endpoint.is_stream(operation, &received)? {
            let conventions = self.endpoint.codec().conventions();
            let read = move |status, frame: &[u8]| event(&reader, conventions, status, frame);
            return Ok(received.events(deadline, read).await?.map(Answer::Stream));
        }
        let answer = received.decode_charged(|status, body| {
            read_body(status, &body, |json| reader.answer(operation, json))
        });
        within(deadline, answer).await
    }
}

#[async_trait]
impl A2aService for RestTransport {
    async fn call(&self, context: CallContext, mut call: Call) -> Result<Reply<Answer>> {
        self.endpoint.address(&mut call);
        let request = self.encode(call)?;
        let other = other_form(&request, self.endpoint.codec().conventions());
        match (self.send(&context, request).await, other) {
            (Err(error), Some((refusal, request))) if error.kind() == refusal => {
                let second = self.send(&context, request).await;
                second.map_err(|second| if second.kind() == refusal { error } else { second })
            }
            (result, _) => result,
        }
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.endpoint.card(context).await
    }
}

fn target(call: &Call, conventions: &Conventions) -> Result<(Method, String)> {
    let task = |id| Ok::<_, Error>(format!("/tasks{}", encode_segment("id", id)?));
    let configs = |id| {
        Ok::<_, Error>(format!("/tasks{}/pushNotificationConfigs", encode_segment("taskId", id)?))
    };
    Ok(match call {
        Call::SendMessage(_) => (Method::POST, "/message:send".into()),
        Call::SendStreamingMessage(_) => (Method::POST, "/message:stream".into()),
        Call::GetTask(get) => (Method::GET, task(&get.id)?),
        Call::ListTasks(_) => (Method::GET, "/tasks".into()),
        Call::CancelTask(cancel) => (Method::POST, task(&cancel.id)? + ":cancel"),
        Call::SubscribeToTask(subscribe) => {
            let method = if conventions.is_model_json { Method::POST } else { Method::GET };
            (method, task(&subscribe.id)? + ":subscribe")
        }
        Call::CreateTaskPushNotificationConfig(config) => (Method::POST, configs(&config.task_id)?),
        Call::ListTaskPushNotificationConfigs(list) => (Method::GET, configs(&list.task_id)?),
        Call::GetTaskPushNotificationConfig(get) => {
            let id = conventions.no_config_id.filter(|_| get.id.is_empty()).unwrap_or(&get.id);
            (Method::GET, configs(&get.task_id)? + &encode_segment("id", id)?)
        }
        Call::DeleteTaskPushNotificationConfig(delete) => {
            (Method::DELETE, configs(&delete.task_id)? + &encode_segment("id", &delete.id)?)
        }
        Call::GetExtendedAgentCard(_) => (Method::GET, conventions.extended_card_path.into()),
        Call::Extension(request) => {
            let segments = request.method.split('/').map(|name| encode_segment("method", name));
            let name = segments.collect::<Result<String>>()?;
            (Method::POST, format!("/{}{}", crate::EXTENSION, name.trim_start_matches('/')))
        }
        _ => {
            let problem = format!("HTTP+JSON has no route for {}", call.operation());
            return Err(Error::new(ErrorKind::UnsupportedOperation, problem));
        }
    })
}

/// The fields that are not in the path (§11.5).
fn parameters(request: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let fields = request.as_object().into_iter().flatten();
    let fields = fields.filter(|(name, _)| !matches!(name.as_str(), "id" | "taskId" | "tenant"));
    fields.map(|(name, value)| (name.clone(), text(value))).collect()
}

/// The form that other servers take, and the refusal that calls for it.
fn other_form(request: &Request, conventions: &Conventions) -> Option<(ErrorKind, Request)> {
    let operation = request.operation;
    let (refusal, method, body) = match operation {
        // The schema says GET, and the prose POST.
        Operation::SubscribeToTask => {
            let other = if request.method == Method::GET { Method::POST } else { Method::GET };
            (ErrorKind::MethodNotFound, other, Vec::new())
        }
        // Python takes the whole request, and JS only its `config`.
        Operation::CreateTaskPushNotificationConfig if !conventions.is_model_json => {
            let whole: Value = serde_json::from_slice(&request.body).ok()?;
            (ErrorKind::InvalidParams, Method::POST, whole["config"].to_string().into())
        }
        _ => return None,
    };
    let path = request.path.clone();
    Some((refusal, Request { operation, method, path, query: Vec::new(), body }))
}

fn event(
    reader: &Reader,
    conventions: &Conventions,
    status: StatusCode,
    frame: &[u8],
) -> Result<StreamItem> {
    let item = read_body(status, frame, |json| reader.event(json))?;
    if !conventions.has_error_frames
        && let Event::StatusUpdate(update) = &*item.event
        && let Some(json) = update.metadata.get(crate::STREAM_ERROR)
        && let Some(error) = read_error(status, json)
    {
        return Err(error);
    }
    Ok(item)
}

/// Even under a status of 200, a body that cannot be read may be an error.
fn read_body<T>(
    status: StatusCode,
    body: &[u8],
    read: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let value = match status.is_success() {
        true => read(body),
        false => Err(Endpoint::foreign_error(status, body)),
    };
    let sent = || read_error(status, &serde_json::from_slice(body).ok()?);
    value.map_err(|unreadable| sent().unwrap_or(unreadable))
}

/// Reads a `google.rpc.Status`, or what 0.3 servers send: a `message`, perhaps with a JSON-RPC code.
fn read_error(status: StatusCode, json: &Value) -> Option<Error> {
    let error = json.get("error").filter(|error| error.is_object()).unwrap_or(json);
    let message = error["message"].as_str().or(json["error"].as_str())?;
    let code = error["code"].as_i64().and_then(|code| i32::try_from(code).ok());
    // Inside a stream, only the body has the status.
    let stated = code.and_then(|code| u16::try_from(code).ok()).filter(|_| status.is_success());
    let kind = code.and_then(ErrorKind::from_jsonrpc_code).unwrap_or_else(|| {
        match stated.unwrap_or(status.as_u16()) {
            405 => ErrorKind::MethodNotFound,
            // What this error was before 1.0.1.
            409 => ErrorKind::TaskNotCancelable,
            status => ErrorKind::from_http_status(status),
        }
    });
    let error = Error::from_details(kind, message, error.get("details").unwrap_or(&error["data"]));
    Some(code.into_iter().fold(error, Error::with_peer_code))
}
