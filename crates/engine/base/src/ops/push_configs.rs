//! The four operations on push configs (§3.1.7 to §3.1.10).

use a2akit_core::{
    DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Result, TaskPushNotificationConfig, Version, Weight,
    new_id,
};

use super::Op;
use crate::shared::Shared;
use crate::store::{TaskKey, Webhook, WebhookPut};

/// The most that a push config may hold, which leaves room for the largest JWTs.
const CONFIG_BYTES: u64 = 32 << 10;

impl Op<'_> {
    pub(super) async fn create_config(
        &self,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig> {
        let key = self.key(&config.task_id);
        self.engine.peek_listed(&key).await?;
        let webhook = self.webhook(config, &key, "url", new_id).await?;
        self.engine.put_webhook(&key, &webhook).await?;
        Ok(without_secrets(webhook))
    }

    pub(super) async fn get_config(
        &self,
        request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig> {
        // Only in 0.3 may a get name no config.
        if request.id.is_empty() && self.context.version != Version::V0_3 {
            return Err(Error::invalid("id", "is required"));
        }
        let mut configs = self.configs(&self.key(request.task_id)).await?.into_iter();
        let found = configs.find(|it| request.id.is_empty() || it.config.id == request.id);
        found.map(without_secrets).ok_or_else(|| {
            Error::new(
                ErrorKind::TaskNotFound,
                format!("push config {:?} was not found", request.id),
            )
        })
    }

    pub(super) async fn list_configs(
        &self,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse> {
        let configs =
            self.configs(&self.key(request.task_id)).await?.into_iter().map(without_secrets);
        // The token is the id of the page's first config.
        let from = request.page_token.unwrap_or_default();
        let mut rest = configs.filter(|config| config.id >= from);
        let size = if request.page_size > 0 { request.page_size as usize } else { usize::MAX };
        let mut response = ListTaskPushNotificationConfigsResponse::default();
        response.configs = rest.by_ref().take(size).collect();
        response.next_page_token = rest.next().map(|config| config.id).unwrap_or_default();
        Ok(response)
    }

    pub(super) async fn delete_config(
        &self,
        request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<()> {
        let key = self.key(request.task_id);
        self.configs(&key).await?;
        self.engine.store.delete_webhook(&key, &request.id).await
    }

    /// Checks a config's address, which is at `field` in the request, and completes the config.
    pub(super) async fn webhook(
        &self,
        mut config: TaskPushNotificationConfig,
        key: &TaskKey,
        field: &str,
        default_id: impl FnOnce() -> String,
    ) -> Result<Webhook> {
        if config.heap_weight() > CONFIG_BYTES {
            let problem = format!("the push config is over the limit of {CONFIG_BYTES} bytes");
            return Err(Error::new(ErrorKind::TooLarge, problem));
        }
        let checked = self.engine.webhooks.check(&config.url).await;
        checked.map_err(|problem| Error::invalid(field, problem))?;
        config.tenant = key.tenant().into();
        config.task_id = key.id().into();
        if config.id.is_empty() {
            config.id = match self.context.version {
                // A 0.3 client that names no config means the task's one config.
                Version::V0_3 => key.id().into(),
                _ => default_id(),
            };
        }
        Ok(Webhook { config, version: self.context.version })
    }

    async fn configs(&self, key: &TaskKey) -> Result<Vec<Webhook>> {
        self.engine.store.webhooks(key).await?.ok_or_else(|| Error::task_not_found(key.id()))
    }
}

impl Shared {
    /// Stores a webhook, within the task's limit. True if it is a new one.
    pub(super) async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        let limit = self.settings.webhooks_per_task;
        match self.store.put_webhook_within(key, webhook, limit).await? {
            WebhookPut::Added => Ok(true),
            WebhookPut::Replaced => Ok(false),
            WebhookPut::Full => {
                let problem = format!("the task is at its limit of {limit} push configs");
                Err(Error::new(ErrorKind::InvalidParams, problem))
            }
            WebhookPut::NoTask => Err(Error::task_not_found(key.id())),
        }
    }
}

fn without_secrets(Webhook { mut config, .. }: Webhook) -> TaskPushNotificationConfig {
    if let Some(authentication) = &mut config.authentication {
        authentication.credentials = None;
    }
    config
}
