//! `--agentcore`, which takes its port and public URL from the environment.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Served, a2akit};

async fn get(served: &Served, path: &str) -> String {
    let address = served.url.strip_prefix("http://").unwrap();
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn it_serves_ping_and_the_runtimes_url() {
    let url = "https://runtime.example/runtimes/arn%3Aaws/invocations/";
    let mut command = a2akit(&["demo-server", "--agentcore"]);
    command.env("A2A_PORT", "0").env("PORT", "none").env("AGENTCORE_RUNTIME_URL", url);
    let served = Served::start(command).await;
    assert!(!served.url.ends_with(":9000"));
    assert!(get(&served, "/ping").await.contains(r#""status":"Healthy""#));
    let card = get(&served, "/.well-known/agent-card.json").await;
    assert!(card.contains(url) && !card.contains("127.0.0.1") && !card.contains("GRPC"), "{card}");
}

#[tokio::test]
async fn a_wrong_port_is_named() {
    let mut command = a2akit(&["demo-server", "--agentcore"]);
    let output = command.env("A2A_PORT", "nine").output().await.unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains(r#"A2A_PORT is "nine""#));
}

/// On Linux, 127.0.0.2 is a second address of the machine.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn it_listens_on_every_interface_only_in_a_container() {
    let has_marker = std::path::Path::new("/.dockerenv").exists();
    for (variable, is_everywhere) in [("1", true), ("", has_marker)] {
        let mut command = a2akit(&["demo-server", "--agentcore"]);
        command.env("A2A_PORT", "0").env("DOCKER_CONTAINER", variable);
        let served = Served::start(command).await;
        let port: u16 = served.url.rsplit(':').next().unwrap().parse().unwrap();
        let reached = tokio::net::TcpStream::connect(("127.0.0.2", port)).await;
        assert_eq!(reached.is_ok(), is_everywhere);
    }
}
