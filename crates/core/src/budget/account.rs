//! What one caller holds of a budget.
//!
//! The counts of the pool, a tenant and a caller change together, under the pool's lock.
//!
//! Those who wait for room stand in their account's line, and only the first of each line is woken
//! when bytes are freed. It listens before it tries: bytes freed between its failed try and its
//! wait have already woken it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

use super::backlog::Backlog;
use super::intake::RightOfWay;
use super::share::{Claim, Holdings};
use super::shared::SharedReplies;
use super::turns::turns;
use crate::{Error, ErrorKind, Result};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// What all the accounts of a budget share.
pub(super) struct Pool {
    limit: u64,
    used: Mutex<u64>,
    freed: Notify,
    /// How many listen to `freed`. With none, as is usual, freeing skips its lock.
    listeners: AtomicUsize,
    pub(super) turns: Arc<Semaphore>,
}

/// What the accounts of one tenant share, or those of the connections from one address.
pub(super) struct Group {
    held: AtomicU64,
    pub(super) turns: Semaphore,
}

impl Default for Group {
    fn default() -> Self {
        Self { held: AtomicU64::new(0), turns: turns() }
    }
}

impl Pool {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            limit,
            used: Mutex::new(0),
            freed: Notify::new(),
            listeners: AtomicUsize::new(0),
            turns: Arc::new(turns()),
        }
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    pub(super) fn used(&self) -> u64 {
        *self.used.lock()
    }
}

/// Counts one of a pool's listeners, until it is dropped.
struct Listening<'a>(&'a Pool);

impl<'a> Listening<'a> {
    fn to(pool: &'a Pool) -> Self {
        pool.listeners.fetch_add(1, SeqCst);
        Self(pool)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.listeners.fetch_sub(1, SeqCst);
    }
}

/// One caller's part of a [`Budget`](super::Budget). A clone is the same account.
#[derive(Clone)]
pub struct Account(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub(super) pool: Arc<Pool>,
    pub(super) tenant: Arc<Group>,
    held: AtomicU64,
    line: tokio::sync::Mutex<()>,
    pub(super) turns: Semaphore,
    pub(super) replies: SharedReplies,
    pub(super) backlog: Backlog,
    pub(super) right_of_way: RightOfWay,
}

impl Account {
    pub(super) fn new(pool: Arc<Pool>, tenant: Arc<Group>) -> Self {
        let backlog = Backlog::new(pool.limit);
        Self(Arc::new(Inner {
            pool,
            tenant,
            held: AtomicU64::new(0),
            line: tokio::sync::Mutex::default(),
            turns: turns(),
            replies: SharedReplies::default(),
            backlog,
            right_of_way: RightOfWay::default(),
        }))
    }

    /// Whether anything but the budget's own table refers to it.
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// The bytes that are charged to it now.
    pub fn held(&self) -> u64 {
        self.0.held.load(Relaxed)
    }

    /// A charge of no bytes, to resize or force.
    pub fn empty_charge(&self) -> Charge {
        Charge { account: self.clone(), bytes: 0 }
    }

    /// Charges bytes that are about to be held. The refusal is `RateLimited` if they may fit
    /// later, and `TooLarge` if they never can.
    pub fn charge(&self, bytes: u64) -> Result<Charge> {
        let mut charge = self.empty_charge();
        charge.resize(bytes)?;
        Ok(charge)
    }

    /// Like [`charge`](Self::charge), but waits for room for as long as `patience`.
    pub async fn charge_within(&self, bytes: u64, patience: Duration) -> Result<Charge> {
        let mut charge = self.empty_charge();
        charge.resize_within(bytes, patience).await?;
        Ok(charge)
    }

    fn try_take(&self, bytes: u64, claim: Claim) -> bool {
        let mut used = self.0.pool.used.lock();
        let after = Holdings {
            everyone: used.saturating_add(bytes),
            tenant: self.0.tenant.held.load(Relaxed).saturating_add(bytes),
            caller: self.held().saturating_add(bytes),
        };
        let fits = after.fit(self.0.pool.limit, claim);
        if fits {
            self.take(&mut used, bytes);
        }
        fits
    }

    fn take(&self, used: &mut u64, bytes: u64) {
        *used += bytes;
        self.0.tenant.held.fetch_add(bytes, Relaxed);
        self.0.held.fetch_add(bytes, Relaxed);
    }

    fn free(&self, bytes: u64) {
        let pool = &self.0.pool;
        let mut used = pool.used.lock();
        *used -= bytes;
        self.0.tenant.held.fetch_sub(bytes, Relaxed);
        self.0.held.fetch_sub(bytes, Relaxed);
        drop(used);
        if pool.listeners.load(SeqCst) > 0 {
            pool.freed.notify_waiters();
        }
    }

    /// Refuses what would not fit even if the caller had the budget to itself.
    pub(super) fn check_could_fit(&self, bytes: u64, claim: Claim) -> Result<()> {
        let could_fit = Holdings::alone(bytes).fit(self.0.pool.limit, claim);
        if could_fit { Ok(()) } else { Err(self.refusal(bytes, claim)) }
    }

    fn refusal(&self, bytes: u64, claim: Claim) -> Error {
        let limit = self.0.pool.limit;
        if !Holdings::alone(bytes).fit(limit, claim) {
            let problem = format!(
                "this needs {bytes} bytes of memory, and the server allows a caller {}",
                limit / 2
            );
            return Error::new(ErrorKind::TooLarge, problem);
        }
        let problem = format!(
            "the server is short of memory: this needs {bytes} bytes, and the caller holds {}",
            self.held()
        );
        Error::new(ErrorKind::RateLimited, problem).with_retry_after(RETRY_AFTER)
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Account").field("held", &self.held()).finish_non_exhaustive()
    }
}

/// Bytes that are charged to an [`Account`], until this is dropped.
#[derive(Debug)]
#[must_use = "dropping a charge frees it"]
pub struct Charge {
    account: Account,
    bytes: u64,
}

impl Charge {
    /// How many bytes.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whose they are.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Makes the charge `bytes` in all. Shrinking always succeeds, and a refusal changes nothing.
    pub fn resize(&mut self, bytes: u64) -> Result<()> {
        self.resize_as(bytes, Claim::New)
    }

    pub(super) fn resize_as(&mut self, bytes: u64, claim: Claim) -> Result<()> {
        if bytes <= self.bytes {
            self.force(bytes);
        } else if self.account.try_take(bytes - self.bytes, claim) {
            self.bytes = bytes;
        } else {
            return Err(self.account.refusal(bytes, claim));
        }
        Ok(())
    }

    /// Like [`resize`](Self::resize), but waits for room for as long as `patience`.
    pub async fn resize_within(&mut self, bytes: u64, patience: Duration) -> Result<()> {
        self.resize_within_as(bytes, patience, Claim::New).await
    }

    pub(super) async fn resize_within_as(
        &mut self,
        bytes: u64,
        patience: Duration,
        claim: Claim,
    ) -> Result<()> {
        match self.resize_as(bytes, claim) {
            Err(refusal) if refusal.kind().is_transient() => {
                // Boxed, so that the futures of the many that never wait stay small.
                let waiting =
                    Box::pin(tokio::time::timeout(patience, self.grow_in_turn(bytes, claim)));
                waiting.await.map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn grow_in_turn(&mut self, bytes: u64, claim: Claim) {
        let account = &self.account.0;
        let _first_in_line = account.line.lock().await;
        let _listening = Listening::to(&account.pool);
        loop {
            let freed = account.pool.freed.notified();
            if self.account.try_take(bytes - self.bytes, claim) {
                self.bytes = bytes;
                return;
            }
            freed.await;
        }
    }

    /// Makes the charge `bytes` in all, even past the budget. It is for what has been acknowledged
    /// and so cannot be refused. Later charges are refused until there is room again.
    pub fn force(&mut self, bytes: u64) {
        if bytes > self.bytes {
            self.account.take(&mut self.account.0.pool.used.lock(), bytes - self.bytes);
        } else if bytes < self.bytes {
            self.account.free(self.bytes - bytes);
        }
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.force(0);
    }
}
