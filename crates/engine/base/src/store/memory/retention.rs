//! What the memory store lets go of, and when it refuses to grow.
//!
//! A finished task is *needed* until no reader or webhook wants its log. Then it is *spare*: its
//! log goes soon, and the task goes when the store is short of room.
//!
//! Three rules keep callers from hurting each other:
//!
//! - Needed tasks must leave some of the store free, in proportion to what their caller and its
//!   tenant hold. So there is always room for someone who holds little.
//! - Spare tasks go from whoever has the most of them, if that is more than a sixteenth of the store.
//! - A caller or a tenant that holds over half of the store makes room only from its own tasks.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};

use super::ledger::{BYTES, Finish, Measure, Share, TASKS, Usage};
use super::millis;
use super::tasks::Tasks;
use crate::store::{Retention, TaskKey};

/// The newest spare tasks keep their logs a little while, for callers who resume.
const RECENT_LOGS: usize = 64;
const RECENT_LOG_MILLIS: i64 = 30_000;

/// How many tasks each step of a sweep looks at, at most.
pub(super) const FULL_SWEEP: usize = 4096;
/// As much for the sweep that each new task makes: more than one, so that the store keeps up.
const SHORT_SWEEP: usize = 2;

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// How much someone may have in spare tasks before theirs are the first to go.
pub(super) fn allowance(retention: &Retention) -> Usage {
    let tasks = retention.finished_tasks.min(retention.tasks_in_memory) as u64;
    Usage { tasks: tasks / 16, bytes: retention.bytes_in_memory / 16 }
}

#[derive(Clone, Copy)]
pub(super) enum Growth {
    /// A new task of this many bytes.
    NewTask(u64),
    /// This many more bytes in a stored task.
    Bytes(u64),
}

impl Growth {
    fn usage(self) -> Usage {
        match self {
            Self::NewTask(bytes) => Usage { tasks: 1, bytes },
            Self::Bytes(bytes) => Usage::bytes(bytes),
        }
    }

    /// How much must stay free, if a caller and its tenant would hold `held` between them.
    ///
    /// Alone, a caller can begin tasks until it holds four fifths of the store. Tasks that have
    /// begun can grow a little further, to eight ninths, so that they get to their endings.
    fn reserve(self, held: u64) -> u64 {
        match self {
            Self::NewTask(_) => held / 8,
            Self::Bytes(_) => held / 16,
        }
    }
}

impl Tasks {
    fn limit(&self) -> Usage {
        let tasks = self.retention.tasks_in_memory as u64;
        Usage { tasks, bytes: self.retention.bytes_in_memory }
    }

    /// Removes spare tasks until `growth` fits for the task `key`, or refuses it.
    pub(super) fn make_room(&mut self, key: &TaskKey, growth: Growth, now: i64) -> Result<()> {
        if let Growth::NewTask(_) = growth {
            self.sweep(now, SHORT_SWEEP);
        }
        if !self.is_within_share(key, growth) {
            self.settle(now, FULL_SWEEP);
            if !self.is_within_share(key, growth) {
                return Err(full());
            }
        }
        for measure in [TASKS, BYTES] {
            let added = measure(growth.usage());
            while added > 0 && self.is_short_of(measure, added) {
                if !self.free_some(key, measure, now) {
                    return Err(full());
                }
            }
        }
        Ok(())
    }

    /// Whether the needed tasks would leave enough free for others.
    fn is_within_share(&self, key: &TaskKey, growth: Growth) -> bool {
        let added = growth.usage();
        let needed = |share: Option<&Share>| match share {
            Some(share) => share.holding.needed + added,
            None => added,
        };
        let [caller, tenant] = self.ledger.shares(key).map(needed);
        let everyone = needed(Some(&self.ledger.store));
        [TASKS, BYTES].iter().all(|measure| {
            let reserve = growth.reserve(measure(caller + tenant));
            measure(added) == 0 || measure(everyone) + reserve <= measure(self.limit())
        })
    }

    fn is_short_of(&self, measure: Measure, added: u64) -> bool {
        measure(self.ledger.store.holding.total()) + added > measure(self.limit())
    }

    /// Frees something for the sake of the task `key`. False if nothing may go.
    fn free_some(&mut self, key: &TaskKey, measure: Measure, now: i64) -> bool {
        // Logs go before tasks do.
        if let Some(finish) = self.logged.pop_front() {
            self.drop_log(finish, now);
            return true;
        }
        let half = measure(self.limit()) / 2;
        let is_dominant = |share: &&Share| measure(share.holding.total()) > half;
        let dominant = self.ledger.shares(key).into_iter().flatten().find(is_dominant);
        match self.ledger.next_to_go(dominant.unwrap_or(&self.ledger.store), measure).cloned() {
            Some(next) => {
                self.remove(&next, now);
                true
            }
            None => self.settle(now, FULL_SWEEP) > 0,
        }
    }

    /// Applies the retention to up to `steps` finished tasks.
    pub(super) fn sweep(&mut self, now: i64, steps: usize) {
        self.settle(now, steps);
        for _ in 0..steps {
            let crowded = self.logged.len() > RECENT_LOGS;
            let is_due = |finish: &mut Finish| crowded || now - finish.millis >= RECENT_LOG_MILLIS;
            let Some(finish) = self.logged.pop_front_if(is_due) else { break };
            self.drop_log(finish, now);
        }
        for _ in 0..steps {
            let Some(key) = self.surplus(now).cloned() else { break };
            self.remove(&key, now);
        }
    }

    /// A spare task that is too old, or one too many.
    fn surplus(&self, now: i64) -> Option<&TaskKey> {
        let store = &self.ledger.store;
        let (oldest, key) = store.spare.first_key_value()?;
        if self.retention.age.is_some_and(|age| now - oldest.millis >= millis(age)) {
            return Some(key);
        }
        let too_many = store.spare.len() > self.retention.finished_tasks;
        too_many.then(|| self.ledger.next_to_go(store, TASKS))?
    }

    /// Looks at up to `steps` finished tasks, and makes spare those that nothing needs. Returns
    /// how many those were.
    fn settle(&mut self, now: i64, steps: usize) -> usize {
        let mut settled = 0;
        for _ in 0..steps.min(self.finishing.len()) {
            let Some((finish, key)) = self.finishing.pop_front() else { break };
            if self.outbox.is_pending(&key) || self.has_reader(&key, finish, now) {
                self.finishing.push_back((finish, key));
            } else {
                self.set_spare(&key, Some(finish));
                self.logged.push_back(finish);
                settled += 1;
            }
        }
        settled
    }

    fn has_reader(&self, key: &TaskKey, finish: Finish, now: i64) -> bool {
        now - finish.millis < millis(self.retention.stalled_reader) && self.watchers.contains(key)
    }

    /// Makes a needed task spare, or with `None` a spare one needed.
    fn set_spare(&mut self, key: &TaskKey, since: Option<Finish>) {
        self.change(key, |tasks| {
            let Some(record) = tasks.records.get_mut(key) else { return };
            record.spare_since = since;
            let Some(context) = tasks.listing.context_mut(&record.groups.context) else { return };
            match since {
                Some(_) => context.needed_tasks -= 1,
                None => context.needed_tasks += 1,
            }
        });
    }

    /// Makes a spare task needed again, if a caller has come back to read its log.
    fn keep_for_reader(&mut self, key: &TaskKey, now: i64) -> bool {
        let logged = self.records.get(key).filter(|record| record.has_log());
        let Some(finish) = logged.and_then(|record| record.spare_since) else { return false };
        let has_reader = self.has_reader(key, finish, now);
        if has_reader {
            self.set_spare(key, None);
            self.finishing.push_back((finish, key.clone()));
        }
        has_reader
    }

    fn drop_log(&mut self, finish: Finish, now: i64) {
        let Some(key) = self.ledger.store.spare.get(&finish).cloned() else { return };
        if !self.keep_for_reader(&key, now) {
            self.change(&key, |tasks| {
                if let Some(record) = tasks.records.get_mut(&key) {
                    record.drop_log();
                }
            });
        }
    }

    fn remove(&mut self, key: &TaskKey, now: i64) {
        if !self.keep_for_reader(key, now) {
            self.delete(key);
        }
    }
}

fn full() -> Error {
    let problem = "the task store is full of tasks that are still in use";
    Error::new(ErrorKind::Unavailable, problem).with_retry_after(RETRY_AFTER)
}
