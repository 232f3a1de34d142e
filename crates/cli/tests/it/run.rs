//! Running a calling command to its end, and serving programs to call.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::support::{Served, a2akit};

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) async fn of(mut command: Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input).await;
        let output =
            tokio::time::timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Its stdout, given that it succeeded.
    #[track_caller]
    pub(crate) fn ok(&self) -> &str {
        assert_eq!(self.code, 0, "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(self.ok()).unwrap()
    }

    /// The value of the last `Label: value` line.
    #[track_caller]
    pub(crate) fn field(&self, label: &str) -> &str {
        let mut lines = self.ok().lines().rev();
        lines.find_map(|line| line.strip_prefix(label)?.strip_prefix(": ")).expect(label)
    }

    /// The exit status, and the code in the JSON envelope.
    #[track_caller]
    pub(crate) fn failure(&self) -> (i32, String) {
        let json: Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        (self.code, json["error"]["code"].as_str().expect(&self.stdout).into())
    }
}

pub(crate) async fn run(args: &[&str]) -> Ran {
    Ran::of(a2akit(args), b"").await
}

/// Runs a command against the agent at `url`.
pub(crate) async fn call(url: &str, args: &[&str]) -> Ran {
    run(&[args, &["-a", url]].concat()).await
}

/// `a2akit serve` on a free port, with its tasks in memory.
pub(crate) fn serving(flags: &[&str]) -> Command {
    a2akit(&[&["serve", "--listen", "127.0.0.1:0", "--store", "memory"], flags].concat())
}

pub(crate) async fn serve(flags: &[&str]) -> Served {
    Served::start(serving(flags)).await
}

pub(crate) async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.expect(what);
}

pub(crate) fn signal(served: &Served, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(served.child.id().unwrap() as i32).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// A file's text as editors save it: plain, with a mark, with CRLF, and in UTF-16.
pub(crate) fn saved_forms(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.into(), format!("\u{feff}{text}").into(), windows.into(), wide]
}
