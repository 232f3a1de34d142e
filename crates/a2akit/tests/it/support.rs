//! What the tests share: a scripted agent, a server on loopback, and a client for each wire.

use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Binding, ClientBuilder, Running, Version};

/// How long anything may take before a test calls it a hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// One binding in one version.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    pub(crate) binding: Binding,
    pub(crate) version: Version,
}

impl Wire {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        let of = |&version| Binding::ALL.iter().map(move |&binding| Self { binding, version });
        Version::ALL.iter().flat_map(of)
    }

    pub(crate) fn builder(self) -> ClientBuilder {
        Client::builder().binding(self.binding).version(self.version)
    }

    pub(crate) async fn client(self, server: &Running) -> Client {
        self.builder().connect(server.url()).await.unwrap()
    }
}

/// Runs `test` on each of the six wires. A failure's output ends with the wire that it was on.
pub(crate) async fn on_every_wire(test: impl AsyncFn(Wire)) {
    for wire in Wire::all() {
        println!("on {wire:?}");
        soon(test(wire)).await;
    }
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, Box::pin(work)).await.expect("it hung")
}

/// Waits until `condition` holds.
pub(crate) async fn eventually(condition: impl AsyncFn() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// A listener on a free port of loopback, and its URL.
pub(crate) async fn listen() -> (tokio::net::TcpListener, String) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

pub(crate) fn kind<T>(result: a2akit::Result<T>) -> ErrorKind {
    result.err().expect("an error").kind()
}

/// The text of what `count N` makes.
pub(crate) fn counted(count: usize) -> String {
    (0..count).map(|index| index.to_string()).collect()
}

pub(crate) fn card() -> AgentCard {
    AgentCard::new("Test", "An agent under test")
}

/// Serves on a free port of loopback, until the result is dropped.
pub(crate) async fn serve(server: Server) -> Running {
    server.bind("127.0.0.1:0").await.unwrap()
}

pub(crate) fn task(response: a2akit::Result<SendMessageResponse>) -> Task {
    response.unwrap().as_task().expect("a task, not a direct reply").clone()
}

/// Does what the first word of the message says, and echoes anything else.
pub(crate) async fn script(request: Request, turn: Turn) -> Result<Outcome> {
    let text = request.text();
    let mut words = text.split(' ');
    let verb = words.next();
    if verb == Some("reply") {
        return Ok(turn.reply(text));
    }
    let work = turn.start().await?;
    match verb {
        Some("ask") => return Ok(work.ask("which?")),
        Some("hold") => work.canceled().await,
        Some("panic") => panic!("a secret"),
        // `count N [MS]`: the numbers below N as chunks, MS apart.
        Some("count") => {
            let mut number = || words.next().map_or(Ok(0), str::parse::<u64>);
            let (count, gap) = (number()?, Duration::from_millis(number()?));
            let mut artifact = work.artifact("count");
            for index in 0..count {
                artifact.append(index.to_string()).await?;
                if !gap.is_zero() {
                    tokio::time::sleep(gap).await;
                }
            }
        }
        _ => work.add_artifact(Artifact::new("echo", request.message().parts.clone())).await?,
    }
    Ok(work.complete())
}

/// Moves the clock on. It then runs again, since a paused one would outrun real sockets.
pub(crate) async fn skip_seconds(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
    tokio::time::resume();
}
