//! Methods that an agent adds to the protocol's, each as part of an extension (§4.6).

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use a2akit_core::{
    AgentExtension, CallContext, Caller, Error, ErrorKind, ExtensionRequest, Metadata, codec, json,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::executor::Refusal;
use crate::shared::Shared;
use crate::{Agent, Engine, ExecutorError, Result};

type Handler = dyn Fn(Metadata, MethodCall) -> BoxFuture<'static, Result<Value>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Method {
    /// The URI of the extension that it belongs to.
    extension: String,
    handler: Arc<Handler>,
}

/// What the handler of an [agent's own method](Agent::method) knows besides its params.
pub struct MethodCall {
    context: CallContext,
    engine: Engine,
}

impl MethodCall {
    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.context.caller
    }

    /// The call's tenant, headers, active extensions and version.
    pub fn context(&self) -> &CallContext {
        &self.context
    }

    /// The engine. Call it with this [context](Self::context) to read tasks as the caller.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }
}

impl fmt::Debug for MethodCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MethodCall").field("context", &self.context).finish_non_exhaustive()
    }
}

impl Agent {
    /// Adds a method, served on JSON-RPC and HTTP+JSON to callers who ask for `extension`. The card
    /// lists that extension. A call passes the same checks as any operation before `handler` runs.
    ///
    /// Params that do not fit `P` are invalid params, with their path. As for an executor, the
    /// caller sees only a [refusal](ExecutorError::refuse): any other error goes to the log.
    ///
    /// ```
    /// # use a2akit_core::AgentCard;
    /// # use a2akit_engine_base::*;
    /// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
    /// #[derive(serde::Deserialize)]
    /// struct Sum {
    ///     terms: Vec<f64>,
    /// }
    ///
    /// async fn add(sum: Sum, _: MethodCall) -> Result<f64> {
    ///     Ok(sum.terms.iter().sum())
    /// }
    ///
    /// let agent = Agent::new(AgentCard::new("Hello", "Greets you"), hello)
    ///     .method("https://example.com/ext/sums/v1", "sums/add", add);
    /// ```
    pub fn method<P, R, F, Fut>(self, extension: &str, name: &str, handler: F) -> Self
    where
        P: DeserializeOwned + Send,
        R: Serialize,
        F: FnOnce(P, MethodCall) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<R>> + Send,
    {
        let untyped = move |params: Metadata, call| {
            let handler = handler.clone();
            let answer = async move {
                let params = json::from_value(params.into()).map_err(ExecutorError::refuse)?;
                Ok(serde_json::to_value(handler(params, call).await?)?)
            };
            answer.boxed()
        };
        let method = Method { extension: extension.into(), handler: Arc::new(untyped) };
        self.with(|parts| {
            let declared = &mut parts.card.capabilities.extensions;
            if declared.iter().all(|it| it.uri != extension) {
                declared.push(AgentExtension::new(extension));
            }
            parts.methods.insert(name.into(), method);
        })
    }
}

impl Method {
    /// Why no client could call it under this name, if none could.
    pub(crate) fn flaw(&self, name: &str) -> Option<String> {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
        let is_uri_byte = |byte: u8| byte.is_ascii_graphic() && byte != b',';
        let problem = if !name.starts_with(char::is_alphabetic) || !name.bytes().all(is_name_byte) {
            "must start with a letter, and have only letters, digits and / . _ -"
        } else if codec::choose_by_method(codec::for_json_rpc(), name, None).is_some() {
            "is one of the protocol's own"
        } else if self.extension.is_empty() || !self.extension.bytes().all(is_uri_byte) {
            "needs the URI of its extension, with no space or comma"
        } else {
            return None;
        };
        Some(format!("its method {name:?} {problem}"))
    }
}

/// Runs a call that has been admitted, for at most the agent's timeout.
pub(crate) async fn run(
    shared: &Arc<Shared>,
    agent: &Agent,
    context: CallContext,
    request: ExtensionRequest,
) -> Result<Value, Error> {
    let name = &request.method;
    let Some(method) = agent.0.methods.get(name) else {
        let problem = format!("no method is named {name:.100}");
        return Err(Error::new(ErrorKind::MethodNotFound, problem));
    };
    if !context.extensions.contains(&method.extension) {
        let problem = format!("{name} needs {} in the A2A-Extensions header", method.extension);
        return Err(Error::new(ErrorKind::MethodNotFound, problem));
    }
    let engine = Engine { shared: shared.clone() };
    let answer = (method.handler)(request.params, MethodCall { context, engine });
    let answer = AssertUnwindSafe(answer).catch_unwind();
    let outcome = match agent.0.timeout {
        None => answer.await,
        Some(limit) => tokio::time::timeout(limit, answer).await.map_err(|_| {
            Error::new(ErrorKind::Timeout, format!("{name} ran for longer than {limit:?}"))
        })?,
    };
    let outcome = outcome.unwrap_or_else(|panic| Err(ExecutorError::of_panic(&*panic)));
    outcome.map_err(|error| for_caller(&error, agent, name))
}

fn for_caller(error: &ExecutorError, agent: &Agent, name: &str) -> Error {
    if let Some(Refusal(refusal)) = error.find() {
        return refusal.clone();
    }
    tracing::warn!(method = name, %error, "a method failed");
    let cause = if agent.0.reveals_errors { format!(": {error}") } else { String::new() };
    Error::new(ErrorKind::Internal, format!("{name} failed{cause}"))
}
