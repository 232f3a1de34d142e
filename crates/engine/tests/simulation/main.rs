//! A seeded simulation of three replicas on one store, on tokio's paused clock.
//!
//! A seed fixes the [rules](world::Rules), the [callers], what the [agent] does with each message,
//! and the [faults]. Everything that anyone sees goes into the [record]. When the faults are over
//! and the tasks have had time to end, the [checks] read it.
//!
//! `A2AKIT_SEEDS=N` runs N seeds, from `A2AKIT_SEED` on. `A2AKIT_SEED` alone replays that one.

mod agent;
mod callers;
mod checks;
mod cluster;
mod faults;
mod plan;
mod process;
mod receiver;
mod record;
mod run;
mod store;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::run::simulate;

const DEFAULT_SEEDS: u64 = 200;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn seeds() -> Range<u64> {
    let first = setting("A2AKIT_SEED");
    let default_count = if first.is_some() { 1 } else { DEFAULT_SEEDS };
    let count = setting("A2AKIT_SEEDS").unwrap_or(default_count);
    let first = first.unwrap_or(0);
    first..first + count
}

#[test]
fn the_engine_keeps_its_promises_under_faults() {
    let mut failed = Vec::new();
    for seed in seeds() {
        let report = simulate(seed);
        let is_first_failure = failed.is_empty() && !report.violations.is_empty();
        if is_first_failure || seeds().count() == 1 {
            println!("The story of seed {seed}:\n{}", report.story.join("\n"));
        }
        for violation in &report.violations {
            println!("seed {seed}: {violation}");
        }
        if !report.violations.is_empty() {
            failed.push(seed);
        }
    }
    println!("{} of {} seeds failed", failed.len(), seeds().count());
    assert!(failed.is_empty(), "replay the first with A2AKIT_SEED={}", failed[0]);
}

/// In the first three, a new task's first commit is stored but not confirmed. In the others, a lease
/// runs out while the turn's ending is on its way to the store.
#[test]
fn rare_races_stay_mended() {
    for seed in [2051, 2298, 64501, 18206, 27406] {
        assert_eq!(simulate(seed).violations, [""; 0], "seed {seed}");
    }
}

#[test]
fn a_seed_replays() {
    for seed in 0..20 {
        let (first, second) = (simulate(seed).story, simulate(seed).story);
        for (line, again) in first.iter().zip(&second) {
            assert_eq!(line, again, "seed {seed}");
        }
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}

/// The checks mean little if the runs never get as far as what they are about.
#[test]
fn the_seeds_reach_every_situation() {
    let mut missing = BTreeSet::from([
        "crashes",
        "loses the answer",
        "panics",
        "attempt 2",
        "is queued",
        "is woken by a signal",
        "is woken by its timer",
        "is told to stop",
        "runs the hook",
        "takes a notification",
        "TASK_STATE_COMPLETED",
        "TASK_STATE_CANCELED",
        "TASK_STATE_FAILED",
    ]);
    for seed in 0..DEFAULT_SEEDS {
        let story = simulate(seed).story;
        missing.retain(|situation| !story.iter().any(|line| line.contains(situation)));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no story tells of {missing:?}");
}
