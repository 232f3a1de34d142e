//! The operator's API, across replicas and a crash.

use a2akit::{Client, SendMessageRequest};
use reqwest::Method;
use serde_json::Value;

use super::cluster::{Cluster, Database, http_client};
use super::eventually;

on_both!(any_replica_shows_and_cancels, a_deletion_finishes_after_a_crash);

/// Two replicas, and the addresses of their admin APIs.
async fn start(database: Database, tokens: &tempfile::NamedTempFile) -> (Cluster, [String; 2]) {
    std::fs::write(tokens, "s3cret=root").unwrap();
    let callers = ["--bearer", "a=ann", "--bearer", "b=bob"];
    let admin = ["--admin", "127.0.0.1:0", "--admin-token-file", tokens.path().to_str().unwrap()];
    let mut cluster = Cluster::start(database, 2, &[callers, admin].concat()).await;
    let urls = [cluster.replicas[0].console().await, cluster.replicas[1].console().await];
    (cluster, urls)
}

async fn call(url: &str, method: Method, path: &str) -> Value {
    let answer = http_client().request(method, format!("{url}api/{path}")).bearer_auth("s3cret");
    serde_json::from_slice(&answer.send().await.unwrap().bytes().await.unwrap()).unwrap()
}

async fn begin(cluster: &Cluster, replica: usize, token: &str, text: &str) -> String {
    let client = Client::builder().header("authorization", &format!("Bearer {token}"));
    let mut request = SendMessageRequest::from(text);
    request.configuration.return_immediately = true;
    let send = async { client.connect(&cluster.balancer.url).await?.send(request).await };
    cluster.on(replica, send).await.unwrap().as_task().unwrap().id.clone()
}

async fn any_replica_shows_and_cancels(database: Database) {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    let (cluster, [first, second]) = start(database, &tokens).await;
    let failed = format!("tasks/{}", begin(&cluster, 0, "a", "panic").await);
    let held = format!("tasks/{}", begin(&cluster, 0, "b", "tck-cancel").await);
    eventually(async || call(&second, Method::GET, &failed).await["state"] == "FAILED").await;
    let cause = &call(&second, Method::GET, &failed).await["cause"];
    assert_eq!(cause, "the executor panicked: the message asked for a panic");
    assert_eq!(call(&second, Method::GET, "agents").await["agents"][0]["running"], 1);

    assert_eq!(call(&second, Method::POST, &format!("{held}/cancel")).await["state"], "CANCELED");
    let audit = call(&first, Method::GET, "audit").await;
    assert_eq!(
        (&audit["entries"][0]["action"], &audit["entries"][0]["caller"]),
        (&"cancel".into(), &"bob".into())
    );
    assert_eq!(call(&first, Method::GET, "usage?caller=bob").await["usage"][0]["canceled"], 1);
}

async fn a_deletion_finishes_after_a_crash(database: Database) {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    let (mut cluster, [first, second]) = start(database, &tokens).await;
    for text in ["hello", "tck-input-required", "tck-cancel"] {
        begin(&cluster, 1, "a", text).await;
    }
    let kept = begin(&cluster, 1, "b", "hello").await;

    // The cancels come first, and their tasks then stay for two seconds.
    let deleting = tokio::spawn(async move { call(&first, Method::DELETE, "callers/ann").await });
    eventually(async || {
        call(&second, Method::GET, "tasks?state=CANCELED").await["tasks"][0].is_object()
    })
    .await;
    cluster.stop(0, "KILL").await;
    deleting.abort();

    eventually(async || !call(&second, Method::GET, "usage").await.to_string().contains("ann"))
        .await;
    let tasks = call(&second, Method::GET, "tasks").await["tasks"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(tasks.iter().map(|task| task["id"].as_str().unwrap())), [kept]);
}

mod on_postgres {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn what_cannot_be_audited_is_not_done() {
        let tokens = tempfile::NamedTempFile::new().unwrap();
        let (cluster, [admin, _]) = start(Database::postgres(), &tokens).await;
        let task = format!("tasks/{}", begin(&cluster, 0, "a", "tck-cancel").await);
        eventually(async || {
            call(&admin, Method::GET, "tasks").await["tasks"][0]["state"] == "WORKING"
        })
        .await;
        cluster.database.execute("ALTER TABLE a2akit_audit ADD CONSTRAINT shut CHECK (false)");
        for (method, path) in [
            (Method::GET, &*task),
            (Method::POST, &format!("{task}/cancel")),
            (Method::DELETE, "callers/ann"),
        ] {
            let answer = call(&admin, method, path).await;
            assert!(answer.get("error").is_some(), "{path}: {answer}");
        }
        cluster.database.execute("ALTER TABLE a2akit_audit DROP CONSTRAINT shut");
        assert_eq!(call(&admin, Method::GET, &task).await["state"], "WORKING");
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn a_full_vacuum_leaves_no_deleted_text_in_the_tables() {
        const SECRET: &str = "my salary is 1234";
        let tokens = tempfile::NamedTempFile::new().unwrap();
        let (cluster, [admin, _]) = start(Database::postgres(), &tokens).await;
        let is_on_disk = || {
            cluster.database.execute("CHECKPOINT");
            let mut grep = std::process::Command::new("grep");
            grep.args(["-rqsF", SECRET]).arg(cluster.database.folder.path().join("data/base"));
            grep.status().unwrap().success()
        };
        begin(&cluster, 0, "a", SECRET).await;
        assert!(is_on_disk());

        call(&admin, Method::DELETE, "callers/ann").await;
        eventually(async || {
            cluster.database.execute("VACUUM FULL");
            !is_on_disk()
        })
        .await;
    }
}
