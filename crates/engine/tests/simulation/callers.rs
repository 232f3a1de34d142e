//! The callers. Each has one task, which it begins and then acts on at times of its own, through
//! any replica. It does not wait for one call before the next, so they race.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    A2aService, CallContext, Caller, CancelTaskRequest, Error, ErrorKind, Event, EventStream,
    GetTaskRequest, Message, Result, SendMessageRequest, SendMessageResponse,
    SubscribeToTaskRequest, Task, TaskPushNotificationConfig, Version,
};
use a2akit_engine::store::TaskKey;
use a2akit_engine::{Engine, SignalError, Signaled};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use rand::RngExt;

use crate::cluster::Cluster;
use crate::plan::Tenant;
use crate::record::{TaskRecord, WebhookRecord};
use crate::world::{Dice, Millis, WEBHOOKS_PER_TASK, World, sleep};

/// The name of the header, and of the metadata, in which a call repeats its message's id.
pub(crate) const MESSAGE_HEADER: &str = "x-message";

/// No request goes here: each engine hands its notifications to a `Receiver`.
pub(crate) const WEBHOOK_HOST: &str = "127.0.0.1";

/// A host value that repeats the id of the call's message.
#[derive(Clone)]
pub(crate) struct Stamp(pub(crate) String);

pub(crate) fn subject(task: usize) -> &'static str {
    ["alice", "bob"][task % 2]
}

pub(crate) async fn converse(cluster: Arc<Cluster>, task: usize) {
    let mut dice = cluster.world.dice(("caller", task));
    // A run favours one tenant, so that its turns have to queue.
    let favourite = cluster.world.dice("tenant").random_range(0..3);
    let tenant = if dice.random_bool(0.6) { favourite } else { dice.random_range(0..3) };
    let conversation = Conversation { cluster: &cluster, task, tenant: Tenant::ALL[tenant] };

    let mut at = dice.random_range(0..2_500);
    let mut steps = Vec::new();
    for step in 0..dice.random_range(1..8) {
        steps.push(conversation.step(step, at));
        let longest_pause = if dice.random_bool(0.3) { 20 } else { 1_200 };
        at += dice.random_range(0..longest_pause);
    }
    join_all(steps).await;
}

struct Conversation<'a> {
    cluster: &'a Cluster,
    task: usize,
    tenant: Tenant,
}

impl Conversation<'_> {
    async fn step(&self, step: usize, at: Millis) {
        sleep(at).await;
        let task = self.task;
        let dice = &mut self.world().dice(("step", task, step));
        if step == 0 {
            return self.send(dice, &format!("t{task}.m0"), None).await;
        }
        // As if it had found the task by listing them.
        let listed = |it: &mut TaskRecord| it.key.clone().filter(|_| it.head().unwrap().listed);
        let Some(key) = self.note(listed) else { return };
        match dice.random_range(0..16) {
            0..6 => self.send(dice, &format!("t{task}.m{step}"), Some(key.id())).await,
            6..10 => {
                // The same id comes back in later steps, and twice at once.
                let id = format!("t{task}.s{}", dice.random_range(0..3));
                let twin = &mut self.world().dice(("twin", task, step));
                tokio::join!(biased; self.signal(dice, &key, &id), self.signal(twin, &key, &id));
            }
            10 | 11 => self.cancel(dice, key.id()).await,
            12 | 13 => self.subscribe(dice, key.id()).await,
            14 => self.get(dice, key.id()).await,
            _ => {
                let ids = (0..=WEBHOOKS_PER_TASK).map(|index| format!("t{task}.w{step}.{index}"));
                join_all(ids.map(|id| self.add_webhook(id, key.id()))).await;
            }
        }
    }

    /// With deduplication a caller may safely send again, and does so after an error.
    async fn send(&self, dice: &mut Dice, label: &str, task_id: Option<&str>) {
        let mut message = Message::user(label);
        message.message_id = label.into();
        message.task_id = task_id.map(String::from);
        let mut request = SendMessageRequest::from(message);
        request.metadata.insert(MESSAGE_HEADER.into(), label.into());
        let waits = dice.random_bool(0.6);
        request.configuration.return_immediately = !waits;

        let mut context = self.context(dice);
        context.caller.scopes = vec![label.into()];
        context.headers.insert(MESSAGE_HEADER, label.parse().unwrap());
        context.values.insert(Stamp(label.into()));
        if task_id.is_none() && dice.random_bool(0.4) {
            let webhook = self.webhook(&format!("t{}.w0", self.task), context.version);
            request.configuration.task_push_notification_config = Some(webhook);
        }

        let tries = if self.world().rules.deduplicate { 3 } else { 1 };
        for retries in 0..tries {
            let streams = dice.random_bool(0.5);
            let send = async |engine: Engine| {
                let (context, request) = (context.clone(), request.clone());
                if streams {
                    let stream = engine.send_streaming_message(context, request).await?.value;
                    self.note_accepted(label);
                    return self.read(stream).await;
                }
                let response = engine.send_message(context, request).await?.value;
                self.note_accepted(label);
                if let SendMessageResponse::Task(task) = response {
                    if waits && retries == 0 {
                        self.note(|record| record.answers.push(task.status.clone()));
                    }
                    self.note_snapshot(task);
                }
                Ok(())
            };
            let verb = if streams { "stream" } else { "send" };
            if self.call(dice, &format!("{verb} {label}"), send).await && dice.random_bool(0.9) {
                return;
            }
            sleep(dice.random_range(0..300)).await;
        }
    }

    async fn signal(&self, dice: &mut Dice, key: &TaskKey, id: &str) {
        let signal = async |engine: Engine| match engine.signal(key, id, &id).await {
            Ok(Signaled::Delivered) => {
                self.note(|task| task.accepted_signals.push(id.into()));
                Ok(())
            }
            Ok(_) | Err(SignalError::Ended(_)) => Ok(()),
            Err(error) => Err(Error::new(ErrorKind::Unavailable, error.to_string())),
        };
        if !self.call(dice, &format!("signal {id}"), signal).await {
            sleep(dice.random_range(0..300)).await;
            self.call(dice, &format!("signal {id} again"), signal).await;
        }
    }

    async fn cancel(&self, dice: &mut Dice, id: &str) {
        let context = self.context(dice);
        let cancel = async |engine: Engine| {
            self.note_snapshot(
                engine.cancel_task(context, CancelTaskRequest::new(id)).await?.value,
            );
            Ok(())
        };
        self.call(dice, &format!("cancel t{}", self.task), cancel).await;
    }

    async fn get(&self, dice: &mut Dice, id: &str) {
        let context = self.context(dice);
        let get = async |engine: Engine| {
            self.note_snapshot(engine.get_task(context, GetTaskRequest::new(id)).await?.value);
            Ok(())
        };
        self.call(dice, &format!("get t{}", self.task), get).await;
    }

    async fn subscribe(&self, dice: &mut Dice, id: &str) {
        let mut context = self.context(dice);
        context.resume_after = dice.random_bool(0.3).then(|| dice.random_range(1..5));
        let subscribe = async |engine: Engine| {
            let request = SubscribeToTaskRequest::new(id);
            self.read(engine.subscribe_to_task(context, request).await?.value).await
        };
        self.call(dice, &format!("subscribe to t{}", self.task), subscribe).await;
    }

    async fn add_webhook(&self, id: String, task_id: &str) {
        let dice = &mut self.world().dice(&id);
        let context = self.context(dice);
        let mut config = self.webhook(&id, context.version);
        config.task_id = task_id.into();
        let add = async |engine: Engine| {
            engine.create_push_config(context, config).await?;
            self.note(|task| task.promise_webhook(&id, task.log.len()));
            Ok(())
        };
        self.call(dice, &format!("add {id}"), add).await;
    }

    /// Makes a call through any replica, and now and then hangs up on it. True if it succeeded.
    async fn call(
        &self,
        dice: &mut Dice,
        what: &str,
        call: impl AsyncFnOnce(Engine) -> Result<()>,
    ) -> bool {
        let replica = self.cluster.any_replica(dice);
        let process = &replica.process;
        self.world().tell(format_args!("{process} is asked to {what}"));
        let patience = if dice.random_bool(0.1) { dice.random_range(0..100) } else { 1_000_000 };
        // A server closes the connection of a request that panics.
        let call = AssertUnwindSafe(call(replica.engine)).catch_unwind();
        let call = tokio::time::timeout(Duration::from_millis(patience), call);
        let failure = match process.while_alive(call).await {
            Some(Ok(Ok(Ok(())))) => return true,
            Some(Ok(Ok(Err(error)))) => format!("{:?}", error.kind()),
            Some(Ok(Err(_))) | None => "the connection broke".into(),
            Some(Err(_)) => "the caller hung up".into(),
        };
        self.world().tell(format_args!("{process} does not {what}: {failure}"));
        false
    }

    async fn read(&self, mut stream: EventStream) -> Result<()> {
        let index = self.note(|task| {
            task.streams.push(Vec::new());
            task.streams.len() - 1
        });
        let mut has_ended = false;
        while let Some(item) = stream.next().await {
            let item = item?;
            has_ended = item.last;
            if !matches!(*item.event, Event::Message(_)) {
                self.note(|task| task.streams[index].push(item));
            }
        }
        if !has_ended {
            self.world().violation(format!("lost: a stream of t{} stopped early", self.task));
        }
        Ok(())
    }

    fn context(&self, dice: &mut Dice) -> CallContext {
        let mut context = CallContext::default();
        context.tenant = self.tenant.name().into();
        context.caller = Caller::new(subject(self.task));
        context.version = if dice.random_bool(0.3) { Version::V0_3 } else { Version::V1_0 };
        context
    }

    fn webhook(&self, id: &str, version: Version) -> TaskPushNotificationConfig {
        let record = WebhookRecord { version, ..WebhookRecord::default() };
        self.note(|task| task.webhooks.insert(id.into(), record));
        let mut config = TaskPushNotificationConfig::new(format!("http://{WEBHOOK_HOST}/"));
        config.id = id.into();
        config
    }

    fn note_accepted(&self, label: &str) {
        self.note(|task| {
            task.accepted_messages.push(label.into());
            task.promise_webhook(&format!("t{}.w0", self.task), 0);
        });
    }

    fn note_snapshot(&self, snapshot: Task) {
        self.note(|task| task.snapshots.push(snapshot));
    }

    fn note<T>(&self, change: impl FnOnce(&mut TaskRecord) -> T) -> T {
        change(self.world().record.lock().task(self.task))
    }

    fn world(&self) -> &World {
        &self.cluster.world
    }
}
