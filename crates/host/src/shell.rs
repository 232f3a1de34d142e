//! What programs and workers share: the shell, its process group, and its stderr.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

const LOG_LINE_BYTES: u64 = 4 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signal {
    Probe,
    Terminate,
    Kill,
}

/// Whether the group still has a member.
#[cfg(unix)]
pub(crate) fn signal_group(group: u32, signal: Signal) -> bool {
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
pub(crate) fn signal_group(_: u32, _: Signal) -> bool {
    false
}

#[cfg(unix)]
pub(crate) fn command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).process_group(0);
    command
}

#[cfg(windows)]
pub(crate) fn command(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

/// Stderr is for the operator, never the caller.
pub(crate) async fn log(stderr: ChildStderr, tenant: String) {
    let tenant = Some(tenant.as_str()).filter(|name| !name.is_empty());
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut stderr).take(LOG_LINE_BYTES).read_until(b'\n', &mut line).await {
        tracing::warn!(target: "program", tenant, "{}", String::from_utf8_lossy(&line).trim_end());
        line.clear();
        // One read can hold thousands of lines, and requests must not wait for them all.
        tokio::task::yield_now().await;
    }
}
