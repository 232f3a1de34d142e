//! What a user can override, and what the client tries by itself.

use std::sync::Arc;
use std::time::Duration;

use a2akit::{
    A2aService, Agent, AgentInterface, Binding, Client, Engine, ErrorKind, Server, TaskState,
    Version,
};
use axum::response::IntoResponse;
use futures_util::stream;
use http::StatusCode;
use serde_json::{Value, json};

use super::stand_in::{StandIn, body, card, error, message, result, sse, sse_from};
use crate::support::{self, on_every_wire, script, serve};

fn refusal(code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}})
}

#[tokio::test]
async fn a_refusal_to_stream_is_followed_by_one_plain_send() {
    for (refusal, delay) in [
        (refusal(-32601, "Method not found"), 0),
        (refusal(-32004, "Streaming is not supported by the agent"), 0),
        // Too late to be the error of the call itself.
        (refusal(-32601, "Method not found"), 1200),
    ] {
        let agent = StandIn::new(move |method, _| {
            let frame = format!("data: {refusal}\n\n");
            match method {
                "SendMessage" => result(message("42")),
                _ => sse_from(stream::once(async move {
                    tokio::time::sleep(Duration::from_millis(delay)).await;
                    frame
                })),
            }
        });
        let agent = agent.await;
        agent.is_forgiven("claims streaming", "42").await;
        assert_eq!(
            agent.methods(),
            ["SendStreamingMessage", "SendMessage", "SendStreamingMessage"]
        );
    }
}

#[tokio::test]
async fn a_refusal_of_a_plain_send_is_followed_by_one_stream() {
    let refusals: [fn() -> axum::response::Response; 2] = [
        || error(-32601),
        || (StatusCode::BAD_REQUEST, "method should be 'message/stream'").into_response(),
    ];
    for refuse in refusals {
        let agent = StandIn::new(move |method, _| match method {
            "SendMessage" => refuse(),
            _ => sse(&[message("42")]),
        });
        let agent = agent.await;
        let client = Client::connect(&agent.url).await.unwrap();
        assert_eq!(client.send("hi").await.unwrap().text(), "42");
        assert_eq!(agent.methods(), ["SendMessage", "SendStreamingMessage"]);
    }
}

#[tokio::test]
async fn an_agent_that_refuses_both_ways_gives_its_first_error() {
    let agent = StandIn::new(|method, _| match method {
        "SendMessage" => error(-32601),
        _ => error(-32004),
    });
    let agent = agent.await;
    let client = Client::connect(&agent.url).await.unwrap();
    assert_eq!(client.send("hi").await.unwrap_err().peer_code(), Some(-32601));
}

#[tokio::test]
async fn a_stream_that_may_have_run_is_never_sent_again() {
    let failures: [fn() -> axum::response::Response; 5] = [
        || error(-32603),
        || body("application/json", refusal(-32004, "I do not book flights").to_string()),
        || StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        || sse(&[]),
        || sse(&[json!({"unknown": 1})]),
    ];
    for failure in failures {
        let agent = StandIn::new(move |_, _| failure()).await;
        agent.ask(Client::builder()).await.unwrap_err();
        assert_eq!(agent.methods(), ["SendStreamingMessage"]);
    }
}

#[tokio::test]
async fn with_streaming_off_a_send_is_plain_and_blocks() {
    let agent =
        StandIn::new(|_, params| result(message(&params["configuration"].to_string()))).await;
    assert_eq!(agent.ask(Client::builder().streaming(false)).await.unwrap().text(), "null");
    assert_eq!(agent.methods(), ["SendMessage"]);
}

#[tokio::test]
async fn an_address_takes_the_place_of_the_cards() {
    let listed = serve(Server::new(support::card(), script)).await;
    let other = serve(Server::new(support::card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.builder().address(other.url()).connect(listed.url()).await.unwrap();
        let id = support::task(client.send("hi").await).id;
        assert_eq!(wire.client(&other).await.get_task(&id).await.unwrap().text(), "hi");
    })
    .await;
}

#[tokio::test]
async fn a_pinned_version_is_spoken_whatever_the_card_says() {
    let reply =
        json!({"kind": "message", "messageId": "m", "role": "agent", "parts": [{"text": "42"}]});
    let agent = StandIn::with_card(card, move |method, _| match method {
        "message/stream" => sse(std::slice::from_ref(&reply)),
        _ => error(-32601),
    });
    let agent = agent.await;
    let pinned = || Client::builder().version(Version::V0_3);
    assert_eq!(agent.ask(pinned()).await.unwrap().text(), "42");
    let refused = agent.ask(pinned().strict(true)).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::VersionNotSupported);
    assert_eq!(agent.ask(Client::builder()).await.unwrap_err().kind(), ErrorKind::MethodNotFound);
}

#[tokio::test]
async fn a_transport_of_the_users_own_serves_the_binding_that_it_names() {
    const PIGEON: &str = "urn:example:pigeon";
    let greet =
        async |request: a2akit::Request, turn: a2akit::Turn| -> a2akit::prelude::Result<_> {
            Ok(turn.reply(request.context().bearer_token().unwrap_or_default()))
        };
    let loft: Arc<dyn A2aService> = Arc::new(Engine::new(Agent::new(support::card(), greet)));
    let mut card = support::card();
    let standard = AgentInterface::new("http://127.0.0.1:1", Binding::JsonRpc, Version::V1_0);
    let mut own = AgentInterface::new("loft://roof", Binding::JsonRpc, Version::V1_0);
    own.protocol_binding = PIGEON.into();
    card.supported_interfaces = vec![standard, own];
    let builder = Client::builder().bearer("coo").transport(PIGEON, move |interface| {
        assert_eq!(interface.url, "loft://roof");
        Ok(loft.clone())
    });
    let client = builder.with_card(card).unwrap();
    assert_eq!(client.send("hi").await.unwrap().text(), "coo");
    assert_eq!(client.interface().unwrap().protocol_binding, PIGEON);
}

#[tokio::test]
async fn a_send_or_a_wait_that_times_out_names_its_task() {
    let server = serve(Server::new(support::card(), script)).await;
    let timed_out = support::Wire::all().map(async |wire| {
        let builder = wire.builder().timeout(Duration::from_secs(3));
        let client = builder.connect(server.url()).await.unwrap();
        let error = client.send("hold").await.unwrap_err();
        let id = error.task_id().expect("a task's id");
        assert!(error.kind() == ErrorKind::Timeout && error.message().contains(id), "{error}");
        assert_eq!(client.wait(id).await.unwrap_err().task_id(), Some(id));
        assert_eq!(client.cancel(id).await.unwrap().status.state, TaskState::Canceled);
    });
    futures_util::future::join_all(timed_out).await;
}

#[test]
fn debug_shows_no_secret() {
    let builder = Client::builder().bearer("s3cret").address("https://agent.example/?key=s3cret");
    assert!(!format!("{builder:?}").contains("s3cret"));
}
