//! The task state machine.

use a2akit_core::TaskState::*;
use a2akit_core::*;
use proptest::prelude::*;

use crate::arbitrary;

fn working() -> Task {
    Task::new("t", "c", TaskStatus::new(Working, None))
}

fn status(task: &str, state: TaskState, message: Option<Message>) -> Event {
    TaskStatusUpdateEvent::new(task, "c", TaskStatus::new(state, message)).into()
}

fn chunk(id: &str, text: &str, append: bool) -> Event {
    let mut update = TaskArtifactUpdateEvent::new("t", "c", Artifact::new("", [text.into()]));
    update.artifact.artifact_id = id.into();
    update.append = append;
    update.into()
}

#[test]
fn a_chunk_extends_or_replaces_by_id() {
    let mut task = working();
    let chunks = [("a", "1", false), ("b", "x", true), ("a", "2", true), ("b", "y", false)];
    for (id, text, append) in chunks {
        apply(&mut task, &chunk(id, text, append)).unwrap();
    }
    let parts: Vec<_> = task.artifacts.into_iter().map(|artifact| artifact.parts).collect();
    assert_eq!(parts, [vec![Part::text("1"), Part::text("2")], vec![Part::text("y")]]);
}

#[test]
fn status_messages_and_answers_join_the_history() {
    let mut task = working();
    apply(&mut task, &status("t", InputRequired, Some(Message::agent("which?")))).unwrap();
    apply(&mut task, &Message::user("this").into()).unwrap();
    assert_eq!(task.history.iter().map(Message::text).collect::<Vec<_>>(), ["which?", "this"]);
    assert_eq!(task.status.state, InputRequired);
}

#[test]
fn an_illegal_event_leaves_the_task_untouched() {
    let mut task = working();
    let before = task.clone();
    let note = || Some(Message::agent("note"));
    assert_eq!(apply(&mut task, &status("other", Failed, note())), Err(Illegal::OtherTask));
    assert_eq!(apply(&mut task, &status("t", Unspecified, note())), Err(Illegal::UnspecifiedState));
    assert_eq!(task, before);
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn nothing_follows_a_terminal_state(event in arbitrary::event()) {
        for state in [Completed, Failed, Canceled, Rejected] {
            let mut task = working();
            apply(&mut task, &status("t", state, None)).unwrap();
            let before = task.clone();
            prop_assert_eq!(apply(&mut task, &event), Err(Illegal::Ended(state)));
            prop_assert_eq!(task, before);
        }
    }
}
