//! A bound on the memory that is held for callers, and each one's share of it.
//!
//! Whoever holds bytes for a caller takes a [`Charge`] from that caller's [`Account`] first, and
//! drops it with the bytes. [`share`] decides what fits. A binding needs only a [`Meter`], and
//! a turn that reads from another agent or a program only an [`Intake`].

mod account;
mod backlog;
mod gathered;
mod incoming;
mod inflate;
mod intake;
mod meter;
mod outgoing;
mod share;
mod shared;
mod turns;

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::account::{Account, Charge};
use self::account::{Group, Pool};
pub use self::gathered::Gathered;
pub use self::incoming::Incoming;
pub use self::inflate::Compression;
pub use self::intake::{Intake, Mending, Payer};
pub use self::meter::Meter;
pub use self::outgoing::Outgoing;

/// Idle accounts are not worth forgetting while there are fewer than this.
const FEW_ACCOUNTS: usize = 1024;

/// A bound on the memory that is held for callers: requests, turns, and replies being written.
///
/// One caller may hold half of it and one tenant three quarters, and less as others fill it. Past
/// that, a call is refused as rate limited. A clone is the same budget. The default is 1 GiB.
///
/// A binding that is mounted by itself charges the budget in each request's extensions, which
/// `axum::Extension` can put there. Without one, such bindings share a default budget.
#[derive(Clone)]
pub struct Budget(Arc<Inner>);

struct Inner {
    pool: Arc<Pool>,
    accounts: Mutex<Accounts>,
}

#[derive(Default)]
struct Accounts {
    tenants: HashMap<String, Tenant>,
    addresses: HashMap<Option<IpAddr>, Arc<Group>>,
    count: usize,
    /// The count at which idle accounts are next forgotten.
    sweep_at: usize,
}

#[derive(Default)]
struct Tenant {
    group: Arc<Group>,
    callers: HashMap<String, Account>,
}

impl Budget {
    /// A budget of this many bytes.
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(Inner { pool: Arc::new(Pool::new(bytes)), accounts: Mutex::default() }))
    }

    /// Its size in bytes.
    #[doc(hidden)]
    pub fn limit(&self) -> u64 {
        self.0.pool.limit()
    }

    /// The bytes that are charged now.
    #[doc(hidden)]
    pub fn used(&self) -> u64 {
        self.0.pool.used()
    }

    /// The account of one caller of one tenant. Anonymous callers share that of the empty subject.
    #[doc(hidden)]
    pub fn account(&self, tenant: &str, subject: &str) -> Account {
        let mut accounts = self.0.accounts.lock();
        let known = accounts.tenants.get(tenant).and_then(|tenant| tenant.callers.get(subject));
        if let Some(account) = known {
            return account.clone();
        }
        accounts.count_one_more();
        let tenant = accounts.tenants.entry(tenant.into()).or_default();
        let account = Account::new(self.0.pool.clone(), tenant.group.clone());
        tenant.callers.insert(subject.into(), account.clone());
        account
    }

    /// A new account for a connection whose caller is not known yet. Those from one address share
    /// what one tenant would get.
    #[doc(hidden)]
    pub fn stranger(&self, address: Option<IpAddr>) -> Account {
        let mut accounts = self.0.accounts.lock();
        if !accounts.addresses.contains_key(&address) {
            accounts.count_one_more();
        }
        Account::new(self.0.pool.clone(), accounts.addresses.entry(address).or_default().clone())
    }
}

impl Accounts {
    fn count_one_more(&mut self) {
        if self.count >= self.sweep_at {
            self.forget_idle();
        }
        self.count += 1;
    }

    fn forget_idle(&mut self) {
        self.tenants.retain(|_, tenant| {
            tenant.callers.retain(|_, account| account.is_shared());
            !tenant.callers.is_empty()
        });
        self.addresses.retain(|_, group| Arc::strong_count(group) > 1);
        let callers: usize = self.tenants.values().map(|tenant| tenant.callers.len()).sum();
        self.count = callers + self.addresses.len();
        self.sweep_at = (self.count * 2).max(FEW_ACCOUNTS);
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(1 << 30)
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").field("limit", &self.limit()).field("used", &self.used()).finish()
    }
}
