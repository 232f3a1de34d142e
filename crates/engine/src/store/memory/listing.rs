//! The memory store's indexes, which keep the cost of a page apart from the number of tasks.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use a2akit_core::TaskState;
use bytes::Bytes;

use crate::store::{Head, Query, TaskKey};

type Position = (i64, TaskKey);

/// Sorted. Tasks come at the back and go at the front, where a deque beats a tree.
#[derive(Default)]
struct Order(VecDeque<Position>);

impl Order {
    /// How many positions are below this one.
    fn rank(&self, position: &Position) -> usize {
        match (self.0.front(), self.0.back()) {
            (_, Some(last)) if last < position => self.0.len(),
            (Some(first), _) if first == position => 0,
            _ => self.0.partition_point(|known| known < position),
        }
    }

    fn insert(&mut self, position: Position) {
        self.0.insert(self.rank(&position), position);
    }

    fn remove(&mut self, position: &Position) {
        let rank = self.rank(position);
        if self.0.get(rank) == Some(position) {
            self.0.remove(rank);
        }
    }
}

/// By tenant and owner.
#[derive(Default)]
pub(super) struct Listing(HashMap<(String, String), Owned>);

#[derive(Default)]
struct Owned {
    /// Listed tasks only.
    by_state: BTreeMap<TaskState, Order>,
    contexts: HashMap<Arc<str>, Context>,
}

#[derive(Default)]
struct Context {
    tasks: Order,
    state: Option<Bytes>,
}

impl Listing {
    /// Adds, moves or removes a task.
    pub(super) fn update(
        &mut self,
        key: &TaskKey,
        context_id: &Arc<str>,
        old: Option<&Head>,
        new: Option<&Head>,
    ) {
        let place = |head: &Head| (head.updated, head.state, head.listed);
        if old.map(place) == new.map(place) {
            return;
        }
        let owned = match self.0.get_mut(key.scope()) {
            Some(owned) => owned,
            None => self.0.entry(key.scope().clone()).or_default(),
        };
        let context = owned.contexts.entry(context_id.clone()).or_default();
        if let Some(old) = old {
            let position = (old.updated, key.clone());
            context.tasks.remove(&position);
            owned.by_state.entry(old.state).or_default().remove(&position);
        }
        if let Some(new) = new {
            context.tasks.insert((new.updated, key.clone()));
            if new.listed {
                owned.by_state.entry(new.state).or_default().insert((new.updated, key.clone()));
            }
        } else if context.tasks.0.is_empty() {
            owned.contexts.remove(context_id);
            if owned.contexts.is_empty() {
                self.0.remove(key.scope());
            }
        }
    }

    pub(super) fn context_state(&mut self, key: &TaskKey, id: &str) -> Option<&mut Option<Bytes>> {
        Some(&mut self.0.get_mut(key.scope())?.contexts.get_mut(id)?.state)
    }

    /// The keys of a page and of one task more, and the number of all matches.
    pub(super) fn page(
        &self,
        query: &Query,
        head: impl Fn(&TaskKey) -> Head,
    ) -> (Vec<TaskKey>, u64) {
        let position = |updated, id: &str| (updated, TaskKey::new(&query.tenant, &query.owner, id));
        let from = position(query.updated_from.unwrap_or(i64::MIN), "");
        let below = query.below.as_ref().map(|(updated, id)| position(*updated, id));
        let Some(owned) = self.0.get(from.1.scope()) else { return (Vec::new(), 0) };

        let in_state = |state: TaskState| query.state.is_none_or(|wanted| wanted == state);
        let orders: Vec<&Order> = match &query.context_id {
            Some(id) => owned.contexts.get(id.as_str()).iter().map(|it| &it.tasks).collect(),
            None => owned.by_state.iter().filter(|(it, _)| in_state(**it)).map(|it| it.1).collect(),
        };
        let matches = |(_, key): &&Position| {
            query.context_id.is_none() || {
                let head = head(key);
                in_state(head.state) && (head.listed || query.unlisted)
            }
        };
        let (mut page, mut total) = (Vec::new(), 0);
        for order in orders {
            let start = order.rank(&from);
            total += match query.context_id {
                None => order.0.len() - start,
                Some(_) => order.0.range(start..).filter(matches).count(),
            };
            let end = below.as_ref().map_or(order.0.len(), |below| order.rank(below));
            let newest = order.0.range(start..end.max(start)).rev();
            page.extend(newest.filter(matches).take(query.limit + 1));
        }
        page.sort_unstable_by(|a, b| b.cmp(a));
        (page.into_iter().take(query.limit + 1).map(|(_, key)| key.clone()).collect(), total as u64)
    }
}
