//! The relaying executor, in front of an upstream on each wire.

mod memory;
mod passing;
mod saved;
mod several;
mod silence;

use std::sync::Arc;

use a2akit::prelude::*;
use a2akit::{Engine, ListTasksRequest, Relay, Running};
use tokio::sync::Notify;

use crate::support::{Wire, card, eventually, on_every_wire, script, serve, soon, task};

async fn upstream(request: Request, turn: Turn) -> Result<Outcome> {
    let (message, text) = (request.message(), request.text());
    let work = match text.as_str() {
        "context" => return Ok(turn.reply(request.task().context_id.as_str())),
        "progress" | "fail" | "reject" | "listen" | "references" | "fixed" => turn.start().await?,
        _ => return script(request, turn).await,
    };
    match text.as_str() {
        "progress" => work.status("halfway").await?,
        "fail" => return Ok(work.fail("it broke")),
        "reject" => return Ok(work.reject("not mine")),
        "listen" => work.add("heard", work.next_message().await?.text()).await?,
        "references" => {
            let found =
                request.referenced_tasks().await?.iter().map(Task::text).collect::<String>();
            work.add("found", format!("{} {found}", message.reference_task_ids.len())).await?
        }
        _ => {
            let mut artifact = Artifact::new("fixed", [Part::text("same id")]);
            artifact.artifact_id = "result".into();
            work.add_artifact(artifact).await?
        }
    }
    Ok(work.complete())
}

struct Pair {
    server: Running,
    /// The upstream, reached directly.
    behind: Client,
    front: Client,
}

impl Pair {
    async fn on(wire: Wire) -> Self {
        Self::of(wire, Agent::new(card(), upstream)).await
    }

    async fn of(wire: Wire, agent: Agent) -> Self {
        let server = serve(Server::host(agent)).await;
        let relay = Relay::new(wire.builder().retries(0).connect(server.url()).await.unwrap());
        let agent = Agent::new(relay.card(), relay).accept_any_media();
        let front = Client::local(Engine::new(agent)).await.unwrap();
        Self { behind: Client::connect(server.url()).await.unwrap(), server, front }
    }

    async fn their_task(&self) -> Task {
        only_task(&self.behind).await
    }
}

/// Waits until an agent has a task, which must be its only one.
async fn only_task(agent: &Client) -> Task {
    let list = async || agent.list_tasks(ListTasksRequest::default()).await.unwrap().tasks;
    eventually(async || !list().await.is_empty()).await;
    let mut tasks = list().await;
    assert_eq!(tasks.len(), 1);
    tasks.remove(0)
}

async fn local(executor: impl Executor) -> Client {
    Client::local(Engine::new(Agent::new(card(), executor))).await.unwrap()
}

/// Starts a task by a stream, whose first event comes only once the upstream has made its own.
async fn linked_task(front: &Client, text: &str) -> String {
    let mut stream = front.stream(text).await.unwrap();
    stream.next().await.unwrap().unwrap().task_id().unwrap().into()
}

#[tokio::test]
async fn chunks_stream_through_and_no_upstream_id_shows() {
    on_every_wire(async |wire| {
        let pair = Pair::on(wire).await;
        let mut stream = pair.front.stream("count 3 5").await.unwrap();
        let (mut chunks, mut shown) = (Vec::new(), String::new());
        while let Some(event) = stream.next().await.transpose().unwrap() {
            shown += &format!("{event:?}");
            if let Event::ArtifactUpdate(update) = event {
                chunks.push((update.artifact.text(), update.append));
            }
        }
        assert_eq!(chunks, [("0".into(), false), ("1".into(), true), ("2".into(), true)]);
        assert_eq!(stream.task().unwrap().status.state, TaskState::Completed);
        let theirs = pair.their_task().await;
        assert!(!shown.contains(&theirs.id) && !shown.contains(&theirs.context_id));
    })
    .await;
}

#[tokio::test]
async fn replies_progress_failures_and_refusals_come_back_as_they_are() {
    on_every_wire(async |wire| {
        let Pair { server: _server, front, .. } = Pair::on(wire).await;
        let reply = front.send("reply now").await.unwrap();
        assert_eq!((reply.as_task(), reply.text()), (None, "reply now".into()));
        assert_eq!(task(front.send("progress").await).history[1].text(), "halfway");
        for (text, state, reason) in
            [("fail", TaskState::Failed, "it broke"), ("reject", TaskState::Rejected, "not mine")]
        {
            let ended = task(front.send(text).await);
            assert_eq!((ended.status.state, ended.text()), (state, reason.into()));
        }
        let refusal = front.send(Part::raw("x").with_media_type("image/png")).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::ContentTypeNotSupported);
    })
    .await;
}

#[tokio::test]
async fn an_answer_reaches_the_task_that_asked_even_after_a_refused_one() {
    on_every_wire(async |wire| {
        let pair = Pair::on(wire).await;
        let mut talk = pair.front.conversation();
        let asked = task(talk.send("ask").await);
        assert_eq!((asked.status.state, asked.text()), (TaskState::InputRequired, "which?".into()));
        let again = task(talk.send(Part::raw("x").with_media_type("image/png")).await);
        assert_eq!(again.status.state, TaskState::InputRequired);
        assert!(again.text().contains("image/png"));
        let done = task(talk.send("this one").await);
        assert_eq!((done.text(), done.id), ("this one".into(), asked.id));
        assert_eq!(pair.their_task().await.status.state, TaskState::Completed);
    })
    .await;
}

#[tokio::test]
async fn a_message_to_a_running_task_is_passed_on() {
    on_every_wire(async |wire| {
        let pair = Pair::on(wire).await;
        let id = task(pair.front.submit("listen").await).id;
        let done = task(pair.front.send(Message::user("psst").with_task_id(id)).await);
        assert_eq!((done.status.state, done.text()), (TaskState::Completed, "psst".into()));
    })
    .await;
}

#[tokio::test]
async fn a_cancel_reaches_a_running_or_a_paused_upstream() {
    on_every_wire(async |wire| {
        for text in ["hold", "ask"] {
            let pair = Pair::on(wire).await;
            let id = task(pair.front.submit(text).await).id;
            if text == "ask" {
                pair.front.wait(&id).await.unwrap();
            }
            pair.their_task().await;
            pair.front.cancel(&id).await.unwrap();
            while pair.their_task().await.status.state != TaskState::Canceled {}
        }
    })
    .await;
}

#[tokio::test]
async fn a_context_and_its_references_are_mapped_and_foreign_ones_dropped() {
    on_every_wire(async |wire| {
        let pair = Pair::on(wire).await;
        let secret = task(pair.behind.send("secret").await).id;
        let mut talk = pair.front.conversation();
        let context = talk.send("context").await.unwrap().text();
        let earlier = task(talk.send("earlier").await);
        assert_eq!(talk.send("context").await.unwrap().text(), context);
        assert_ne!(earlier.context_id, context);
        let stranger = pair.front.send(Message::user("context").with_context_id(&context)).await;
        assert_ne!(stranger.unwrap().text(), context);

        let mut message = Message::user("references");
        message.reference_task_ids = vec![earlier.id, secret];
        // 0.3's protobuf has no field for references.
        let carried =
            wire.version != a2akit::Version::V0_3 || wire.binding == a2akit::Binding::JsonRpc;
        let found = talk.send(message).await.unwrap().text();
        assert!(found == "1 earlier" || (!carried && found == "0 "), "{found}");
    })
    .await;
}

#[tokio::test]
async fn errors_show_neither_the_upstreams_ids_nor_its_address() {
    let pair = Pair::on(Wire::all().next().unwrap()).await;
    let mut talk = pair.front.conversation();
    talk.send("ask").await.unwrap();
    let theirs = pair.behind.cancel(&pair.their_task().await.id).await.unwrap();
    let failed = task(talk.send("too late").await);
    assert_eq!(failed.status.state, TaskState::Failed);
    assert!(failed.text().contains(&failed.id) && !failed.text().contains(&theirs.id));

    pair.server.shutdown().await;
    let error = pair.front.send("hello").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(!error.message().contains("127.0.0.1"));
}

#[tokio::test]
async fn an_upstream_held_for_authorization_holds_our_task() {
    let granted = Arc::new(Notify::new());
    let grant = granted.clone();
    let held = async move |_: Request, turn: Turn| -> Result<Outcome> {
        let work = turn.start().await?;
        work.wait_for_auth("sign in", granted.notified()).await?;
        Ok(work.complete_with("welcome"))
    };
    let pair = Pair::of(Wire::all().next().unwrap(), Agent::new(card(), held)).await;
    let waiting = task(soon(pair.front.send("go")).await);
    assert_eq!((waiting.status.state, waiting.text()), (TaskState::AuthRequired, "sign in".into()));
    let mut stream = pair.front.subscribe(&waiting.id).await.unwrap();
    grant.notify_one();
    soon(async { while stream.next().await.is_some() {} }).await;
    assert_eq!(stream.task().unwrap().text(), "welcome");
}

#[tokio::test]
async fn an_upstream_that_does_not_stream_is_polled() {
    let mut polled = card();
    polled.capabilities.streaming = Some(false);
    let pair = Pair::of(Wire::all().next().unwrap(), Agent::new(polled, upstream)).await;
    let mut talk = pair.front.conversation();
    assert_eq!(soon(talk.send("ask")).await.unwrap().text(), "which?");
    assert_eq!(soon(talk.send("count 4 30")).await.unwrap().text(), "0123");
}

#[tokio::test]
async fn an_executor_uses_one_result_for_the_next_step() {
    let pair = Pair::on(Wire::all().next().unwrap()).await;
    let relay = Relay::new(pair.behind.clone());
    let steps = async move |request: Request, turn: Turn| -> Result<Outcome> {
        let first = relay.forward(&request, turn).await?;
        let said = first.result().ok_or("no result")?.text();
        let second = relay.delegate(&request, first.into_work().await?, "fixed").await?;
        Ok(relay.delegate(&request, second.into_work().await?, said + "!").await?.outcome())
    };
    let front = Client::local(Engine::new(Agent::new(card(), steps))).await.unwrap();
    assert_eq!(soon(front.send("fixed")).await.unwrap().text(), "same id\nsame id\nsame id!");
}

#[tokio::test]
async fn a_rerun_rejoins_the_upstreams_task() {
    use a2akit::store::{MemoryStore, Store};
    let pair = Pair::on(Wire::all().next().unwrap()).await;
    let store: Arc<dyn Store> = Arc::new(MemoryStore::default());
    let replica = || {
        let mut settings = a2akit::Settings::default();
        settings.lease = std::time::Duration::from_secs(3);
        let agent = Agent::new(card(), Relay::new(pair.behind.clone())).rerun(1);
        Engine::with_store(agent, store.clone(), settings)
    };
    let first = replica();
    let id = linked_task(&Client::local(first.clone()).await.unwrap(), "listen").await;
    first.shutdown(std::time::Duration::from_millis(100)).await;
    let second = Client::local(replica()).await.unwrap();
    let theirs = pair.their_task().await.id;
    pair.behind.send(Message::user("late").with_task_id(theirs)).await.unwrap();
    assert_eq!(soon(second.wait(&id)).await.unwrap().text(), "late");
    pair.their_task().await;
}
