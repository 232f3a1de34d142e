//! Our client against servers that are absent, broken, terse or not gRPC at all.

use std::time::{Duration, Instant};

use a2akit_core::*;
use a2akit_grpc::GrpcTransport;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

use crate::support::*;

const OK: &[(&str, &str)] = &[("grpc-status", "0")];

fn calls() -> [Call; 2] {
    [Call::SendMessage("hi".into()), Call::SendStreamingMessage("hi".into())]
}

fn message(text: &str) -> Vec<u8> {
    frame(&protobuf("lf.a2a.v1.StreamResponse", json!({"message": {"parts": [{"text": text}]}})))
}

async fn answering(answer: impl Fn() -> Response + Clone + Send + Sync + 'static) -> GrpcTransport {
    let address = serve(axum::Router::new().fallback(move || async move { answer() })).await;
    let mut limits = Limits::default();
    (limits.reply_bytes, limits.card_bytes) = (1000, 100);
    GrpcTransport::builder(address.to_string()).limits(limits).build().unwrap()
}

async fn expect(kind: ErrorKind, answer: impl Fn() -> Response + Clone + Send + Sync + 'static) {
    let agent = answering(answer).await;
    for call in calls() {
        let error = failure(&agent, call).await.expect("the call fails");
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[tokio::test]
async fn a_status_without_details_is_classified_by_its_code() {
    expect(ErrorKind::TaskNotFound, || response(vec![], &[("grpc-status", "5")])).await;
    expect(ErrorKind::Unauthenticated, || tonic::Status::unauthenticated("").into_http()).await;
    for details in ["not base64!", "AAAA"] {
        let trailers = [("grpc-status", "3"), ("grpc-status-details-bin", details)];
        expect(ErrorKind::InvalidParams, move || response(vec![], &trailers)).await;
    }
}

#[tokio::test]
async fn python_0_3_names_its_error_in_the_message() {
    let status = || tonic::Status::unimplemented("TaskNotCancelableError: it is done").into_http();
    expect(ErrorKind::TaskNotCancelable, status).await;
}

#[tokio::test]
async fn a_cut_reply_is_never_a_success() {
    expect(ErrorKind::Transport, || response(message("hi"), &[])).await;
    expect(ErrorKind::Transport, || response(message("hi")[..8].to_vec(), OK)).await;
}

#[tokio::test]
async fn a_reply_that_breaks_the_protocol_is_the_agents_fault() {
    expect(ErrorKind::InvalidAgentResponse, || response(frame(b""), OK)).await;
    expect(ErrorKind::InvalidAgentResponse, || response(frame(b"\xff"), OK)).await;
    expect(ErrorKind::InvalidAgentResponse, || "<html>".into_response()).await;
    for count in [0, 2] {
        let agent = answering(move || response(message("hi").repeat(count), OK)).await;
        let error = failure(&agent, Call::SendMessage("hi".into())).await.unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse);
    }
}

#[tokio::test]
async fn a_proxys_http_error_keeps_its_meaning() {
    expect(ErrorKind::Unauthenticated, || StatusCode::UNAUTHORIZED.into_response()).await;
    expect(ErrorKind::Unavailable, || StatusCode::BAD_GATEWAY.into_response()).await;
    expect(ErrorKind::MethodNotFound, || StatusCode::NOT_FOUND.into_response()).await;
}

#[tokio::test]
async fn replies_events_and_cards_are_capped() {
    expect(ErrorKind::TooLarge, || response(message(&"x".repeat(1000)), OK)).await;
    let agent = answering(|| response(message(&"x".repeat(200)), OK)).await;
    assert!(failure(&agent, Call::SendMessage("hi".into())).await.is_none());
    let error = failure(&agent, Call::GetExtendedAgentCard(Default::default())).await.unwrap();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}

#[tokio::test]
async fn extensions_in_trailers_are_read() {
    let trailers = &[("grpc-status", "0"), ("x-a2a-extensions", "urn:a")];
    let agent = answering(|| response(message("hi"), trailers)).await;
    let reply = agent.send_message(CallContext::default(), "hi".into()).await.unwrap();
    assert_eq!(reply.meta.extensions, ["urn:a"]);
}

#[tokio::test]
async fn a_refused_connection_is_unreachable_and_the_next_call_tries_again() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let agent = client(socket.local_addr().unwrap(), Version::V1_0);
    for call in calls() {
        assert_eq!(failure(&agent, call).await.unwrap().kind(), ErrorKind::Unreachable);
    }
    let router = a2akit_grpc::GrpcServer::new(Scripted::echo()).router();
    tokio::spawn(axum::serve(socket.listen(8).unwrap(), router).into_future());
    assert!(failure(&agent, Call::SendMessage("hi".into())).await.is_none());
}

#[tokio::test]
async fn a_silent_server_meets_the_deadline_the_ping_or_the_connect_timeout() {
    let (_never_accepts, address) = listen().await;
    let soon = Duration::from_millis(50);
    let mut context = CallContext::default();
    context.deadline = Some(Instant::now() + soon);
    let reply = client(address, Version::V1_0).send_message(context, "hi".into()).await;
    assert_eq!(reply.unwrap_err().kind(), ErrorKind::Timeout);

    let mut limits = Limits::default();
    limits.connect_timeout = Duration::from_secs(3);
    let builder = GrpcTransport::builder(address.to_string()).limits(limits);
    let pinging = builder.clone().keep_alive(soon).build().unwrap();
    let handshaking = builder.tls(trusting(rustls::RootCertStore::empty())).build().unwrap();
    let kind = async |agent| failure(&agent, Call::SendMessage("hi".into())).await.unwrap().kind();
    let kinds = tokio::join!(kind(pinging), kind(handshaking));
    assert_eq!(kinds, (ErrorKind::Transport, ErrorKind::Unreachable));
}

#[tokio::test]
async fn a_gzipped_reply_is_inflated_within_the_limit() {
    let gzipped = |text: String| {
        move || {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            std::io::Write::write_all(&mut encoder, &message(&text)[5..]).unwrap();
            let mut framed = frame(&encoder.finish().unwrap());
            framed[0] = 1;
            let mut reply = response(framed, OK);
            reply.headers_mut().insert("grpc-encoding", "gzip".parse().unwrap());
            reply
        }
    };
    let agent = answering(gzipped("hi".into())).await;
    let reply = agent.send_message(CallContext::default(), "hi".into()).await.unwrap();
    assert_eq!(reply.value.text(), "hi");
    assert!(failure(&agent, Call::SendStreamingMessage("hi".into())).await.is_none());
    expect(ErrorKind::TooLarge, gzipped("x".repeat(5000))).await;
}
