//! A store as one could be written for the first release: it has none of the later methods.

use std::time::Duration;

use a2akit_core::{Bytes, Result, async_trait};
use a2akit_engine::store::{
    Commit, CommitError, Delivery, Entry, Head, Lease, MemoryStore, Page, Query, Store, Stored,
    TaskKey, Watchers, Webhook,
};

pub(crate) struct ReleasedStore(pub(crate) MemoryStore);

macro_rules! forward {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)+) => {
        #[async_trait]
        impl Store for ReleasedStore {
            fn watchers(&self) -> &Watchers {
                self.0.watchers()
            }

            $(async fn $method(&self, $($name: $type),*) -> $result {
                self.0.$method($($name),*).await
            })+
        }
    };
}

forward! {
    commit(commit: &Commit) -> Result<Head, CommitError>;
    load(key: &TaskKey) -> Result<Option<Stored>>;
    read(key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>>;
    list(query: &Query) -> Result<Page>;
    context_state(key: &TaskKey, context_id: &str) -> Result<Option<Bytes>>;
    renew(leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()>;
    expired(limit: usize) -> Result<Vec<TaskKey>>;
    put_webhook(key: &TaskKey, webhook: &Webhook) -> Result<bool>;
    webhooks(key: &TaskKey) -> Result<Option<Vec<Webhook>>>;
    delete_webhook(key: &TaskKey, id: &str) -> Result<()>;
    claim_deliveries(limit: usize, ttl: Duration, early: Duration) -> Result<Vec<Delivery>>;
    update_delivery(delivery: &Delivery, delay: Duration, release: bool) -> Result<bool>;
    sweep() -> Result<()>;
}
