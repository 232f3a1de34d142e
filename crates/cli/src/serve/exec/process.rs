//! One run of a program in a process group of its own, which does not outlive it.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use a2akit::Request;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::Instrument;

/// How long the group has between SIGTERM and SIGKILL. The engine waits 5 s for a canceled turn.
const GRACE: Duration = Duration::from_secs(2);
/// How long what the shell left behind may keep stdout open in silence.
const LINGER: Duration = Duration::from_secs(1);
/// How long a write is held, to see whether it is the last. Some clients keep only the last chunk,
/// and a program closes its output a moment after its last write.
const GATHER: Duration = Duration::from_millis(50);
const CHUNK_BYTES: usize = 32 << 10;
const LOG_LINE_BYTES: u64 = 4 << 10;

/// What a program wrote within a moment, in whole characters.
pub(super) struct Chunk {
    pub(super) text: String,
    /// Whether the output ends here. Only the last chunk can be empty.
    pub(super) is_last: bool,
}

pub(super) struct Process {
    child: Child,
    /// The group's id, until the group is known to be empty.
    group: Option<u32>,
    stdout: Option<ChildStdout>,
    buffer: Vec<u8>,
    decoder: encoding_rs::Decoder,
    /// Whether any output was not UTF-8.
    pub(super) mangled: bool,
    /// Writes stdin and logs stderr.
    pipes: JoinSet<()>,
}

impl Process {
    /// Nothing of the request joins the command line: it is in `input` and the environment.
    pub(super) fn start(
        line: &str,
        dir: Option<&Path>,
        request: &Request,
        input: String,
    ) -> io::Result<Self> {
        let (context, mut command) = (request.context(), shell(line));
        command
            .env("A2A_TASK_ID", &request.task().id)
            .env("A2A_CONTEXT_ID", &request.task().context_id)
            .env("A2A_MESSAGE_ID", &request.message().message_id)
            .env("A2A_TENANT", &context.tenant)
            .env("A2A_CALLER", &context.caller.subject);
        for (header, variable) in [("traceparent", "TRACEPARENT"), ("tracestate", "TRACESTATE")] {
            match context.header(header) {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn()?;

        let mut pipes = JoinSet::new();
        if let (Some(mut stdin), Some(stderr)) = (child.stdin.take(), child.stderr.take()) {
            // A program need not read its input.
            pipes.spawn(async move { _ = stdin.write_all(input.as_bytes()).await });
            pipes.spawn(log(stderr, context.tenant.clone()).in_current_span());
        }
        Ok(Self {
            group: child.id(),
            stdout: child.stdout.take(),
            child,
            buffer: vec![0; CHUNK_BYTES],
            decoder: encoding_rs::UTF_8.new_decoder(),
            mangled: false,
            pipes,
        })
    }

    pub(super) async fn next_chunk(&mut self) -> io::Result<Chunk> {
        let mut text = self.read().await?.unwrap_or_default();
        let deadline = Instant::now() + GATHER;
        while text.len() < CHUNK_BYTES {
            match timeout_at(deadline, self.read()).await {
                Ok(Ok(Some(more))) => text.push_str(&more),
                Ok(Ok(None)) => return Ok(Chunk { text, is_last: true }),
                Ok(Err(error)) => return Err(error),
                Err(_elapsed) => break,
            }
        }
        Ok(Chunk { text, is_last: false })
    }

    /// The next whole characters that the program has written, or `None` at their end. Cancel safe.
    async fn read(&mut self) -> io::Result<Option<String>> {
        while let Some(stdout) = &mut self.stdout {
            let count = tokio::select! {
                biased;
                count = stdout.read(&mut self.buffer) => count?,
                () = async { _ = self.child.wait().await; sleep(LINGER).await } => 0,
            };
            let mut text =
                String::with_capacity(self.decoder.max_utf8_buffer_length(count).unwrap_or(0));
            self.mangled |=
                self.decoder.decode_to_string(&self.buffer[..count], &mut text, count == 0).2;
            if count == 0 {
                self.stdout = None;
            }
            if !text.is_empty() {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    pub(super) async fn exit(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Asks what is left of the group to end, and then makes it.
    pub(super) async fn stop(mut self) {
        self.signal(Signal::Terminate);
        let deadline = Instant::now() + GRACE;
        while self.group.is_some() && Instant::now() < deadline {
            sleep(Duration::from_millis(20)).await;
            // Until it is reaped, the shell counts as a member.
            _ = self.child.try_wait();
            self.signal(Signal::Probe);
        }
        self.signal(Signal::Kill);
        _ = timeout(LINGER, async { while self.pipes.join_next().await.is_some() {} }).await;
    }

    fn signal(&mut self, signal: Signal) {
        self.group = self.group.filter(|group| send(*group, signal) && signal != Signal::Kill);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::Kill);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Signal {
    Probe,
    Terminate,
    Kill,
}

/// Whether the group still has a member.
#[cfg(unix)]
fn send(group: u32, signal: Signal) -> bool {
    use rustix::process::{Pid, Signal as Unix, kill_process_group, test_kill_process_group};
    let Some(group) = group.try_into().ok().and_then(Pid::from_raw) else { return false };
    match signal {
        Signal::Probe => test_kill_process_group(group).is_ok(),
        Signal::Terminate => kill_process_group(group, Unix::TERM).is_ok(),
        Signal::Kill => kill_process_group(group, Unix::KILL).is_ok(),
    }
}

/// There are no groups here: only the shell is killed, when it is dropped.
#[cfg(not(unix))]
fn send(_: u32, _: Signal) -> bool {
    false
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).process_group(0);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

/// Stderr is for the operator, never the caller.
async fn log(stderr: ChildStderr, tenant: String) {
    let tenant = Some(tenant.as_str()).filter(|name| !name.is_empty());
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut stderr).take(LOG_LINE_BYTES).read_until(b'\n', &mut line).await {
        tracing::warn!(target: "program", tenant, "{}", String::from_utf8_lossy(&line).trim_end());
        line.clear();
        // One read can hold thousands of lines, and requests must not wait for them all.
        tokio::task::yield_now().await;
    }
}
