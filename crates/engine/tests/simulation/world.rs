//! What every part of one run shares: its seed and rules, the clock, the database and the record.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use a2akit_engine::store::MemoryStore;
use parking_lot::Mutex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tokio::time::Instant;

use crate::process::Process;
use crate::record::Record;

/// A time since the run began, or a length of time, in milliseconds.
pub(crate) type Millis = u64;

pub(crate) type Dice = Xoshiro256PlusPlus;

pub(crate) const LEASE: Millis = 1_500;
pub(crate) const IDLE_TIMEOUT: Millis = 4_000;
pub(crate) const UNHOSTED_TIMEOUT: Millis = 5_000;
pub(crate) const WEBHOOKS_PER_TASK: usize = 2;

/// What differs between deployments, and is the same for a whole run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) deduplicate: bool,
    /// Whether the store has only the methods that the first release asked for.
    pub(crate) released_store: bool,
    /// How many turns of an agent one replica runs at once.
    pub(crate) slots: usize,
    /// The longest that a request to the store, or its answer, is on its way.
    pub(crate) latency: Millis,
}

pub(crate) struct World {
    seed: u64,
    began: Instant,
    pub(crate) rules: Rules,
    pub(crate) database: MemoryStore,
    pub(crate) record: Mutex<Record>,
    /// Every process that has started, by its number.
    pub(crate) processes: Mutex<Vec<Arc<Process>>>,
}

impl World {
    pub(crate) fn new(seed: u64) -> Self {
        let mut dice = Dice::seed_from_u64(seed);
        let rules = Rules {
            deduplicate: dice.random_bool(0.5),
            released_store: dice.random_bool(0.2),
            slots: [1, 1, 2, 8][dice.random_range(0..4)],
            latency: [0, 2, 10, 40][dice.random_range(0..4)],
        };
        Self {
            seed,
            began: Instant::now(),
            rules,
            database: MemoryStore::default(),
            record: Mutex::default(),
            processes: Mutex::default(),
        }
    }

    pub(crate) fn now(&self) -> Millis {
        self.began.elapsed().as_millis() as Millis
    }

    /// Dice that depend only on the seed and on `purpose`. With one generator for all, a change to
    /// the engine that added one read would change everything after it.
    pub(crate) fn dice(&self, purpose: impl Hash) -> Dice {
        let mut hasher = DefaultHasher::new();
        (self.seed, purpose).hash(&mut hasher);
        Dice::seed_from_u64(hasher.finish())
    }

    /// Adds a line to the story.
    pub(crate) fn tell(&self, line: impl Display) {
        let line = format!("{:>7} {line}", self.now());
        self.record.lock().story.push(line);
    }

    /// Reports a broken promise that is plain at once, with no need of the checks.
    pub(crate) fn violation(&self, violation: String) {
        self.tell(format_args!("VIOLATION: {violation}"));
        self.record.lock().violations.push(violation);
    }
}

pub(crate) async fn sleep(time: Millis) {
    if time > 0 {
        tokio::time::sleep(Duration::from_millis(time)).await;
    }
}

/// Panics without the panic hook, which counts only the panics that no one planned.
pub(crate) fn planned_panic() -> ! {
    std::panic::resume_unwind(Box::new("a planned panic"))
}
