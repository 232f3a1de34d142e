//! What passes through a relay beside the content: metadata, headers and the caller's subject.

use std::sync::Arc;

use a2akit::prelude::*;
use a2akit::{
    A2aService, Answer, Authenticator, Call, CallContext, Caller, Engine, Metadata, Relay, Reply,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Pair, local};
use crate::support::{Wire, card, eventually, on_every_wire, script, serve, task};

fn metadata(key: &str) -> Metadata {
    Metadata::from_iter([(key.into(), json!("set"))])
}

fn keys(metadata: &Metadata) -> Vec<String> {
    let mut keys: Vec<_> = metadata.keys().cloned().collect();
    keys.sort();
    keys
}

async fn annotated(_: Request, turn: Turn) -> Result<Outcome> {
    turn.set_metadata(metadata("early"))?;
    let work = turn.start().await?;
    work.flush().await?;
    work.publish_status(None, metadata("status")).await?;
    let chunk = Artifact::new("answer", [Part::text("hi")]);
    work.publish_artifact(chunk, false, true, metadata("chunk")).await?;
    work.set_metadata(metadata("late"))?;
    Ok(work.complete().with_metadata(metadata("ending")))
}

/// The keys of each event's metadata that has any, and then those of the stored task's.
async fn metadata_seen(client: &Client) -> Vec<Vec<String>> {
    let mut stream = client.stream("go").await.unwrap();
    let mut seen = Vec::new();
    while let Some(event) = stream.next().await {
        seen.push(match event.unwrap() {
            Event::Task(task) => keys(&task.metadata),
            Event::StatusUpdate(update) => keys(&update.metadata),
            Event::ArtifactUpdate(update) => keys(&update.metadata),
            other => panic!("{other:?}"),
        });
    }
    seen.retain(|keys| !keys.is_empty());
    let stored = client.get_task(stream.task().unwrap().id.as_str()).await.unwrap();
    seen.push(keys(&stored.metadata));
    seen
}

#[tokio::test]
async fn the_metadata_of_the_task_and_its_events_passes_through() {
    on_every_wire(async |wire| {
        let pair = Pair::of(wire, Agent::new(card(), annotated)).await;
        let direct = metadata_seen(&pair.behind).await;
        for key in ["early", "status", "chunk", "late", "ending"] {
            assert!(direct.concat().contains(&key.into()), "{key} in {direct:?}");
        }
        assert_eq!(metadata_seen(&pair.front).await, direct);
    })
    .await;
}

#[tokio::test]
async fn a_steps_task_keeps_its_metadata_to_itself() {
    let relay = Relay::new(local(annotated).await);
    let step = async move |request: Request, turn: Turn| -> Result<Outcome> {
        let relayed = relay.delegate(&request, turn.start().await?, "go").await?;
        Ok(relayed.into_work().await?.complete())
    };
    assert!(!task(local(step).await.send("go").await).metadata.contains_key("early"));
}

/// Takes a bearer token for the caller's subject, with `_` for a space. No token is anonymous.
struct TokenIsSubject;

#[async_trait]
impl Authenticator for TokenIsSubject {
    async fn authenticate(&self, call: &CallContext) -> a2akit::Result<Caller> {
        Ok(Caller::new(call.bearer_token().unwrap_or_default().replace('_', " é\n%")))
    }
}

const WATCHED: [&str; 5] = ["authorization", "ucp-agent", "x-fixed", "x-user", "x-other"];

/// An upstream that notes the watched headers of each call.
#[derive(Clone)]
struct Watching {
    engine: Engine,
    calls: Arc<Mutex<Vec<Value>>>,
}

#[async_trait]
impl A2aService for Watching {
    async fn call(&self, context: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        let values = |name| context.headers.get_all(name).iter().map(|it| it.to_str().unwrap());
        let present = WATCHED.into_iter().filter(|name| context.headers.contains_key(*name));
        self.calls
            .lock()
            .push(present.map(|name| (name, Value::from_iter(values(name)))).collect());
        self.engine.call(context, call).await
    }

    async fn card(&self, context: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        self.engine.card(context).await
    }
}

impl Watching {
    /// A proxy in front of a new one, whose client sends `x-fixed`.
    async fn behind(configure: impl FnOnce(Relay) -> Relay) -> (Self, a2akit::Running) {
        let this = Self { engine: Engine::new(Agent::new(card(), script)), calls: Arc::default() };
        let client = Client::builder().header("x-fixed", "host").local(Arc::new(this.clone()));
        let relay = configure(Relay::new(client.await.unwrap()));
        let proxy = Agent::new(card(), relay).authenticator(TokenIsSubject);
        (this, serve(Server::host(proxy)).await)
    }

    fn last(&self) -> Value {
        self.calls.lock().last().unwrap().clone()
    }
}

/// A caller that sends every watched header.
fn caller(wire: Wire) -> a2akit::ClientBuilder {
    let forged = WATCHED[1..].iter().fold(wire.builder(), |it, name| it.header(name, "caller"));
    forged.header("ucp-agent", "again")
}

fn listing(relay: Relay) -> Relay {
    let names = ["UCP-Agent", "ucp-agent", "x-fixed", "x-user"];
    let relay = names.into_iter().try_fold(relay, Relay::forward_header).unwrap();
    relay.caller_header("X-User").unwrap()
}

#[tokio::test]
async fn only_listed_headers_pass_and_none_replaces_the_hosts_or_the_subject() {
    on_every_wire(async |wire| {
        let (upstream, proxy) = Watching::behind(|relay| relay).await;
        let client = caller(wire).bearer("ann").connect(proxy.url()).await.unwrap();
        client.send("hi").await.unwrap();
        assert_eq!(upstream.last(), json!({"x-fixed": ["host"]}));

        let (upstream, proxy) = Watching::behind(listing).await;
        let mut wanted = json!({"x-fixed": ["host"], "ucp-agent": ["caller", "again"]});
        caller(wire).connect(proxy.url()).await.unwrap().send("hi").await.unwrap();
        assert_eq!(upstream.last(), wanted);

        let client = caller(wire).bearer("a@b_c").connect(proxy.url()).await.unwrap();
        client.send("hi").await.unwrap();
        wanted["x-user"] = json!(["a@b%20%C3%A9%0A%25c"]);
        assert_eq!(upstream.last(), wanted);
    })
    .await;
}

#[tokio::test]
async fn a_cancel_names_the_caller_too() {
    for text in ["ask", "hold"] {
        let (upstream, proxy) = Watching::behind(listing).await;
        let client = Client::builder().bearer("ann").connect(proxy.url()).await.unwrap();
        let id = super::linked_task(&client, text).await;
        if text == "ask" {
            client.wait(&id).await.unwrap();
        }
        client.cancel(&id).await.unwrap();
        eventually(async || upstream.calls.lock().len() > 1).await;
        assert_eq!(upstream.last()["x-user"], json!(["ann"]));
    }
}

#[tokio::test]
async fn a_header_of_one_hop_cannot_be_listed() {
    let relay = Relay::new(local(script).await);
    for name in ["Host", "content-length", "A2A-Version", "a2akit-hops", "two words", ""] {
        for listed in [relay.clone().forward_header(name), relay.clone().caller_header(name)] {
            assert!(listed.unwrap_err().message().contains(&format!("{name:?}")));
        }
    }
}
