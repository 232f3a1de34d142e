//! The smallest agent and client.

use crate::support::start;

#[tokio::test]
async fn the_client_is_greeted() {
    let (_server, url) =
        start(env!("CARGO_BIN_EXE_hello"), |it, port| it.arg(format!("127.0.0.1:{port}"))).await;
    let mut client = tokio::process::Command::new(env!("CARGO_BIN_EXE_hello-client"));
    let output = client.arg(url).output().await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "Hello, world!\n", "{output:?}");
}

#[test]
fn each_is_within_twenty_lines() {
    assert!(include_str!("../../src/bin/hello.rs").lines().count() <= 20);
    assert!(include_str!("../../src/bin/hello-client.rs").lines().count() <= 20);
}
