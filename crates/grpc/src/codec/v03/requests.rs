//! Requests and push configs in 0.3, which names resources where 1.0 gives ids.

use a2akit_core::{self as model, TaskPushNotificationConfig as Config};

use crate::codec::wire::{Fault, Wire, field};
use crate::generated::v03 as pb;

const CONFIGS: &str = "/pushNotificationConfigs";

/// What Python names when a get has no config id. Its server refuses an empty one.
const NO_CONFIG_ID: &str = "None";

fn task_name(id: &str) -> String {
    format!("tasks/{id}")
}

fn config_name(task_id: &str, id: &str) -> String {
    format!("tasks/{task_id}{CONFIGS}/{id}")
}

fn task_id<'a>(field: &str, name: &'a str) -> Result<&'a str, Fault> {
    name.strip_prefix("tasks/").ok_or_else(|| Fault::new("must begin with tasks/").in_field(field))
}

/// The task's id and the config's, which is empty when the name stops before it.
fn config_ids<'a>(field: &str, name: &'a str) -> Result<(&'a str, &'a str), Fault> {
    let rest = task_id(field, name)?;
    let (task_id, id) = rest.split_once(CONFIGS).unwrap_or((rest, ""));
    Ok((task_id, id.strip_prefix('/').unwrap_or(id)))
}

/// In 0.3 a history length of 0 means all of it.
fn history_length(length: i32) -> Option<i32> {
    (length != 0).then_some(length)
}

messages! {
    SendMessageRequest { request = message, configuration, metadata }
}

impl Wire<model::SendMessageConfiguration> for Option<pb::SendMessageConfiguration> {
    fn from_model(model: model::SendMessageConfiguration) -> Self {
        Some(pb::SendMessageConfiguration {
            accepted_output_modes: model.accepted_output_modes,
            push_notification: Wire::from_model(model.task_push_notification_config),
            history_length: model.history_length.unwrap_or_default(),
            blocking: !model.return_immediately,
        })
    }

    /// With no configuration a send blocks; with one, only if it says so.
    fn into_model(self) -> Result<model::SendMessageConfiguration, Fault> {
        let mut model = model::SendMessageConfiguration::default();
        if let Some(wire) = self {
            model.accepted_output_modes = wire.accepted_output_modes;
            model.task_push_notification_config = wire.push_notification.into_model()?;
            model.history_length = history_length(wire.history_length);
            model.return_immediately = !wire.blocking;
        }
        Ok(model)
    }
}

impl Wire<model::GetTaskRequest> for pb::GetTaskRequest {
    fn from_model(model: model::GetTaskRequest) -> Self {
        Self { name: task_name(&model.id), history_length: model.history_length.unwrap_or(0) }
    }

    fn into_model(self) -> Result<model::GetTaskRequest, Fault> {
        let mut model = model::GetTaskRequest::new(task_id("name", &self.name)?);
        model.history_length = history_length(self.history_length);
        Ok(model)
    }
}

impl Wire<model::CancelTaskRequest> for pb::CancelTaskRequest {
    fn from_model(model: model::CancelTaskRequest) -> Self {
        Self { name: task_name(&model.id) }
    }

    fn into_model(self) -> Result<model::CancelTaskRequest, Fault> {
        task_id("name", &self.name).map(model::CancelTaskRequest::new)
    }
}

impl Wire<model::SubscribeToTaskRequest> for pb::TaskSubscriptionRequest {
    fn from_model(model: model::SubscribeToTaskRequest) -> Self {
        Self { name: task_name(&model.id) }
    }

    fn into_model(self) -> Result<model::SubscribeToTaskRequest, Fault> {
        task_id("name", &self.name).map(model::SubscribeToTaskRequest::new)
    }
}

impl Wire<model::GetExtendedAgentCardRequest> for pb::GetAgentCardRequest {
    fn from_model(_: model::GetExtendedAgentCardRequest) -> Self {
        Self {}
    }

    fn into_model(self) -> Result<model::GetExtendedAgentCardRequest, Fault> {
        Ok(Default::default())
    }
}

impl Wire<Config> for pb::CreateTaskPushNotificationConfigRequest {
    fn from_model(config: Config) -> Self {
        let (parent, config_id) = (task_name(&config.task_id), config.id.clone());
        Self { parent, config_id, config: Some(Wire::from_model(config)) }
    }

    fn into_model(self) -> Result<Config, Fault> {
        let mut config = self.config.unwrap_or_default().into_model()?;
        config.task_id = config_ids("parent", &self.parent)?.0.into();
        if config.id.is_empty() {
            config.id = self.config_id;
        }
        Ok(config)
    }
}

impl Wire<model::GetTaskPushNotificationConfigRequest>
    for pb::GetTaskPushNotificationConfigRequest
{
    fn from_model(model: model::GetTaskPushNotificationConfigRequest) -> Self {
        let id = if model.id.is_empty() { NO_CONFIG_ID } else { &model.id };
        Self { name: config_name(&model.task_id, id) }
    }

    fn into_model(self) -> Result<model::GetTaskPushNotificationConfigRequest, Fault> {
        let (task_id, id) = config_ids("name", &self.name)?;
        let id = if id == NO_CONFIG_ID { "" } else { id };
        Ok(model::GetTaskPushNotificationConfigRequest::new(task_id, id))
    }
}

impl Wire<model::DeleteTaskPushNotificationConfigRequest>
    for pb::DeleteTaskPushNotificationConfigRequest
{
    fn from_model(model: model::DeleteTaskPushNotificationConfigRequest) -> Self {
        Self { name: config_name(&model.task_id, &model.id) }
    }

    fn into_model(self) -> Result<model::DeleteTaskPushNotificationConfigRequest, Fault> {
        let (task_id, id) = config_ids("name", &self.name)?;
        Ok(model::DeleteTaskPushNotificationConfigRequest::new(task_id, id))
    }
}

impl Wire<model::ListTaskPushNotificationConfigsRequest>
    for pb::ListTaskPushNotificationConfigRequest
{
    fn from_model(model: model::ListTaskPushNotificationConfigsRequest) -> Self {
        let page_token = model.page_token.unwrap_or_default();
        Self { parent: task_name(&model.task_id), page_size: model.page_size, page_token }
    }

    fn into_model(self) -> Result<model::ListTaskPushNotificationConfigsRequest, Fault> {
        let (task_id, _) = config_ids("parent", &self.parent)?;
        let mut model = model::ListTaskPushNotificationConfigsRequest::new(task_id);
        (model.page_size, model.page_token) = (self.page_size, self.page_token.into_model()?);
        Ok(model)
    }
}

impl Wire<Config> for pb::TaskPushNotificationConfig {
    fn from_model(config: Config) -> Self {
        let name = config_name(&config.task_id, &config.id);
        Self { name, push_notification_config: Wire::from_model(config) }
    }

    fn into_model(self) -> Result<Config, Fault> {
        let mut config: Config = self.push_notification_config.into_model()?;
        if let Ok((task_id, id)) = config_ids("name", &self.name) {
            config.task_id = task_id.into();
            if config.id.is_empty() {
                config.id = id.into();
            }
        }
        Ok(config)
    }
}

messages! {
    PushNotificationConfig as TaskPushNotificationConfig { id, url, token, authentication }
    ListTaskPushNotificationConfigResponse as ListTaskPushNotificationConfigsResponse {
        configs, next_page_token,
    }
    AuthenticationInfo { schemes = scheme, credentials }
}

/// 0.3 lists schemes where 1.0 names one, so the first is used.
impl Wire<String> for Vec<String> {
    fn from_model(scheme: String) -> Self {
        if scheme.is_empty() { vec![] } else { vec![scheme] }
    }

    fn into_model(self) -> Result<String, Fault> {
        Ok(self.into_iter().next().unwrap_or_default())
    }
}
