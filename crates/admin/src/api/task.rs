//! `GET /api/tasks/{id}`.

use a2akit_core::{Charge, Task};
use a2akit_engine::Cause;
use a2akit_engine::operator::{Change, Moment, Story};
use a2akit_engine::store::{Cursor, Found};
use axum::Json;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::tasks::TaskSummary;
use super::{State, Time};
use crate::Admin;
use crate::access::Visit;
use crate::failure::Result;
use crate::input::Name;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TaskDetail {
    #[serde(flatten)]
    pub(crate) summary: TaskSummary,
    /// The A2A 1.0 task. Null without `admin:content`.
    #[schemars(with = "Option<Value>")]
    pub(crate) task: Option<Task>,
    /// Why an attempt last failed, which its caller was not told. Null without `admin:content`.
    pub(crate) cause: Option<String>,
    /// Its turns, waits and reruns, the oldest first.
    pub(crate) events: Vec<TaskEvent>,
    /// How many events after the first are no longer kept.
    pub(crate) omitted_events: u64,
    /// How often its latest turn has been begun.
    pub(crate) attempts: u32,
    pub(crate) webhooks: Vec<WebhookStatus>,
    #[serde(skip)]
    _charge: Option<Charge>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskEvent {
    pub(crate) time: Time,
    #[serde(flatten)]
    pub(crate) kind: EventKind,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum EventKind {
    /// A turn began to wait for a slot.
    Queued,
    /// A turn began.
    Turn {
        /// `message`, `signal` or `timer`.
        #[schemars(with = "String")]
        cause: Cause,
        /// Above 1, it is a rerun.
        attempt: u32,
    },
    /// A turn left the task waiting.
    Wait {
        state: State,
        /// When its timer runs out.
        until: Option<Time>,
    },
    /// The task ended.
    End { state: State },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WebhookStatus {
    pub(crate) id: String,
    /// Its scheme, host and port. The rest of a URL may be a secret.
    pub(crate) origin: String,
    /// How many entries of the task's log it has yet to go through.
    pub(crate) pending: u64,
    /// How many tries in a row have failed.
    pub(crate) failures: u32,
    /// When it is tried again, if it is failing.
    pub(crate) next_try: Option<Time>,
    /// Why a try last failed. It stays after a later success, and after giving up.
    pub(crate) last_error: Option<String>,
}

impl From<Cursor> for WebhookStatus {
    fn from(Cursor { webhook, behind, failures, due_in, last_error, .. }: Cursor) -> Self {
        let origin = Url::parse(&webhook.config.url).map(|url| url.origin().ascii_serialization());
        Self {
            id: webhook.config.id,
            origin: origin.unwrap_or_default(),
            pending: behind,
            failures,
            next_try: (failures > 0).then(|| Time(Time::now().0 + due_in.as_millis() as i64)),
            last_error,
        }
    }
}

impl From<&Moment> for TaskEvent {
    fn from(&Moment(time, change): &Moment) -> Self {
        let kind = match change {
            Change::Queued => EventKind::Queued,
            Change::Turn(cause, attempt) => EventKind::Turn { cause, attempt },
            Change::Wait(state, timer) => {
                let until = timer.map(|timer| Time(time.saturating_add_unsigned(timer)));
                EventKind::Wait { state: State(state), until }
            }
        };
        Self { time: Time(time), kind }
    }
}

/// A first turn that crashes at once is queued in the task's first millisecond too, but as a rerun.
fn began_in_queue(moments: &[Moment], created: Time) -> bool {
    let is_rerun = matches!(moments.get(1), Some(Moment(_, Change::Turn(_, 2..))));
    moments.first() == Some(&Moment(created.0, Change::Queued)) && !is_rerun
}

/// The story, with the beginning and the end that the task's own times give.
fn events(summary: &TaskSummary, story: &Story) -> Vec<TaskEvent> {
    let mut events = Vec::new();
    if let Some(time) = summary.created.filter(|created| !began_in_queue(&story.moments, *created))
    {
        let kind = EventKind::Turn { cause: Cause::Message, attempt: 1 };
        events.push(TaskEvent { time, kind });
    }
    events.extend(story.moments.iter().map(Into::into));
    if summary.state.0.is_terminal() {
        let kind = EventKind::End { state: summary.state };
        events.push(TaskEvent { time: summary.updated, kind });
    }
    events
}

pub(crate) async fn detail(visit: &Visit, found: &Found) -> Result<TaskDetail> {
    let operator = visit.operator();
    let summary = TaskSummary::from(found);
    let story = operator.story(&found.key).await?;
    let events = events(&summary, &story);
    let attempt_of = |event: &TaskEvent| match event.kind {
        EventKind::Turn { attempt, .. } => Some(attempt),
        _ => None,
    };
    let cursors = visit.store()?.cursors(&found.key).await?;
    let mut detail = TaskDetail {
        summary,
        task: None,
        cause: None,
        attempts: events.iter().rev().find_map(attempt_of).unwrap_or(0),
        events,
        omitted_events: story.omitted,
        webhooks: cursors.into_iter().map(Into::into).collect(),
        _charge: None,
    };
    if visit.may(Admin::CONTENT) {
        visit.record_read(&found.key).await?;
        let content = operator.content(found).await?;
        detail.task = Some(content.task);
        detail.cause = story.cause;
        detail._charge = Some(content.charge);
    }
    Ok(detail)
}

pub(super) async fn get(visit: Visit, Name(id): Name) -> Result<Response> {
    let found = visit.operator().find(&id).await?;
    Ok(Json(&detail(&visit, &found).await?).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_that_crashes_at_once_did_not_begin_in_the_queue() {
        let queued_then =
            |attempt| [Moment(7, Change::Queued), Moment(9, Change::Turn(Cause::Message, attempt))];
        assert!(began_in_queue(&queued_then(1), Time(7)));
        assert!(!began_in_queue(&queued_then(1), Time(6)));
        assert!(!began_in_queue(&queued_then(2), Time(7)));
    }
}
