//! Sending a message (§3.1.1, §3.1.2): it begins a task, and the sender follows the task's log.

use std::sync::Arc;

use a2akit_core::*;
use uuid::Uuid;

use super::Op;
use super::accept::{Accepted, Incoming};
use crate::follow::{Follower, Until, only};
use crate::media;
use crate::run::Origin;
use crate::store::{Mark, TaskKey};

/// What a sender has once its message is committed.
#[allow(clippy::large_enum_variant, reason = "it lives only on the stack")]
enum Opened {
    /// Nothing more will come.
    Final(SendMessageResponse),
    /// The task, a cursor just after it, and which of its messages is the sender's.
    Running(Arc<Event>, Follower, u64),
}

impl Op<'_> {
    pub(super) async fn send(
        self,
        request: Box<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        let SendMessageConfiguration { history_length, return_immediately, .. } =
            request.configuration;
        let mut task = match self.open(request).await? {
            Opened::Final(SendMessageResponse::Task(task)) => task,
            Opened::Final(reply) => return Ok(reply),
            Opened::Running(first, ..) if return_immediately => beginning(first)?,
            Opened::Running(first, follower, message) => match follower.result() {
                Some(task) => task,
                None => follower.settle(beginning(first)?, message).await?,
            },
        };
        task.trim_history(history_length);
        Ok(task.into())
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
        Ok(match self.open(request).await? {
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

    async fn open(self, request: Box<SendMessageRequest>) -> Result<Opened> {
        let SendMessageRequest { message, configuration, metadata, .. } = *request;
        let engine = self.engine;
        if engine.stopped.is_cancelled() {
            return Err(crate::engine::shutting_down());
        }
        media::check_input(self.agent.card(), &message)?;
        let deduplicate = engine.settings.deduplicate;
        let key = match &message.task_id {
            Some(id) => self.key(id),
            None if deduplicate => self.key_of_message(&message.message_id),
            None => self.key(new_id()),
        };
        let webhook = match configuration.task_push_notification_config {
            Some(config) => {
                let field = "configuration.taskPushNotificationConfig.url";
                Some(Box::pin(self.webhook(config, &key, field)).await?)
            }
            None => None,
        };
        let watch = engine.watch(&key);
        let output_modes = configuration.accepted_output_modes;
        let follows_up = message.task_id.is_some();
        let incoming = Incoming {
            engine: engine.clone(),
            agent: self.agent,
            origin: Arc::new(Origin { context: self.context, output_modes, metadata }),
            watch: watch.clone(),
            message,
            webhook,
        };
        let accepted = if follows_up || deduplicate {
            // In a task of its own: a dropped connection must not part a commit from its turn.
            let accepting = tokio::spawn(engine.turns.track_future(incoming.commit_and_run()));
            accepting.await.map_err(|_| crate::engine::shutting_down())??
        } else {
            incoming.run_new()?;
            Accepted::FromStart
        };
        match accepted {
            Accepted::Settled(response) => Ok(Opened::Final(response)),
            Accepted::At { task, sequence, message } => {
                let follower = Follower::new(engine.clone(), watch, sequence);
                Ok(Opened::Running(Arc::new(task.into()), follower, message))
            }
            Accepted::FromStart => from_start(Follower::new(engine.clone(), watch, 0)).await,
        }
    }

    /// With the id made from the message's, the store itself refuses a second task for it.
    fn key_of_message(&self, message_id: &str) -> TaskKey {
        let name =
            format!("{:?}", (&self.context.tenant, &self.context.caller.subject, message_id));
        self.key(Uuid::new_v5(&Uuid::nil(), name.as_bytes()).to_string())
    }
}

fn beginning(first: Arc<Event>) -> Result<Task> {
    match Arc::unwrap_or_clone(first) {
        Event::Task(task) => Ok(task),
        _ => Err(Error::new(ErrorKind::Internal, "the task's log has no beginning")),
    }
}

/// Waits for the executor to show whether there is a task or a direct reply.
async fn from_start(mut follower: Follower) -> Result<Opened> {
    let first = follower.next().await?;
    if first.mark == Some(Mark::Provisional) {
        let second = follower.peek().await?;
        let reply = second.event.status().and_then(|status| status.message.as_ref());
        if let Some(reply) = reply.filter(|_| second.mark == Some(Mark::Reply)) {
            return Ok(Opened::Final(reply.clone().into()));
        }
    }
    Ok(Opened::Running(first.event, follower, 0))
}
