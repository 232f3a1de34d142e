//! Each message, signal and timer gets one turn, and a task runs one at a time.

use std::collections::BTreeSet;

use a2akit_core::Event;

use super::{Case, Verdict, ensure};
use crate::plan::{Plan, Tenant, chunk_text};
use crate::world::{LEASE, Millis};

/// How late a timer may be: the promised second, and the store's delays on the way.
const TIMER_LATENESS: Millis = 1_300;

pub(super) fn finish_once(Case { task, .. }: &Case) -> Verdict {
    let mut seen = BTreeSet::new();
    for (label, commit) in task.finished() {
        ensure(seen.insert(label.clone()), || format!("doubled: {label} finished twice"))?;
        let reruns = task.attempts.iter().any(|it| it.label == label && it.began > commit.at);
        ensure(!reruns, || format!("doubled: {label} began again after it had finished"))?;
    }
    // A first turn whose commit failed has no task, so its caller's retry is a new one.
    let mut begun = BTreeSet::new();
    for attempt in &task.attempts {
        let may_repeat = matches!(task.tenant(), None | Some(Tenant::Rerun));
        ensure(begun.insert(&attempt.label) || may_repeat, || {
            format!("doubled: {} ran again, which its agent does not allow", attempt.label)
        })?;
    }
    Ok(())
}

/// However often a turn was run, the log has its chunks once and in order.
pub(super) fn chunks_are_written_once(Case { world, task, .. }: &Case) -> Verdict {
    let chunks = task.log.iter().filter_map(|entry| match entry.event() {
        Event::ArtifactUpdate(update) => Some(update.artifact.text()),
        _ => None,
    });
    let chunks: Vec<String> = chunks.collect();
    let finished = task.finished();
    for label in task.attempts.iter().map(|attempt| &attempt.label) {
        let prefix = format!("{label}/");
        let written: Vec<_> = chunks.iter().filter(|chunk| chunk.starts_with(&prefix)).collect();
        let in_order = written.iter().enumerate().all(|(at, it)| **it == chunk_text(label, at));
        ensure(in_order, || format!("doubled: {label} wrote {written:?}"))?;

        let plan = Plan::of(world, label);
        let has_finished = finished.iter().any(|(finished, _)| finished == label);
        let is_whole = !has_finished || written.len() == plan.chunks;
        ensure(is_whole, || format!("lost: {label} finished with only {written:?}"))?;
    }
    Ok(())
}

/// A replica that cannot renew has told its executor to stop before another can take the task.
pub(super) fn attempts_do_not_overlap(Case { task, .. }: &Case) -> Verdict {
    task.attempts.windows(2).try_for_each(|pair| {
        let (earlier, later) = (&pair[0], &pair[1]);
        ensure(earlier.stopped.is_some_and(|stopped| stopped <= later.began), || {
            format!("overlap: {} began at {} while {} ran", later.label, later.began, earlier.label)
        })
    })
}

pub(super) fn signals_are_accepted_once(Case { task, .. }: &Case) -> Verdict {
    let mut seen = BTreeSet::new();
    task.accepted_signals.iter().try_for_each(|id| {
        ensure(seen.insert(id), || format!("doubled: the signal {id} was accepted twice"))
    })
}

/// A timer never fires early, and with nothing wrong anywhere it is not late.
pub(super) fn timers_fire(Case { world, record, task, .. }: &Case) -> Verdict {
    for (label, commit) in task.finished() {
        let had_turn = task.attempts.iter().any(|attempt| attempt.label == label);
        let timer = Plan::of(world, &label).timer().filter(|_| had_turn);
        let woken = task.attempts.iter().find(|it| it.label == format!("{label}.timer"));
        let Some(due) = timer.map(|timer| commit.at + timer) else {
            ensure(woken.is_none(), || format!("timer: {label} set none, and one fired"))?;
            continue;
        };
        let is_early = woken.is_some_and(|attempt| attempt.began < due);
        ensure(!is_early, || format!("timer: that of {label} fired before {due}"))?;

        // After an outage, a replica leaves the others a lease's time to renew theirs.
        let latest = due + TIMER_LATENESS;
        let is_calm = record.troubles(due.saturating_sub(2 * LEASE), latest).next().is_none();
        let next = task.commits.iter().find(|later| later.before.sequence >= commit.after.sequence);
        let waits = commit.after.lease.is_none() && !commit.after.is_queued();
        let is_late = waits && next.is_none_or(|next| next.at > latest);
        let has_room = world.rules.slots >= record.tasks.len();
        ensure(!(is_late && is_calm && has_room), || {
            format!("timer: that of {label} missed {due}")
        })?;
    }
    Ok(())
}
