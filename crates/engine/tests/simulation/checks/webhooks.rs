//! A webhook gets its task's events in order, at least once.

use a2akit_core::{Event, TaskState, Version};
use a2akit_engine::store::Entry;
use serde_json::Value;

use super::{Case, Verdict, ensure};
use crate::record::describe;

pub(super) fn hear_everything_in_order(Case { task, .. }: &Case) -> Verdict {
    // A direct reply has no task, and so no notifications.
    if task.head().is_none_or(|head| !head.listed) {
        return Ok(());
    }
    for (id, webhook) in &task.webhooks {
        let owed = &task.log[webhook.promised_after.unwrap_or(task.log.len())..];
        let verdict = match webhook.version {
            Version::V0_3 => hears_each_state(&task.log, owed, &webhook.received),
            _ => hears_each_event(&task.log, owed, &webhook.received),
        };
        verdict.map_err(|problem| format!("webhook: {id} {problem}"))?;
    }
    Ok(())
}

/// Without repeats, what it got is an unbroken run of the log, and ends with all that it is owed.
fn hears_each_event(log: &[Entry], owed: &[Entry], received: &[Vec<u8>]) -> Verdict {
    let mut heard = Vec::new();
    for body in received {
        let event: Event = serde_json::from_slice(body).map_err(|error| error.to_string())?;
        let new = name(&event).filter(|name| !heard.contains(name));
        heard.extend(new);
    }
    let names = |entries: &[Entry]| -> Vec<_> {
        entries.iter().filter_map(|entry| name(entry.event())).collect()
    };
    let logged = names(log);
    let is_unbroken = heard.is_empty() || logged.windows(heard.len()).any(|run| run == heard);
    ensure(is_unbroken && heard.ends_with(&names(owed)), || format!("got {heard:?} of {logged:?}"))
}

/// What tells an event from all the others of its task. A bare status has nothing that does.
fn name(event: &Event) -> Option<String> {
    let is_unique = match event.status() {
        Some(status) => status.message.is_some() || status.state.is_terminal(),
        None => matches!(event, Event::ArtifactUpdate(_)),
    };
    is_unique.then(|| describe(event))
}

/// 0.3 sends the whole task, at each change of its state and as it was then.
fn hears_each_state(log: &[Entry], owed: &[Entry], received: &[Vec<u8>]) -> Verdict {
    let state_of = |body: &Vec<u8>| {
        let task: Value = serde_json::from_slice(body).unwrap_or_default();
        task["status"]["state"].as_str().unwrap_or_default().to_owned()
    };
    let heard: Vec<String> = received.iter().map(state_of).collect();

    let earlier = &log[..log.len() - owed.len()];
    let state_set =
        |entry: &Entry| entry.event().state().filter(|it| *it != TaskState::Unspecified);
    let initial = earlier.iter().rev().find_map(state_set);
    let mut states = vec![initial.unwrap_or(TaskState::Submitted)];
    states.extend(owed.iter().filter_map(state_set));
    states.dedup();

    let mut unmatched = heard.iter();
    let has_all =
        states[1..].iter().all(|state| unmatched.any(|name| *name == name_in_0_3(*state)));
    ensure(has_all, || format!("got {heard:?} of {states:?}"))
}

fn name_in_0_3(state: TaskState) -> String {
    state.to_string().trim_start_matches("TASK_STATE_").to_lowercase().replace('_', "-")
}
