//! `serve --worker`, with real workers. Most run `puppet.py`, which does what each message says.

mod faults;
mod life;
mod turns;

use std::fs::File;
use std::path::{Path, PathBuf};

use a2akit::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use crate::run::until;
use crate::support::{Served, a2akit};

const PUPPET: &str =
    concat!("python3 '", env!("CARGO_MANIFEST_DIR"), "/tests/it/workers/puppet.py'");

/// A server in a folder of its own, where its log and its workers' files are.
struct Hosted {
    server: Served,
    client: Client,
    dir: TempDir,
}

impl Hosted {
    async fn puppet(flags: &[&str]) -> Self {
        Self::start(&[&["--worker", PUPPET], flags].concat()).await
    }

    async fn start(flags: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), flags).await
    }

    async fn start_in(dir: TempDir, flags: &[&str]) -> Self {
        let mut command = a2akit(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
        command.env("A2AKIT_STORE", "memory");
        command.current_dir(&dir).stderr(File::create(dir.path().join("log")).unwrap());
        let server = Served::start(command).await;
        let client = Client::builder().retries(0).connect(&server.url).await.unwrap();
        Self { server, client, dir }
    }

    /// The task, once the turn of this message is over.
    async fn task(&self, message: impl Into<Message>) -> Task {
        self.client.send(message.into()).await.unwrap().as_task().unwrap().clone()
    }

    /// The value that the puppet shows.
    async fn shown(&self, message: impl Into<Message>) -> Value {
        shown_in(&self.task(message).await)
    }

    /// The id of a task that has started.
    async fn submit(&self, script: &str) -> String {
        self.client.submit(script).await.unwrap().as_task().unwrap().id.clone()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    async fn until_file(&self, name: &str) {
        until(name, async || self.path(name).exists()).await;
    }

    async fn until_logged(&self, text: &str) {
        until(text, async || self.read("log").contains(text)).await;
    }

    /// The ids of the puppets that have started, in order.
    fn pids(&self) -> Vec<String> {
        pids_in(self.dir.path())
    }
}

fn pids_in(dir: &Path) -> Vec<String> {
    let pids = std::fs::read_to_string(dir.join("pids")).unwrap_or_default();
    pids.lines().map(Into::into).collect()
}

#[track_caller]
fn shown_in(task: &Task) -> Value {
    let said = task.status.message.as_ref().and_then(|message| message.parts[0].as_data());
    said.unwrap_or_else(|| panic!("{task:#?}")).clone()
}

/// Its state, and the text of its status.
fn status(task: &Task) -> (TaskState, String) {
    (task.status.state, task.status.message.as_ref().map(Message::text).unwrap_or_default())
}

/// A zombie does not.
fn runs(pid: &str) -> bool {
    let ps = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    ps.status.success() && !ps.stdout.trim_ascii().starts_with(b"Z")
}

async fn until_gone(pids: &[String]) {
    assert!(!pids.is_empty());
    until("the processes end", async || !pids.iter().any(|pid| runs(pid))).await;
}
