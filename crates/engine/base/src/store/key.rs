//! What identifies a task.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

pub(crate) type KeyMap<V> = HashMap<TaskKey, V, foldhash::fast::RandomState>;

/// What identifies a task. With the owner in the key, no read can find another caller's task.
///
/// Keys are ordered by id, then tenant, then owner. In JSON, a key is an object of those three.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Names", into = "Names")]
pub struct TaskKey {
    /// The tenant, the owner and the id, end to end, so that a key is one allocation.
    names: Arc<str>,
    owner_at: usize,
    id_at: usize,
    /// A key is looked up many times, often long after its names left the cache.
    hash: u64,
}

impl TaskKey {
    /// The key of the task `id`.
    pub fn new(tenant: impl AsRef<str>, owner: impl AsRef<str>, id: impl AsRef<str>) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let (tenant, owner) = (tenant.as_ref(), owner.as_ref());
        let names: Arc<str> = [tenant, owner, id.as_ref()].concat().into();
        let hash = HASHER.hash_one(&names);
        Self { names, owner_at: tenant.len(), id_at: tenant.len() + owner.len(), hash }
    }

    /// The tenant; empty for the default one.
    pub fn tenant(&self) -> &str {
        &self.names[..self.owner_at]
    }

    /// The caller's subject; empty for the anonymous one.
    pub fn owner(&self) -> &str {
        &self.names[self.owner_at..self.id_at]
    }

    /// The tenant, as a field of a log line: none for the default one.
    pub(crate) fn logged_tenant(&self) -> Option<&str> {
        Some(self.tenant()).filter(|tenant| !tenant.is_empty())
    }

    /// The owner, as a field of a log line: none for the anonymous caller.
    pub(crate) fn logged_caller(&self) -> Option<&str> {
        Some(self.owner()).filter(|owner| !owner.is_empty())
    }

    /// The task's id.
    pub fn id(&self) -> &str {
        &self.names[self.id_at..]
    }

    /// The key of something else of the same tenant and owner.
    pub(crate) fn sibling(&self, id: &str) -> Self {
        Self::new(self.tenant(), self.owner(), id)
    }

    fn parts(&self) -> [&str; 3] {
        [self.id(), self.tenant(), self.owner()]
    }
}

#[derive(Serialize, Deserialize)]
struct Names {
    tenant: String,
    owner: String,
    id: String,
}

impl From<Names> for TaskKey {
    fn from(names: Names) -> Self {
        Self::new(names.tenant, names.owner, names.id)
    }
}

impl From<TaskKey> for Names {
    fn from(key: TaskKey) -> Self {
        Self { tenant: key.tenant().into(), owner: key.owner().into(), id: key.id().into() }
    }
}

impl PartialEq for TaskKey {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.owner_at, self.id_at) == (other.hash, other.owner_at, other.id_at)
            && (Arc::ptr_eq(&self.names, &other.names) || self.names == other.names)
    }
}

impl Eq for TaskKey {}

impl Ord for TaskKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().cmp(&other.parts())
    }
}

impl PartialOrd for TaskKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for TaskKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl fmt::Debug for TaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskKey")
            .field(&self.tenant())
            .field(&self.owner())
            .field(&self.id())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_letters_split_differently_are_different_keys() {
        let splits = [["ab", "", "c"], ["a", "b", "c"], ["", "ab", "c"], ["a", "", "bc"]];
        let keys = splits.map(|[tenant, owner, id]| TaskKey::new(tenant, owner, id));
        for (key, split) in keys.iter().zip(splits) {
            assert_eq!([key.tenant(), key.owner(), key.id()], split);
            assert_eq!(keys.iter().filter(|other| *other == key).count(), 1);
            assert_eq!(keys.iter().filter(|other| other.cmp(&key).is_eq()).count(), 1);
            assert_eq!(key.sibling(key.id()), *key);
        }
    }
}
