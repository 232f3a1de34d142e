//! Damaged JSON is read or refused as the sender's fault, and never panics.

use a2akit_core::v03::{self, Dialect, SchemeForm};
use a2akit_core::*;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::{arbitrary, bytes, cards};

fn pointers(json: &Value, at: String, all: &mut Vec<String>) {
    match json {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, it)| pointers(it, format!("{at}/{i}"), all))
        }
        Value::Object(members) => members
            .iter()
            .for_each(|(key, it)| pointers(it, format!("{at}/{}", key.replace('/', "~1")), all)),
        _ => {}
    }
    all.push(at);
}

/// Every copy of `json` that has one node replaced.
fn damaged<'a>(json: &'a Value, with: &'a Value) -> impl Iterator<Item = Vec<u8>> + 'a {
    let mut all = Vec::new();
    pointers(json, String::new(), &mut all);
    all.into_iter().map(move |pointer| {
        let mut copy = json.clone();
        *copy.pointer_mut(&pointer).unwrap() = with.clone();
        bytes(&copy)
    })
}

fn read_as_a_call(operation: Operation, json: &[u8]) {
    let old = [Dialect::JsonRpc, Dialect::PythonProto].map(|it| it.read_call(operation, json));
    for call in old.into_iter().chain([Call::from_json(operation, json)]) {
        if let Err(error) = call.and_then(|call| call.validate()) {
            assert_eq!(error.kind().http_status(), 400, "{error}");
        }
    }
}

fn read_as_a_reply(json: &[u8]) {
    for dialect in [Dialect::JsonRpc, Dialect::Proto] {
        let listing = dialect.read_answer(Operation::ListTaskPushNotificationConfigs, json);
        for error in [dialect.read_event(json).err(), listing.err()].into_iter().flatten() {
            assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{error}");
        }
    }
    let tolerance = tolerant::Tolerance::default();
    for &codec in codec::for_json_rpc() {
        let event = tolerant::read_event(codec, json, &tolerance);
        let task = tolerant::read_answer(codec, Operation::GetTask, json, &tolerance);
        for error in [event.err(), task.err()].into_iter().flatten() {
            assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{error}");
        }
    }
}

#[test]
fn any_node_of_a_card_may_be_of_any_type() {
    let card = cards::full();
    for json in [v03::pure_card(&card), v03::hybrid_card(&card, SchemeForm::Typed)] {
        for with in [json!(null), json!(1), json!("x"), json!([null]), json!({})] {
            for error in damaged(&json, &with).filter_map(|json| v03::read_card(&json).err()) {
                assert!(error.message().starts_with("not an agent card: "), "{error}");
            }
            let tolerantly = |json: Vec<u8>| tolerant::read_card(&json, &Default::default()).err();
            for error in damaged(&json, &with).filter_map(tolerantly) {
                assert!(error.message().starts_with("not an agent card: "), "{error}");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, ..arbitrary::seeded() })]

    #[test]
    fn any_node_of_a_call_may_be_replaced(
        send in arbitrary::send(), config in arbitrary::push_config(), with in arbitrary::value(),
    ) {
        for call in [Call::SendMessage(send), Call::CreateTaskPushNotificationConfig(config)] {
            let old = [Dialect::JsonRpc, Dialect::Proto].map(|it| it.write_call(call.clone()).unwrap());
            for json in old.into_iter().chain([json!(call)]) {
                damaged(&json, &with).for_each(|json| read_as_a_call(call.operation(), &json));
            }
        }
    }

    #[test]
    fn any_node_of_an_event_may_be_replaced(event in arbitrary::event(), with in arbitrary::value()) {
        for dialect in [Dialect::JsonRpc, Dialect::Proto] {
            let json = dialect.write_event(StreamItem::new(event.clone())).unwrap();
            damaged(&json, &with).for_each(|json| read_as_a_reply(&json));
        }
    }

    #[test]
    fn any_byte_may_be_changed_or_be_the_last(send in arbitrary::send(), at: Index, byte: u8) {
        let mut json = bytes(&json!(send));
        let at = at.index(json.len());
        json[at] = byte;
        for json in [&json[..], &json[..at]] {
            Operation::ALL.iter().for_each(|operation| read_as_a_call(*operation, json));
            read_as_a_reply(json);
        }
    }
}
