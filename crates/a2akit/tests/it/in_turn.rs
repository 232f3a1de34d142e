//! Agents calling agents: what a client inherits from its turn.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2akit::prelude::*;
use tokio::sync::{Notify, mpsc};

use crate::support::{Wire, card, on_every_wire, script, serve, soon, task};

async fn final_state(client: &Client, id: &str) -> TaskState {
    client.wait(id).await.unwrap().status.state
}

/// An agent that works until it is canceled, and the ids of the tasks that reach it.
async fn holder(
    wire: Wire,
    gate: Option<Arc<Notify>>,
) -> (a2akit::Running, Client, mpsc::Receiver<String>) {
    let (tell, ids) = mpsc::channel(8);
    let hold = async move |request: Request, turn: Turn| -> Result<Outcome> {
        if let Some(gate) = gate {
            tell.send(request.task().id.clone()).await?;
            gate.notified().await;
        }
        let work = turn.start().await?;
        work.flush().await?;
        tell.send(request.task().id.clone()).await?;
        work.canceled().await;
        Ok(work.complete())
    };
    let server = serve(Server::new(card(), hold)).await;
    let client = wire.client(&server).await;
    (server, client, ids)
}

/// An agent that calls `remote`, and then ends as the message says.
fn caller(remote: &Client) -> Agent {
    let remote = remote.clone();
    Agent::new(card(), async move |request: Request, turn: Turn| -> Result<Outcome> {
        let (work, remote) = (turn.start().await?, remote.within(&request));
        if request.text() == "wait" {
            remote.send("hold").await?;
        } else {
            remote.submit("hold").await?;
        }
        match request.text().as_str() {
            "err" => Err("broken".into()),
            "panic" => panic!("broken"),
            _ => Ok(work.complete()),
        }
    })
}

async fn local(agent: Agent) -> Client {
    Client::local(a2akit::Engine::new(agent)).await.unwrap()
}

#[tokio::test]
async fn a_cancel_reaches_the_remote_task() {
    on_every_wire(async |wire| {
        let (_server, remote, mut ids) = holder(wire, None).await;
        let front = local(caller(&remote)).await;
        let ours = task(front.submit("wait").await).id;
        let theirs = ids.recv().await.unwrap();
        front.cancel(&ours).await.unwrap();
        assert_eq!(final_state(&remote, &theirs).await, TaskState::Canceled);
    })
    .await;
}

#[tokio::test]
async fn a_cancel_reaches_a_remote_task_whose_id_was_not_known_yet() {
    on_every_wire(async |wire| {
        let gate = Arc::new(Notify::new());
        let (_server, remote, mut ids) = holder(wire, Some(gate.clone())).await;
        let front = local(caller(&remote)).await;
        let ours = task(front.submit("wait").await).id;
        let theirs = ids.recv().await.unwrap();
        front.cancel(&ours).await.unwrap();
        gate.notify_one();
        while remote.get_task(&theirs).await.is_err() {}
        assert_eq!(final_state(&remote, &theirs).await, TaskState::Canceled);
    })
    .await;
}

#[tokio::test]
async fn an_error_or_a_panic_cancels_the_remote_task_and_a_good_end_does_not() {
    on_every_wire(async |wire| {
        let (_server, remote, mut ids) = holder(wire, None).await;
        let front = local(caller(&remote)).await;
        assert_eq!(task(front.send("leave").await).status.state, TaskState::Completed);
        let left = ids.recv().await.unwrap();
        for ending in ["err", "panic"] {
            assert_eq!(task(front.send(ending).await).status.state, TaskState::Failed);
            assert_eq!(final_state(&remote, &ids.recv().await.unwrap()).await, TaskState::Canceled);
        }
        assert_eq!(remote.get_task(&left).await.unwrap().status.state, TaskState::Working);
    })
    .await;
}

#[tokio::test]
async fn a_hung_remote_ends_with_the_turns_deadline_and_is_canceled() {
    let hang = async |wire| {
        let (_server, remote, mut ids) = holder(wire, None).await;
        let front = local(caller(&remote).timeout(Some(Duration::from_secs(3)))).await;
        assert_eq!(task(front.send("wait").await).status.state, TaskState::Failed);
        assert_eq!(final_state(&remote, &ids.recv().await.unwrap()).await, TaskState::Canceled);
    };
    soon(futures_util::future::join_all(Wire::all().map(hang))).await;
}

#[tokio::test]
async fn a_retry_does_not_wait_past_the_turns_deadline() {
    let busy = async |_: Request, turn: Turn| -> Result<Outcome> {
        let error = a2akit::Error::new(ErrorKind::RateLimited, "busy");
        Ok(turn.refuse(error.with_retry_after(Duration::from_secs(300))))
    };
    let remote = local(Agent::new(card(), busy)).await;
    let ask = async move |request: Request, turn: Turn| -> Result<Outcome> {
        Ok(turn.reply(remote.within(&request).send("hello").await.unwrap_err().message()))
    };
    let front = local(Agent::new(card(), ask).timeout(Some(Duration::from_secs(200)))).await;
    assert_eq!(soon(front.send("go")).await.unwrap().text(), "busy");
}

#[tokio::test]
async fn a_loop_of_agents_fails_at_the_hop_limit() {
    on_every_wire(async |wire| {
        let turns = Arc::new(AtomicUsize::new(0));
        let calling = async |next: Arc<OnceLock<Client>>| {
            let turns = turns.clone();
            let pass = async move |request: Request, turn: Turn| -> Result<Outcome> {
                turns.fetch_add(1, SeqCst);
                Ok(match next.get().unwrap().within(&request).send("again").await {
                    Ok(answer) => turn.reply(answer.text()),
                    Err(error) => turn.refuse(error),
                })
            };
            serve(Server::new(card(), pass)).await
        };
        let (to_a, to_b) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
        let (a, b) = (calling(to_b.clone()).await, calling(to_a.clone()).await);
        to_b.set(wire.client(&b).await).unwrap();
        to_a.set(wire.client(&a).await).unwrap();

        let error = wire.client(&a).await.send("go").await.unwrap_err();
        assert!(error.message().contains("may be a loop"), "{error}");
        assert_eq!(turns.load(SeqCst), 9);
    })
    .await;
}

#[tokio::test]
async fn the_hop_limit_can_be_set() {
    let remote = serve(Server::new(card(), script)).await;
    for (hops, is_refused) in [(0, true), (1, false)] {
        let next = Client::builder().max_hops(hops).connect(remote.url()).await.unwrap();
        let ask = async move |request: Request, turn: Turn| -> Result<Outcome> {
            let answer = next.within(&request).send("count 1 0").await;
            Ok(turn.reply(answer.err().map(|error| error.to_string()).unwrap_or_default()))
        };
        let said = local(Agent::new(card(), ask)).await.send("go").await.unwrap().text();
        assert_eq!(said.contains("may be a loop"), is_refused, "{said}");
    }
}

#[tokio::test]
async fn a_remote_that_does_not_stream_is_polled() {
    let mut polled = card();
    polled.capabilities.streaming = Some(false);
    let remote = local(Agent::new(polled, script)).await;
    let ask = async move |request: Request, turn: Turn| -> Result<Outcome> {
        Ok(turn.reply(remote.within(&request).send("count 3 20").await?.text()))
    };
    assert_eq!(soon(local(Agent::new(card(), ask)).await.send("go")).await.unwrap().text(), "012");
}
