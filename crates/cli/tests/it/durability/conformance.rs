//! The conformance suite, on each store and across replicas.

use super::*;
use crate::support::a2akit;

const TOKENS: &[&str] = &["--bearer", "first-token=first", "--bearer", "second-token=second"];

on_both!(one_replica_conforms, two_replicas_conform_behind_a_balancer);

async fn one_replica_conforms(database: Database) {
    let flags = ["--store", &database.address, "--allow-webhook", "127.0.0.1"];
    conforms(&crate::support::demo_server(&[&flags, TOKENS].concat()).await.url).await;
}

async fn two_replicas_conform_behind_a_balancer(database: Database) {
    conforms(&Cluster::start(database, 2, TOKENS).await.balancer.url).await;
}

async fn conforms(url: &str) {
    let output = a2akit(&["conformance", "--agent-card", url, "--timeout", "120s"])
        .args(["--bearer", "first-token", "--second-bearer", "second-token"])
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{report}");
    assert!(output.status.success());
}
