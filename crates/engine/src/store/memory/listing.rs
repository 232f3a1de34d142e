//! The memory store's indexes, which keep the cost of a page apart from the number of tasks.

use std::collections::{BTreeMap, VecDeque};

use a2akit_core::TaskState;
use bytes::Bytes;

use crate::store::{Head, KeyMap, Query, TaskKey};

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
        // Most contexts never have a second task.
        self.0.reserve_exact(usize::from(self.0.is_empty()));
        self.0.insert(self.rank(&position), position);
    }

    fn remove(&mut self, position: &Position) {
        let rank = self.rank(position);
        if self.0.get(rank) == Some(position) {
            self.0.remove(rank);
        }
    }
}

#[derive(Default)]
pub(super) struct Listing {
    /// Listed tasks, under a key with their tenant and owner and no id.
    owners: KeyMap<BTreeMap<TaskState, Order>>,
    /// Under a key with the context's id.
    contexts: KeyMap<Context>,
}

#[derive(Default)]
struct Context {
    tasks: Order,
    state: Option<Bytes>,
}

/// Where a task is listed. Its record keeps this, so that a move or an eviction hashes no text.
#[derive(Clone)]
pub(super) struct Shelf {
    owner: TaskKey,
    pub(super) context: TaskKey,
}

impl Listing {
    pub(super) fn shelf(&self, key: &TaskKey, context_id: &str) -> Shelf {
        let owner = key.sibling("");
        let shared = self.owners.get_key_value(&owner).map(|(known, _)| known.clone());
        Shelf { owner: shared.unwrap_or(owner), context: key.sibling(context_id) }
    }

    /// Adds, moves or removes a task.
    pub(super) fn update(
        &mut self,
        key: &TaskKey,
        shelf: &Shelf,
        old: Option<&Head>,
        new: Option<&Head>,
    ) {
        let place = |head: &Head| (head.updated, head.state, head.listed);
        if old.map(place) == new.map(place) {
            return;
        }
        let by_state = self.owners.entry(shelf.owner.clone()).or_default();
        let context = self.contexts.entry(shelf.context.clone()).or_default();
        if let Some(old) = old {
            let position = (old.updated, key.clone());
            context.tasks.remove(&position);
            by_state.entry(old.state).or_default().remove(&position);
        }
        if let Some(new) = new {
            context.tasks.insert((new.updated, key.clone()));
            if new.listed {
                by_state.entry(new.state).or_default().insert((new.updated, key.clone()));
            }
            return;
        }
        if context.tasks.0.is_empty() {
            self.contexts.remove(&shelf.context);
        }
        if by_state.values().all(|order| order.0.is_empty()) {
            self.owners.remove(&shelf.owner);
        }
    }

    pub(super) fn context_state(&mut self, context: &TaskKey) -> Option<&mut Option<Bytes>> {
        Some(&mut self.contexts.get_mut(context)?.state)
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

        let in_state = |state: TaskState| query.state.is_none_or(|wanted| wanted == state);
        let orders: Vec<&Order> = match &query.context_id {
            Some(id) => self.contexts.get(&from.1.sibling(id)).iter().map(|it| &it.tasks).collect(),
            None => {
                let by_state = self.owners.get(&from.1).into_iter().flatten();
                by_state.filter(|(it, _)| in_state(**it)).map(|it| it.1).collect()
            }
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
