//! A server made for a client is a gateway, and must conform as the agent behind it does.

use std::time::Duration;

use a2akit::{Client, Server};
use a2akit_conformance::{Options, run};

use crate::support::demo_server;

#[tokio::test]
async fn a_gateway_conforms() {
    let agent = demo_server(&["--allow-webhook", "127.0.0.1"]).await;
    let service = Client::connect(&agent.url).await.unwrap().service();
    let gateway = Server::for_service(service).bind("127.0.0.1:0").await.unwrap();
    let mut options = Options::default();
    options.timeout = Duration::from_secs(120);
    let report = run(gateway.url(), &options).await.unwrap();
    assert!(report.checks.iter().all(|check| check.failures().is_empty()), "{report}");
}
