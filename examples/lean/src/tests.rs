use std::io::{Read, Write};
use std::net::TcpStream;

const SEND: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params":
    {"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "world"}]}}}"#;
const ADD_WEBHOOK: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "CreateTaskPushNotificationConfig",
    "params": {"taskId": "1", "url": "http://127.0.0.1:9"}}"#;

/// A client from a crate would bring back the features that are left out.
fn exchange(url: &str, start: &str, headers: &str, body: &str) -> String {
    let host = url.trim_start_matches("http://").trim_end_matches('/');
    let mut stream = TcpStream::connect(host).unwrap();
    let request = format!(
        "{start} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nA2A-Version: 1.0\r\n{headers}\
        Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a build of this package alone: just features"]
async fn it_answers_and_refuses_what_it_is_built_without() {
    let server = super::server().bind("127.0.0.1:0").await.unwrap();
    let cases = [
        ("POST /", "", SEND, "Hello, world!"),
        ("GET /.well-known/agent-card.json", "", "", r#""pushNotifications":false"#),
        ("POST /", "", ADD_WEBHOOK, r#""code":-32003"#),
        ("POST /", "Content-Encoding: gzip\r\n", SEND, "built without compression"),
    ];
    for (start, headers, body, expected) in cases {
        let response = exchange(server.url(), start, headers, body);
        assert!(response.contains(expected), "{expected} is not in {response}");
    }
}
