//! Sending a message (§3.1.1, §3.1.2): it begins a task, and the sender follows the task's log.

use std::sync::Arc;

use a2akit_core::{
    ContentSize, Event, EventStream, Result, SendMessageRequest, SendMessageResponse, new_id,
};

use super::accept::{Accepted, Incoming};
use super::{Op, ids};
use crate::follow::{Follower, Until, beginning, direct_answer, only};
use crate::media;
use crate::run::Origin;
use crate::shared::shutting_down;
use crate::store::Mark;

/// What a sender has once its message is committed.
#[allow(clippy::large_enum_variant, reason = "it lives only on the stack")]
enum Opened {
    /// Nothing more will come.
    Final(SendMessageResponse),
    /// The task, a cursor just after it, and which of its messages is the sender's.
    Running(Arc<Event>, Follower, u64),
}

#[derive(PartialEq)]
enum Answering {
    Once,
    Stream,
}

impl Op<'_> {
    pub(super) async fn send(
        self,
        request: Box<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        let history_length = request.configuration.history_length;
        let returns_at_once = request.configuration.return_immediately;
        let mut response = match self.open(request, Answering::Once).await? {
            Opened::Final(response) => response,
            Opened::Running(first, ..) if returns_at_once => beginning(first)?.into(),
            Opened::Running(first, follower, message) => match follower.result() {
                Some(task) => task.into(),
                None => Box::pin(follower.settle(first, message)).await?,
            },
        };
        if let SendMessageResponse::Task(task) = &mut response {
            task.trim_history(history_length);
        }
        Ok(response)
    }

    pub(super) async fn send_streaming(
        self,
        request: Box<SendMessageRequest>,
    ) -> Result<EventStream> {
        let history_length = request.configuration.history_length;
        let trim = |event: &mut Event| {
            if let Event::Task(task) = event {
                task.trim_history(history_length);
            }
        };
        Ok(match self.open(request, Answering::Stream).await? {
            Opened::Final(response) => {
                let mut event = response.into();
                trim(&mut event);
                only(event, None)
            }
            Opened::Running(mut first, follower, message) => {
                if history_length.is_some() {
                    trim(Arc::make_mut(&mut first));
                }
                follower.stream(first, Until::Answered(message))
            }
        })
    }

    async fn open(self, request: Box<SendMessageRequest>, answering: Answering) -> Result<Opened> {
        let SendMessageRequest { message, configuration, metadata, .. } = *request;
        let engine = self.engine;
        if engine.stopped.is_cancelled() {
            return Err(shutting_down());
        }
        if let Some(refusal) = &self.agent.0.refusal {
            return Err(refusal.clone());
        }
        if !self.agent.0.accepts_any_media {
            media::check_input(self.agent.card(), &message)?;
        }
        self.agent.check_skill_input(&message)?;
        let id_of_message = || {
            ids::of_message(&self.context.tenant, &self.context.caller.subject, &message.message_id)
        };
        let key = match &message.task_id {
            Some(id) => self.key(id),
            // With the id made from the message's, the store itself refuses a second task for it.
            None if engine.settings.deduplicate => self.key(id_of_message()),
            None => self.key(new_id()),
        };
        let webhook = match configuration.task_push_notification_config {
            Some(config) => {
                let field = "configuration.taskPushNotificationConfig.url";
                // So a send that is tried again adds no second webhook.
                Some(Box::pin(self.webhook(config, &key, field, id_of_message)).await?)
            }
            None => None,
        };
        let output_modes = configuration.accepted_output_modes;
        let mut origin = Origin::new(&self.account, self.context, output_modes, metadata)?;
        origin.streams = answering == Answering::Stream;
        origin.returns_at_once = configuration.return_immediately && !origin.streams;

        let watch = engine.watch(&key);
        let incoming = Incoming {
            engine: engine.clone(),
            agent: self.agent,
            call_bytes: self.request_bytes + origin.charged_bytes(),
            origin: Arc::new(origin),
            watch: watch.clone(),
            message_size: message.content_size(),
            message,
            webhook,
            history_length: configuration.history_length,
        };
        let accepted = incoming.accept().await?;
        match accepted {
            Accepted::Settled(response) => Ok(Opened::Final(response)),
            Accepted::At { task, sequence, message } => {
                let follower = Follower::new(engine.clone(), watch, sequence);
                Ok(Opened::Running(Arc::new(task.into()), follower, message))
            }
            Accepted::FromStart => from_start(Follower::new(engine.clone(), watch, 0)).await,
        }
    }
}

/// Waits for the executor to show whether there is a task or a direct answer.
async fn from_start(mut follower: Follower) -> Result<Opened> {
    let first = follower.next().await?;
    if first.mark == Some(Mark::Provisional)
        && let Some(answer) = direct_answer(follower.peek().await?)
    {
        return answer.map(Opened::Final);
    }
    Ok(Opened::Running(first.event, follower, 0))
}
