//! Damaged messages never panic a decoder, and are never blamed on the wrong side.

use std::sync::{Arc, Mutex};

use a2akit_core::*;
use a2akit_grpc::GrpcServer;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use prost::Message as _;
use prost_reflect::{MessageDescriptor, MethodDescriptor};
use tokio::runtime::{Builder, Runtime};
use tonic::Code;

use crate::samples::{ROUNDS, fill, methods, path};
use crate::support::*;

type Case = (Version, Operation, String, Vec<u8>);

/// Framed samples with a few bytes changed, and sometimes cut short.
fn damaged(side: fn(&MethodDescriptor) -> MessageDescriptor) -> impl Strategy<Value = Case> {
    let mut whole = Vec::new();
    for &version in Version::ALL {
        for (operation, method) in methods(version) {
            let samples = (0..ROUNDS).map(|round| fill(&side(&method), round).encode_to_vec());
            whole.extend(samples.map(|bytes| (version, operation, path(&method), bytes)));
        }
    }
    let changes = prop::collection::vec(any::<(Index, u8)>(), 0..4);
    let cut = prop::option::weighted(0.2, any::<Index>());
    (select(whole), changes, cut).prop_map(|(mut case, changes, cut)| {
        case.3.truncate(cut.map_or(usize::MAX, |at| at.index(case.3.len() + 1)));
        case.3 = frame(&case.3);
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut case.3) = byte);
        case
    })
}

/// Runs `accepted` on seeded cases, and checks that they reach both of its outcomes.
fn check(
    runtime: &Runtime,
    cases: impl Strategy<Value = Case>,
    accepted: impl AsyncFn(Case) -> bool,
) {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(0xa2a), None);
    let config = Config { cases: 2000, rng_seed, failure_persistence, ..Config::default() };
    let outcomes = Mutex::new([0, 0]);
    let run = TestRunner::new(config).run(&cases, |case| {
        let accepted = runtime.block_on(accepted(case));
        outcomes.lock().unwrap()[usize::from(accepted)] += 1;
        Ok(())
    });
    run.unwrap();
    assert!(outcomes.into_inner().unwrap().iter().all(|count| *count > 200));
}

#[test]
fn a_damaged_request_is_served_or_is_the_clients_fault() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let router = GrpcServer::new(Scripted::echo()).router();
    check(&runtime, damaged(MethodDescriptor::input), async |(_, _, path, body)| {
        match raw(&router, request(&path, body)).await.1 {
            status if matches!(status.code(), Code::Ok | Code::NotFound) => true,
            status if matches!(status.code(), Code::InvalidArgument | Code::ResourceExhausted) => {
                false
            }
            status => panic!("{status}"),
        }
    });
}

#[test]
fn a_damaged_reply_is_read_or_is_the_agents_fault() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let reply = Arc::new(Mutex::new(Vec::new()));
    let shared = reply.clone();
    let answer = move |_: bytes::Bytes| async move {
        response(shared.lock().unwrap().clone(), &[("grpc-status", "0")])
    };
    let address = runtime.block_on(serve(axum::Router::new().fallback(answer)));
    let agents = [client(address, Version::V1_0), client(address, Version::V0_3)];
    check(&runtime, damaged(MethodDescriptor::output), async |(version, operation, _, body)| {
        use ErrorKind::*;
        *reply.lock().unwrap() = body;
        let agent = &agents[usize::from(version == Version::V0_3)];
        let error = failure(agent, Call::from_json(operation, b"{}").unwrap()).await;
        let kind = error.as_ref().map(Error::kind);
        assert!(
            matches!(kind, None | Some(InvalidAgentResponse | Transport | TooLarge)),
            "{error:?}"
        );
        error.is_none()
    });
}
