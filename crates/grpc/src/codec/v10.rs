//! A2A 1.0: the package `lf.a2a.v1`, which the model mirrors.

use a2akit_core::{self as model, Answer, Call, Content, Operation, Result, StreamItem, Version};

use super::wire::{Fault, Wire, field, one_of};
use super::{Codec, parse, read, unsupported, write};
use crate::generated::v10 as pb;

pub(crate) struct V1_0;

impl V1_0 {
    pub(crate) const SERVICE: &str = "lf.a2a.v1.A2AService";
}

impl Codec for V1_0 {
    fn version(&self) -> Version {
        Version::V1_0
    }

    fn service(&self) -> &'static str {
        Self::SERVICE
    }

    fn method(&self, operation: Operation) -> Option<&'static str> {
        (operation != Operation::Extension).then(|| operation.as_str())
    }

    requests! {
        SendMessage(SendMessageRequest),
        SendStreamingMessage(SendMessageRequest),
        GetTask(GetTaskRequest),
        ListTasks(ListTasksRequest),
        CancelTask(CancelTaskRequest),
        SubscribeToTask(SubscribeToTaskRequest),
        CreateTaskPushNotificationConfig(TaskPushNotificationConfig),
        GetTaskPushNotificationConfig(GetTaskPushNotificationConfigRequest),
        ListTaskPushNotificationConfigs(ListTaskPushNotificationConfigsRequest),
        DeleteTaskPushNotificationConfig(DeleteTaskPushNotificationConfigRequest),
        GetExtendedAgentCard(GetExtendedAgentCardRequest),
    }

    fn read_answer(&self, operation: Operation, bytes: &[u8]) -> Result<Answer> {
        use Operation::*;
        match operation {
            SendMessage => read::<pb::SendMessageResponse, _>(bytes).map(Answer::Sent),
            GetTask | CancelTask => read::<pb::Task, _>(bytes).map(Answer::Task),
            ListTasks => read::<pb::ListTasksResponse, _>(bytes).map(Answer::Tasks),
            CreateTaskPushNotificationConfig | GetTaskPushNotificationConfig => {
                read::<pb::TaskPushNotificationConfig, _>(bytes).map(Answer::PushConfig)
            }
            ListTaskPushNotificationConfigs => {
                read::<pb::ListTaskPushNotificationConfigsResponse, _>(bytes)
                    .map(Answer::PushConfigs)
            }
            DeleteTaskPushNotificationConfig => parse(bytes).map(Answer::Deleted),
            GetExtendedAgentCard => {
                read::<pb::AgentCard, _>(bytes).map(|card| Answer::Card(Box::new(card)))
            }
            _ => Err(unsupported(self.version(), operation)),
        }
    }

    fn write_answer(&self, answer: Answer, out: &mut Vec<u8>) -> Result<()> {
        match answer {
            Answer::Sent(response) => write::<pb::SendMessageResponse, _>(response, out),
            Answer::Task(task) => write::<pb::Task, _>(task, out),
            Answer::Tasks(page) => write::<pb::ListTasksResponse, _>(page, out),
            Answer::PushConfig(config) => write::<pb::TaskPushNotificationConfig, _>(config, out),
            Answer::PushConfigs(page) => {
                write::<pb::ListTaskPushNotificationConfigsResponse, _>(page, out)
            }
            Answer::Deleted(()) => Ok(()),
            Answer::Card(card) => write::<pb::AgentCard, _>(*card, out),
            _ => Err(unsupported(self.version(), "message for the service's answer")),
        }
    }

    fn read_event(&self, bytes: &[u8]) -> Result<StreamItem> {
        read::<pb::StreamResponse, model::Event>(bytes).map(StreamItem::new)
    }

    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        write::<pb::StreamResponse, _>(item.into_event(), out)
    }
}

messages! {
    Task { id, context_id, status, artifacts, history, metadata }
    TaskStatus { state, message, timestamp }
    Message {
        message_id, context_id, task_id, role, parts, metadata, extensions, reference_task_ids,
    }
    Artifact { artifact_id, name, description, parts, metadata, extensions }
    TaskStatusUpdateEvent { task_id, context_id, status, metadata }
    TaskArtifactUpdateEvent { task_id, context_id, artifact, append, last_chunk, metadata }
    TaskPushNotificationConfig { tenant, id, task_id, url, token, authentication }
    AuthenticationInfo { scheme, credentials }

    SendMessageRequest { tenant, message, configuration, metadata }
    SendMessageConfiguration {
        accepted_output_modes, task_push_notification_config, history_length, return_immediately,
    }
    GetTaskRequest { tenant, id, history_length }
    ListTasksRequest {
        tenant, context_id, status, page_size, page_token, history_length, status_timestamp_after,
        include_artifacts,
    }
    ListTasksResponse { tasks, next_page_token, page_size, total_size }
    CancelTaskRequest { tenant, id, metadata }
    SubscribeToTaskRequest { tenant, id }
    GetTaskPushNotificationConfigRequest { tenant, task_id, id }
    DeleteTaskPushNotificationConfigRequest { tenant, task_id, id }
    ListTaskPushNotificationConfigsRequest { tenant, task_id, page_size, page_token }
    ListTaskPushNotificationConfigsResponse { configs, next_page_token }
    GetExtendedAgentCardRequest { tenant }

    AgentCard {
        name, description, supported_interfaces, provider, version, documentation_url, capabilities,
        security_schemes, security_requirements, default_input_modes, default_output_modes, skills,
        signatures, icon_url,
    }
    AgentInterface { url, protocol_binding, tenant, protocol_version }
    AgentProvider { url, organization }
    AgentCapabilities { streaming, push_notifications, extensions, extended_agent_card }
    AgentExtension { uri, description, required, params }
    AgentSkill {
        id, name, description, tags, examples, input_modes, output_modes, security_requirements,
    }
    AgentCardSignature { protected, signature, header }
    SecurityRequirement { schemes }
    AuthorizationCodeOAuthFlow { authorization_url, token_url, refresh_url, scopes, pkce_required }
    DeviceCodeOAuthFlow { device_authorization_url, token_url, refresh_url, scopes }
}

security_schemes!();

oneofs! {
    SendMessageResponse.payload: pb::send_message_response::Payload as SendMessageResponse {
        Task = Task "task",
        Message = Message "message",
    }
    StreamResponse.payload: pb::stream_response::Payload as Event {
        Task = Task "task",
        Message = Message "message",
        StatusUpdate = StatusUpdate "statusUpdate",
        ArtifactUpdate = ArtifactUpdate "artifactUpdate",
    }
}

impl Wire<model::Part> for pb::Part {
    fn from_model(part: model::Part) -> Self {
        let content = match part.content {
            Content::Text(text) => Some(pb::part::Content::Text(text)),
            Content::Raw(bytes) => Some(pb::part::Content::Raw(bytes)),
            Content::Url(url) => Some(pb::part::Content::Url(url)),
            Content::Data(data) => Some(pb::part::Content::Data(Wire::from_model(data))),
            _ => None,
        };
        Self {
            content,
            metadata: Wire::from_model(part.metadata),
            filename: Wire::from_model(part.filename),
            media_type: Wire::from_model(part.media_type),
        }
    }

    fn into_model(self) -> Result<model::Part, Fault> {
        let mut part = model::Part::from(match one_of(self.content, "text, raw, url, data")? {
            pb::part::Content::Text(text) => Content::Text(text),
            pb::part::Content::Raw(bytes) => Content::Raw(bytes),
            pb::part::Content::Url(url) => Content::Url(url),
            pb::part::Content::Data(data) => Content::Data(field("data", data)?),
        });
        part.metadata = field("metadata", self.metadata)?;
        part.filename = self.filename.into_model()?;
        part.media_type = self.media_type.into_model()?;
        Ok(part)
    }
}

/// Protobuf holds one flow, so of several the first is kept.
#[allow(deprecated, reason = "peers still declare the implicit and password flows")]
impl Wire<model::OAuthFlows> for pb::OAuthFlows {
    fn from_model(flows: model::OAuthFlows) -> Self {
        use pb::o_auth_flows::Flow;
        let flow = (flows.authorization_code.map(Wire::from_model).map(Flow::AuthorizationCode))
            .or(flows.client_credentials.map(Wire::from_model).map(Flow::ClientCredentials))
            .or(flows.device_code.map(Wire::from_model).map(Flow::DeviceCode))
            .or(flows.implicit.map(Wire::from_model).map(Flow::Implicit))
            .or(flows.password.map(Wire::from_model).map(Flow::Password));
        Self { flow }
    }

    fn into_model(self) -> Result<model::OAuthFlows, Fault> {
        use pb::o_auth_flows::Flow;
        let mut flows = model::OAuthFlows::default();
        match self.flow {
            Some(Flow::AuthorizationCode(it)) => flows.authorization_code = Some(it.into_model()?),
            Some(Flow::ClientCredentials(it)) => flows.client_credentials = Some(it.into_model()?),
            Some(Flow::DeviceCode(it)) => flows.device_code = Some(it.into_model()?),
            Some(Flow::Implicit(it)) => flows.implicit = Some(it.into_model()?),
            Some(Flow::Password(it)) => flows.password = Some(it.into_model()?),
            None => {}
        }
        Ok(flows)
    }
}
