//! Paces a caller's reads by the answers of theirs that wait to be encoded.
//!
//! Each reader of a task is given a copy, and the copies are shared only once they are encoded.
//! Copying is the faster of the two, so a crowd of readers would fill the caller's share and be
//! refused. Instead a read waits before it loads anything, while it holds next to nothing.
//!
//! The size of a page of tasks is not known until it has been read, so only a few are read at once.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, Semaphore, SemaphorePermit};

use super::Account;

/// Reads wait while the backlog is more than the budget divided by this.
const BUDGET_PARTS: u64 = 32;
/// A caller may read one page at a time for each of these in the budget.
const BUDGET_A_PAGE: u64 = 128 << 20;
/// After this long a read goes ahead, and is refused if there is no room.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Backlog {
    bytes: AtomicU64,
    shrank: Notify,
    /// Only the first reader in this line is woken.
    line: Mutex<()>,
    pages: Semaphore,
}

impl Backlog {
    pub(super) fn new(budget_bytes: u64) -> Self {
        let pages = (budget_bytes / BUDGET_A_PAGE).clamp(1, 1024);
        Self {
            bytes: AtomicU64::new(0),
            shrank: Notify::new(),
            line: Mutex::default(),
            pages: Semaphore::new(pages as usize),
        }
    }
}

/// An answer that counts in its account's backlog, until this is dropped.
pub(super) struct Unencoded {
    account: Account,
    bytes: u64,
}

impl Unencoded {
    pub(super) fn new(account: &Account, bytes: u64) -> Self {
        account.0.backlog.bytes.fetch_add(bytes, SeqCst);
        Self { account: account.clone(), bytes }
    }
}

impl Drop for Unencoded {
    fn drop(&mut self) {
        let backlog = &self.account.0.backlog;
        backlog.bytes.fetch_sub(self.bytes, SeqCst);
        backlog.shrank.notify_one();
    }
}

impl Account {
    /// Waits until few of the caller's answers are still to be encoded.
    pub async fn pace_read(&self) {
        if !self.is_behind() {
            return;
        }
        let caught_up = async {
            let _first_in_line = self.0.backlog.line.lock().await;
            while self.is_behind() {
                self.0.backlog.shrank.notified().await;
            }
        };
        _ = Box::pin(tokio::time::timeout(PATIENCE, caught_up)).await;
    }

    /// Waits for a turn to read a page of tasks. Keep the answer until the page has been read.
    pub async fn pace_page(&self) -> Option<SemaphorePermit<'_>> {
        let turn = async {
            let permit = self.0.backlog.pages.acquire().await.ok();
            // The pages before this one may now be waiting to be encoded.
            self.pace_read().await;
            permit
        };
        tokio::time::timeout(PATIENCE, turn).await.ok().flatten()
    }

    fn is_behind(&self) -> bool {
        self.0.backlog.bytes.load(SeqCst) > self.0.pool.limit() / BUDGET_PARTS
    }
}
