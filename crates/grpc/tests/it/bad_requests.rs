//! Requests that are not well formed get an error that names the cause, and reach no service.

use a2akit_core::Limits;
use a2akit_grpc::GrpcServer;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::support::*;

async fn refusal(request: http::Request<Body>) -> Status {
    let (service, mut limits) = (Scripted::echo(), Limits::default());
    limits.request_bytes = 1000;
    let (body, status) =
        raw(&GrpcServer::new(service.clone()).limits(limits).router(), request).await;
    assert!(body.is_empty() && service.seen.lock().unwrap().is_empty());
    status
}

#[track_caller]
fn check(status: Status, code: Code, reason: &str, words: &str) {
    let info = status.get_details_error_info().unwrap();
    assert_eq!((status.code(), &*info.reason, &*info.domain), (code, reason, "a2a-protocol.org"));
    assert!(status.message().contains(words), "{status}");
}

/// Sends `start`, then neither more nor an end.
fn stalled(start: Vec<u8>) -> Body {
    Body::from_stream(stream::iter([Ok::<_, Status>(Bytes::from(start))]).chain(stream::pending()))
}

#[tokio::test]
async fn bad_framing_is_an_invalid_request() {
    for (body, words) in [
        (vec![], "exactly one"),
        ([frame(b""), frame(b"")].concat(), "exactly one"),
        (vec![0, 0, 0, 0, 9, 1], "EOF"),
        (vec![7, 0, 0, 0, 0], "compression flag"),
    ] {
        check(refusal(request(SEND, body)).await, Code::InvalidArgument, "INVALID_REQUEST", words);
    }
}

#[tokio::test]
async fn bad_protobuf_is_invalid_params() {
    for (message, words) in [
        (&b"\x12\x04\x0a\x02\xff\xfe"[..], "Message.message_id"),
        (b"\x12\x04\x0a\x02\xff\xfe", "not UTF-8"),
        (b"\x12\x7f", "buffer underflow"),
        (b"\x10\x01", "wire type"),
    ] {
        let status = refusal(request(SEND, frame(message))).await;
        check(status, Code::InvalidArgument, "INVALID_PARAMS", words);
    }
}

#[tokio::test]
async fn a_value_that_the_model_cannot_hold_is_named() {
    let send = |message| protobuf("lf.a2a.v1.SendMessageRequest", json!({"message": message}));
    let mut not_a_number = send(json!({"parts": [{"data": {"my_key": [1.5]}}]}));
    let at = not_a_number.len() - 8;
    not_a_number[at..].copy_from_slice(&f64::NAN.to_le_bytes());
    let list = "/lf.a2a.v1.A2AService/ListTasks";
    for (path, message, field) in [
        (SEND, send(json!({"parts": [{"text": ""}, {}]})), "message.parts[1]"),
        (SEND, send(json!({"role": 9})), "message.role"),
        (SEND, not_a_number, "message.parts[0].data.my_key[0]"),
        (list, b"\x18\x63".to_vec(), "status"),
        (list, b"\x3a\x06\x10\x80\x94\xeb\xdc\x03".to_vec(), "statusTimestampAfter"),
    ] {
        let status = refusal(request(path, frame(&message))).await;
        assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].field, field);
        check(status, Code::InvalidArgument, "INVALID_PARAMS", field);
    }
}

#[tokio::test]
async fn an_oversized_request_is_refused_from_its_length_alone() {
    let status = refusal(request(SEND, stalled(vec![0, 0, 0, 3, 233]))).await;
    check(status, Code::ResourceExhausted, "TOO_LARGE", "1000 bytes");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_never_ends_times_out() {
    let status = refusal(request(SEND, stalled(vec![0, 0, 0, 0, 9]))).await;
    check(status, Code::DeadlineExceeded, "DEADLINE_EXCEEDED", "60s");
}

#[tokio::test]
async fn bad_headers_and_unknown_methods_are_named() {
    let with = |name: &'static str, value: &str| {
        let mut request = request(SEND, frame(b""));
        request.headers_mut().insert(name, value.parse().unwrap());
        refusal(request)
    };
    for timeout in ["", "5", "m", "5x", "-5m", "99999999999H"] {
        let status = with("grpc-timeout", timeout).await;
        check(status, Code::InvalidArgument, "INVALID_REQUEST", "grpc-timeout");
    }
    check(with("grpc-encoding", "zstd").await, Code::Unimplemented, "METHOD_NOT_FOUND", "zstd");
    let status = refusal(request("/lf.a2a.v1.A2AService/Dance", frame(b""))).await;
    check(status, Code::Unimplemented, "METHOD_NOT_FOUND", "Dance");
    assert_eq!(
        refusal(request("/other.Service/Dance", frame(b""))).await.code(),
        Code::Unimplemented
    );
}

#[tokio::test]
async fn unknown_fields_are_ignored() {
    let known = protobuf("lf.a2a.v1.SendMessageRequest", json!({"message": {"messageId": "m"}}));
    let body = frame(&[&known[..], b"\x9a\x06\x02hi", b"\x12\x03\x98\x06\x01"].concat());
    let (reply, status) =
        raw(&GrpcServer::new(Scripted::echo()).router(), request(SEND, body)).await;
    assert_eq!((status.code(), reply), (Code::Ok, frame(&known).into()));
}

/// A length-delimited field.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
    [&bytes, content].concat()
}

async fn with_100_values(message: &[u8]) -> Status {
    let mut limits = Limits::default();
    limits.request_values = 100;
    let router = GrpcServer::new(Scripted::echo()).limits(limits).router();
    raw(&router, request(SEND, frame(message))).await.1
}

#[tokio::test]
async fn a_cut_number_after_any_count_of_unknown_fields_is_invalid() {
    for count in 0..1100 {
        let message = [&b"\x78\x00".repeat(count)[..], b"\x80\x80"].concat();
        check(with_100_values(&message).await, Code::InvalidArgument, "INVALID_PARAMS", "varint");
    }
}

#[tokio::test]
async fn values_are_counted_wherever_the_decoder_would_find_them() {
    let parts = field(5, &field(1, b"")).repeat(200);
    let in_plain_sight = field(2, &parts);
    let after_a_group = [&b"\x7b\x08\x01\x7c"[..], &in_plain_sight].concat();
    // The message claims one byte, and its first field runs far past that.
    let list = field(4, &field(6, &field(1, b"").repeat(200)));
    let past_the_end = [&b"\x12\x01"[..], &field(5, &list)].concat();
    for message in [in_plain_sight, after_a_group, past_the_end] {
        check(with_100_values(&message).await, Code::ResourceExhausted, "TOO_LARGE", "100 values");
    }
    let in_a_file = field(2, &field(5, &field(2, &parts)));
    assert_eq!(with_100_values(&in_a_file).await.code(), Code::Ok);
}
