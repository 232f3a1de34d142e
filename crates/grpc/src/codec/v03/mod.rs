//! A2A 0.3: the package `a2a.v1`. What it has no field for is packed by [`Dialect`].

mod card;
mod requests;
mod tasks;

use a2akit_core::v03::{Dialect, closing_update};
use a2akit_core::{Answer, Call, Event, EventStream, Operation, Result, StreamItem, Version};
use futures_util::{StreamExt, stream};

use super::wire::Wire;
use super::{Codec, parse, put, read, unsupported, write};
use crate::generated::v03::{self as pb, stream_response::Payload};

pub(crate) struct V0_3(Dialect);

impl V0_3 {
    pub(crate) const SERVICE: &str = "a2a.v1.A2AService";

    pub(crate) fn codec(python_bytes: bool) -> &'static dyn Codec {
        if python_bytes { &Self(Dialect::PythonProto) } else { &Self(Dialect::Proto) }
    }
}

impl Codec for V0_3 {
    fn version(&self) -> Version {
        Version::V0_3
    }

    fn service(&self) -> &'static str {
        Self::SERVICE
    }

    fn method(&self, operation: Operation) -> Option<&'static str> {
        match operation {
            Operation::ListTasks | Operation::Extension => None,
            Operation::SubscribeToTask => Some("TaskSubscription"),
            Operation::ListTaskPushNotificationConfigs => Some("ListTaskPushNotificationConfig"),
            Operation::GetExtendedAgentCard => Some("GetAgentCard"),
            unchanged => Some(unchanged.as_str()),
        }
    }

    requests! {
        SendMessage(SendMessageRequest),
        SendStreamingMessage(SendMessageRequest),
        GetTask(GetTaskRequest),
        CancelTask(CancelTaskRequest),
        SubscribeToTask(TaskSubscriptionRequest),
        CreateTaskPushNotificationConfig(CreateTaskPushNotificationConfigRequest),
        GetTaskPushNotificationConfig(GetTaskPushNotificationConfigRequest),
        ListTaskPushNotificationConfigs(ListTaskPushNotificationConfigRequest),
        DeleteTaskPushNotificationConfig(DeleteTaskPushNotificationConfigRequest),
        GetExtendedAgentCard(GetAgentCardRequest),
    }

    fn pack_call(&self, call: &mut Call) -> Result<()> {
        match call.tenant_mut().is_empty() {
            true => self.0.pack(call),
            false => Err(unsupported(self.version(), "tenants")),
        }
    }

    fn unpack_call(&self, call: &mut Call) -> Result<()> {
        self.0.unpack(call)
    }

    fn read_answer(&self, operation: Operation, bytes: &[u8]) -> Result<Answer> {
        use Operation::*;
        let mut answer = match operation {
            SendMessage => read::<pb::SendMessageResponse, _>(bytes).map(Answer::Sent),
            GetTask | CancelTask => read::<pb::Task, _>(bytes).map(Answer::Task),
            CreateTaskPushNotificationConfig | GetTaskPushNotificationConfig => {
                read::<pb::TaskPushNotificationConfig, _>(bytes).map(Answer::PushConfig)
            }
            ListTaskPushNotificationConfigs => {
                read::<pb::ListTaskPushNotificationConfigResponse, _>(bytes)
                    .map(Answer::PushConfigs)
            }
            DeleteTaskPushNotificationConfig => parse(bytes).map(Answer::Deleted),
            GetExtendedAgentCard => {
                read::<pb::AgentCard, _>(bytes).map(|card| Answer::Card(Box::new(card)))
            }
            _ => Err(unsupported(self.version(), operation)),
        }?;
        self.0.unpack(&mut answer)?;
        Ok(answer)
    }

    fn write_answer(&self, mut answer: Answer, out: &mut Vec<u8>) -> Result<()> {
        self.0.pack(&mut answer)?;
        match answer {
            Answer::Sent(response) => write::<pb::SendMessageResponse, _>(response, out),
            Answer::Task(task) => write::<pb::Task, _>(task, out),
            Answer::PushConfig(config) => write::<pb::TaskPushNotificationConfig, _>(config, out),
            Answer::PushConfigs(page) => {
                write::<pb::ListTaskPushNotificationConfigResponse, _>(page, out)
            }
            Answer::Deleted(()) => Ok(()),
            Answer::Card(card) => write::<pb::AgentCard, _>(*card, out),
            _ => Err(unsupported(self.version(), "message for the service's answer")),
        }
    }

    fn read_event(&self, bytes: &[u8]) -> Result<StreamItem> {
        let response = parse::<pb::StreamResponse>(bytes)?;
        let is_final = matches!(&response.payload, Some(Payload::StatusUpdate(it)) if it.r#final);
        let mut event: Event = response.into_model()?;
        self.0.unpack(&mut event)?;
        let mut item = StreamItem::new(event);
        item.last |= is_final;
        Ok(item)
    }

    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        let (last, mut event) = (item.last, item.into_event());
        self.0.pack(&mut event)?;
        let mut response = pb::StreamResponse::from_model(event);
        if let Some(Payload::StatusUpdate(update)) = &mut response.payload {
            update.r#final = last;
        }
        put(&response, out)
    }

    fn events_to_send(&self, events: EventStream) -> EventStream {
        Box::pin(events.flat_map(|item| {
            let closing = item.as_ref().ok().and_then(closing_update);
            stream::iter(std::iter::once(item).chain(closing.map(Ok)))
        }))
    }
}
