//! The quick writer is held to serde's.

use a2akit_core::{ContentSize, Event, SendMessageResponse, WriteJson};
use proptest::prelude::*;
use serde::Serialize;

use crate::arbitrary::{event, seeded};

#[track_caller]
fn assert_as_serde(value: &(impl WriteJson + Serialize)) {
    let mut written = Vec::new();
    value.write_json(&mut written);
    assert_eq!(String::from_utf8(written).unwrap(), serde_json::to_string(value).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, ..seeded() })]

    #[test]
    fn events_and_answers_are_written_as_serde_does(event in event()) {
        assert_as_serde(&event);
        match event {
            Event::Task(task) => assert_as_serde(&SendMessageResponse::Task(task)),
            Event::Message(message) => assert_as_serde(&SendMessageResponse::Message(message)),
            _ => {}
        }
    }
}

/// Text is searched in blocks of 16 bytes.
#[test]
fn a_character_is_escaped_and_counted_wherever_it_stands() {
    for character in ('\0'..='\u{80}').chain(['é', '🦀']) {
        for length in [0, 14, 15, 16, 31, 32, 40] {
            for place in 0..=length {
                let mut text = "x".repeat(length);
                text.insert(place, character);
                assert_as_serde(&text);
                let quoted = serde_json::to_string(&text).unwrap();
                let plain = "x".repeat(quoted.len() - 2);
                assert_eq!(text.content_size(), plain.content_size(), "{text:?}");
            }
        }
    }
}
