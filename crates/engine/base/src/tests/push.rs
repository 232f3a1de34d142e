//! Deliveries: what each version hears, and how they share the room.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::Instant;

use super::support::*;
use crate::store::{MemoryStore, Store, Webhook};
use crate::{ExecutorError, WebhookSender};

/// Port 1 never answers, and port 3 takes 10 ms. Every other port takes its notification.
struct Receivers(Heard<(Instant, Value)>);

#[async_trait]
impl WebhookSender for Receivers {
    async fn post(&self, webhook: &Webhook, body: Vec<u8>) -> Result<(), ExecutorError> {
        if webhook.config.url.ends_with(":1") {
            pass(10.0).await;
            return Err("it timed out".into());
        }
        if webhook.config.url.ends_with(":3") {
            pass(0.01).await;
        }
        self.0.push((Instant::now(), serde_json::from_slice(&body)?));
        Ok(())
    }
}

fn pushing(
    agent: Agent,
    store: Arc<dyn Store>,
    deduplicate: bool,
) -> (Sender, Heard<(Instant, Value)>) {
    let heard = Heard::new();
    let settings = Settings {
        deduplicate,
        allowed_webhook_hosts: vec!["127.0.0.1".parse().unwrap()],
        webhook_sender: Some(Arc::new(Receivers(heard.clone()))),
        ..Settings::default()
    };
    (Sender::of(&Engine::with_store(agent, store, settings)), heard)
}

fn with_webhook(message: impl Into<Message>, port: u16) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(message.into());
    let config = TaskPushNotificationConfig::new(format!("http://127.0.0.1:{port}"));
    request.configuration.task_push_notification_config = Some(config);
    request
}

fn in_0_3(mut sender: Sender) -> Sender {
    sender.context.version = Version::V0_3;
    sender
}

/// Sends `N` statuses for `status N`, or `N` chunks for `chunk N`, and then asks.
async fn chatty(request: Request, turn: Turn) -> crate::Result<Outcome> {
    let work = turn.start().await?;
    let text = request.text();
    let Some((kind, count)) = text.split_once(' ') else { return Ok(work.complete()) };
    let mut artifact = work.artifact("out");
    for _ in 0..count.parse::<u32>()? {
        match kind {
            "chunk" => artifact.append("x").await?,
            _ => work.status("progress").await?,
        }
        pass(0.001).await;
    }
    Ok(work.ask("more?"))
}

#[tokio::test(start_paused = true)]
async fn a_0_3_webhook_hears_each_state_as_it_was_in_bytes_that_follow_the_task() {
    let mut bytes = Vec::new();
    for text in ["status 100", "status 1000", "chunk 5000"] {
        let (sender, heard) = pushing(agent(chatty), Arc::new(MemoryStore::default()), false);
        let sender = in_0_3(sender);
        let asked = sender.call(with_webhook(text, 2)).await.unwrap();
        sender.send(to(&asked.as_task().unwrap().id, "done")).await;
        pass(10.0).await;
        let bodies = Vec::from_iter(heard.all().into_iter().map(|(_, body)| body));
        let mut states =
            Vec::from_iter(bodies.iter().map(|body| body["status"]["state"].as_str().unwrap()));
        assert_eq!(states.iter().filter(|state| **state == "completed").count(), 1);
        states.dedup();
        assert_eq!(states, ["submitted", "working", "input-required", "working", "completed"]);
        bytes.push(bodies.iter().map(|body| body.to_string().len()).sum::<usize>());
    }
    assert!(bytes[1] < 15 * bytes[0], "{bytes:?}");
}

#[tokio::test(start_paused = true)]
async fn with_deduplication_a_webhook_hears_of_its_task_first_and_of_no_direct_answer() {
    let (sender, heard) = pushing(agent(script), Arc::new(MemoryStore::default()), true);
    sender.call(with_webhook("reply", 2)).await.unwrap();
    sender.call(with_webhook("refuse", 2)).await.unwrap_err();
    sender.call(with_webhook("work", 2)).await.unwrap();
    pass(1.0).await;
    let kinds = heard
        .all()
        .into_iter()
        .map(|(_, body)| body.as_object().unwrap().keys().next().unwrap().clone());
    assert_eq!(Vec::from_iter(kinds), ["task", "statusUpdate", "statusUpdate"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_receiver_delays_no_other_callers_webhook_and_hardly_its_own_callers() {
    let (sender, heard) = pushing(agent(script), Arc::new(MemoryStore::default()), false);
    let noisy = sender.clone().subject("noisy");
    for _ in 0..3000 {
        noisy.call(with_webhook("work", 1)).await.unwrap();
    }
    for (sender, seconds) in [(sender.subject("quiet"), 0.1), (noisy, 10.0)] {
        pass(3.3).await;
        let before = heard.all().len();
        sender.call(with_webhook("work", 2)).await.unwrap();
        pass(seconds).await;
        assert_eq!(heard.all().len(), before + 3);
    }
}

#[tokio::test(start_paused = true)]
async fn racing_callers_cannot_pass_the_limit_on_push_configs() {
    let memory = Arc::<MemoryStore>::default();
    for store in [memory.clone() as Arc<dyn Store>, Link::without_queue(&memory)] {
        let (sender, _) = pushing(agent(script), store, false);
        let id = sender.submit("hold").await;
        let create = || {
            let mut config = TaskPushNotificationConfig::new("http://127.0.0.1:2");
            config.task_id.clone_from(&id);
            sender.engine.create_push_config(sender.context.clone(), config)
        };
        let follow_up = || {
            let mut request = with_webhook(to(&id, "more"), 2);
            request.configuration.return_immediately = true;
            sender.call(request)
        };
        let (created, sent) = tokio::join!(
            join_all((0..100).map(|_| create())),
            join_all((0..20).map(|_| follow_up()))
        );
        let accepted = created.iter().flatten().count() + sent.iter().flatten().count();
        let stored = memory.webhooks(&sender.key(&id)).await.unwrap().unwrap().len();
        assert!((1..=16).contains(&stored), "{stored}");
        assert_eq!(accepted, stored);
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_config_has_a_limit_on_its_size() {
    let (sender, _) = pushing(agent(script), Arc::new(MemoryStore::default()), false);
    for (bytes, expected) in [(31 << 10, Ok(())), (33 << 10, Err(ErrorKind::TooLarge))] {
        let mut request = with_webhook("work", 2);
        request.configuration.task_push_notification_config.as_mut().unwrap().token =
            Some("x".repeat(bytes));
        assert_eq!(sender.call(request).await.map(drop).map_err(|error| error.kind()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_notifications_slows_only_while_another_caller_makes_requests() {
    /// How many notifications go in a second, for this many webhooks of Alice's.
    async fn delivered(webhooks: usize, visitor: &str) -> usize {
        let (sender, heard) = pushing(agent(chatty), Arc::new(MemoryStore::default()), false);
        let visitor = Sender::of(&sender.engine).subject(visitor);
        let alice = sender.subject("alice");
        join_all((0..webhooks).map(|_| alice.call(with_webhook("status 150", 3)))).await;
        let before = heard.all().len();
        for _ in 0..10 {
            visitor.list().await;
            pass(0.1).await;
        }
        heard.all().len() - before
    }

    let (alone, beside_bob) = (delivered(20, "alice").await, delivered(20, "bob").await);
    assert!((alone / 8..alone / 3).contains(&beside_bob), "{beside_bob} of {alone}");
    assert_eq!(delivered(4, "bob").await, delivered(4, "alice").await);
}
