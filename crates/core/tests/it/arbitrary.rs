//! Generators of protocol values, for seeded property tests.

use a2akit_core::*;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

pub(crate) fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0xA2A);
    ProptestConfig { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}

fn word() -> BoxedStrategy<String> {
    "[a-z0-9é🦀\"\\n\\x00-]{1,6}".boxed()
}

/// Its keys include those that the translation to 0.3 acts on elsewhere.
fn key() -> BoxedStrategy<String> {
    let keys = ["data", "value", "kind", "parts", "content", "file", "state", "task_id", "n"];
    proptest::sample::select(keys.to_vec()).prop_map(String::from).boxed()
}

pub(crate) fn value() -> BoxedStrategy<Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    let nest = |inner: BoxedStrategy<Value>| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(key(), inner, 0..3).prop_map(Value::from_iter),
        ]
    };
    leaf.prop_recursive(3, 8, 3, nest).boxed()
}

fn metadata() -> BoxedStrategy<Metadata> {
    btree_map(key(), value(), 0..2).prop_map(Metadata::from_iter).boxed()
}

/// Fills fields of a type that cannot be built by a literal outside its crate.
macro_rules! filled {
    ($name:ident: $type:ty = $start:expr; $($field:ident: $strategy:expr),* $(,)?) => {
        pub(crate) fn $name() -> BoxedStrategy<$type> {
            ($start, $($strategy,)*)
                .prop_map(|(mut value, $($field,)*): ($type, $(filled!(@any $field),)*)| {
                    $(value.$field = $field;)*
                    value
                })
                .boxed()
        }
    };
    ($name:ident: $type:ty; $($rest:tt)*) => {
        filled!($name: $type = Just(<$type>::default()); $($rest)*);
    };
    (@any $field:ident) => { _ };
}

filled!(part: Part = prop_oneof![
        Just(Part::text("")),
        word().prop_map(Part::text),
        word().prop_map(Part::url),
        vec(any::<u8>(), 0..8).prop_map(Part::raw),
        value().prop_map(Part::data),
    ];
    metadata: metadata(), filename: option::of(word()), media_type: option::of(word()));
filled!(message: Message;
    message_id: word(), role: prop_oneof![Just(Role::User), Just(Role::Agent)],
    parts: vec(part(), 1..3), context_id: option::of(word()), task_id: option::of(word()),
    metadata: metadata(), extensions: vec(word(), 0..2), reference_task_ids: vec(word(), 0..2));
filled!(artifact: Artifact;
    artifact_id: word(), parts: vec(part(), 1..3), name: option::of(word()),
    description: option::of(word()), metadata: metadata(), extensions: vec(word(), 0..2));
filled!(status: TaskStatus;
    state: (0..9).prop_map(|number| TaskState::from_number(number).unwrap()),
    message: option::of(message()),
    timestamp: (0..1_i64 << 33, 0..1_000_000_000_u32).prop_map(|(s, n)| Timestamp::from_unix(s, n)));
filled!(task: Task;
    id: word(), status: status(), context_id: word(), artifacts: vec(artifact(), 0..2),
    history: vec(message(), 0..2), metadata: metadata());
filled!(status_update: TaskStatusUpdateEvent;
    task_id: word(), context_id: word(), status: status(), metadata: metadata());
filled!(artifact_update: TaskArtifactUpdateEvent;
    task_id: word(), context_id: word(), artifact: artifact(), append: any::<bool>(),
    last_chunk: any::<bool>(), metadata: metadata());
filled!(authentication: AuthenticationInfo; scheme: word(), credentials: option::of(word()));
filled!(inline_config: TaskPushNotificationConfig;
    url: word(), id: option::of(word()).prop_map(Option::unwrap_or_default),
    token: option::of(word()), authentication: option::of(authentication()));
filled!(push_config: TaskPushNotificationConfig = inline_config(); task_id: word());
filled!(configuration: SendMessageConfiguration;
    accepted_output_modes: vec(word(), 0..2), history_length: option::of(0..3),
    task_push_notification_config: option::of(inline_config()), return_immediately: any::<bool>());
filled!(send: SendMessageRequest;
    message: message(), configuration: configuration(), metadata: metadata());

pub(crate) fn event() -> BoxedStrategy<Event> {
    prop_oneof![
        task().prop_map(Event::from),
        message().prop_map(Event::from),
        status_update().prop_map(Event::from),
        artifact_update().prop_map(Event::from),
    ]
    .boxed()
}
