//! The JSON of calls, answers, events and cards, in 1.0 and both 0.3 dialects.

#![no_main]

use a2akit_core::v03::{self, Dialect};
use a2akit_core::{Answer, Call, Event, Operation, StreamItem, Task, apply, json};

const DIALECTS: [Dialect; 3] = [Dialect::JsonRpc, Dialect::Proto, Dialect::PythonProto];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, text)) = input.split_first() else { return };
    let text = &a2akit_fuzz::expand(text)[..];
    let choice = usize::from(choice);
    let (operation, dialect) = (Operation::ALL[choice % 11], DIALECTS[choice % 3]);
    assert_eq!(json::check_values(text, choice).is_ok(), json::weigh(text, choice).is_ok());

    let calls = [Call::from_json(operation, text), dialect.read_call(operation, text)];
    for call in calls.into_iter().flatten().filter(|call| call.validate().is_ok()) {
        // What is admitted gets stored, so it must read back.
        let written = serde_json::to_vec(&call).unwrap();
        Call::from_json(operation, &written).unwrap().validate().unwrap();
        _ = dialect.write_call(call);
    }
    for answer in [Answer::from_json(operation, text), dialect.read_answer(operation, text)] {
        _ = answer.map(|answer| dialect.write_answer(answer));
    }
    let of_0_3 = dialect.read_event(text).map(StreamItem::into_event);
    for event in [v03::read_webhook(text), of_0_3].into_iter().flatten() {
        _ = apply(&mut Task::default(), &event);
        json::from_slice::<Event>(&serde_json::to_vec(&event).unwrap()).unwrap();
        _ = dialect.write_event(StreamItem::new(event));
    }
    if let Ok(card) = v03::read_card(text) {
        v03::pure_card(&card);
        v03::hybrid_card(&card, Default::default());
    }
});
