//! A relay between a store and the tests' PostgreSQL, which can fail as a network does.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Working,
    /// Connections are closed.
    Down,
    /// A connection that is used goes silent for ever.
    Frozen,
    /// A commit arrives, but its connection is closed instead of the answer.
    LosesCommitReplies,
    /// A connection goes silent just before its COMMIT, with its locks held.
    FreezesBeforeCommit,
}

pub(crate) struct Relay {
    pub(crate) address: String,
    state: Arc<Mutex<(Mode, usize)>>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub(crate) async fn to(database: &str) -> Self {
        let server = database.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = database.replace(&server, &listener.local_addr().unwrap().to_string());
        let state = Arc::new(Mutex::new((Mode::Working, 0)));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut links = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                links.spawn(link(
                    client,
                    TcpStream::connect(&server).await.unwrap(),
                    shared.clone(),
                ));
            }
        });
        Self { address, state, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn set(&self, mode: Mode) {
        *self.state.lock() = (mode, 0);
    }

    /// How many commits that change a task the present mode has struck.
    pub(crate) fn struck(&self) -> usize {
        self.state.lock().1
    }
}

async fn link(
    mut client: TcpStream,
    mut server: TcpStream,
    state: Arc<Mutex<(Mode, usize)>>,
) -> Option<()> {
    let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mut writes_event, mut in_transaction) = (false, false);
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    loop {
        tokio::select! {
            read = server.read(&mut answered) => {
                client.write_all(&answered[..read.ok().filter(|read| *read > 0)?]).await.ok()?;
            }
            read = client.read(&mut asked) => {
                let asked = &asked[..read.ok().filter(|read| *read > 0)?];
                let has = |text: &[u8]| asked.windows(text.len()).any(|it| it == text);
                writes_event |= has(b"{\"event\"");
                // A statement outside a transaction commits by itself.
                in_transaction = (in_transaction || has(b"BEGIN")) && !asked.ends_with(b"COMMIT\0");
                let commits = !in_transaction && std::mem::take(&mut writes_event);
                let mode = state.lock().0;
                state.lock().1 += usize::from(commits);
                match (mode, commits) {
                    (Mode::Down, _) => return None,
                    (Mode::Frozen, _) | (Mode::FreezesBeforeCommit, true) => std::future::pending().await,
                    _ => server.write_all(asked).await.ok()?,
                }
                if commits && mode == Mode::LosesCommitReplies {
                    return server.read(&mut answered).await.ok().map(drop);
                }
            }
        }
    }
}
