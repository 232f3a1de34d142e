//! What follows a commit at the database: it goes into the record, and other processes hear of it.

use std::fmt::Write;

use a2akit_core::Event;
use a2akit_engine::store::{Commit, CommitError, Entry, Head, TaskKey};
use rand::RngExt;

use super::FaultyStore;
use crate::plan::task_number;
use crate::record::{Committed, describe};
use crate::world::sleep;

impl FaultyStore {
    pub(super) async fn commit_and_record(&self, commit: &Commit) -> Result<Head, CommitError> {
        let before = self.database().peek(&commit.key).await?.map(|peeked| peeked.head);
        let after = self.database().commit(commit).await?;
        let number = self.number(&commit.key).unwrap_or_else(|| self.record_creation(commit));
        self.world.tell(self.story_line(number, commit, &after));

        let (at, process) = (self.world.now(), self.process.number);
        let mut record = self.world.record.lock();
        let task = record.task(number);
        task.log.extend(commit.entries.iter().cloned());
        task.commits.push(Committed { at, process, before: before.unwrap_or_default(), after });
        drop(record);

        self.notify_others(number, &commit.key, after);
        Ok(after)
    }

    /// The memory store drops a finished task's log at once, since it cannot see these processes'
    /// readers. A SQL store keeps it for minutes, and so does this.
    pub(super) fn read_recorded(
        &self,
        key: &TaskKey,
        after: u64,
        limit: usize,
    ) -> Option<Vec<Entry>> {
        let record = self.world.record.lock();
        Some(record.stored(key)?.log.iter().skip(after as usize).take(limit).cloned().collect())
    }

    /// Makes up for lost notifications each second, as the SQL stores do.
    pub(crate) async fn rescan(self) {
        while !self.process.dead.is_cancelled() {
            sleep(1_000).await;
            if !self.process.is_connected() {
                continue;
            }
            for key in self.in_order(self.process.watchers.keys(), |key| key) {
                let length = self.world.record.lock().stored(&key).map(|task| task.log.len());
                self.process.watchers.wake(&key, length.unwrap_or_default() as u64);
            }
        }
    }

    fn record_creation(&self, commit: &Commit) -> usize {
        let Event::Task(task) = commit.entries[0].event() else {
            panic!("a log must begin with its task");
        };
        let number = task_number(&task.history[0].message_id);
        let mut record = self.world.record.lock();
        record.numbers.insert(commit.key.clone(), number);
        if record.task(number).key.replace(commit.key.clone()).is_some() {
            record
                .violations
                .push(format!("doubled: the first message of t{number} has two tasks"));
        }
        number
    }

    fn notify_others(&self, task: usize, key: &TaskKey, head: Head) {
        let mut dice = self.world.dice(("notification", task, head.sequence));
        if dice.random_bool(0.1) {
            return;
        }
        let delay = dice.random_range(0..=self.world.rules.latency);
        let (store, key) = (self.clone(), key.clone());
        tokio::spawn(async move {
            sleep(delay).await;
            for other in store.world.processes.lock().iter() {
                if other.number != store.process.number && other.is_connected() {
                    other.watchers.wake(&key, head.sequence);
                    if head.is_queued() && !store.world.rules.released_store {
                        other.watchers.wake_queue();
                    }
                }
            }
        });
    }

    fn story_line(&self, task: usize, commit: &Commit, head: &Head) -> String {
        let entries: Vec<_> = commit.entries.iter().map(|entry| describe(entry.event())).collect();
        let mut line = format!("{} commits to t{task}: [{}]", self.process, entries.join(", "));
        if head.is_queued() {
            line.push_str("; it is queued");
        }
        if let Some(expires) = head.expires {
            let what = if head.lease.is_some() { "leased until" } else { "due at" };
            _ = write!(line, "; {what} {expires}");
        }
        line
    }
}
