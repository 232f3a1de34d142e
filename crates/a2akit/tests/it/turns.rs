//! What an executor is given, and what becomes of what it does.

use std::sync::Arc;
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Engine, Error, Settings};
use futures_util::{StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};

use crate::support::*;

fn texts(task: &Task) -> Vec<String> {
    task.history.iter().map(Message::text).collect()
}

#[tokio::test]
async fn an_executor_is_tested_without_a_socket() {
    let client = Client::local(Engine::new(Agent::new(card(), script))).await.unwrap();
    assert_eq!(client.stream("count 3").await.unwrap().finish().await.unwrap().text(), "012");
}

#[tokio::test]
async fn a_failure_ends_only_its_own_task_and_leaks_nothing() {
    let fail = async |request: Request, turn: Turn| match request.text().as_str() {
        "early" => Err("a secret".into()),
        "early panic" => panic!("a secret"),
        "refuse" => Ok(turn.refuse(Error::invalid("message", "is rude"))),
        _ => script(request, turn).await,
    };
    let server = serve(Server::new(card(), fail)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let bystander = task(client.submit("hold").await).id;
        let later = Message::user("early").with_task_id(task(client.send("ask").await).id);
        for message in ["panic".into(), "count a-secret".into(), later] {
            let failed = task(client.send(message).await);
            assert_eq!(failed.status.state, TaskState::Failed);
            assert_eq!(failed.text(), "The agent failed with an internal error.");
        }
        for text in ["early", "early panic"] {
            let error = client.send(text).await.unwrap_err();
            assert!(error.kind() == ErrorKind::Internal && !error.message().contains("secret"));
        }
        assert_eq!(kind(client.stream("refuse").await), ErrorKind::InvalidParams);
        assert_eq!(client.get_task(&bystander).await.unwrap().status.state, TaskState::Working);
    })
    .await;
}

#[tokio::test]
async fn a_turn_that_runs_too_long_fails_its_task() {
    let agent = Agent::new(card(), script).timeout(Some(Duration::from_millis(100)));
    let server = serve(Server::host(agent)).await;
    on_every_wire(async |wire| {
        let failed = task(wire.client(&server).await.send("hold").await);
        assert_eq!(failed.status.state, TaskState::Failed);
        assert!(failed.text().contains("time limit"), "{failed:?}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_timeout_can_be_off_and_a_pause_has_its_own() {
    let mut settings = Settings::default();
    settings.idle_timeout = Some(Duration::from_secs(7000));
    let store = Arc::new(a2akit::store::MemoryStore::default());
    let engine = Engine::with_store(Agent::new(card(), script).timeout(None), store, settings);
    let client = Client::local(engine).await.unwrap();
    let ids = [task(client.submit("hold").await).id, task(client.send("ask").await).id];
    for paused in [TaskState::InputRequired, TaskState::Failed] {
        tokio::time::sleep(Duration::from_secs(3700)).await;
        assert_eq!(client.get_task(&ids[0]).await.unwrap().status.state, TaskState::Working);
        assert_eq!(client.get_task(&ids[1]).await.unwrap().status.state, paused);
    }
}

#[tokio::test]
async fn an_executor_recalls_its_context_and_the_tasks_referred_to() {
    let recall = async |request: Request, turn: Turn| {
        if request.text() != "recall" {
            return script(request, turn).await;
        }
        let told = |tasks: Vec<Task>| tasks.iter().map(Task::text).collect::<Vec<_>>().join(",");
        let earlier = told(request.earlier_exchanges(2).await?);
        Ok(turn.reply(format!("{earlier}; {}", told(request.referenced_tasks().await?))))
    };
    let server = serve(Server::new(card(), recall)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let mut talk = client.conversation();
        for text in ["too old", "reply directly", "a task"] {
            talk.send(text).await.unwrap();
        }
        let mut message = Message::user("recall");
        message.reference_task_ids = vec!["missing".into(), task(client.send("apart").await).id];
        assert_eq!(talk.send(message).await.unwrap().text(), "reply directly,a task; apart");
    })
    .await;
}

#[tokio::test]
async fn saved_state_reaches_later_turns_and_never_the_wire() {
    let count = async |request: Request, turn: Turn| {
        let (_, turns): (String, u32) = request.saved()?.unwrap_or_default();
        let (_, in_context): (String, u32) = request.saved_context().await?.unwrap_or_default();
        let work = turn.start().await?;
        work.save(&("private", turns + 1))?;
        work.save_context(&("private", in_context + 1))?;
        let said = format!("{turns} {in_context}");
        Ok(if turns == 0 { work.ask(said) } else { work.complete_with(said) })
    };
    let server = serve(Server::new(card(), count)).await;
    on_every_wire(async |wire| {
        let mut talk = wire.client(&server).await.conversation();
        for expected in ["0 0", "1 1", "0 2", "1 3"] {
            let answered = task(talk.send("go").await);
            assert_eq!(answered.text(), expected);
            assert!(!format!("{answered:?}").contains("private"));
        }
    })
    .await;
}

#[tokio::test]
async fn pipe_streams_text_and_can_join_it() {
    let pipe = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        let words = stream::iter(["a", "", "b"]).map(Ok::<_, Error>);
        let words = words.chain(stream::pending().take(usize::from(request.text() == "endless")));
        let whole = work.pipe("out", words, request.text() == "join").await?;
        Ok(work.complete_with(whole))
    };
    let mut settings = Settings::default();
    settings.cancel_grace = Duration::from_secs(3600);
    let server = serve(Server::new(card(), pipe).settings(settings)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        for (text, parts) in [("join", &["ab"][..]), ("chunks", &["a", "b", ""])] {
            let streamed = task(client.stream(text).await.unwrap().finish().await);
            let parts: Vec<_> = parts.iter().copied().map(Part::text).collect();
            assert_eq!((&streamed.artifacts[0].parts, &*texts(&streamed)[1]), (&parts, "ab"));
            assert_eq!(client.get_task(&streamed.id).await.unwrap(), streamed);
        }
        client.cancel(&task(client.submit("endless").await).id).await.unwrap();
        eventually(async || server.engine().unwrap().running() == 0).await;
    })
    .await;
}

#[tokio::test]
async fn a_running_turn_reads_its_inbox() {
    let listen = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        let heard = work.next_message().await?.text();
        Ok(work.ask(format!("heard {heard}")))
    };
    let server = serve(Server::new(card(), listen)).await;
    on_every_wire(async |wire| {
        let mut talk = wire.client(&server).await.conversation();
        let mut first = talk.stream("one").await.unwrap();
        first.next().await.unwrap().unwrap();
        assert_eq!(texts(&task(talk.send("two").await)), ["one", "two", "heard two"]);
        assert_eq!(first.finish().await.unwrap().text(), "heard two");
    })
    .await;
}

#[tokio::test]
async fn messages_to_a_working_task_take_turns_and_each_sender_gets_its_own_answer() {
    let (gate, alone) = (Arc::new(Semaphore::new(0)), Arc::new(Semaphore::new(1)));
    let waiting = gate.clone();
    let one_by_one = async move |request: Request, turn: Turn| {
        let (_alone, work) = (alone.try_acquire()?, turn.start().await?);
        waiting.acquire().await?.forget();
        Ok(work.ask(format!("re {}", request.text())))
    };
    let mut settings = Settings::default();
    settings.inbox_messages = 2;
    let server = serve(Server::new(card(), one_by_one).settings(settings)).await;
    on_every_wire(async |wire| {
        let client = wire.builder().retries(0).connect(server.url()).await.unwrap();
        let id = task(client.submit("a").await).id;
        let to_task = |text: &str| Message::user(text).with_task_id(&id);
        let streamed = client.stream(to_task("b")).await.unwrap();
        let (blocked, ()) = tokio::join!(client.send(to_task("c")), async {
            eventually(async || client.get_task(&id).await.unwrap().history.len() == 3).await;
            assert_eq!(kind(client.submit(to_task("d")).await), ErrorKind::RateLimited);
            gate.add_permits(3);
        });
        assert_eq!(texts(&task(blocked)), ["a", "b", "c", "re a", "re b", "re c"]);
        assert_eq!(streamed.finish().await.unwrap().text(), "re b");
    })
    .await;
}

#[tokio::test]
async fn a_turn_stays_alive_through_auth_required() {
    let credentials = Arc::new(Semaphore::new(0));
    let awaited = credentials.clone();
    let guarded = async move |_: Request, turn: Turn| {
        let work = turn.start().await?;
        work.wait_for_auth("sign in", awaited.acquire()).await??.forget();
        Ok(work.complete_with("welcome"))
    };
    let server = serve(Server::new(card(), guarded)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let blocked = task(client.send("go").await);
        assert_eq!(blocked.status.state, TaskState::AuthRequired);
        client.cancel(&blocked.id).await.unwrap();
        eventually(async || server.engine().unwrap().running() == 0).await;

        let (mut stream, mut states) = (client.stream("go").await.unwrap(), Vec::new());
        while let Some(event) = stream.next().await {
            states.extend(event.unwrap().state());
            credentials.add_permits(usize::from(states.last() == Some(&TaskState::AuthRequired)));
        }
        use TaskState::*;
        assert_eq!(states, [Submitted, Working, AuthRequired, Working, Completed]);
    })
    .await;
}

#[tokio::test]
async fn the_canceled_hook_runs_once_for_a_paused_task_with_its_state() {
    struct Booking(mpsc::UnboundedSender<String>);

    #[async_trait]
    impl Executor for Booking {
        async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
            let work = turn.start().await?;
            work.save(&request.text())?;
            if request.text() == "running" {
                work.canceled().await;
            }
            Ok(work.ask("confirm?"))
        }

        async fn canceled(&self, request: Request) {
            self.0.send(request.saved().unwrap().unwrap()).unwrap();
        }
    }
    let (sender, mut released) = mpsc::unbounded_channel();
    let server = serve(Server::new(card(), Booking(sender))).await;
    for wire in Wire::all() {
        let client = wire.client(&server).await;
        let paused = task(client.send("seat 4").await).id;
        for id in [&task(client.submit("running").await).id, &paused] {
            client.cancel(id).await.unwrap();
        }
        let is_idempotent = wire.version != a2akit::Version::V0_3;
        assert_eq!(client.cancel(&paused).await.is_ok(), is_idempotent);
        eventually(async || server.engine().unwrap().running() == 0).await;
        assert_eq!((released.try_recv().unwrap().as_str(), released.len()), ("seat 4", 0));
    }
}

#[tokio::test]
async fn an_executor_that_ignores_a_cancel_is_dropped_after_its_grace() {
    let deaf = async |_: Request, turn: Turn| {
        let _work = turn.start().await?;
        std::future::pending::<Result<Outcome>>().await
    };
    let mut settings = Settings::default();
    settings.cancel_grace = Duration::from_millis(20);
    let server = serve(Server::new(card(), deaf).settings(settings)).await;
    let client = Client::connect(server.url()).await.unwrap();
    client.cancel(&task(client.submit("go").await).id).await.unwrap();
    eventually(async || server.engine().unwrap().running() == 0).await;
}

#[tokio::test]
async fn turns_past_the_cap_queue_and_then_are_refused() {
    let server = serve(Server::host(Agent::new(card(), script).concurrency(1, 1))).await;
    on_every_wire(async |wire| {
        let client = wire.builder().retries(0).connect(server.url()).await.unwrap();
        let running = task(client.submit("hold").await).id;
        let queued = task(client.submit("next").await).id;
        assert_eq!(kind(client.send("more").await), ErrorKind::RateLimited);
        assert_eq!(client.get_task(&queued).await.unwrap().status.state, TaskState::Submitted);
        client.cancel(&running).await.unwrap();
        assert_eq!(client.wait(&queued).await.unwrap().text(), "next");
        eventually(async || server.engine().unwrap().running() == 0).await;
    })
    .await;
}
