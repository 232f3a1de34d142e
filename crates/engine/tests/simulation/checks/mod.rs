//! The engine's promises, checked for each task once the run is over.

mod endings;
mod told;
mod turns;
mod webhooks;

use crate::record::{Record, TaskRecord};
use crate::world::World;

/// One task under review.
struct Case<'a> {
    world: &'a World,
    record: &'a Record,
    number: usize,
    task: &'a TaskRecord,
}

/// The first broken promise that a check finds. Its text begins with the kind of promise.
type Verdict = Result<(), String>;

pub(crate) fn all(world: &World) -> Vec<String> {
    let checks = [
        told::snapshots_were_committed,
        told::streams_follow_the_log,
        told::messages_are_kept_once,
        turns::finish_once,
        turns::chunks_are_written_once,
        turns::attempts_do_not_overlap,
        turns::signals_are_accepted_once,
        turns::timers_fire,
        endings::there_is_one,
        endings::a_failure_has_a_cause,
        endings::a_refusal_is_an_error,
        endings::the_hook_runs,
        webhooks::hear_everything_in_order,
    ];
    let record = &*world.record.lock();
    let mut broken = Vec::new();
    for (number, task) in &record.tasks {
        let case = Case { world, record, number: *number, task };
        let found = checks.iter().filter_map(|check| check(&case).err());
        broken.extend(found.map(|violation| format!("{violation} (t{number})")));
    }
    broken
}

fn ensure(holds: bool, violation: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(violation()) }
}
