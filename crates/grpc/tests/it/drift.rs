//! The model, its JSON and its protobuf agree with `proto/`, field for field (§1.4).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use a2akit_core::v03::Dialect;
use a2akit_core::*;
use a2akit_grpc::{GrpcServer, GrpcTransport};
use bytes::Bytes;
use futures_util::StreamExt;
use prost::Message as _;
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor};
use serde_json::{Value, json};

use crate::samples::{ROUNDS, fill, methods, path};
use crate::support::*;

/// A peer that knows only bytes: it records a request and gives the reply that it is handed.
struct Peer {
    transport: GrpcTransport,
    wire: Arc<Mutex<(String, Vec<u8>)>>,
}

impl Peer {
    async fn start(version: Version) -> Self {
        let wire = Arc::new(Mutex::<(String, Vec<u8>)>::default());
        let shared = wire.clone();
        let swap = move |uri: http::Uri, body: Bytes| async move {
            let request = (uri.path().into(), body.into());
            let (_, reply) = std::mem::replace(&mut *shared.lock().unwrap(), request);
            response(reply, &[("grpc-status", "0")])
        };
        Self { transport: client(serve(axum::Router::new().fallback(swap)).await, version), wire }
    }
}

fn first_message(descriptor: MessageDescriptor, body: &[u8]) -> Value {
    let length = u32::from_be_bytes(body[1..5].try_into().unwrap()) as usize;
    json!(DynamicMessage::decode(descriptor, &body[5..5 + length]).unwrap())
}

fn bytes(json: &Value) -> Vec<u8> {
    json.to_string().into_bytes()
}

#[tokio::test]
async fn every_request_passes_through_the_model_unchanged() {
    for &version in Version::ALL {
        let (peer, service) = (Peer::start(version).await, Scripted::echo());
        let router = GrpcServer::new(service.clone()).router();
        for (operation, method) in methods(version) {
            for sample in (0..ROUNDS).map(|round| fill(&method.input(), round)) {
                raw(&router, request(&path(&method), frame(&sample.encode_to_vec()))).await;
                let (call, sample) = (service.last().1, json!(sample));
                assert_eq!(call.operation(), operation);
                if version == Version::V1_0 {
                    assert_eq!(json!(call), sample);
                    assert_eq!(Call::from_json(operation, &bytes(&sample)).unwrap(), call);
                } else if sample.get("name").is_none() && sample.get("pageSize").is_none() {
                    // The rest travel in a REST path or query, not as JSON.
                    assert_eq!(Dialect::Proto.read_call(operation, &bytes(&sample)).unwrap(), call);
                }

                *peer.wire.lock().unwrap() = Default::default();
                failure(&peer.transport, call).await;
                let (sent_to, body) = peer.wire.lock().unwrap().clone();
                assert_eq!(
                    (sent_to, first_message(method.input(), &body)),
                    (path(&method), sample)
                );
            }
        }
    }
}

#[tokio::test]
async fn every_reply_passes_through_the_model_unchanged() {
    for &version in Version::ALL {
        let peer = Peer::start(version).await;
        // A gateway: our client reads the sample, and our server writes it again.
        let gateway = GrpcServer::new(Arc::new(peer.transport.clone())).router();
        for (operation, method) in methods(version) {
            let ask = frame(&fill(&method.input(), 0).encode_to_vec());
            for sample in (0..ROUNDS).map(|round| fill(&method.output(), round)) {
                let load = || peer.wire.lock().unwrap().1 = frame(&sample.encode_to_vec());
                let mut expected = json!(sample);
                // 0.3 requires that an update to a terminal state is final.
                if let Some(update) = expected.get_mut("statusUpdate")
                    && version == Version::V0_3
                    && is_terminal(&update["status"]["state"])
                {
                    update["final"] = true.into();
                }
                load();
                let (body, _) = raw(&gateway, request(&path(&method), ask.clone())).await;
                assert_eq!(first_message(method.output(), &body), expected);

                load();
                let call = Call::from_json(operation, b"{}").unwrap();
                let answer = peer.transport.call(CallContext::default(), call).await.unwrap().value;
                same_in_json(version, operation, answer, &method.output(), expected).await;
            }
        }
    }
}

fn is_terminal(state: &Value) -> bool {
    let ends = ["COMPLETED", "FAILED", "CANCELLED", "REJECTED"];
    ends.iter().any(|end| state.as_str().unwrap().ends_with(end))
}

/// Checks that what protobuf read is written as the sample's JSON, and that JSON reads it alike.
async fn same_in_json(
    version: Version,
    operation: Operation,
    answer: Answer,
    descriptor: &MessageDescriptor,
    sample: Value,
) {
    // 0.3 JSON may spell out a default.
    let tidy = |json| json!(DynamicMessage::deserialize(descriptor.clone(), json).unwrap());
    match (answer, version) {
        (Answer::Stream(mut events), _) => {
            let item = events.next().await.unwrap().unwrap();
            if version == Version::V1_0 {
                assert_eq!(json!(item.event), sample);
                assert_eq!(serde_json::from_value::<Event>(sample).unwrap(), *item.event);
            } else {
                assert_eq!(Dialect::Proto.read_event(&bytes(&sample)).unwrap(), item);
                assert_eq!(tidy(Dialect::Proto.write_event(item).unwrap()), sample);
            }
        }
        (answer, Version::V1_0) => {
            assert_eq!(json!(answer), sample);
            assert_eq!(json!(Answer::from_json(operation, &bytes(&sample)).unwrap()), sample);
        }
        // On REST, the 0.3 card is not in ProtoJSON.
        (Answer::Card(_), _) => {}
        (answer, _) => {
            let read = Dialect::Proto.read_answer(operation, &bytes(&sample)).unwrap();
            assert_eq!(json!(read), json!(answer));
            assert_eq!(tidy(Dialect::Proto.write_answer(answer).unwrap()), sample);
        }
    }
}

/// Finds a JSON pointer to each field of ours that is set.
fn locate(
    message: &DynamicMessage,
    at: &str,
    found: &mut BTreeMap<String, (FieldDescriptor, String)>,
) {
    use prost_reflect::Value::{List, Map};
    for (field, value) in message.fields().filter(|(it, _)| it.full_name().contains("a2a.v1.")) {
        let at = format!("{at}/{}", field.json_name());
        let children = match value {
            List(items) => {
                items.iter().enumerate().map(|(n, it)| (format!("{at}/{n}"), it)).collect()
            }
            Map(entries) => entries
                .iter()
                .map(|(key, it)| (format!("{at}/{}", key.as_str().unwrap()), it))
                .collect(),
            single => vec![(at.clone(), single)],
        };
        for (at, child) in children {
            child.as_message().inspect(|child| locate(child, &at, found));
        }
        found.insert(field.full_name().into(), (field, at));
    }
}

/// Every sample of a version, with its operation and whether it is the request.
fn samples(version: Version) -> impl Iterator<Item = (Operation, bool, DynamicMessage)> {
    methods(version).into_iter().flat_map(|(operation, method)| {
        (0..ROUNDS).flat_map(move |round| {
            let (input, output) = (fill(&method.input(), round), fill(&method.output(), round));
            [(operation, true, input), (operation, false, output)]
        })
    })
}

#[test]
fn the_samples_set_every_field_of_both_versions() {
    let mut found = BTreeMap::new();
    for (_, _, sample) in Version::ALL.iter().flat_map(|version| samples(*version)) {
        locate(&sample, "", &mut found);
    }
    let ours = POOL.all_messages().filter(|it| it.package_name().ends_with("a2a.v1"));
    for message in ours.filter(|it| !it.is_map_entry()) {
        for field in message.fields() {
            assert!(found.contains_key(field.full_name()), "{}", field.full_name());
        }
    }
    assert_eq!(methods(Version::V1_0).len(), Operation::ALL.len());
}

/// A 1.0 message read into the model: its JSON, and its `Debug` form.
fn model(operation: Operation, is_request: bool, json: &Value) -> (Value, String) {
    macro_rules! both {
        ($model:expr) => {
            (json!($model), format!("{:#?}", $model))
        };
    }
    if is_request {
        return both!(Call::from_json(operation, &bytes(json)).unwrap());
    } else if operation.is_streaming() {
        return both!(serde_json::from_value::<Event>(json.clone()).unwrap());
    }
    match Answer::from_json(operation, &bytes(json)).unwrap() {
        Answer::Sent(it) => both!(it),
        Answer::Task(it) => both!(it),
        Answer::Tasks(it) => both!(it),
        Answer::PushConfig(it) => both!(it),
        Answer::PushConfigs(it) => both!(it),
        Answer::Card(it) => both!(it),
        other => (json!(other), String::new()),
    }
}

#[test]
fn json_writes_an_unset_field_exactly_when_it_is_required() {
    let behavior = POOL.get_extension_by_name("google.api.field_behavior").unwrap();
    let mut checked = BTreeSet::new();
    for (operation, is_request, sample) in samples(Version::V1_0) {
        let mut found = BTreeMap::new();
        locate(&sample, "", &mut found);
        for (name, (field, at)) in found {
            let is_choice = field.containing_oneof().is_some_and(|it| it.fields().len() > 1);
            if is_choice || !checked.insert(name.clone()) {
                continue;
            }
            let (mut json, (parent, key)) = (json!(sample), at.rsplit_once('/').unwrap());
            json.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key).unwrap();
            let (written, _) = model(operation, is_request, &json);
            // An empty page of configs is written as a list too, like an empty page of tasks.
            let expected = field.options().has_extension(&behavior) || key == "configs";
            assert_eq!(written.pointer(&at).is_some(), expected, "{name}");
        }
    }
    assert!(checked.len() > 150, "{}", checked.len());
}

/// A field that only the model has would be unset, and so invisible, in the tests above.
#[test]
fn the_model_has_no_field_that_the_schema_lacks() {
    let mut schema = BTreeSet::new();
    for message in POOL.all_messages().filter(|it| it.package_name() == "lf.a2a.v1") {
        let fields = message.fields().map(|it| it.name().to_owned());
        for name in fields.chain(message.oneofs().map(|it| it.name().to_owned())) {
            schema.insert(format!("{}.{name}", message.name().to_lowercase()));
        }
    }
    let mut seen = BTreeSet::new();
    for (operation, is_request, sample) in samples(Version::V1_0) {
        let mut open = Vec::new();
        for line in model(operation, is_request, &json!(sample)).1.lines().map(str::trim) {
            if let Some((field, _)) = line.split_once(": ").filter(|_| !line.starts_with('"')) {
                seen.insert(format!("{}.{field}", open.last().unwrap()));
            }
            if let Some(start) = line.strip_suffix('{') {
                open.push(start.trim_end().rsplit(' ').next().unwrap().to_lowercase());
            } else if line.starts_with('}') {
                open.pop();
            }
        }
    }
    assert_eq!(seen.difference(&schema).collect::<Vec<_>>(), Vec::<&String>::new());
    assert!(seen.len() > 150, "{}", seen.len());
}
