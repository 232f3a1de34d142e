//! SIGHUP, which asks for a reload, or says that the terminal has closed.

use std::io::{IsTerminal, stderr, stdout};

pub(crate) struct Hangups {
    #[cfg(unix)]
    signals: tokio::signal::unix::Signal,
    had_terminal: bool,
}

impl Hangups {
    pub(crate) fn listen() -> std::io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            signals: tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
            had_terminal: has_terminal(),
        })
    }

    pub(crate) async fn next(&mut self) {
        #[cfg(unix)]
        self.signals.recv().await;
        #[cfg(not(unix))]
        std::future::pending::<()>().await;
    }

    /// Begins a shutdown if the terminal that the server wrote to is gone. True if it is.
    pub(crate) fn stop_if_terminal_closed(&self) -> bool {
        let is_closed = self.had_terminal && !has_terminal();
        if is_closed {
            // Both the shell and the system may send SIGHUP, and a second SIGTERM would skip the drain.
            #[cfg(unix)]
            {
                use rustix::process::{Signal, getpid, kill_process};
                static ONCE: std::sync::Once = std::sync::Once::new();
                ONCE.call_once(|| _ = kill_process(getpid(), Signal::TERM));
            }
        }
        is_closed
    }
}

fn has_terminal() -> bool {
    stdout().is_terminal() || stderr().is_terminal()
}
