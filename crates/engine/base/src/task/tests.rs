use std::time::Duration;

use a2akit_core::TaskState::{Canceled, Completed, Failed, InputRequired, Submitted, Working};
use a2akit_core::{Error, ErrorKind, Message, Metadata, Task, TaskState, Timestamp};

use super::*;
use crate::store::{Commit, Guard, Hold, Note, StoredCall};

const OURS: Lease = Lease(1);
const THEIRS: Lease = Lease(2);
const SLOT: Place = Place::Slot { lease: OURS, artifacts: 3 };
const TERMS: Terms = Terms {
    lease: Duration::from_secs(15),
    idle: Some(Duration::from_secs(700)),
    queued: Duration::from_secs(60),
    unhosted: Duration::from_secs(90),
};
const LEASED: Hold = Hold::Lease(OURS, TERMS.lease);
const QUEUED: Hold = Hold::Pause(Some(TERMS.queued));

/// A task with 7 entries, 2 of them inputs, whose turn is for the second.
struct Case {
    key: TaskKey,
    head: Head,
    progress: Progress,
}

impl Case {
    fn new(state: TaskState, lease: Option<Lease>) -> Self {
        let head = Head { sequence: 7, messages: 2, state, lease, listed: true, ..Head::default() };
        let call = Some(StoredCall::default());
        let progress = Progress { turn: 2, read: 2, call, ..Progress::default() };
        Self { key: TaskKey::new("", "", "task"), head, progress }
    }

    fn running() -> Self {
        Self::new(Working, Some(THEIRS))
    }

    fn waiting() -> Self {
        Self::new(InputRequired, None)
    }

    fn queued(held_by: Option<Lease>) -> Self {
        Self::new(Submitted, held_by).with(|progress| progress.queued = true)
    }

    fn first_turn(self) -> Self {
        self.with(|progress| (progress.turn, progress.read) = (0, 0))
    }

    fn with(mut self, change: impl FnOnce(&mut Progress)) -> Self {
        change(&mut self.progress);
        self
    }

    fn seen(&self) -> Seen<'_> {
        let Self { key, head, progress } = self;
        Seen {
            key,
            context_id: "context",
            head: *head,
            progress,
            terms: TERMS,
            now: Timestamp::now(),
        }
    }
}

fn states(entries: &[Entry]) -> Vec<TaskState> {
    entries.iter().filter_map(Entry::state).collect()
}

fn shape(commit: &Commit) -> (Guard, Hold, Vec<TaskState>) {
    (commit.guard, commit.hold, states(&commit.entries))
}

fn message(call: i64) -> Entry {
    let call = StoredCall { id: call, ..StoredCall::default() };
    Entry::new(Message::user("more"), None).with_note(Note::SentBy(call))
}

fn signal() -> Entry {
    Entry::silent("task", "context", Note::Signal { id: "id".into(), value: "1".into() })
}

#[test]
fn a_head_and_its_record_name_one_phase() {
    let rows = [
        (Case::queued(None), Phase::Queued { held_by: None }),
        (Case::queued(Some(OURS)), Phase::Queued { held_by: Some(OURS) }),
        (Case::running(), Phase::Running(THEIRS)),
        (Case::new(Submitted, Some(OURS)), Phase::Running(OURS)),
        (Case::new(TaskState::AuthRequired, Some(OURS)), Phase::Running(OURS)),
        (Case::waiting(), Phase::Waiting),
        (Case::new(Working, None), Phase::Waiting),
        (Case::new(Canceled, None).with(|progress| progress.queued = true), Phase::Ended),
    ];
    for (case, phase) in rows {
        assert_eq!(case.seen().phase(), phase);
    }
}

#[test]
fn a_new_task_stores_a_record_only_if_someone_may_need_it() {
    let rows = [
        (SLOT, None, LEASED, false),
        (SLOT, Some(StoredCall::default()), LEASED, true),
        (Place::ReplicaQueue(OURS), None, LEASED, true),
        (Place::StoreQueue, Some(StoredCall::default()), QUEUED, true),
    ];
    for (place, call, hold, has_record) in rows {
        let progress = Progress { call, ..Progress::default() };
        let step = create(Case::running().key, Task::default(), progress, place, TERMS);
        assert_eq!((step.commit.guard, step.commit.hold), (Guard::New, hold));
        assert_eq!(step.commit.progress.is_some(), has_record, "{place:?}");
        assert_eq!(step.progress.queued, place != SLOT);
    }
}

#[test]
fn an_input_wakes_a_waiting_task_wherever_its_turn_goes() {
    let case = Case::waiting().with(|progress| progress.saved = Some("1".into()));
    let seen = case.seen();
    let rows = [
        (SLOT, LEASED, Working),
        (Place::ReplicaQueue(OURS), LEASED, Submitted),
        (Place::StoreQueue, QUEUED, Submitted),
    ];
    for (place, hold, state) in rows {
        let Step { commit, progress } = seen.wake(&seen.next_input(message(9)), true, place);
        assert_eq!(shape(&commit), (Guard::Paused { at: 7 }, hold, vec![state]));
        assert_eq!((progress.cause, progress.turn, progress.read), (Cause::Message, 3, 3));
        assert_eq!((progress.begins_after, progress.saved.as_deref()), (Some(7), Some("1")));
        assert!(!progress.is_portable());
        assert_eq!(progress.call.unwrap().id, 9);

        let Step { commit, progress } = seen.wake(&seen.next_input(signal()), true, place);
        assert_eq!(shape(&commit), (Guard::Paused { at: 7 }, hold, vec![state]));
        assert_eq!((progress.cause, progress.signaled, progress.read), (Cause::Signal, 3, 2));
        assert!(progress.is_portable());
    }
}

#[test]
fn an_input_joins_a_task_that_is_not_waiting_and_changes_nothing_else() {
    let rows = [
        (Case::running(), Guard::Running { messages: 2 }),
        (Case::queued(Some(THEIRS)), Guard::Running { messages: 2 }),
        (Case::queued(None), Guard::Paused { at: 7 }),
    ];
    for (case, guard) in rows {
        let commit = case.seen().join(&case.seen().next_input(message(9)));
        assert_eq!(shape(&commit), (guard, Hold::Keep, vec![]));
        assert_eq!((commit.entries.len(), commit.progress), (1, None));
    }
}

#[test]
fn a_queued_turn_is_taken_only_from_the_holder_that_was_seen() {
    let held = Guard::Owner { lease: OURS, at: 7 };
    let rows = [
        (Case::queued(None), SLOT, (Guard::Paused { at: 7 }, LEASED, vec![Working])),
        (Case::queued(None).first_turn(), SLOT, (Guard::Paused { at: 7 }, LEASED, vec![])),
        (Case::queued(Some(OURS)), SLOT, (held, LEASED, vec![Working])),
        (Case::queued(Some(OURS)), Place::StoreQueue, (held, QUEUED, vec![])),
    ];
    for (case, place, expected) in rows {
        let step = case.seen().move_turn(place);
        assert_eq!(shape(&step.commit), expected);
        assert_eq!(step.progress.queued, place != SLOT);
    }
}

#[test]
fn a_cancel_runs_the_hook_just_when_no_turn_will_hear_of_it() {
    let rerun = Case::queued(None).first_turn().with(|progress| progress.reruns = 1);
    let rows = [
        (Case::running(), Guard::Running { messages: 2 }, false),
        (Case::waiting(), Guard::Paused { at: 7 }, true),
        (Case::queued(None), Guard::Paused { at: 7 }, true),
        (Case::queued(Some(THEIRS)), Guard::Owner { lease: THEIRS, at: 7 }, true),
        (Case::queued(None).first_turn(), Guard::Paused { at: 7 }, false),
        (rerun, Guard::Paused { at: 7 }, true),
    ];
    for (case, guard, needs_hook) in rows {
        assert_eq!(shape(&case.seen().cancel()), (guard, Hold::Keep, vec![Canceled]));
        assert_eq!(case.seen().needs_cancel_hook(), needs_hook);
    }
}

#[test]
fn an_expiry_follows_the_phase_and_the_agents_rules() {
    let turn = |cause, reruns, crashes| Ok((cause, reruns, crashes));
    let crashed = |crashes| Case::running().with(move |progress| progress.crashes = crashes);
    let needs_headers = |case: Case| case.with(|progress| progress.needs_headers = true);
    let rows = [
        (Case::waiting(), None, Err(Expiry::IdledOut)),
        (Case::waiting().with(|progress| progress.timer = true), None, turn(Cause::Timer, 0, 0)),
        (Case::queued(None), None, turn(Cause::Message, 0, 0)),
        (Case::queued(Some(THEIRS)), None, turn(Cause::Message, 0, 0)),
        (needs_headers(Case::queued(Some(THEIRS))), None, Err(Expiry::Lost)),
        (Case::running(), None, Err(Expiry::Lost)),
        (crashed(0), Some(1), turn(Cause::Message, 1, 1)),
        (crashed(1), Some(1), Err(Expiry::Lost)),
        (needs_headers(crashed(0)), Some(1), Err(Expiry::Lost)),
        (
            crashed(1).with(|progress| progress.handed_over = true),
            Some(1),
            turn(Cause::Message, 1, 1),
        ),
    ];
    for (row, (case, reruns, expected)) in rows.into_iter().enumerate() {
        let decided = match case.seen().expiry(reruns) {
            Expiry::Turn(next) => Ok((next.cause, next.reruns, next.crashes)),
            other => Err(other),
        };
        assert_eq!(decided, expected, "row {row}");
    }
}

#[test]
fn a_takeover_leaves_an_entry_for_a_frozen_owner_and_keeps_a_queued_turns_place() {
    let rows = [
        (Case::running(), SLOT, LEASED, vec![Working]),
        (Case::running(), Place::StoreQueue, QUEUED, vec![Submitted]),
        (Case::queued(None), Place::StoreQueue, QUEUED, vec![]),
    ];
    for (case, place, hold, states) in rows {
        let step = case.seen().take_over(case.progress.clone(), place);
        assert_eq!(shape(&step.commit), (Guard::Expired { at: 7 }, hold, states));
    }
}

#[test]
fn an_unhosted_task_is_failed_only_when_it_is_long_overdue() {
    let mut case = Case::running();
    case.head.expires = Some(1_000);
    let commit = case.seen().fail_unhosted();
    assert!(commit.advance(Some(&case.head), 90_999).is_err());
    assert_eq!(commit.advance(Some(&case.head), 91_000).unwrap().state, Failed);
}

fn finish<'a>(ending: &'a Ending, metadata: &'a Metadata) -> Finish<'a> {
    Finish {
        ending,
        metadata,
        timer: None,
        is_overdue: false,
        started: true,
        unread: None,
        artifacts: 3,
        reruns: None,
        needs_headers: true,
    }
}

#[test]
fn a_turn_ends_in_the_phase_that_its_outcome_names() {
    let (case, metadata) = (Case::running(), Metadata::new());
    let hour = Duration::from_secs(3600);
    let unread = case.seen().next_input(message(9));
    let done = Ending::Status(Completed, None);
    let ask = Ending::Status(InputRequired, None);
    let wait = Ending::Status(Working, None);
    let crash = Ending::Crash("It died.".into());
    let plain = |ending| finish(ending, &metadata);
    let rows = [
        (plain(&done), vec![Completed], Hold::Keep, None),
        (Finish { unread: Some(&unread), ..plain(&done) }, vec![Completed], Hold::Keep, None),
        (plain(&ask), vec![InputRequired], Hold::Pause(TERMS.idle), Some(2)),
        (
            Finish { timer: Some(hour), ..plain(&wait) },
            vec![Working],
            Hold::Pause(Some(hour)),
            Some(2),
        ),
        (
            Finish { unread: Some(&unread), ..plain(&ask) },
            vec![InputRequired, Working],
            Hold::Keep,
            Some(3),
        ),
        (plain(&Ending::HandOver), vec![Failed], Hold::Keep, None),
        (Finish { reruns: Some(0), ..plain(&Ending::HandOver) }, vec![Submitted], QUEUED, Some(2)),
        (plain(&crash), vec![Failed], Hold::Keep, None),
        (Finish { reruns: Some(0), ..plain(&crash) }, vec![Failed], Hold::Keep, None),
        (Finish { reruns: Some(1), ..plain(&crash) }, vec![Submitted], QUEUED, Some(2)),
    ];
    for (row, (finish, expected, hold, turn)) in rows.into_iter().enumerate() {
        let closing = close(&case.seen(), &finish);
        assert_eq!((states(&closing.entries), closing.hold), (expected, hold), "row {row}");
        assert_eq!(closing.progress.as_ref().map(|it| it.turn), turn, "row {row}");
        assert_eq!(closing.progress.is_some_and(|it| it.timer), finish.timer.is_some());
    }
}

#[test]
fn an_answer_without_a_start_reaches_the_sender_whether_or_not_the_task_was_shown() {
    let metadata = Metadata::new();
    let reply = Ending::Reply("hello".into());
    let refuse = Ending::Refuse(Error::new(ErrorKind::PermissionDenied, "no"));
    for (ending, answer) in [(&reply, Ok(())), (&refuse, Err(ErrorKind::PermissionDenied))] {
        for (listed, started) in [(false, false), (true, false), (true, true)] {
            let mut case = Case::new(Submitted, Some(OURS)).first_turn();
            case.head.listed = listed;
            let closing = close(&case.seen(), &Finish { started, ..finish(ending, &metadata) });
            let direct = crate::follow::direct_answer(&closing.entries[0]);
            let direct = direct.map(|it| it.map(drop).map_err(|error| error.kind()));
            assert_eq!(direct, (!started).then_some(answer));
            assert_eq!(closing.entries[0].is_hidden(), !listed);
        }
    }
}

#[test]
fn a_record_of_format_1_is_read() {
    let json = r#"{"turn":1,"read":1,"artifacts":0,"reruns":0,"crashes":0,"handedOver":true,
        "saved":"7","origin":{"caller":{"subject":"a"},"version":"1.0","extensions":[],
        "outputModes":[],"metadata":{}}}"#;
    let progress = Progress::decode(&Case::running().key, Some(&json.into())).unwrap();
    assert!(progress.is_portable() && progress.handed_over);
    assert_eq!((progress.saved.as_deref(), progress.begins_after), (Some("7"), None));
}
