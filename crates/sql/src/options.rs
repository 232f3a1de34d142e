//! What a host can tune in a SQL store.

use std::time::Duration;

use a2akit_engine::store::Retention;

/// The settings of a [`SqlStore`](crate::SqlStore).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SqlOptions {
    /// How much is kept. Default: finished tasks for 30 days, and at most ten million of them.
    ///
    /// A store cannot see the readers of other replicas, so whatever the limits are, a finished task
    /// and its log stay for [`Retention::stalled_reader`].
    pub retention: Retention,
    /// How long the database may stay silent before a request fails. Default 5 s.
    pub timeout: Duration,
    /// How many connections serve callers' reads. The store takes two more on SQLite, and five more
    /// on PostgreSQL. Default 4.
    pub read_connections: usize,
    /// Whether a commit waits for the disk. Without that, a power cut or a crash of the PostgreSQL
    /// server can lose the last commits, though a crash of this process cannot. Default on.
    pub fsync: bool,
    /// The size at which a SQLite file counts as full. Default: no limit but the disk.
    pub max_file_bytes: Option<u64>,
}

impl Default for SqlOptions {
    fn default() -> Self {
        let mut retention = Retention::default();
        retention.finished_tasks = 10_000_000;
        retention.age = Some(Duration::from_secs(30 * 24 * 3600));
        let timeout = Duration::from_secs(5);
        Self { retention, timeout, read_connections: 4, fsync: true, max_file_bytes: None }
    }
}
