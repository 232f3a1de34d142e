//! Messages with every field filled, made from the descriptors alone.

use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, MethodDescriptor, Value,
};
use serde_json::json;

use a2akit_core::{Operation, Version};

use crate::support::POOL;

/// Enough for every member of every `oneof` and enum to have a turn.
pub(crate) const ROUNDS: usize = 10;

/// Every method of a version, with its operation.
pub(crate) fn methods(version: Version) -> Vec<(Operation, MethodDescriptor)> {
    let package = if version == Version::V0_3 { "a2a.v1" } else { "lf.a2a.v1" };
    let service = POOL.get_service_by_name(&format!("{package}.A2AService")).unwrap();
    let operation = |name: &str| match name {
        "TaskSubscription" => Operation::SubscribeToTask,
        "ListTaskPushNotificationConfig" => Operation::ListTaskPushNotificationConfigs,
        "GetAgentCard" => Operation::GetExtendedAgentCard,
        name => *Operation::ALL.iter().find(|it| it.as_str() == name).expect(name),
    };
    service.methods().map(|method| (operation(method.name()), method)).collect()
}

pub(crate) fn path(method: &MethodDescriptor) -> String {
    format!("/{}/{}", method.parent_service().full_name(), method.name())
}

pub(crate) fn fill(descriptor: &MessageDescriptor, round: usize) -> DynamicMessage {
    fill_choosing(descriptor, round, round)
}

fn fill_choosing(descriptor: &MessageDescriptor, round: usize, choice: usize) -> DynamicMessage {
    let well_known = match descriptor.full_name() {
        "google.protobuf.Struct" => Some(json!({"a": [0.5, null, true], "b": {"c": "é"}})),
        "google.protobuf.Value" => Some(json!([{"a": 0.5}])),
        "google.protobuf.Timestamp" => Some(json!("2025-10-28T10:30:00.123456789Z")),
        _ => None,
    };
    if let Some(json) = well_known {
        return DynamicMessage::deserialize(descriptor.clone(), json).unwrap();
    }
    let mut message = DynamicMessage::new(descriptor.clone());
    let chosen = |field: &FieldDescriptor| {
        let Some(oneof) = field.containing_oneof() else { return true };
        oneof.fields().nth(choice % oneof.fields().len()).as_ref() == Some(field)
    };
    for field in descriptor.fields().filter(chosen) {
        if let Some(json) = of_0_3(&field) {
            let holder =
                DynamicMessage::deserialize(descriptor.clone(), json!({field.name(): json}));
            message.set_field(&field, holder.unwrap().get_field(&field).into_owned());
            continue;
        }
        let one = |field: &FieldDescriptor, choice| value(field, round, choice);
        let filled = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let key = |n| MapKey::String(format!("key{n}"));
                let values = entry.map_entry_value_field();
                Value::Map((0..5).map(|n| (key(n), one(&values, n))).collect())
            }
            _ if field.is_list() => Value::List(vec![one(&field, round), one(&field, round + 1)]),
            // A nested choice must not move in step with the choice that led to it.
            _ if field.containing_oneof().is_some() => one(&field, round / 2),
            _ => one(&field, round),
        };
        message.set_field(&field, filled);
    }
    message
}

fn value(field: &FieldDescriptor, round: usize, choice: usize) -> Value {
    let number = field.number() as usize;
    match field.kind() {
        Kind::String => Value::String(field.full_name().into()),
        Kind::Bytes => Value::Bytes(vec![0, 255, 254, 1].into()),
        Kind::Int32 => Value::I32(number as i32),
        Kind::Bool => Value::Bool(!(round + number).is_multiple_of(3)),
        Kind::Enum(names) => Value::EnumNumber((1 + round % (names.values().len() - 1)) as i32),
        Kind::Message(descriptor) => Value::Message(fill_choosing(&descriptor, round, choice)),
        other => panic!("{other:?} is new in {}", field.full_name()),
    }
}

/// The 0.3 fields whose values have a form, or must agree with another's.
fn of_0_3(field: &FieldDescriptor) -> Option<serde_json::Value> {
    let (message, name) = field.full_name().strip_prefix("a2a.v1.")?.split_once('.')?;
    Some(match (message, name) {
        (_, "parent") => json!("tasks/t"),
        (_, "name") if message.contains("Push") => json!("tasks/t/pushNotificationConfigs/c"),
        (_, "name") if message.ends_with("Request") => json!("tasks/t"),
        (_, "config_id") | ("PushNotificationConfig", "id") => json!("c"),
        ("AuthenticationInfo", "schemes") => json!(["Bearer"]),
        ("AgentCard", "protocol_version") => json!("0.3.0"),
        ("AgentCard", "url") => json!("host:1"),
        ("AgentCard", "preferred_transport") => json!("GRPC"),
        ("AgentCard", "additional_interfaces") => json!([
            {"url": "host:1", "transport": "GRPC"},
            {"url": "http://host/", "transport": "HTTP+JSON"},
        ]),
        _ => return None,
    })
}
