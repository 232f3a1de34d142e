//! Weights are held to a counting allocator.

use a2akit_core::{
    AgentCard, CallContext, ContentSize, Event, Message, Metadata, Part, Weight, json,
};
use http::{HeaderName, HeaderValue};
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::arbitrary::{event, push_config, seeded, send, value};

/// The value, and the bytes that it holds.
fn measured<T>(make: impl FnOnce() -> T) -> (T, u64) {
    let mut made = None;
    let heap = allocation_counter::measure(|| made = Some(make())).bytes_current;
    (made.unwrap(), size_of::<T>() as u64 + heap as u64)
}

#[track_caller]
fn assert_true_weight<T: Weight>(make: impl FnOnce() -> T) {
    let (value, held) = measured(make);
    let weight = value.weight();
    assert!(weight <= 2 * held && held <= 2 * weight, "it weighs {weight} and holds {held}");
}

/// A decoded value has spare capacity, and a clone has none.
#[track_caller]
fn assert_true_decoded_and_cloned<T: Weight + Clone + Serialize + DeserializeOwned>(value: &T) {
    let text = serde_json::to_vec(value).unwrap();
    assert_true_weight(|| json::from_slice::<T>(&text).unwrap());
    assert_true_weight(|| value.clone());
}

/// Many of one small value, as a list or as a map.
fn table() -> impl Strategy<Value = Value> {
    (value(), 0..300_usize, any::<bool>()).prop_map(|(cell, count, keyed)| match keyed {
        true => (0..count).map(|n| (n.to_string(), cell.clone())).collect(),
        false => vec![cell; count].into(),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_model_weighs_what_it_holds(event in event(), send in send(), config in push_config()) {
        assert_true_decoded_and_cloned(&event);
        assert_true_decoded_and_cloned(&send);
        assert_true_decoded_and_cloned(&config);
    }

    #[test]
    fn data_weighs_what_it_holds(data in prop_oneof![value(), table()]) {
        assert_true_decoded_and_cloned(&data);
        assert_true_decoded_and_cloned(&Metadata::from_iter([("key".into(), data.clone())]));
        assert_true_decoded_and_cloned(&Message::user(Part::data(data)));
    }

    #[test]
    fn json_is_weighed_before_it_is_decoded(data in table()) {
        let text = serde_json::to_vec(&data).unwrap();
        let (_, held) = measured(|| json::from_slice::<Value>(&text).unwrap());
        let weight = size_of::<Value>() as u64 + json::weigh(&text, usize::MAX).unwrap();
        prop_assert!(weight <= 3 * held && held <= 2 * weight, "{weight} for {held}");
    }

    #[test]
    fn long_ids_and_secrets_are_weighed(mut config in push_config(), length in 0..100_000_usize) {
        config.token = Some("t".repeat(length + 1));
        assert_true_decoded_and_cloned(&config);
        assert_true_decoded_and_cloned(&Message::user("hi").with_context_id("c".repeat(length)));
    }

    #[test]
    fn a_context_weighs_what_it_holds(headers in 0..90, length in 0..2000_usize, claim in table()) {
        assert_true_weight(|| {
            let mut context = CallContext::default();
            for number in 0..headers {
                let name = HeaderName::try_from(format!("x-{number}")).unwrap();
                context.headers.insert(name, HeaderValue::try_from("v".repeat(length)).unwrap());
            }
            context.caller.claims.insert("claim".into(), claim.clone());
            context.uri = format!("/?q={}", "q".repeat(length)).parse().unwrap();
            context.values.insert(length);
            context
        });
    }
}

#[test]
fn a_card_weighs_what_it_holds() {
    let skills = vec![json!({"id": "a", "name": "A", "tags": ["x", "y"]}); 40];
    let card: AgentCard = crate::read(json!({"name": "Agent", "skills": skills}));
    assert_true_decoded_and_cloned(&card);
}

/// Stores keep these sizes, and hosts have set limits by them.
#[test]
fn the_size_of_content_does_not_follow_its_weight() {
    let size = |part: Part| Event::from(Message::user(part)).content_size();
    assert_eq!(size(Part::text("x".repeat(1000))), 1096);
    assert_eq!(size(Part::data(vec![json!({"a": 1}); 1000])), 49_112);
    assert!(Message::user("").with_context_id("c".repeat(10_000)).content_size() > 10_000);
}

#[test]
fn text_counts_as_long_as_its_json() {
    let empty = Part::text("").content_size();
    for character in ('\0'..='\u{ff}').chain(['\u{2028}', '🦀']) {
        let text = character.to_string().repeat(5000);
        let json = serde_json::to_string(&text).unwrap().len() as u64 - 2;
        assert_eq!(Part::text(text.as_str()).content_size(), empty + json, "{character:?}");
        assert_eq!(Part::data(json!(text)).content_size(), empty + 16 + json, "{character:?}");
    }
}
