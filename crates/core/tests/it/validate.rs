//! What makes a request well formed.

use a2akit_core::Operation::*;
use a2akit_core::*;
use serde_json::{Value, json};

use crate::call;

fn fault(operation: Operation, params: Value) -> Option<String> {
    let error = call(operation, params).unwrap().validate().err()?;
    assert_eq!(error.kind(), ErrorKind::InvalidParams);
    Some(error.field().unwrap().into())
}

fn send_with(key: &str, value: Value) -> Value {
    let mut message = json!({"messageId": "m", "role": "ROLE_USER", "parts": [{"text": ""}]});
    message[key] = value;
    json!({"message": message})
}

#[test]
fn each_fault_names_its_field() {
    let hook = |token| json!({"taskId": "t", "url": "https://example.com", "token": token});
    let long_id = json!({"taskId": "t", "url": "https://example.com", "id": "i".repeat(257)});
    for (operation, params, field) in [
        (SendMessage, json!({}), "message"),
        (SendMessage, send_with("messageId", json!("")), "message.messageId"),
        (SendMessage, send_with("messageId", json!("m".repeat(257))), "message.messageId"),
        (SendMessage, send_with("contextId", json!("c".repeat(257))), "message.contextId"),
        (SendMessage, send_with("role", json!(0)), "message.role"),
        (SendStreamingMessage, send_with("parts", json!([])), "message.parts"),
        (SendMessage, send_with("parts", json!([{"url": ""}])), "message.parts[0].url"),
        (GetTask, json!({}), "id"),
        (GetTask, json!({"id": "t", "historyLength": -1}), "historyLength"),
        (ListTasks, json!({"pageSize": 0}), "pageSize"),
        (ListTasks, json!({"pageSize": 101}), "pageSize"),
        (CancelTask, json!({}), "id"),
        (SubscribeToTask, json!({}), "id"),
        (CreateTaskPushNotificationConfig, json!({"taskId": "t"}), "url"),
        (CreateTaskPushNotificationConfig, hook("a\r\nb"), "token"),
        (CreateTaskPushNotificationConfig, long_id, "id"),
        (DeleteTaskPushNotificationConfig, json!({"taskId": "t"}), "id"),
    ] {
        assert_eq!(fault(operation, params).as_deref(), Some(field));
    }
}

#[test]
fn the_edges_of_each_range_are_valid() {
    assert_eq!(fault(SendMessage, send_with("contextId", json!("c".repeat(256)))), None);
    assert_eq!(fault(ListTasks, json!({"pageSize": 100, "historyLength": 0})), None);
    assert_eq!(fault(GetTaskPushNotificationConfig, json!({"taskId": "t"})), None);
}

#[test]
fn data_nests_up_to_the_stated_depth() {
    let nested = |depth| {
        let data = (0..depth).fold(json!(1), |inner, _| json!({"k": inner}));
        fault(SendMessage, send_with("parts", json!([{"data": data}])))
    };
    assert_eq!(nested(MAX_DEPTH), None);
    assert_eq!(nested(MAX_DEPTH + 1).as_deref(), Some("message.parts[0].data"));
}
