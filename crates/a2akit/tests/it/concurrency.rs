//! Races, replicas, slow readers and other callers.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2akit::prelude::*;
use a2akit::store::MemoryStore;
use a2akit::{
    Authenticator, Binding, Call, CallContext, Caller, Error, Running, Settings, Version,
};
use a2akit::{SubscribeToTaskRequest, TaskPushNotificationConfig};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::support::*;

async fn replicas(executor: impl Executor + Clone, settings: Settings) -> [Running; 2] {
    let store = Arc::new(MemoryStore::default());
    let replica = || {
        serve(Server::new(card(), executor.clone()).store(store.clone()).settings(settings.clone()))
    };
    [replica().await, replica().await]
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_sends_that_finish_at_once_all_get_the_final_state() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let send = async |number: usize| {
            let done = task(client.send(number.to_string()).await);
            assert_eq!(
                (done.status.state, done.text()),
                (TaskState::Completed, number.to_string())
            );
        };
        stream::iter(0..400).for_each_concurrent(50, send).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn of_a_cancel_and_a_completion_one_wins_and_everyone_agrees() {
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    let finish = async move |_: Request, turn: Turn| {
        let work = turn.start().await?;
        waiting.acquire().await?.forget();
        Ok(work.complete())
    };
    let server = serve(Server::new(card(), finish)).await;
    let direct = Client::local(server.engine().unwrap().clone()).await.unwrap();
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        for round in 0..30 {
            let mut stream = client.stream("go").await.unwrap();
            let id = stream.next().await.unwrap().unwrap().task_id().unwrap().to_owned();
            gate.add_permits(1);
            (0..round * 100).for_each(|_| std::hint::spin_loop());
            let canceled = if round % 3 == 0 { &client } else { &direct }.cancel(&id).await;
            let streamed = task(stream.finish().await);
            assert_eq!(client.get_task(&id).await.unwrap(), streamed);
            match streamed.status.state {
                TaskState::Completed => assert_eq!(kind(canceled), ErrorKind::TaskNotCancelable),
                _ => assert_eq!(canceled.unwrap(), streamed),
            }
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_races_a_pause_is_never_left_unread() {
    let answer = async |request: Request, turn: Turn| Ok(turn.start().await?.ask(request.text()));
    let servers = replicas(answer, Settings::default()).await;
    let local = |server: &Running| Client::local(server.engine().unwrap().clone());
    let clients = [local(&servers[0]).await.unwrap(), local(&servers[1]).await.unwrap()];
    for _ in 0..100 {
        let id = task(clients[0].submit("first").await).id;
        let sends = (0..6).map(|number| {
            let (client, text) = (clients[number % 2].clone(), number.to_string());
            let message = Message::user(text.clone()).with_task_id(&id);
            tokio::spawn(
                async move { assert_eq!(client.send(message).await.unwrap().text(), text) },
            )
        });
        soon(join_all(sends)).await.into_iter().for_each(Result::unwrap);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_subscriber_that_does_not_read_loses_nothing_and_holds_up_no_one() {
    const CHUNKS: usize = 100_000;
    let server = serve(Server::new(card(), script)).await;
    let direct = Client::local(server.engine().unwrap().clone()).await.unwrap();
    let mut talk = direct.conversation();
    let id = task(talk.send("ask").await).id;
    let client = Client::connect(server.url()).await.unwrap();
    let (mut quick, mut slow) =
        (direct.subscribe(&id).await.unwrap(), client.subscribe(&id).await.unwrap());
    let to_the_end = async |stream: &mut a2akit::TaskStream| {
        while stream.next().await.transpose().unwrap().is_some() {}
        assert!(stream.task().unwrap().text() == counted(CHUNKS));
    };
    soon(async { tokio::join!(talk.send(format!("count {CHUNKS}")), to_the_end(&mut quick)) })
        .await
        .0
        .unwrap();
    soon(to_the_end(&mut slow)).await;
}

#[tokio::test]
async fn subscribing_at_any_point_gives_each_chunk_once() {
    let server = serve(Server::new(card(), script)).await;
    let id = task(Client::connect(server.url()).await.unwrap().submit("count 1000 1").await).id;
    let joiners = Wire::all().cycle().zip(0..18).map(async |(wire, nth)| {
        let client = wire.client(&server).await;
        tokio::time::sleep(std::time::Duration::from_millis(nth * 113)).await;
        let followed = client.subscribe(&id).await.unwrap().finish().await;
        assert_eq!(followed.unwrap().text(), counted(1000), "{wire:?}");
    });
    soon(join_all(joiners)).await;
}

#[tokio::test]
async fn turns_on_alternating_replicas_keep_every_artifact() {
    let add = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        work.add("turn", request.text()).await?;
        Ok(work.ask("more?"))
    };
    let [a, b] = replicas(add, Settings::default()).await;
    on_every_wire(async |wire| {
        let (a, b) = (wire.client(&a).await, wire.client(&b).await);
        let id = task(a.send("1").await).id;
        b.send(Message::user("2").with_task_id(&id)).await.unwrap();
        a.send(Message::user("3").with_task_id(&id)).await.unwrap();
        let artifacts = b.get_task(&id).await.unwrap().artifacts;
        assert_eq!(artifacts.iter().map(Artifact::text).collect::<Vec<_>>(), ["1", "2", "3"]);
    })
    .await;
}

#[tokio::test]
async fn a_task_that_runs_on_one_replica_is_followed_and_canceled_on_another() {
    let [a, b] = replicas(script, Settings::default()).await;
    on_every_wire(async |wire| {
        let id = task(wire.client(&a).await.submit("count 100000 5").await).id;
        let other = wire.client(&b).await;
        let mut following = other.subscribe(&id).await.unwrap();
        while !matches!(following.next().await.unwrap().unwrap(), Event::ArtifactUpdate(_)) {}
        let canceled = other.cancel(&id).await.unwrap();
        assert_eq!(task(following.finish().await), canceled);
        eventually(async || a.engine().unwrap().running() == 0).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_message_runs_once_with_deduplication_and_again_without() {
    for deduplicate in [true, false] {
        let (runs, mut settings) = (Arc::new(AtomicUsize::new(0)), Settings::default());
        settings.deduplicate = deduplicate;
        let counter = runs.clone();
        let counting = async move |request: Request, turn: Turn| {
            counter.fetch_add(1, Ordering::SeqCst);
            script(request, turn).await
        };
        let servers = replicas(counting, settings).await;
        let repeat = async |message: Message| {
            let sends = Wire::all().zip(servers.iter().cycle()).map(async |(wire, server)| {
                wire.client(server).await.send(message.clone()).await.unwrap()
            });
            let answers = soon(join_all(sends)).await;
            assert_eq!(runs.swap(0, Ordering::SeqCst), if deduplicate { 1 } else { 6 });
            let distinct: HashSet<_> = answers.iter().map(|it| format!("{it:?}")).collect();
            assert_eq!(distinct.len(), if deduplicate { 1 } else { 6 });
            answers[0].clone()
        };
        assert_eq!(repeat("count 5 5".into()).await.text(), counted(5));
        assert_eq!(repeat("reply".into()).await.as_task(), None);
        let asked = task(Ok(repeat("ask".into()).await));
        if deduplicate {
            assert_eq!(repeat(Message::user("hi").with_task_id(asked.id)).await.text(), "hi");
        }
    }
}

/// The bearer token is the caller's name.
struct ByName;

#[async_trait]
impl Authenticator for ByName {
    async fn authenticate(&self, context: &CallContext) -> a2akit::Result<Caller> {
        let refuse = |kind| Err(Error::new(kind, "refused"));
        match context.bearer_token() {
            None => refuse(ErrorKind::Unauthenticated),
            Some("banned") => refuse(ErrorKind::PermissionDenied),
            Some("hasty") => refuse(ErrorKind::RateLimited),
            Some("unlucky") => refuse(ErrorKind::Unavailable),
            Some(name) => Ok(Caller::new(name)),
        }
    }
}

#[tokio::test]
async fn another_callers_task_is_as_if_missing() {
    let peek = async |request: Request, turn: Turn| match request.text().as_str() {
        "peek" => {
            let seen = [request.earlier_exchanges(9).await?, request.referenced_tasks().await?];
            Ok(turn.reply(seen.concat().len().to_string()))
        }
        _ => script(request, turn).await,
    };
    let server = serve(Server::host(Agent::new(card(), peek).authenticator(ByName))).await;
    on_every_wire(async |wire| {
        let client = |name| wire.builder().retries(0).bearer(name).connect(server.url());
        let (a, b) = (client("a").await.unwrap(), client("b").await.unwrap());
        let running = task(a.submit("hold").await);
        let config = TaskPushNotificationConfig::new(server.url());
        let attempts = async |id: &str| {
            let errors = [
                b.get_task(id).await.err(),
                b.cancel(id).await.err(),
                b.call(Call::SubscribeToTask(SubscribeToTaskRequest::new(id))).await.err(),
                b.send(Message::user("hi").with_task_id(id)).await.err(),
                b.stream(Message::user("hi").with_task_id(id)).await.err(),
                b.create_push_config(id, config.clone()).await.err(),
                b.get_push_config(id, "x").await.err(),
                b.list_push_configs(id).await.err(),
                b.delete_push_config(id, "x").await.err(),
            ];
            errors.map(Option::unwrap).map(|it| (it.kind(), it.message().replace(id, "")))
        };
        let refusals = attempts(&running.id).await;
        assert!(refusals.iter().all(|(kind, _)| *kind == ErrorKind::TaskNotFound));
        assert_eq!(refusals, attempts("missing").await);

        let mut message = Message::user("peek").with_context_id(&running.context_id);
        message.reference_task_ids = vec![running.id.clone()];
        assert_eq!(b.send(message.clone()).await.unwrap().text(), "0");
        assert_eq!(a.send(message).await.unwrap().text(), "2");
        if wire.version == Version::V1_0 {
            assert_eq!(b.list_tasks(Default::default()).await.unwrap().total_size, 0);
        }
        assert_eq!(a.get_task(&running.id).await.unwrap().history, running.history);

        assert_eq!(kind(wire.client(&server).await.send("hi").await), ErrorKind::Unauthenticated);
        use ErrorKind::*;
        for (name, refusal) in
            [("banned", PermissionDenied), ("hasty", RateLimited), ("unlucky", Unavailable)]
        {
            assert_eq!(kind(client(name).await.unwrap().send("hi").await), refusal);
        }
    })
    .await;
}

#[tokio::test]
async fn another_tenants_task_is_as_if_missing() {
    struct Everyone(Agent);

    #[async_trait]
    impl a2akit::Tenants for Everyone {
        async fn agent(&self, _: &str) -> a2akit::Result<Option<Agent>> {
            Ok(Some(self.0.clone()))
        }
    }
    let server = serve(Server::host(Everyone(Agent::new(card(), script)))).await;
    on_every_wire(async |wire| {
        let client = |tenant| wire.builder().tenant(tenant).connect(server.url());
        if (wire.binding, wire.version) == (Binding::Grpc, Version::V0_3) {
            return assert!(client("a").await.is_err(), "0.3 gRPC cannot name a tenant");
        }
        let (a, b) = (client("a").await.unwrap(), client("b").await.unwrap());
        let id = task(a.send("hi").await).id;
        assert_eq!(a.get_task(&id).await.unwrap().text(), "hi");
        assert_eq!(kind(b.get_task(&id).await), ErrorKind::TaskNotFound);
    })
    .await;
}
