//! Every store passes the public test kit.

use a2akit_engine::store::{MemoryStore, kit};
use a2akit_sql::SqlOptions;

use crate::support::{Database, Kind, on_both};

on_both!(passes_the_kit);

async fn passes_the_kit(kind: Kind) {
    let mut databases = Vec::new();
    kit::run(async |retention| {
        let mut options = SqlOptions::default();
        options.retention = retention;
        let database = Database::new(kind).await;
        let store = database.open(options).await;
        databases.push(database);
        store
    })
    .await;
}

#[tokio::test]
async fn the_memory_store_passes_the_kit() {
    kit::run(async |retention| MemoryStore::new(retention)).await;
}
