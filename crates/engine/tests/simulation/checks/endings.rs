//! Each task ends once, fails only with a cause, and its executor hears of it.

use a2akit_core::{Event, TaskState};

use super::{Case, Verdict, ensure};
use crate::plan::{Plan, REFUSAL, Tenant};
use crate::record::{Committed, TaskRecord, TroubleKind};
use crate::world::{IDLE_TIMEOUT, LEASE, UNHOSTED_TIMEOUT};

pub(super) fn there_is_one(case: &Case) -> Verdict {
    let task = case.task;
    let Some(last) = task.commits.last() else { return Ok(()) };
    let states = task.log.iter().filter_map(|entry| entry.event().state());
    let endings = states.filter(|state| state.is_terminal()).count();
    ensure(endings > 0, || format!("stuck: it is still {}", last.after.state))?;
    ensure(endings == 1, || format!("ending: its log has {endings}"))?;

    let observed = task.endings_observed;
    let may_be_missed = was_troubled(case, last) || !last.after.listed;
    ensure(observed == 1 || (observed == 0 && may_be_missed), || {
        format!("ending: the observers heard of {observed}")
    })
}

pub(super) fn a_failure_has_a_cause(case: &Case) -> Verdict {
    let last = case.task.commits.last();
    let Some(failure) = last.filter(|last| last.after.state == TaskState::Failed) else {
        return Ok(());
    };
    let has_cause = was_planned(case)
        || idled_out(case, failure)
        || lost_its_replica(case, failure)
        || was_never_confirmed(case, failure)
        || could_not_be_stored(case, failure)
        || was_not_hosted(case, failure);
    ensure(has_cause, || format!("failed: at {}, with no cause", failure.at))
}

fn was_planned(Case { world, task, .. }: &Case) -> bool {
    task.attempts.last().is_some_and(|attempt| Plan::of(world, &attempt.label).fails())
}

/// It waited for the whole time, with no timer, and no message or signal that was owed a turn.
fn idled_out(Case { world, task, .. }: &Case, failure: &Committed) -> bool {
    let finished = task.finished();
    let Some((label, pause)) = finished.last() else { return false };
    let messages = task.log.iter().filter_map(|entry| match entry.event() {
        Event::Message(message) => Some(&message.message_id),
        _ => None,
    });
    let mut inputs = messages.chain(&task.accepted_signals);
    inputs.all(|input| finished.iter().any(|(label, _)| label == input))
        && Plan::of(world, label).timer().is_none()
        && failure.before.lease.is_none()
        && failure.at >= pause.at + IDLE_TIMEOUT
}

/// The process that held it had an outage, and its agent does not let another take over.
fn lost_its_replica(Case { record, task, .. }: &Case, failure: &Committed) -> bool {
    let Some(lease) = failure.before.lease else { return false };
    let Some(taken) = task.commits.iter().find(|commit| commit.after.lease == Some(lease)) else {
        return false;
    };
    let may_move = match task.tenant() {
        Some(Tenant::Rerun) => true,
        Some(Tenant::Shared) => waits_for_a_slot(task, failure),
        _ => false,
    };
    // A request to a silent database outlasts the outage.
    let mut troubles = record.troubles(taken.at.saturating_sub(LEASE), failure.at);
    !may_move && troubles.any(|it| it.process == taken.process && it.kind == TroubleKind::Outage)
}

/// A task's first commit is not retried. If its answer is lost, the sender gets an error, and a turn
/// that had begun is stopped.
fn was_never_confirmed(case: &Case, failure: &Committed) -> bool {
    let task = case.task;
    let creation = &task.commits[0];
    let had_begun = task.attempts.first().is_some_and(|attempt| attempt.began <= creation.at);
    had_begun
        && task.tenant() != Some(Tenant::Rerun)
        && failure.before.lease == creation.after.lease
        && !task.accepted_messages.iter().any(|label| label.ends_with(".m0"))
        && was_troubled(case, creation)
}

/// A panic is not a fault that may pass, so the turn whose write it was fails at once.
fn could_not_be_stored(Case { record, number, .. }: &Case, failure: &Committed) -> bool {
    let mut troubles = record.troubles(failure.at.saturating_sub(LEASE), failure.at);
    troubles.any(|it| it.process == failure.process && it.kind == TroubleKind::WritePanics(*number))
}

/// Whether the task's turn was queued and had not begun. Once the store says that a turn has a slot,
/// no other replica can know that its executor has not begun.
fn waits_for_a_slot(task: &TaskRecord, ending: &Committed) -> bool {
    let finished = task.finished();
    let mut attempts = task.attempts.iter();
    // A first turn gets its slot before its task is listed, or in a commit with no entry.
    let gives_slot = |commit: &Committed| {
        commit.after.lease == ending.before.lease && commit.after.sequence == commit.before.sequence
    };
    let has_slot = !ending.before.listed || task.commits.iter().any(gives_slot);
    ending.before.state == TaskState::Submitted
        && !has_slot
        && attempts.all(|attempt| finished.iter().any(|(label, _)| *label == attempt.label))
}

/// It was overdue for the whole time, and a process that does not host it ended it.
fn was_not_hosted(case: &Case, failure: &Committed) -> bool {
    let overdue_since = failure.before.expires.map(|expires| expires as u64);
    overdue_since.is_some_and(|since| failure.at >= since + UNHOSTED_TIMEOUT)
        && lacked_tenant(case, failure)
}

/// A caller who waits for the answer to a message that the agent refuses gets the error, and not a
/// failed task, even if the turn was queued.
pub(super) fn a_refusal_is_an_error(Case { task, .. }: &Case) -> Verdict {
    let mut reasons = task.answers.iter().filter_map(|status| status.message.as_ref());
    let is_shown = task.accepted_messages.iter().all(|label| label.ends_with(".m0"))
        && reasons.any(|reason| reason.text() == REFUSAL);
    ensure(!is_shown, || "refusal: its sender got a failed task".into())
}

/// A task that ends between two turns has no executor to tell, so `Executor::canceled` is run.
pub(super) fn the_hook_runs(case: &Case) -> Verdict {
    let task = case.task;
    ensure(task.hooks <= 1, || format!("hook: it ran {} times", task.hooks))?;
    let (Some(ending), Some(attempt)) = (task.commits.last(), task.attempts.last()) else {
        return Ok(());
    };
    let is_cut_short = ending.after.state == TaskState::Canceled || idled_out(case, ending);
    let is_between_turns = task.finished().iter().any(|(label, _)| *label == attempt.label);
    let holder = task.commits.iter().find(|commit| commit.after.lease == ending.before.lease);
    let holder = holder.filter(|_| ending.before.lease.is_some());
    let may_be_missed = [ending].into_iter().chain(holder).any(|commit| {
        let mut troubles = case.record.troubles(commit.at, ending.at + LEASE);
        troubles.any(|trouble| trouble.process == commit.process)
    });
    let is_owed = is_cut_short && is_between_turns && !may_be_missed;
    ensure(task.hooks == 1 || !is_owed, || "hook: it did not run".into())
}

/// Whether the process that made a commit may never have learnt that it was stored.
fn was_troubled(Case { record, .. }: &Case, commit: &Committed) -> bool {
    let mut troubles = record.troubles(commit.at, commit.at + LEASE);
    troubles.any(|it| it.process == commit.process && !matches!(it.kind, TroubleKind::Lacks(_)))
}

fn lacked_tenant(Case { record, task, .. }: &Case, commit: &Committed) -> bool {
    let lack = task.tenant().map(TroubleKind::Lacks);
    let mut troubles = record.troubles(commit.at.saturating_sub(LEASE), commit.at);
    troubles.any(|trouble| trouble.process == commit.process && Some(trouble.kind) == lack)
}
