//! A queue that is served in turns: tenants take turns, and within each tenant its callers do.

use std::collections::{HashMap, VecDeque};

use a2akit_engine::store::TaskKey;

use crate::digest::{Digest, owner_digest, tenant_digest};

/// Whose turn a piece of work takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Party {
    pub(crate) tenant: Digest,
    pub(crate) owner: Digest,
}

impl Party {
    /// Work that is shared by many callers, or is for none. It takes turns like one more tenant.
    pub(crate) const STORE: Self = Self { tenant: [0; 16], owner: [0; 16] };

    pub(crate) fn new(tenant: &str, owner: &str) -> Self {
        Self { tenant: tenant_digest(tenant), owner: owner_digest(tenant, owner) }
    }

    pub(crate) fn of(key: &TaskKey) -> Self {
        Self::new(key.tenant(), key.owner())
    }
}

pub(crate) struct Turns<T> {
    /// The tenants that have something waiting, the next to be served first.
    tenants: VecDeque<Digest>,
    /// The same for the owners of each tenant.
    owners: HashMap<Digest, VecDeque<Digest>>,
    /// What each owner has waiting.
    items: HashMap<Digest, VecDeque<T>>,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { tenants: VecDeque::new(), owners: HashMap::new(), items: HashMap::new() }
    }
}

impl<T> Turns<T> {
    pub(crate) fn push(&mut self, party: Party, item: T) {
        let items = self.items.entry(party.owner).or_default();
        if items.is_empty() {
            let owners = self.owners.entry(party.tenant).or_default();
            if owners.is_empty() {
                self.tenants.push_back(party.tenant);
            }
            owners.push_back(party.owner);
        }
        items.push_back(item);
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.pop_if(|_| true)
    }

    /// Takes the item whose turn it is, if it is `wanted`. If not, it keeps its turn.
    pub(crate) fn pop_if(&mut self, wanted: impl FnOnce(&mut T) -> bool) -> Option<T> {
        let tenant = *self.tenants.front()?;
        let owners = self.owners.get_mut(&tenant)?;
        let owner = *owners.front()?;
        let items = self.items.get_mut(&owner)?;
        let item = items.pop_front_if(wanted)?;

        owners.pop_front();
        if items.is_empty() {
            self.items.remove(&owner);
        } else {
            owners.push_back(owner);
        }
        self.tenants.pop_front();
        if owners.is_empty() {
            self.owners.remove(&tenant);
        } else {
            self.tenants.push_back(tenant);
        }
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::{Party, Turns};

    #[test]
    fn tenants_take_turns_and_so_do_their_callers() {
        let mut turns = Turns::default();
        for item in ["Aa1", "Aa2", "Aa3", "Ab1", "Ab2", "Ba1", "Ba2"] {
            turns.push(Party::new(&item[..1], &item[1..2]), item);
        }
        assert_eq!(turns.pop_if(|_| false), None);
        let served: Vec<_> = std::iter::from_fn(|| turns.pop()).collect();
        assert_eq!(served, ["Aa1", "Ba1", "Ab1", "Ba2", "Aa2", "Ab2", "Aa3"]);
        assert!(turns.owners.is_empty() && turns.items.is_empty());
    }
}
