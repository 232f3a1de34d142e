//! The memory store's indexes, which keep the cost of a page apart from the number of tasks.

use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use a2akit_core::TaskState;
use bytes::Bytes;

use crate::store::{Head, KeyMap, Query, Search, TaskKey};

/// A task's [`Head::updated`], and its key.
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
        // Room that is kept is memory that no task is charged for.
        if self.0.capacity() > 4 * (self.0.len() + 4) {
            self.0.shrink_to(2 * self.0.len());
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
pub(super) struct Context {
    tasks: Order,
    pub(super) state: Option<Bytes>,
    /// How many of its tasks are not spare.
    pub(super) needed_tasks: usize,
}

/// The owner and the context that a task is listed under. Its record keeps these keys, so that
/// moving or removing it hashes no text.
#[derive(Clone)]
pub(super) struct Groups {
    pub(super) owner: TaskKey,
    pub(super) context: TaskKey,
}

impl Listing {
    pub(super) fn groups(&self, key: &TaskKey, context_id: &str) -> Groups {
        let owner = key.sibling("");
        let shared = self.owners.get_key_value(&owner).map(|(known, _)| known.clone());
        Groups { owner: shared.unwrap_or(owner), context: key.sibling(context_id) }
    }

    /// Adds, moves or removes a task.
    pub(super) fn update(
        &mut self,
        key: &TaskKey,
        groups: &Groups,
        old: Option<&Head>,
        new: Option<&Head>,
    ) {
        let place = |head: &Head| (head.updated, head.state, head.listed);
        if old.map(place) == new.map(place) {
            return;
        }
        let by_state = self.owners.entry(groups.owner.clone()).or_default();
        let context = self.contexts.entry(groups.context.clone()).or_default();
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
            self.contexts.remove(&groups.context);
        }
        if by_state.values().all(|order| order.0.is_empty()) {
            self.owners.remove(&groups.owner);
        }
    }

    pub(super) fn context(&self, context: &TaskKey) -> Option<&Context> {
        self.contexts.get(context)
    }

    pub(super) fn context_mut(&mut self, context: &TaskKey) -> Option<&mut Context> {
        self.contexts.get_mut(context)
    }

    /// Those who have a listed task, as keys with no id.
    pub(super) fn owners(&self) -> impl Iterator<Item = &TaskKey> {
        self.owners.keys()
    }

    /// The unfinished tasks of the caller with this subject, or of all.
    pub(super) fn unfinished<'a>(
        &'a self,
        subject: Option<&'a str>,
    ) -> impl Iterator<Item = &'a TaskKey> {
        let is_wanted = move |owner: &TaskKey| subject.is_none_or(|it| it == owner.owner());
        let owners = self.owners.iter().filter(move |(owner, _)| is_wanted(owner));
        let orders = owners.flat_map(|(_, by_state)| by_state);
        let orders = orders.filter(|(state, _)| !state.is_terminal());
        orders.flat_map(|(_, order)| &order.0).map(|(_, key)| key)
    }

    /// The keys of a page, merged from the orders of all the owners that match.
    pub(super) fn search(&self, search: &Search) -> Vec<&TaskKey> {
        let below = search.below.as_ref().map(|(at, id)| (*at, TaskKey::new("", "", id)));
        let owners = self.owners.iter().filter(|(owner, _)| {
            search.tenant.as_deref().is_none_or(|tenant| tenant == owner.tenant())
                && search.subject.as_deref().is_none_or(|subject| subject == owner.owner())
        });
        let mut newest_first = Vec::new();
        for (_, by_state) in owners {
            for order in search.states.iter().filter_map(|state| by_state.get(state)) {
                let end = below.as_ref().map_or(order.0.len(), |below| order.rank(below));
                newest_first.push(order.0.range(..end).rev());
            }
        }
        let firsts = newest_first.iter_mut().enumerate();
        let mut next: BinaryHeap<_> =
            firsts.filter_map(|(at, it)| Some((it.next()?, at))).collect();
        let mut page = Vec::new();
        while page.len() < search.limit
            && let Some(((_, key), at)) = next.pop()
        {
            page.push(key);
            next.extend(newest_first[at].next().map(|position| (position, at)));
        }
        page
    }

    /// The keys of a page and of one task more, and the number of all matches.
    pub(super) fn page(
        &self,
        query: &Query,
        head: impl Fn(&TaskKey) -> Head,
    ) -> (Vec<TaskKey>, u64) {
        let owner = TaskKey::new(&query.tenant, &query.owner, "");
        let from = (query.updated_from.unwrap_or(i64::MIN), owner.clone());
        let below = query.below.as_ref().map(|(updated, id)| (*updated, owner.sibling(id)));
        let length = query.limit.saturating_add(1);

        let in_state = |state: TaskState| query.state.is_none_or(|wanted| wanted == state);
        let orders: Vec<&Order> = match &query.context_id {
            Some(id) => {
                let context = self.contexts.get(&owner.sibling(id));
                context.iter().map(|context| &context.tasks).collect()
            }
            None => {
                let by_state = self.owners.get(&owner).into_iter().flatten();
                by_state.filter(|(state, _)| in_state(**state)).map(|(_, order)| order).collect()
            }
        };
        // An owner's orders hold only matches. A context's holds all its tasks.
        let matches = |(_, key): &&Position| {
            if query.context_id.is_none() {
                return true;
            }
            let head = head(key);
            in_state(head.state) && (head.listed || query.unlisted)
        };
        let mut page = Vec::new();
        let mut total = 0;
        for order in orders {
            let start = order.rank(&from);
            total += match query.context_id {
                None => order.0.len() - start,
                Some(_) => order.0.range(start..).filter(matches).count(),
            };
            let end = below.as_ref().map_or(order.0.len(), |below| order.rank(below));
            let newest = order.0.range(start..end.max(start)).rev();
            page.extend(newest.filter(matches).take(length));
        }
        page.sort_unstable_by(|a, b| b.cmp(a));
        let keys = page.into_iter().take(length).map(|(_, key)| key.clone());
        (keys.collect(), total as u64)
    }
}
