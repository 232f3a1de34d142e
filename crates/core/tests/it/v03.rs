//! The two JSON dialects of 0.3: their exact shapes, and that nothing is lost through them.

use a2akit_core::Operation::*;
use a2akit_core::v03::Dialect::{self, JsonRpc, Proto, PythonProto};
use a2akit_core::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{arbitrary, bytes, call, read};

const DIALECTS: [Dialect; 3] = [JsonRpc, Proto, PythonProto];

/// Checks both directions.
#[track_caller]
fn same_call(dialect: Dialect, operation: Operation, new: Value, old: Value) {
    let new = call(operation, new).unwrap();
    assert_eq!(dialect.read_call(operation, &bytes(&old)).unwrap(), new);
    assert_eq!(dialect.write_call(new).unwrap(), old);
}

#[test]
fn a_send_has_each_dialects_shape() {
    let new = json!({
        "message": {"messageId": "m", "role": "ROLE_USER", "referenceTaskIds": ["r"], "parts": [
            {"text": "hi", "mediaType": "text/html"},
            {"raw": "AP8=", "filename": "f", "mediaType": "a/b"},
            {"url": "u"},
            {"data": [1]},
        ]},
        "configuration": {
            "taskPushNotificationConfig": {"url": "w", "authentication": {"scheme": "Bearer"}},
        },
    });
    let hook = json!({"url": "w", "authentication": {"schemes": ["Bearer"]}});
    let (html, wrapped) =
        (json!({"a2akit/mediaType": "text/html"}), json!({"data_part_compat": true}));
    let tagged = json!({
        "message": {"kind": "message", "messageId": "m", "role": "user", "referenceTaskIds": ["r"], "parts": [
            {"kind": "text", "text": "hi", "metadata": html},
            {"kind": "file", "file": {"bytes": "AP8=", "name": "f", "mimeType": "a/b"}},
            {"kind": "file", "file": {"uri": "u"}},
            {"kind": "data", "data": {"value": [1]}, "metadata": wrapped},
        ]},
        "configuration": {"blocking": true, "pushNotificationConfig": hook},
    });
    let mut proto = json!({
        "message": {"messageId": "m", "role": "ROLE_USER", "metadata": {"a2akit/referenceTaskIds": ["r"]}, "content": [
            {"text": "hi", "metadata": html},
            {"file": {"fileWithBytes": "AP8=", "name": "f", "mimeType": "a/b"}},
            {"file": {"fileWithUri": "u"}},
            {"data": {"data": {"value": [1]}}, "metadata": wrapped},
        ]},
        "configuration": {"blocking": true, "pushNotification": hook},
    });
    same_call(JsonRpc, SendMessage, new.clone(), tagged);
    same_call(Proto, SendMessage, new.clone(), proto.clone());
    let error = PythonProto.read_call(SendMessage, &bytes(&proto)).unwrap_err();
    assert_eq!(error.field(), Some("fileWithBytes"));
    proto["message"]["content"][1]["file"]["fileWithBytes"] = json!("QVA4PQ==");
    same_call(PythonProto, SendMessage, new, proto);
}

#[test]
fn each_dialect_has_its_own_default_for_blocking() {
    for (dialect, configuration, blocks) in [
        (JsonRpc, json!(null), true),
        (JsonRpc, json!({}), true),
        (JsonRpc, json!({"blocking": false}), false),
        (Proto, json!(null), true),
        (Proto, json!({}), false),
    ] {
        let json = bytes(&json!({"configuration": configuration}));
        let Ok(Call::SendMessage(send)) = dialect.read_call(SendMessage, &json) else { panic!() };
        assert_eq!(send.configuration.return_immediately, !blocks, "{dialect:?} {configuration}");
    }
}

#[test]
fn push_calls_have_each_dialects_shape() {
    let (new, hook) =
        (json!({"taskId": "t", "id": "c", "url": "w"}), json!({"id": "c", "url": "w"}));
    let create = CreateTaskPushNotificationConfig;
    same_call(JsonRpc, create, new.clone(), json!({"taskId": "t", "pushNotificationConfig": hook}));
    let bare = json!({"name": "tasks/t/pushNotificationConfigs/c", "pushNotificationConfig": hook});
    assert_eq!(json!(Proto.read_call(create, &bytes(&bare)).unwrap()), new);
    same_call(Proto, create, new, json!({"parent": "tasks/t", "configId": "c", "config": bare}));

    let named = json!({"id": "t", "pushNotificationConfigId": "c"});
    same_call(JsonRpc, DeleteTaskPushNotificationConfig, json!({"taskId": "t", "id": "c"}), named);
    for operation in [GetTaskPushNotificationConfig, ListTaskPushNotificationConfigs] {
        same_call(JsonRpc, operation, json!({"taskId": "t"}), json!({"id": "t"}));
    }
    let none = || Answer::from(ListTaskPushNotificationConfigsResponse::default());
    assert_eq!(JsonRpc.write_answer(none()).unwrap(), json!([]));
    assert_eq!(Proto.write_answer(none()).unwrap(), json!({"configs": []}));
    assert_eq!(JsonRpc.write_answer(().into()).unwrap(), json!(null));
}

#[test]
fn a_last_snapshot_is_closed_by_a_final_status() {
    let task: Task = read(json!({"id": "t", "status": {"state": "TASK_STATE_CANCELED"}}));
    let mut item = StreamItem::new(Event::from(task));
    assert_eq!(
        JsonRpc.write_event(item.clone()).unwrap(),
        json!({"kind": "task", "id": "t", "contextId": "", "status": {"state": "canceled"}})
    );
    let status = json!({"state": "TASK_STATE_CANCELLED"});
    assert_eq!(
        Proto.write_event(v03::closing_update(&item).unwrap()).unwrap(),
        json!({"statusUpdate": {"taskId": "t", "contextId": "", "status": status, "final": true}})
    );
    item.last = false;
    assert_eq!(v03::closing_update(&item), None);
}

#[test]
fn a_time_with_no_zone_is_utc() {
    let status = json!({"state": "input-required", "timestamp": "2025-10-28T10:30:00.123456"});
    let json = json!({"kind": "status-update", "status": status, "final": true});
    let item = JsonRpc.read_event(&bytes(&json)).unwrap();
    let read =
        json!({"state": "TASK_STATE_INPUT_REQUIRED", "timestamp": "2025-10-28T10:30:00.123456Z"});
    assert_eq!((json!(item.event.status()), item.last), (read, true));
}

#[test]
fn what_cannot_be_carried_is_refused() {
    let cancel = call(CancelTask, json!({"id": "t", "metadata": {"why": 1}})).unwrap();
    assert_eq!(JsonRpc.write_call(cancel.clone()).unwrap()["metadata"], json!({"why": 1}));
    for call in [cancel, call(ListTasks, json!({})).unwrap()] {
        assert_eq!(Proto.write_call(call).unwrap_err().kind(), ErrorKind::UnsupportedOperation);
    }
}

#[test]
fn an_error_names_the_field_and_no_false_position() {
    let json = bytes(&json!({"message": {"parts": [{"kind": "text", "text": 1}]}}));
    let error = JsonRpc.read_call(SendMessage, &json).unwrap_err();
    assert_eq!(error.field(), Some("message.parts[0].text"));
    assert!(error.message().ends_with("expected a string"), "{error}");
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn calls_survive(send in arbitrary::send(), config in arbitrary::push_config()) {
        for call in [Call::SendMessage(send), Call::CreateTaskPushNotificationConfig(config)] {
            for dialect in DIALECTS {
                let json = bytes(&dialect.write_call(call.clone())?);
                prop_assert_eq!(&dialect.read_call(call.operation(), &json)?, &call);
            }
        }
    }

    #[test]
    fn answers_survive(
        task in arbitrary::task(), message in arbitrary::message(), config in arbitrary::push_config(),
    ) {
        let page = json!({"configs": [config]});
        for (operation, new) in [
            (SendMessage, json!({"task": task})),
            (SendMessage, json!({"message": message})),
            (GetTask, json!(task)),
            (GetTaskPushNotificationConfig, json!(config)),
            (ListTaskPushNotificationConfigs, page),
        ] {
            for dialect in DIALECTS {
                let old = dialect.write_answer(Answer::from_json(operation, &bytes(&new))?)?;
                prop_assert_eq!(&json!(dialect.read_answer(operation, &bytes(&old))?), &new);
            }
        }
    }

    #[test]
    fn events_survive(event in arbitrary::event(), last: bool) {
        let mut item = StreamItem::new(event);
        item.last |= last && matches!(*item.event, Event::StatusUpdate(_));
        for dialect in DIALECTS {
            let json = bytes(&dialect.write_event(item.clone())?);
            prop_assert_eq!(&dialect.read_event(&json)?, &item);
        }
    }

    #[test]
    fn webhooks_of_both_versions_are_read(task in arbitrary::task(), event in arbitrary::event()) {
        prop_assert_eq!(v03::read_webhook(&v03::write_webhook(task.clone())?)?, Event::Task(task));
        prop_assert_eq!(v03::read_webhook(&bytes(&json!(event)))?, event);
    }
}
