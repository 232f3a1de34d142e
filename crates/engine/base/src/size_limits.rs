//! How large one task or one call can ever be, however idle the server is.
//!
//! The budget judges one charge at a time, so it takes a call's own earlier charges for load that
//! will pass. These checks see the whole, and refuse at once what no wait would make room for.

use a2akit_core::{Error, ErrorKind, Result};

use crate::Settings;

#[derive(Clone, Copy)]
pub(crate) struct SizeLimits {
    /// [`Settings::task_bytes`].
    task_bytes: u64,
    /// What a caller may hold when it has the budget to itself.
    share: u64,
}

impl SizeLimits {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self { task_bytes: settings.task_bytes, share: settings.budget.limit() / 2 }
    }

    /// The most for one task. The rest of the share is for its readers, and its caller's other calls.
    fn task_memory(self) -> u64 {
        self.share / 4 * 3
    }

    /// Checks the size that `what` would give its task. A reply is held whole, so a task that is
    /// too long for the memory could be stored but never read.
    pub(crate) fn check_size(self, what: &str, size: u64) -> Result<()> {
        let limit = self.task_bytes.min(self.task_memory());
        if size <= limit {
            return Ok(());
        }
        let mut problem = format!("{what} takes its task past the limit of {limit} bytes of JSON");
        if limit < self.task_bytes {
            problem += ", which is all that the server's memory allows a task";
        }
        Err(Error::new(ErrorKind::TooLarge, problem))
    }

    /// Checks all that a turn would hold.
    pub(crate) fn check_turn(self, bytes: u64) -> Result<()> {
        check_memory(bytes, self.task_memory(), "a task")
    }

    /// Checks all that a call would hold at once.
    pub(crate) fn check_call(self, bytes: u64) -> Result<()> {
        // The budget is never quite empty: the call's own connection holds a little.
        check_memory(bytes + self.share / 64, self.share, "a caller")
    }
}

fn check_memory(bytes: u64, limit: u64, holder: &str) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let problem =
        format!("this needs {bytes} bytes of memory, and the server allows {holder} {limit}");
    Err(Error::new(ErrorKind::TooLarge, problem))
}
