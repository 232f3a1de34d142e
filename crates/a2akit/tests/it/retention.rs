//! What is kept, what is let go, and that nothing is left behind.

use std::sync::Arc;

use a2akit::prelude::*;
use a2akit::store::{MemoryStore, Retention, Store};
use a2akit::{A2aService, CallContext, Engine, ListTasksRequest, Running};

use crate::support::*;

fn store(change: impl FnOnce(&mut Retention)) -> Arc<MemoryStore> {
    let mut retention = Retention::default();
    change(&mut retention);
    Arc::new(MemoryStore::new(retention))
}

async fn keeping(change: impl FnOnce(&mut Retention)) -> Running {
    serve(Server::new(card(), script).store(store(change))).await
}

async fn count(client: &Client) -> i32 {
    client.list_tasks(Default::default()).await.unwrap().total_size
}

#[tokio::test]
async fn the_oldest_finished_tasks_go_and_paging_outlives_them() {
    let server = keeping(|it| it.finished_tasks = 3).await;
    let client = Client::connect(server.url()).await.unwrap();
    let paused = task(client.send("ask").await).id;
    let (oldest, mut request) = (task(client.send("old").await).id, ListTasksRequest::default());
    request.page_size = Some(1);
    let page = client.list_tasks(request.clone()).await.unwrap();
    assert_eq!(page.tasks[0].id, oldest);
    for _ in 0..5 {
        client.send("new").await.unwrap();
    }
    eventually(async || count(&client).await == 4).await;
    assert_eq!(kind(client.get_task(&oldest).await), ErrorKind::TaskNotFound);
    request.page_token = Some(page.next_page_token);
    assert_eq!(client.list_tasks(request).await.unwrap().tasks[0].id, paused);
}

#[tokio::test]
async fn a_task_that_a_reader_still_needs_is_kept() {
    let store = store(|it| it.finished_tasks = 1);
    let engine = Engine::with_store(Agent::new(card(), script), store.clone(), Default::default());
    let client = Client::local(engine.clone()).await.unwrap();
    let unread = client.stream("count 2000").await.unwrap();
    eventually(async || engine.running() == 0).await;
    for _ in 0..100 {
        client.send("newer").await.unwrap();
    }
    store.sweep().await.unwrap();
    assert_eq!(soon(unread.finish()).await.unwrap().text(), counted(2000));
}

#[tokio::test]
async fn with_nothing_to_evict_a_new_task_is_refused() {
    on_every_wire(async |wire| {
        let server = keeping(|it| it.tasks_in_memory = 1).await;
        let client = wire.client(&server).await;
        let mut talk = client.conversation();
        talk.send("ask").await.unwrap();
        assert_eq!(kind(client.send("hi").await), ErrorKind::Unavailable);
        talk.send("done").await.unwrap();
        eventually(async || client.send("hi").await.is_ok()).await;
    })
    .await;
}

#[tokio::test]
async fn the_bound_on_bytes_counts_artifacts_and_private_state() {
    let hoard = async |request: Request, turn: Turn| {
        let (work, big) = (turn.start().await?, "x".repeat(100_000));
        match request.text().as_str() {
            "artifact" => work.add("big", big).await?,
            _ => work.save_context(&big)?,
        }
        Ok(work.complete())
    };
    for text in ["artifact", "context"] {
        let store = store(|it| it.bytes_in_memory = 1_000_000);
        let engine = Engine::with_store(Agent::new(card(), hoard), store, Default::default());
        let client = Client::local(engine).await.unwrap();
        for _ in 0..40 {
            client.send(text).await.unwrap();
        }
        assert!((1..=11).contains(&count(&client).await), "{text}");
    }
}

#[tokio::test]
async fn many_short_tasks_level_off_at_the_bound() {
    let store = store(|it| it.finished_tasks = 100);
    let engine = Engine::with_store(Agent::new(card(), script), store.clone(), Default::default());
    let client = Client::local(engine.clone()).await.unwrap();
    for _ in 0..20 {
        for _ in 0..1000 {
            engine.send_message(CallContext::default(), "hi".into()).await.unwrap();
        }
        assert!((100..=101).contains(&count(&client).await));
    }
    eventually(async || engine.running() == 0 && store.watchers().keys().is_empty()).await;
}

#[tokio::test]
async fn abandoned_streams_leave_no_task_socket_or_watcher() {
    let store = store(|_| ());
    let server = serve(Server::new(card(), script).store(store.clone())).await;
    // Each socket, on either side, is owned by a task of this runtime.
    let alive = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let baseline = alive();
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let id = task(client.send("ask").await).id;
        for _ in 0..170 {
            drop(client.subscribe(&id).await.unwrap());
        }
        eventually(async || store.watchers().keys().is_empty()).await;
    })
    .await;
    eventually(async || alive() == baseline).await;
}
