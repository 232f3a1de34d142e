//! Tasks in order of a time, tenant by tenant.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::store::TaskKey;

#[derive(Default)]
pub(super) struct Schedule {
    /// A tenant is here only while it has a task.
    tenants: BTreeMap<String, BTreeSet<(i64, TaskKey)>>,
}

impl Schedule {
    /// Moves a task from one time to another. `None` is outside the schedule.
    pub(super) fn reschedule(&mut self, key: &TaskKey, old: Option<i64>, new: Option<i64>) {
        if old == new {
            return;
        }
        let tasks = match self.tenants.get_mut(key.tenant()) {
            Some(tasks) => tasks,
            None => self.tenants.entry(key.tenant().into()).or_default(),
        };
        if let Some(old) = old {
            tasks.remove(&(old, key.clone()));
        }
        if let Some(new) = new {
            tasks.insert((new, key.clone()));
        }
        if tasks.is_empty() {
            self.tenants.remove(key.tenant());
        }
    }

    /// The tenants that have a task at `time` or before.
    pub(super) fn tenants(&self, time: i64) -> Vec<String> {
        let due = self.tenants.keys().filter(|tenant| self.until(tenant, time).next().is_some());
        due.cloned().collect()
    }

    pub(super) fn count(&self, tenant: &str) -> usize {
        self.tenants.get(tenant).map_or(0, BTreeSet::len)
    }

    /// A tenant's tasks at `time` or before, the earliest first.
    pub(super) fn until(&self, tenant: &str, time: i64) -> impl Iterator<Item = &(i64, TaskKey)> {
        self.tenants.get(tenant).into_iter().flatten().take_while(move |(at, _)| *at <= time)
    }

    /// The first `limit` tasks of all tenants at `time` or before.
    pub(super) fn earliest(&self, time: i64, limit: usize) -> Vec<TaskKey> {
        let mut due: Vec<_> =
            self.tenants.keys().flat_map(|tenant| self.until(tenant, time).take(limit)).collect();
        due.sort_unstable();
        due.into_iter().take(limit).map(|(_, key)| key.clone()).collect()
    }
}

/// The first `limit` items, when tenants take turns, and the owners within each tenant do.
pub(super) fn in_turns<'a, T>(
    items: impl Iterator<Item = (&'a TaskKey, T)>,
    limit: usize,
) -> Vec<T> {
    let items = items.map(|(key, item)| ((key.tenant(), key.owner()), (key, item)));
    let by_owner = interleave(items, limit);
    let mut by_tenant =
        interleave(by_owner.into_iter().map(|(key, item)| (key.tenant(), item)), limit);
    by_tenant.truncate(limit);
    by_tenant
}

/// Each group's first item, then each group's second, and so on for `rounds` rounds.
fn interleave<G: Eq + std::hash::Hash, T>(
    items: impl Iterator<Item = (G, T)>,
    rounds: usize,
) -> Vec<T> {
    let mut seen: HashMap<G, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (group, item) in items {
        let round = seen.entry(group).or_default();
        if *round < rounds {
            ranked.push((*round, item));
            *round += 1;
        }
    }
    ranked.sort_by_key(|(round, _)| *round);
    ranked.into_iter().map(|(_, item)| item).collect()
}
