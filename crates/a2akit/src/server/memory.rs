//! The one setting that bounds a server's memory, and how it is divided.

use std::sync::Arc;

use a2akit_core::Budget;
use a2akit_engine_base::store::{MemoryStore, Retention, Store};

use super::{Server, Source};

#[derive(Default)]
pub(super) struct Memory {
    most: Option<u64>,
    pub(super) store: Option<Arc<dyn Store>>,
    /// That of the default store.
    retention: Retention,
}

impl Server {
    /// Bounds the memory that is held for callers. Half goes to the default store, and the rest is
    /// the [`Budget`] of the bindings and the engine, in place of that in the
    /// [settings](Self::settings). With a [store](Self::store) of your own, all of it is the budget.
    ///
    /// Default: a budget of 1 GiB, and as much again for the default store.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.memory.most = Some(bytes);
        self
    }

    /// What the default store keeps.
    #[doc(hidden)]
    pub fn retention(mut self, retention: Retention) -> Self {
        self.memory.retention = retention;
        self
    }

    /// Gives the default store and the budget their parts, and returns the budget.
    pub(super) fn divide_memory(&mut self) -> Budget {
        if let Some(mut bytes) = self.memory.most {
            if self.memory.store.is_none() && matches!(self.source, Source::Agents(_)) {
                bytes /= 2;
                self.memory.retention.bytes_in_memory = bytes;
            }
            self.settings.budget = Budget::new(bytes);
        }
        self.settings.budget.clone()
    }
}

impl Memory {
    pub(super) fn into_store(self) -> Arc<dyn Store> {
        self.store.unwrap_or_else(|| Arc::new(MemoryStore::new(self.retention)))
    }
}
