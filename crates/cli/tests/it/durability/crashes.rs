//! One fault at a time, and what must follow it.

use futures_util::future::join_all;

use super::*;
use crate::support::{Served, a2akit, demo_server};

on_both!(
    a_kill_keeps_what_was_told_and_fails_what_ran,
    a_frozen_owner_cannot_write_when_it_wakes,
    streams_resume_on_another_replica,
    a_rolling_restart_fails_no_task,
    pending_pushes_outlive_a_kill,
    a_silent_webhook_delays_no_other,
);

async fn task(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    soon(client.send(request)).await.unwrap().as_task().unwrap().clone()
}

async fn a_kill_keeps_what_was_told_and_fails_what_ran(database: Database) {
    let mut cluster = Cluster::start(database, 1, &["--lease", "2"]).await;
    let (client, webhook) = (cluster.client(Binding::JsonRpc).await, Receiver::start().await);
    let (finished, paused) = (task(&client, "nul\0é").await, task(&client, "tck-multi-turn").await);
    let mut stream = client.stream(webhook.request("stream:100000:20")).await.unwrap();
    let mut told = Told::default();
    told.read(&mut stream, 3).await;

    cluster.restart(0, "KILL").await;
    told.read(&mut stream, usize::MAX).await;
    assert_eq!(told.endings, [TaskState::Failed]);
    assert_eq!(told, Told::of([&client.get_task(&told.task_id).await.unwrap().into()]));
    assert_eq!(told, webhook.told(&told.task_id).await);
    assert_eq!(client.get_task(&finished.id).await.unwrap(), finished);
    assert_eq!(client.get_task(&paused.id).await.unwrap(), paused);
    let done = task(&client, Message::user("done").with_task_id(&paused.id)).await;
    assert_eq!(done.status.state, TaskState::Completed);
}

#[tokio::test]
async fn a_task_that_a_crash_fails_is_logged() {
    let database = Database::sqlite();
    let flags = ["--store", &database.address, "--lease", "2"];
    let mut crashed = demo_server(&flags).await;
    let client = Client::connect(&crashed.url).await.unwrap();
    let id = client.submit("tck-cancel").await.unwrap().as_task().unwrap().id.clone();
    eventually(async || client.get_task(&id).await.unwrap().status.state == TaskState::Working)
        .await;
    crashed.child.kill().await.unwrap();

    let log = database.folder.path().join("log");
    let mut command = a2akit(&[&["demo-server", "--listen", "127.0.0.1:0"], &flags[..]].concat());
    command.env_remove("RUST_LOG").stderr(std::fs::File::create(&log).unwrap());
    let _successor = Served::start(command).await;
    let names_it = |line: &str| line.contains("failed with its server") && line.contains(&id);
    eventually(async || std::fs::read_to_string(&log).unwrap().lines().any(names_it)).await;
}

async fn a_frozen_owner_cannot_write_when_it_wakes(database: Database) {
    let cluster = Cluster::start(database, 2, &["--lease", "2"]).await;
    let client = cluster.client(Binding::Rest).await;
    let mut stream = cluster.on(0, client.stream("stream:100000:200")).await.unwrap();
    let mut told = Told::default();
    told.read(&mut stream, 2).await;

    // A process that is frozen while it writes to SQLite holds the whole file, so try until it is not.
    loop {
        cluster.signal(0, "STOP");
        if cluster.is_ready(1).await && cluster.on(1, client.send("probe")).await.is_ok() {
            break;
        }
        cluster.signal(0, "CONT");
        told.read(&mut stream, told.chunks.len() + 1).await;
    }
    let failed = cluster.on(1, soon(client.wait(&told.task_id))).await.unwrap();
    assert_eq!(failed.status.state, TaskState::Failed);
    cluster.signal(0, "CONT");
    told.read(&mut stream, usize::MAX).await;
    assert_eq!(told, Told::of([&failed.clone().into()]));
    assert_eq!(cluster.on(0, client.get_task(&failed.id)).await.unwrap(), failed);
}

async fn streams_resume_on_another_replica(database: Database) {
    let mut cluster = Cluster::start(database, 2, &["--lease", "2", "--rerun"]).await;
    let mut streams = Vec::new();
    for (binding, version) in
        Binding::ALL.iter().flat_map(|it| Version::ALL.iter().map(move |v| (it, v)))
    {
        let client = Client::builder().binding(*binding).version(*version);
        let client = client.connect(&cluster.balancer.url).await.unwrap();
        let mut stream = cluster.on(0, client.stream("stream:100:40")).await.unwrap();
        let mut told = Told::default();
        told.read(&mut stream, 1).await;
        streams.push((told, stream));
    }
    cluster.stop(0, "KILL").await;
    for (mut told, mut stream) in streams {
        told.read(&mut stream, usize::MAX).await;
        assert_eq!(told, Told::whole(&told.task_id, 100));
    }
}

/// No crash is allowed for, so a task that was not handed over would fail.
async fn a_rolling_restart_fails_no_task(database: Database) {
    let mut cluster = Cluster::start(database, 3, &["--rerun=0", "--drain", "0.2"]).await;
    let mut streams = Vec::new();
    for replica in 0..3 {
        for binding in Binding::ALL {
            let client = cluster.client(*binding).await;
            let stream = cluster.on(replica, client.stream("stream:150:40")).await.unwrap();
            streams.push(tokio::spawn(finish(stream)));
        }
    }
    for replica in 0..3 {
        cluster.restart(replica, "TERM").await;
    }
    let store = SqlStore::open(&cluster.database.address).await.unwrap();
    let mut handed_over = 0;
    for told in join_all(streams).await.into_iter().map(Result::unwrap) {
        assert_eq!(told, Told::whole(&told.task_id, 150));
        let log = faults::log(&store, &told.task_id).await;
        handed_over += log.iter().filter(|it| it.state() == Some(TaskState::Working)).count() - 1;
    }
    assert!(handed_over >= 3, "only {handed_over} turns were handed over");
}

async fn pending_pushes_outlive_a_kill(database: Database) {
    let mut cluster = Cluster::start(database, 1, &[]).await;
    let (client, webhook) = (cluster.client(Binding::Grpc).await, Receiver::start().await);
    webhook.refuse(true);
    let id = task(&client, webhook.request("stream:20")).await.id;
    eventually(async || webhook.refused() >= 3).await;
    cluster.stop(0, "KILL").await;
    webhook.refuse(false);
    cluster.start_again(0).await;
    assert_eq!(webhook.told(&id).await, Told::whole(&id, 20));
}

async fn a_silent_webhook_delays_no_other(database: Database) {
    let cluster = Cluster::start(database, 1, &[]).await;
    let (client, webhook) = (cluster.client(Binding::JsonRpc).await, Receiver::start().await);
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    // One after another, these would take over eight minutes to time out.
    join_all((0..50).map(|_| task(&client, receiver::reporting_to(&url, "hello")))).await;
    let id = task(&client, webhook.request("stream:5")).await.id;
    assert_eq!(webhook.told(&id).await, Told::whole(&id, 5));
}

mod only_postgres {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn readiness_follows_the_database() {
        let cluster = Cluster::start(Database::postgres(), 1, &[]).await;
        let client = cluster.client(Binding::JsonRpc).await;
        let finished = task(&client, "before").await;
        let stream = client.stream("stream:100:20").await.unwrap();
        assert!(cluster.is_ready(0).await);

        cluster.database.control("crash").unwrap();
        let error = soon(client.send("during")).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::Unavailable, "the task store is unavailable")
        );
        eventually(async || !cluster.is_ready(0).await).await;

        cluster.database.control("start").unwrap();
        eventually(async || cluster.is_ready(0).await).await;
        assert_eq!(client.get_task(&finished.id).await.unwrap(), finished);
        let told = finish(stream).await;
        assert_eq!(told, Told::whole(&told.task_id, 100));
    }
}
