//! The HTTP+JSON server as outside callers see it, and the limits on a body.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn paths_and_queries_become_calls() {
    let (url, script) = serve().await;
    let list = json!({"pageSize": 5, "includeArtifacts": false, "status": "TASK_STATE_FAILED"});
    for (method, path, tenant, operation, request) in [
        (
            "GET",
            "/tasks?page_size=5&includeArtifacts=false&status=4&pageToken=&x=1",
            "",
            "ListTasks",
            list,
        ),
        ("GET", "/tasks/urn:x", "", "GetTask", json!({"id": "urn:x"})),
        ("GET", "/tasks/tasks", "", "GetTask", json!({"id": "tasks"})),
        ("GET", "/v1/tasks/x%3Acancel", "", "GetTask", json!({"id": "x:cancel"})),
        ("POST", "/a/tasks/x:y:cancel", "a", "CancelTask", json!({"id": "x:y"})),
        ("GET", "/card/v1/tasks/x:subscribe", "card", "SubscribeToTask", json!({"id": "x"})),
        ("POST", "/tasks/x:subscribe", "", "SubscribeToTask", json!({"id": "x"})),
        ("GET", "/extendedAgentCard?tenant=b", "", "GetExtendedAgentCard", json!({"tenant": "b"})),
    ] {
        let headers = [("content-type", "application/json")];
        assert_eq!(
            fetch(method, &format!("{url}{path}"), &headers, "").await.status,
            200,
            "{path}"
        );
        let (context, call) = script.last();
        let seen = (&*context.tenant, call.operation().as_str(), json!(call));
        assert_eq!(seen, (tenant, operation, request));
    }
}

#[tokio::test]
async fn a_clients_mistake_is_never_an_internal_error() {
    let (url, script) = serve().await;
    for (method, path, body, status, cause) in [
        ("POST", "/message:send", r#"{"message":"#, 400, "invalid JSON"),
        ("POST", "/v1/message:send", r#"{"message":{"content":1}}"#, 400, "message.parts"),
        ("POST", "/message:stream", "[]", 400, "an object"),
        ("GET", "/tasks?pageSize=many", "", 400, "pageSize"),
        ("GET", "/tasks?includeArtifacts=1", "", 400, "includeArtifacts"),
        ("GET", "/tasks/%FF", "", 400, "id"),
        ("POST", "/tasks/a/pushNotificationConfigs", r#"{"taskId":"b"}"#, 400, "taskId"),
        ("GET", "/tasks/a/b", "", 404, "GET"),
        ("GET", "/tasks/a:cancel", "", 405, "GET"),
        ("PUT", "/message:send", "", 405, "PUT"),
    ] {
        let seen = fetch(method, &format!("{url}{path}"), &[], body).await;
        let error = &seen.json()["error"];
        assert_eq!((seen.status, &error["code"]), (status, &json!(status)), "{path}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        assert_eq!(seen.headers.get("allow").is_some_and(|it| it == "POST"), status == 405);
    }
    for (method, path) in [("POST", "/message:shout"), ("GET", "/favicon.ico")] {
        assert_eq!(fetch(method, &format!("{url}{path}"), &[], "").await.status, 404);
    }
    assert!(script.calls.lock().unwrap().is_empty());
}

#[tokio::test]
async fn errors_have_each_versions_body() {
    let (url, _) = serve().await;
    let seen = fetch("GET", &format!("{url}/tasks/TASK_NOT_FOUND:subscribe"), &[], "").await;
    let (new, info) = (seen.json(), &seen.json()["error"]["details"][0]);
    assert_eq!((seen.status, &new["error"]["status"]), (404, &json!("NOT_FOUND")));
    assert_eq!([&info["reason"], &info["domain"]], ["TASK_NOT_FOUND", "a2a-protocol.org"]);
    assert_eq!(
        fetch("GET", &format!("{url}/v1/tasks/TASK_NOT_FOUND"), &[], "").await.json(),
        json!({"error": new["error"], "type": "TaskNotFoundError", "code": -32001, "message": "as scripted"})
    );
}

#[tokio::test]
async fn a_broken_0_3_stream_ends_with_a_failed_status() {
    let (url, _) = serve().await;
    let seen = fetch("GET", &format!("{url}/v1/tasks/broken:subscribe"), &[], "").await;
    let end = &seen.frames()[1]["statusUpdate"];
    assert_eq!([&end["taskId"], &end["status"]["state"]], ["t", "TASK_STATE_FAILED"]);
    assert_eq!(end["final"], true);
}

#[tokio::test]
async fn the_reply_has_the_json_type_that_the_request_names() {
    let (url, script) = serve().await;
    let (plain, own) = ("application/json", "application/a2a+json");
    for (header, status, reply) in [
        (("content-type", "Application/JSON; charset=utf-8"), 200, plain),
        (("content-type", "application/a2a+json;charset=utf-8"), 200, own),
        (("accept", "text/event-stream, application/a2a+json"), 200, own),
        (("content-type", "text/plain"), 400, plain),
        (("origin", "http://page.test"), 400, plain),
    ] {
        let seen = fetch("POST", &format!("{url}/message:send"), &[header], "{}").await;
        assert_eq!((seen.status, seen.headers["content-type"].to_str().unwrap()), (status, reply));
    }
    assert_eq!(script.calls.lock().unwrap().len(), 3);
}

#[tokio::test]
async fn pythons_bytes_are_an_option() {
    let script = Arc::new(Script::default());
    let mut options = a2akit_rest::Options::default();
    options.python_bytes = true;
    let url = listen(a2akit_rest::router(script.clone(), Limits::default(), options)).await;
    let message = json!({"content": [{"file": {"fileWithBytes": "QVA4PQ=="}}]});
    post(&format!("{url}/v1/message:send"), json!({"message": message})).await;
    assert_eq!(json!(script.last().1)["message"]["parts"], json!([{"raw": "AP8="}]));
}

#[tokio::test]
async fn a_body_is_bounded_in_size_and_time() {
    let (url, _) = serve_with(|limits| limits.request_bytes = 8).await;
    let (hasty, _) = serve_with(|limits| limits.body_timeout = Duration::from_millis(20)).await;
    assert_eq!(post(&format!("{url}/message:send"), "{      }").await.status, 200);
    for path in ["/", "/message:send"] {
        let head = format!("POST {path} HTTP/1.1\r\nhost: a\r\n");
        for rest in
            ["content-length: 9\r\n\r\n", "transfer-encoding: chunked\r\n\r\n9\r\n{       }\r\n"]
        {
            let reply = exchange(&url, &format!("{head}{rest}"), "larger than 8 bytes").await;
            assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");
        }
        let reply = exchange(&hasty, &format!("{head}content-length: 9\r\n\r\n{{"), "}}").await;
        assert!(reply.contains("did not arrive within 20ms"), "{reply}");
    }
}
