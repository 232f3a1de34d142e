//! The operator's view of the memory store. A look across callers visits each caller's index.

use std::collections::{BTreeMap, HashSet, VecDeque};

use a2akit_core::Result;
use async_trait::async_trait;

use super::MemoryStore;
use super::tasks::Tasks;
use crate::store::{
    AuditEntry, Cursor, Erased, Erasure, Found, Oversight, Search, TaskKey, Usage, UsageQuery,
    Workload,
};

const AUDIT_ENTRIES: usize = 10_000;
const ERASED_A_STEP: usize = 256;

/// What is kept only for the operator, apart from the tasks.
#[derive(Default)]
pub(super) struct Books {
    /// The oldest first, each with its number.
    audit: VecDeque<(u64, AuditEntry)>,
    /// By subject.
    erasures: BTreeMap<String, Erasure>,
}

impl Tasks {
    fn found(&self, key: &TaskKey) -> Option<Found> {
        let record = self.records.get(key).filter(|record| record.head.listed)?;
        Some(Found::new(key.clone(), record.head, record.created))
    }

    fn unfinished<'a>(&'a self, erasure: &'a Erasure) -> impl Iterator<Item = &'a TaskKey> {
        let owned = self.listing.unfinished(Some(&erasure.subject));
        owned.filter(|key| self.records[*key].created <= erasure.upto)
    }

    fn finished<'a>(&'a self, erasure: &'a Erasure) -> impl Iterator<Item = &'a TaskKey> {
        let needed = self.finishing.iter().map(|(_, key)| key);
        let needed = needed.filter(|key| key.owner() == erasure.subject);
        let owned = self.ledger.spare_of(&erasure.subject).chain(needed);
        owned.filter(|key| self.records.get(*key).is_some_and(|it| it.created <= erasure.upto))
    }

    fn erase(&mut self, erasure: &Erasure, ended_by: i64) -> Erased {
        if self.unfinished(erasure).chain(self.finished(erasure)).next().is_none() {
            self.usage.forget(&erasure.subject);
            return Erased::All;
        }
        let ended =
            self.finished(erasure).filter(|key| self.records[*key].head.updated <= ended_by);
        let doomed: HashSet<_> = ended.take(ERASED_A_STEP).cloned().collect();
        self.finishing.retain(|(_, key)| !doomed.contains(key));
        for key in &doomed {
            self.delete(key);
        }
        Erased::Tasks(doomed.len())
    }
}

#[async_trait]
impl Oversight for MemoryStore {
    async fn search(&self, search: &Search) -> Result<Vec<Found>> {
        let tasks = self.tasks.lock();
        Ok(tasks.listing.search(search).into_iter().filter_map(|key| tasks.found(key)).collect())
    }

    async fn find(&self, id: &str) -> Result<Option<Found>> {
        let tasks = self.tasks.lock();
        Ok(tasks.listing.owners().find_map(|owner| tasks.found(&owner.sibling(id))))
    }

    async fn workloads(&self) -> Result<Vec<Workload>> {
        let tasks = self.tasks.lock();
        let mut by_tenant = BTreeMap::new();
        for key in tasks.listing.unfinished(None) {
            let head = tasks.records[key].head;
            let load = by_tenant.entry(key.tenant()).or_insert_with(|| Workload::new(key.tenant()));
            load.add(head.state, head.lease.is_some(), 1);
        }
        Ok(by_tenant.into_values().collect())
    }

    async fn cursors(&self, key: &TaskKey) -> Result<Vec<Cursor>> {
        Ok(self.tasks.lock().outbox.report(key, self.now()))
    }

    async fn usage(&self, query: &UsageQuery) -> Result<Vec<Usage>> {
        Ok(self.tasks.lock().usage.report(query))
    }

    async fn audit(&self, entry: &AuditEntry) -> Result<()> {
        let audit = &mut self.books.lock().audit;
        let number = audit.back().map_or(1, |(last, _)| last + 1);
        if audit.len() == AUDIT_ENTRIES {
            audit.pop_front();
        }
        audit.push_back((number, entry.clone()));
        Ok(())
    }

    async fn audit_log(&self, below: u64, limit: usize) -> Result<Vec<(u64, AuditEntry)>> {
        let audit = &self.books.lock().audit;
        Ok(audit.iter().rev().filter(|(number, _)| *number < below).take(limit).cloned().collect())
    }

    async fn begin_erasure(&self, erasure: &Erasure) -> Result<()> {
        self.books.lock().erasures.insert(erasure.subject.clone(), erasure.clone());
        Ok(())
    }

    async fn erasures(&self) -> Result<Vec<Erasure>> {
        Ok(self.books.lock().erasures.values().cloned().collect())
    }

    async fn unfinished(&self, erasure: &Erasure, limit: usize) -> Result<Vec<TaskKey>> {
        Ok(self.tasks.lock().unfinished(erasure).take(limit).cloned().collect())
    }

    async fn erase(&self, erasure: &Erasure, ended_by: i64) -> Result<Erased> {
        let erased = self.tasks.lock().erase(erasure, ended_by);
        if erased == Erased::All {
            self.books.lock().erasures.retain(|_, pending| pending != erasure);
        }
        Ok(erased)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_audit_log_keeps_its_newest_entries() {
        let store = MemoryStore::default();
        for _ in 0..10_002 {
            store.audit(&AuditEntry::default()).await.unwrap();
        }
        let log = store.audit_log(u64::MAX, usize::MAX).await.unwrap();
        assert_eq!((log.len(), log[0].0, log[9_999].0), (10_000, 10_002, 3));
    }
}
