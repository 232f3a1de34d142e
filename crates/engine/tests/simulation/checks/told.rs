//! Nothing that a client was told is lost or doubled.

use a2akit_core::{Event, Role, StreamItem, Task, TaskState, apply};
use a2akit_engine::store::fold;

use super::{Case, Verdict, ensure};
use crate::record::describe;

/// Each task that a client was given is the fold of some beginning of the log.
pub(super) fn snapshots_were_committed(Case { task, .. }: &Case) -> Verdict {
    let mut unmatched: Vec<&Task> = task.snapshots.iter().collect();
    let mut logged = Task::default();
    for entry in &task.log {
        logged = fold(logged, [entry]);
        unmatched.retain(|told| **told != logged);
    }
    ensure(unmatched.is_empty(), || format!("lost: the log never held {:?}", unmatched[0]))
}

/// After each event, a stream's reader has just what the log had at that event's number.
pub(super) fn streams_follow_the_log(case: &Case) -> Verdict {
    case.task.streams.iter().try_for_each(|stream| follows_the_log(case, stream))
}

fn follows_the_log(Case { task, .. }: &Case, stream: &[StreamItem]) -> Verdict {
    let mut heard = Task::default();
    let mut logged = Task::default();
    let mut at = 0;
    for item in stream {
        let Some(sequence) = item.sequence.map(|sequence| sequence as usize) else { continue };
        let event = describe(&item.event);
        ensure(at < sequence, || format!("doubled: a stream went back to {event}"))?;
        ensure(sequence <= task.log.len(), || format!("lost: {event} is not in the log"))?;
        logged = fold(logged, &task.log[at..sequence]);
        at = sequence;

        let applied = apply(&mut heard, &item.event);
        // A sender is shown the pause of an earlier message's turn as work, since it is not for it.
        let hides_pause = heard.status.state == TaskState::Working
            && logged.status.state.is_interrupted()
            && !matches!(*item.event, Event::Task(_));
        let agrees = heard.artifacts == logged.artifacts
            && agent_messages(&heard).eq(agent_messages(&logged))
            && (heard.status.state == logged.status.state || hides_pause);
        ensure(applied.is_ok() && agrees, || format!("lost: a stream left the log at {event}"))?;
    }
    Ok(())
}

/// A stream does not carry the client's own messages.
fn agent_messages(task: &Task) -> impl Iterator<Item = &String> {
    let from_agent = task.history.iter().filter(|it| it.role == Role::Agent);
    from_agent.map(|message| &message.message_id)
}

pub(super) fn messages_are_kept_once(Case { task, .. }: &Case) -> Verdict {
    let history = task.as_of(task.log.len()).history;
    let copies = |id: &str| history.iter().filter(|message| message.message_id == id).count();
    for id in &task.accepted_messages {
        ensure(copies(id) > 0, || format!("lost: {id} was accepted, and is not in the history"))?;
    }
    history.iter().try_for_each(|message| {
        let id = &message.message_id;
        ensure(copies(id) == 1, || format!("doubled: {:?} is in the history twice", message.text()))
    })
}
