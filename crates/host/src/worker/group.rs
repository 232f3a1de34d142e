//! A process group that dies with this process, however that ends.

use std::io;

use tokio::process::{Child, Command};

/// Its leader is a shell that waits for a pipe from this process to close, and then kills the group.
/// The system closes that pipe even after SIGKILL.
#[cfg(unix)]
pub(super) struct Group {
    /// It is not reaped before this is dropped, so the group's id cannot become another's.
    sentinel: Child,
}

#[cfg(unix)]
impl Group {
    /// Starts `command` in a new group.
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        use std::process::Stdio;

        // A worker may signal its own group, and that must not end the watch.
        let script = "trap '' HUP INT QUIT TERM USR1 USR2; read -r closed; kill -s KILL 0";
        let mut sentinel = crate::shell::command(script);
        sentinel.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let group = Self { sentinel: sentinel.spawn()? };
        let id = group.sentinel.id().and_then(|id| id.try_into().ok());
        let id = id.ok_or_else(|| io::Error::other("the process group has no id"))?;
        let child = command.process_group(id).spawn()?;
        Ok((group, child))
    }

    pub(super) fn kill(&self) {
        if let Some(id) = self.sentinel.id() {
            crate::shell::signal_group(id, crate::shell::Signal::Kill);
        }
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// There are no groups here. A worker learns of our end only from the end of its stdin.
#[cfg(not(unix))]
pub(super) struct Group;

#[cfg(not(unix))]
impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        Ok((Self, command.spawn()?))
    }

    pub(super) fn kill(&self) {}
}
