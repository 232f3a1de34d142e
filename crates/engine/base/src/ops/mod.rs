//! The eleven operations, for a call whose agent and caller are known.

mod accept;
mod cancel;
mod escaped_characters;
mod follow_up;
mod ids;
mod push_configs;
mod send;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Account, AgentCard, Answer, Call, CallContext, Error, ErrorKind, Result};

pub(crate) use self::cancel::{Ended, cancel_for_operator, not_cancelable};
use crate::shared::Shared;
use crate::store::TaskKey;
use crate::{Agent, methods};

/// How often a commit is decided again. Each refusal means that someone else made progress.
pub(crate) const TRIES: usize = 64;

/// One admitted call.
struct Op<'a> {
    engine: &'a Arc<Shared>,
    agent: Agent,
    /// Boxed, like the request of a send: each future on the way would hold and copy it.
    context: Box<CallContext>,
    /// The caller's.
    account: Account,
    /// What the binding has charged for the request, which it holds until the call is answered.
    request_bytes: u64,
}

pub(crate) async fn run(
    engine: &Arc<Shared>,
    agent: Agent,
    context: Box<CallContext>,
    account: Account,
    call: Box<Call>,
    request_bytes: u64,
) -> Result<Answer> {
    check_capabilities(agent.card(), &context, &call)?;
    call.validate()?;
    let op = Op { engine, agent, context, account, request_bytes };
    match *call {
        Call::SendMessage(request) => op.send(Box::new(request)).await.map(Answer::from),
        Call::SendStreamingMessage(request) => {
            op.send_streaming(Box::new(request)).await.map(Answer::from)
        }
        // Boxed, so that the future of a send, which is made far more often, stays small.
        call => Box::pin(op.other(call)).await,
    }
}

impl Op<'_> {
    async fn other(self, call: Call) -> Result<Answer> {
        Ok(match call {
            Call::GetTask(request) => self.get(request).await?.into(),
            Call::ListTasks(request) => self.list(request).await?.into(),
            Call::CancelTask(request) => self.cancel(request).await?.into(),
            Call::SubscribeToTask(request) => self.subscribe(request).await?.into(),
            Call::CreateTaskPushNotificationConfig(config) => {
                self.create_config(config).await?.into()
            }
            Call::GetTaskPushNotificationConfig(request) => self.get_config(request).await?.into(),
            Call::ListTaskPushNotificationConfigs(request) => {
                self.list_configs(request).await?.into()
            }
            Call::DeleteTaskPushNotificationConfig(request) => {
                self.delete_config(request).await?.into()
            }
            Call::GetExtendedAgentCard(_) => self.extended_card()?.into(),
            Call::Extension(request) => {
                methods::run(self.engine, &self.agent, *self.context, request).await?.into()
            }
            call => return Err(unsupported(format!("{} is not supported", call.operation()))),
        })
    }

    fn extended_card(&self) -> Result<Box<AgentCard>> {
        let extend = self.agent.0.extend_card.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::ExtendedAgentCardNotConfigured, "no extended card is configured")
        })?;
        Ok(Box::new(extend(self.agent.card().clone(), &self.context.caller)))
    }

    fn key(&self, id: impl AsRef<str>) -> TaskKey {
        TaskKey::new(&self.context.tenant, &self.context.caller.subject, id)
    }
}

/// §3.3.4.
fn check_capabilities(card: &AgentCard, context: &CallContext, call: &Call) -> Result<()> {
    let capabilities = &card.capabilities;
    let uses_push = match call {
        Call::SendMessage(request) | Call::SendStreamingMessage(request) => {
            request.configuration.task_push_notification_config.is_some()
        }
        Call::CreateTaskPushNotificationConfig(_)
        | Call::GetTaskPushNotificationConfig(_)
        | Call::ListTaskPushNotificationConfigs(_)
        | Call::DeleteTaskPushNotificationConfig(_) => true,
        Call::GetExtendedAgentCard(_) if capabilities.extended_agent_card != Some(true) => {
            return Err(unsupported("this agent has no extended card".into()));
        }
        _ => false,
    };
    if call.operation().is_streaming() && capabilities.streaming != Some(true) {
        return Err(unsupported("this agent does not stream".into()));
    }
    if uses_push && capabilities.push_notifications != Some(true) {
        let problem = "this agent does not send push notifications";
        return Err(Error::new(ErrorKind::PushNotificationNotSupported, problem));
    }
    let mut required = capabilities.extensions.iter().filter(|extension| extension.required);
    required.find(|extension| !context.extensions.contains(&extension.uri)).map_or(
        Ok(()),
        |missing| {
            let problem =
                format!("this agent requires {} in the A2A-Extensions header", missing.uri);
            Err(Error::new(ErrorKind::ExtensionSupportRequired, problem))
        },
    )
}

/// The error for a task that others changed each time it was about to be.
pub(crate) fn contended() -> Error {
    let problem = "the task kept changing while this call was being applied";
    Error::new(ErrorKind::RateLimited, problem).with_retry_after(Duration::from_secs(1))
}

fn unsupported(problem: String) -> Error {
    Error::new(ErrorKind::UnsupportedOperation, problem)
}
