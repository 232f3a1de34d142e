//! Who holds how much of the memory store, and whose finished task goes next.
//!
//! The ledger is a tree of [`Share`]s: the store, its tenants, and their callers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Add, Sub};

use crate::store::TaskKey;

/// An amount of the two things that the store can run out of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub(super) tasks: u64,
    pub(super) bytes: u64,
}

/// Picks one of the two.
pub(super) type Measure = fn(Usage) -> u64;
pub(super) const TASKS: Measure = |usage| usage.tasks;
pub(super) const BYTES: Measure = |usage| usage.bytes;

impl Usage {
    pub(super) fn bytes(bytes: u64) -> Self {
        Self { tasks: 0, bytes }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tasks: self.tasks + other.tasks, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { tasks: self.tasks - other.tasks, bytes: self.bytes - other.bytes }
    }
}

/// What is held for someone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Holding {
    /// For unfinished tasks, and finished ones that a reader or a webhook may still need.
    pub(super) needed: Usage,
    /// For finished tasks that may go.
    pub(super) spare: Usage,
}

impl Holding {
    pub(super) fn total(self) -> Usage {
        self.needed + self.spare
    }
}

/// When a task finished. Orders spare tasks, the oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Finish {
    pub(super) millis: i64,
    /// Tells apart the tasks of one millisecond.
    pub(super) serial: u64,
}

/// One task's line in the ledger.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) holding: Holding,
    /// Set while the task is spare.
    pub(super) spare_since: Option<Finish>,
}

/// What the store, a tenant or a caller holds.
#[derive(Default)]
pub(super) struct Share {
    pub(super) holding: Holding,
    pub(super) spare: BTreeMap<Finish, TaskKey>,
    members: HashMap<Box<str>, Share, foldhash::fast::RandomState>,
    /// The members whose spare tasks are over the allowance. There can only be a few.
    heavy: BTreeSet<Box<str>>,
}

pub(super) struct Ledger {
    pub(super) store: Share,
    /// Up to this much in spare tasks, a tenant or a caller is treated like any other.
    allowance: Usage,
}

impl Ledger {
    pub(super) fn new(allowance: Usage) -> Self {
        Self { store: Share::default(), allowance }
    }

    /// Replaces a task's line. A task that is not stored has the default line.
    pub(super) fn update(&mut self, key: &TaskKey, old: Line, new: Line) {
        if old != new {
            let update = Update { key, old, new, allowance: self.allowance };
            update.apply(&mut self.store, &[key.tenant(), key.owner()]);
        }
    }

    /// The shares of a task's caller and of its tenant, if they hold anything.
    pub(super) fn shares(&self, key: &TaskKey) -> [Option<&Share>; 2] {
        let tenant = self.store.members.get(key.tenant());
        let caller = tenant.and_then(|tenant| tenant.members.get(key.owner()));
        [caller, tenant]
    }

    /// The spare tasks of the caller with this subject, in every tenant.
    pub(super) fn spare_of<'a>(&'a self, subject: &'a str) -> impl Iterator<Item = &'a TaskKey> {
        let shares = self.store.members.values().filter_map(|tenant| tenant.members.get(subject));
        shares.flat_map(|share| share.spare.values())
    }

    /// The spare task within `share` that goes next when `measure` is short: the oldest of the
    /// member that is furthest over the allowance, or the oldest of all if none is over.
    pub(super) fn next_to_go<'a>(&self, share: &'a Share, measure: Measure) -> Option<&'a TaskKey> {
        let heaviest = share
            .heavy
            .iter()
            .filter_map(|name| share.members.get(name))
            .filter(|member| measure(member.holding.spare) > measure(self.allowance))
            .max_by_key(|member| {
                (measure(member.holding.spare), Reverse(member.spare.keys().next()))
            });
        match heaviest {
            Some(member) => self.next_to_go(member, measure),
            None => share.spare.values().next(),
        }
    }
}

struct Update<'a> {
    key: &'a TaskKey,
    old: Line,
    new: Line,
    allowance: Usage,
}

impl Update<'_> {
    /// Changes `share`, and the members below it that `path` names.
    fn apply(&self, share: &mut Share, path: &[&str]) {
        let holding = &mut share.holding;
        holding.needed = holding.needed + self.new.holding.needed - self.old.holding.needed;
        holding.spare = holding.spare + self.new.holding.spare - self.old.holding.spare;
        if self.old.spare_since != self.new.spare_since {
            if let Some(finish) = self.old.spare_since {
                share.spare.remove(&finish);
            }
            if let Some(finish) = self.new.spare_since {
                share.spare.insert(finish, self.key.clone());
            }
        }

        let [name, below @ ..] = path else { return };
        let member = match share.members.get_mut(*name) {
            Some(member) => member,
            None => share.members.entry((*name).into()).or_default(),
        };
        let was_heavy = self.is_heavy(member);
        self.apply(member, below);
        match (was_heavy, self.is_heavy(member)) {
            (false, true) => _ = share.heavy.insert((*name).into()),
            (true, false) => _ = share.heavy.remove(*name),
            _ => {}
        }
        if member.holding == Holding::default() {
            share.members.remove(*name);
        }
    }

    fn is_heavy(&self, member: &Share) -> bool {
        let spare = member.holding.spare;
        spare.tasks > self.allowance.tasks || spare.bytes > self.allowance.bytes
    }
}
