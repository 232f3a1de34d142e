//! What an engine's push deliveries share.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::address::{AddressPolicy, REFUSED};
use super::giving_way::GivingWay;
use crate::store::Webhook;
use crate::{ExecutorError, Settings};

/// Delivers notifications.
#[async_trait]
pub trait WebhookSender: Send + Sync + 'static {
    /// Delivers one.
    async fn post(&self, webhook: &Webhook, body: Vec<u8>) -> Result<(), ExecutorError>;
}

pub(crate) struct Webhooks {
    sender: Option<Arc<dyn WebhookSender>>,
    /// Told when a webhook may have something to deliver, or room to deliver it.
    pub(crate) due: Arc<Notify>,
    policy: AddressPolicy,
    pub(in crate::background) deliveries: TaskTracker,
    pub(super) giving_way: GivingWay,
}

impl Webhooks {
    pub(crate) fn new(settings: &Settings) -> Self {
        let deliveries = TaskTracker::new();
        // Closed, its `wait` ends whenever it is empty.
        deliveries.close();
        let policy = AddressPolicy(settings.allowed_webhook_hosts.as_slice().into());
        let sender = settings.webhook_sender.clone();
        #[cfg(feature = "full")]
        let sender = sender.or_else(|| {
            Some(Arc::new(super::http::HttpSender::new(policy.clone(), settings.webhook_timeout)))
        });
        Self { sender, due: Arc::default(), policy, deliveries, giving_way: GivingWay::new() }
    }

    /// Why a URL may not be registered. A name that does not resolve yet may.
    pub(crate) async fn check(&self, url: &str) -> Result<(), String> {
        let url = self.policy.parse(url)?;
        let Some(name) = url.domain() else { return Ok(()) };
        match tokio::time::timeout(Duration::from_secs(2), self.policy.lookup(name)).await {
            Ok(Ok(permitted)) if permitted.is_empty() => Err(REFUSED.into()),
            _ => Ok(()),
        }
    }

    /// Waits until no delivery is under way.
    pub(crate) async fn quiet(&self) {
        self.deliveries.wait().await;
    }

    pub(super) async fn post(&self, webhook: &Webhook, body: Vec<u8>) -> Result<(), ExecutorError> {
        let sender = self.sender.as_ref().ok_or("this server is built without push delivery")?;
        sender.post(webhook, body).await
    }
}
