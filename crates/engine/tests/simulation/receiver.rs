//! Stands in for every webhook: it takes its time, fails now and then, and records what it gets.

use std::sync::Arc;

use a2akit_core::async_trait;
use a2akit_engine::store::Webhook;
use a2akit_engine::{ExecutorError, WebhookSender};
use rand::RngExt;

use crate::plan::task_number;
use crate::process::Process;
use crate::world::{World, sleep};

pub(crate) struct Receiver {
    pub(crate) world: Arc<World>,
    pub(crate) process: Arc<Process>,
}

#[async_trait]
impl WebhookSender for Receiver {
    async fn post(&self, webhook: &Webhook, body: Vec<u8>) -> Result<(), ExecutorError> {
        let Self { world, process } = self;
        process.halt_if_dead().await;
        let id = &webhook.config.id;
        let mut dice = world.dice(("webhook", id, world.now()));
        sleep(dice.random_range(1..30)).await;
        if dice.random_bool(0.05) {
            return Err("the request was lost".into());
        }
        world.tell(format_args!("{id} takes a notification from {process}"));
        world
            .record
            .lock()
            .task(task_number(id))
            .webhooks
            .entry(id.clone())
            .or_default()
            .received
            .push(body);
        process.halt_if_dead().await;
        if dice.random_bool(0.05) { Err("the answer was lost".into()) } else { Ok(()) }
    }
}
