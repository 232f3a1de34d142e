//! The order in which this replica's shared turns wait in the store.
//!
//! The queue is polled several times a second, so a poll must not look at every turn.

use std::collections::{BTreeMap, HashMap};

use tokio::time::Instant;

/// A queued turn: the `updated` of its head, and the id of its call.
type Position = (i64, i64);

/// Each tenant's turns, oldest first, with when their commits returned.
#[derive(Default)]
pub(super) struct QueueOrder(HashMap<String, BTreeMap<Position, Instant>>);

impl QueueOrder {
    pub(super) fn add(&mut self, tenant: &str, updated: i64, call: i64, stored_at: Instant) {
        self.0.entry(tenant.into()).or_default().insert((updated, call), stored_at);
    }

    pub(super) fn remove(&mut self, tenant: &str, updated: i64, call: i64) {
        let Some(turns) = self.0.get_mut(tenant) else { return };
        turns.remove(&(updated, call));
        if turns.is_empty() {
            self.0.remove(tenant);
        }
    }

    /// The calls whose turns were stored before `asked_at` and have left the queue. A tenant's
    /// turns leave oldest first, so the search ends at the first that has not.
    pub(super) fn left(&self, asked_at: Instant, has_left: impl Fn(&str, i64) -> bool) -> Vec<i64> {
        let mut calls = Vec::new();
        for (tenant, turns) in &self.0 {
            let left = turns.iter().take_while(|((updated, _), _)| has_left(tenant, *updated));
            let known = left.filter(|(_, stored_at)| **stored_at < asked_at);
            calls.extend(known.map(|((_, call), _)| call));
        }
        calls
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_poll_looks_at_the_turns_that_left_and_one_more_of_each_tenant() {
        let stored_at = Instant::now();
        let mut order = QueueOrder::default();
        for turn in 0..1000 {
            order.add("a", turn, turn, stored_at);
            order.add("b", turn, 1000 + turn, stored_at);
        }
        let looks = Cell::new(0);
        let left = order.left(stored_at + Duration::from_secs(1), |tenant, updated| {
            looks.set(looks.get() + 1);
            tenant == "b" && updated < 2
        });
        assert_eq!(left, [1000, 1001]);
        assert_eq!(looks.get(), 4);
    }

    #[test]
    fn a_turn_that_was_stored_after_the_poll_began_has_not_left() {
        let [before, asked_at, after] = [0, 1, 2].map(|s| Instant::now() + Duration::from_secs(s));
        let mut order = QueueOrder::default();
        order.add("a", 1, 10, after);
        order.add("a", 2, 20, before);
        assert_eq!(order.left(asked_at, |_, _| true), [20]);
    }

    #[test]
    fn a_tenant_goes_with_its_last_turn() {
        let mut order = QueueOrder::default();
        order.add("a", 1, 10, Instant::now());
        order.remove("a", 1, 10);
        assert!(order.0.is_empty());
    }
}
