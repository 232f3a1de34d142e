//! The JSON of A2A 0.3, which a [`Dialect`] translates.

use serde_json::Value;

use super::{Conventions, JsonCodec, write};
use crate::v03::{self, Dialect, SchemeForm};
use crate::{AgentCard, Answer, Call, Error, Operation, Result, StreamItem, Version};

#[derive(Debug)]
pub(super) struct V0_3(pub(super) Dialect);

impl JsonCodec for V0_3 {
    fn version(&self) -> Version {
        Version::V0_3
    }

    fn conventions(&self) -> &'static Conventions {
        &Conventions {
            is_model_json: false,
            has_tenant_field: false,
            has_error_frames: false,
            marks_last_update: true,
            extensions_header: "x-a2a-extensions",
            // After any `id:`, the Python client reads a blank line as an empty event and fails.
            heartbeat: ": heartbeat\n",
            rest_prefix: "/v1",
            extended_card_path: "/card",
            // Python formats its missing id into the path.
            no_config_id: Some("None"),
        }
    }

    fn method(&self, operation: Operation) -> Option<&'static str> {
        Some(match operation {
            Operation::SendMessage => "message/send",
            Operation::SendStreamingMessage => "message/stream",
            Operation::GetTask => "tasks/get",
            Operation::CancelTask => "tasks/cancel",
            Operation::SubscribeToTask => "tasks/resubscribe",
            Operation::CreateTaskPushNotificationConfig => "tasks/pushNotificationConfig/set",
            Operation::GetTaskPushNotificationConfig => "tasks/pushNotificationConfig/get",
            Operation::ListTaskPushNotificationConfigs => "tasks/pushNotificationConfig/list",
            Operation::DeleteTaskPushNotificationConfig => "tasks/pushNotificationConfig/delete",
            Operation::GetExtendedAgentCard => "agent/getAuthenticatedExtendedCard",
            _ => return None,
        })
    }

    fn read_call(&self, operation: Operation, json: &[u8]) -> Result<Call> {
        self.0.read_call(operation, json)
    }

    fn read_answer(&self, operation: Operation, json: &[u8]) -> Result<Answer> {
        self.0.read_answer(operation, json)
    }

    fn read_event(&self, json: &[u8]) -> Result<StreamItem> {
        self.0.read_event(json)
    }

    fn write_call(&self, call: Call, out: &mut Vec<u8>) -> Result<()> {
        write(&self.0.write_call(call)?, out)
    }

    fn write_answer(&self, answer: Answer, out: &mut Vec<u8>) -> Result<()> {
        write(&self.0.write_answer(answer)?, out)
    }

    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        write(&self.0.write_event(item)?, out)
    }

    fn write_card(&self, card: &AgentCard, schemes: SchemeForm, out: &mut Vec<u8>) -> Result<()> {
        write(&v03::hybrid_card(card, schemes), out)
    }

    fn closing_event(&self, item: &StreamItem) -> Option<StreamItem> {
        v03::closing_update(item)
    }

    /// 0.3 defines no error body. Each SDK reads one of these three members.
    fn extend_rest_error(&self, error: &Error, body: &mut Value) {
        body["type"] = format!("{:?}Error", error.kind()).into();
        body["code"] = error.kind().jsonrpc_code().into();
        body["message"] = error.message().into();
    }
}
