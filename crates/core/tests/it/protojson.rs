//! Writing exactly ProtoJSON, and reading all of it.

use a2akit_core::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{arbitrary, call, read};

#[test]
fn every_spelling_reads_the_same() {
    let canonical = json!({
        "message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"raw": "+/8=", "mediaType": "a/b"}]},
        "configuration": {"historyLength": 3, "returnImmediately": true},
    });
    let loose = json!({
        "message": {
            "message_id": "m", "role": 1, "task_id": null, "contextId": "", "new": [1],
            "parts": [{"raw": "-_8", "media_type": "a/b", "text": null, "data": null, "new": {}}],
        },
        "configuration": {"history_length": "3", "return_immediately": true, "new": 1},
        "metadata": null, "new": true,
    });
    assert_eq!(json!(read::<SendMessageRequest>(loose)), canonical);
}

#[test]
fn numbers_stay_exact() {
    let text = r#"{"data":{"big":9007199254740993,"f":0.1,"max":18446744073709551615,"n":1}}"#;
    let part: Part = json::from_slice(text.as_bytes()).unwrap();
    assert_eq!(serde_json::to_string(&part).unwrap(), text);
}

#[test]
fn required_fields_are_written_when_empty_and_others_are_not() {
    let page = json!({"tasks": [], "nextPageToken": "", "pageSize": 0, "totalSize": 0});
    assert_eq!(json!(ListTasksResponse::default()), page);
    assert_eq!(json!(GetTaskRequest::new("t")), json!({"id": "t"}));
    let zero = json!({"id": "t", "historyLength": 0});
    assert_eq!(json!(read::<GetTaskRequest>(zero.clone())), zero);
}

#[test]
fn null_is_a_value_of_data() {
    assert_eq!(read::<Part>(json!({"data": null})), Part::data(Value::Null));
}

#[test]
fn times_are_written_in_utc() {
    for (sent, written) in [
        ("2025-10-28T12:30:00+02:00", "2025-10-28T10:30:00.000Z"),
        ("2025-10-28T10:30:00.123456+00:00", "2025-10-28T10:30:00.123456Z"),
        ("1969-12-31T23:59:59.000000001Z", "1969-12-31T23:59:59.000000001Z"),
    ] {
        assert_eq!(json!(read::<Timestamp>(json!(sent))), written);
    }
}

#[test]
fn a_wrong_shape_names_its_field() {
    for (params, field) in [
        (json!({"message": []}), "message"),
        (json!({"message": {"role": "boss"}}), "message.role"),
        (json!({"message": {"parts": [{"text": "a"}, {"text": 1}]}}), "message.parts[1].text"),
        (json!({"message": {"parts": [{"text": "a", "url": "b"}]}}), "message.parts[0]"),
        (json!({"message": {"parts": [{}]}}), "message.parts[0]"),
        (json!({"message": {"parts": [{"raw": "!"}]}}), "message.parts[0].raw"),
        (json!({"configuration": {"historyLength": 1.5}}), "configuration.historyLength"),
        (json!({"configuration": {"historyLength": 1_i64 << 31}}), "configuration.historyLength"),
    ] {
        let error = call(Operation::SendMessage, params).unwrap_err();
        assert_eq!((error.kind(), error.field()), (ErrorKind::InvalidParams, Some(field)));
    }
    let cut_off = Call::from_json(Operation::GetTask, br#"{"id":"#).unwrap_err();
    assert_eq!(cut_off.kind(), ErrorKind::Parse);
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn values_survive_their_json(event in arbitrary::event(), send in arbitrary::send()) {
        prop_assert_eq!(read::<Event>(json!(event)), event);
        prop_assert_eq!(read::<SendMessageRequest>(json!(send)), send);
    }
}
