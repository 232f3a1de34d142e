//! Our clients against stand-ins for other servers, proxies and broken networks.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::ErrorKind::*;
use a2akit_core::*;
use axum::response::Redirect;
use axum::{Router, routing};
use bytes::Bytes;
use http::StatusCode;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const JSONRPC: (Binding, Version) = (Binding::JsonRpc, NEW);

async fn answering(status: u16, body: impl ToString) -> String {
    let reply = (StatusCode::from_u16(status).unwrap(), [("retry-after", "7")], body.to_string());
    listen(Router::new().fallback(async || reply)).await
}

#[tokio::test]
async fn a_peers_error_is_typed_even_in_reply_to_a_streaming_call() {
    let rpc = |code, data| json!({"error": {"code": code, "message": "m", "data": data, "new": 1}});
    let reason = json!({"reason": "TASK_NOT_CANCELABLE"});
    let (rest, old_rest) = ((Binding::Rest, NEW), (Binding::Rest, OLD));
    for (wire, status, body, kind, code) in [
        (JSONRPC, 200, rpc(-32001, json!(null)), TaskNotFound, -32001),
        (JSONRPC, 400, rpc(-32603, reason), TaskNotCancelable, -32603),
        (JSONRPC, 401, rpc(-32600, json!([])), Unauthenticated, -32600),
        (JSONRPC, 429, rpc(-32503, json!("text")), RateLimited, -32503),
        (JSONRPC, 200, rpc(-32055, json!(null)), Internal, -32055),
        (JSONRPC, 404, json!({"detail": "Not Found"}), MethodNotFound, 404),
        (JSONRPC, 503, json!("<html>"), Unavailable, 503),
        (rest, 403, json!("<html>"), PermissionDenied, 403),
        (old_rest, 404, json!({"message": "Task not found"}), TaskNotFound, 404),
        (old_rest, 409, json!({"message": "m"}), TaskNotCancelable, 409),
        (old_rest, 400, json!({"code": -32004, "message": "m"}), UnsupportedOperation, -32004),
    ] {
        let client = transport(&answering(status, &body).await, wire);
        for error in
            [get(&*client, "t").await.unwrap_err(), follow(&*client, "t").await.unwrap_err()]
        {
            assert_eq!((error.kind(), error.peer_code()), (kind, Some(code)), "{body}");
            assert_eq!(error.retry_after(), Some(Duration::from_secs(7)));
        }
    }
}

#[tokio::test]
async fn a_200_that_is_no_answer_is_an_error() {
    let status = json!({"error": {"code": 404, "message": "m"}});
    for (wire, body, kind) in [
        ((Binding::Rest, NEW), status, TaskNotFound),
        ((Binding::Rest, OLD), json!({"ok": true}), InvalidAgentResponse),
        (JSONRPC, json!({"ok": true}), InvalidAgentResponse),
        (JSONRPC, json!({"jsonrpc": "2.0", "result": null}), InvalidAgentResponse),
    ] {
        let client = transport(&answering(200, &body).await, wire);
        assert_eq!(get(&*client, "t").await.unwrap_err().kind(), kind, "{wire:?} {body}");
        assert_eq!(follow(&*client, "t").await.unwrap_err().kind(), kind, "{wire:?} {body}");
    }
}

#[tokio::test]
async fn a_plain_reply_to_a_streaming_call_is_one_event() {
    let task = task(TaskState::Completed);
    let url = answering(200, json!({"jsonrpc": "2.0", "id": 1, "result": {"task": task}})).await;
    let items = follow(&*transport(&url, JSONRPC), "t").await.unwrap();
    assert_eq!(
        items.into_iter().map(Result::unwrap).collect::<Vec<_>>(),
        [StreamItem::new(Event::from(task))]
    );
}

#[tokio::test]
async fn a_delete_may_be_answered_with_nothing() {
    for (wire, status, body) in [
        ((Binding::Rest, NEW), 204, ""),
        ((Binding::Rest, OLD), 200, "null"),
        ((Binding::JsonRpc, OLD), 200, r#"{"jsonrpc":"2.0","id":1}"#),
    ] {
        let request = DeleteTaskPushNotificationConfigRequest::new("t", "p");
        let client = transport(&answering(status, body).await, wire);
        assert!(client.delete_push_config(CallContext::default(), request).await.is_ok());
    }
}

#[tokio::test]
async fn rest_falls_back_to_the_form_that_other_servers_take() {
    let only_bare = async |body: String| {
        let bare = serde_json::from_str::<Value>(&body).unwrap().get("name").is_some();
        (if bare { StatusCode::OK } else { StatusCode::BAD_REQUEST }, body)
    };
    let peer = Router::new()
        .route("/tasks/t:subscribe", routing::get(async || json!(chunk("x")).to_string()))
        .route("/v1/tasks/t/pushNotificationConfigs", routing::post(only_bare));
    let url = listen(peer).await;
    assert_eq!(follow(&*transport(&url, (Binding::Rest, NEW)), "t").await.unwrap().len(), 1);
    let mut config = TaskPushNotificationConfig::new("w");
    config.task_id = "t".into();
    let client = transport(&url, (Binding::Rest, OLD));
    let created = client.create_push_config(CallContext::default(), config.clone()).await;
    assert_eq!(created.unwrap().value, config);
}

#[derive(Default)]
struct Signer(Mutex<Vec<String>>);

#[async_trait]
impl Credentials for Signer {
    async fn apply(&self, request: &mut http::Request<Bytes>) -> Result<()> {
        assert!(request.body().starts_with(br#"{"jsonrpc":"2.0""#));
        let signed = format!("{} {}", request.method(), request.uri().path());
        request.headers_mut().insert("authorization", signed.parse().unwrap());
        self.0.lock().unwrap().push(signed);
        Ok(())
    }
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_its_origin() {
    let (elsewhere, stranger) = serve().await;
    let script = Arc::new(Script::default());
    let to = |target: String| routing::any(async move || Redirect::temporary(&target));
    let app = routes(script.clone(), Limits::default())
        .route("/near", to("/".into()))
        .route("/loop", to("/loop".into()))
        .route("/far", to(format!("{elsewhere}/?key=secret")));
    let url = listen(app).await;
    let signer = Arc::new(Signer::default());
    let client = |path| {
        let interface = AgentInterface::new(format!("{url}{path}"), JSONRPC.0, JSONRPC.1);
        transport_for(sender(|_| {}).with_credentials(signer.clone()), &interface)
    };
    get(&*client("/near"), "t").await.unwrap();
    assert_eq!(*signer.0.lock().unwrap(), ["POST /near", "POST /"]);
    assert_eq!(script.last().0.header("authorization"), Some("POST /"));
    for (path, ending) in [("/far", &*elsewhere), ("/loop", "5 times")] {
        let error = get(&*client(path), "t").await.unwrap_err();
        assert!(error.message().ends_with(ending), "{error}");
    }
    assert!(stranger.calls.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_failure_says_whether_the_request_was_sent_and_keeps_secrets() {
    // Bound and not listening, so the port stays ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/secret?key=secret", socket.local_addr().unwrap());
    let client = transport(&url, JSONRPC);
    let refused = get(&*client, "t").await.unwrap_err();

    let listener = socket.listen(1).unwrap();
    tokio::spawn(async move {
        let (mut peer, _) = listener.accept().await.unwrap();
        peer.read_buf(&mut Vec::with_capacity(4096)).await.unwrap();
        peer.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{").await.unwrap();
    });
    let cut = get(&*client, "t").await.unwrap_err();
    assert_eq!((refused.kind(), cut.kind()), (Unreachable, Transport));
    assert!(!format!("{refused:?} {cut:?}").contains("secret"));
}

#[tokio::test]
async fn a_reply_is_bounded() {
    let interface = AgentInterface::new(serve().await.0, JSONRPC.0, JSONRPC.1);
    let client = transport_for(sender(|limits| limits.reply_bytes = 10), &interface);
    assert_eq!(get(&*client, "t").await.unwrap_err().kind(), TooLarge);
}
