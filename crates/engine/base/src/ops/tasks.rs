//! Get, list and subscribe (§3.1.3, §3.1.4, §3.1.6).

use std::sync::Arc;

use a2akit_core::{
    Error, EventStream, GetTaskRequest, ListTasksRequest, ListTasksResponse, Result,
    SubscribeToTaskRequest, Task, TaskState,
};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Op, unsupported};
use crate::follow::{Follower, Until, only};
use crate::load::PATIENCE;
use crate::store::Query;

impl Op<'_> {
    pub(super) async fn get(&self, request: GetTaskRequest) -> Result<Task> {
        let loaded = self.engine.load_listed(&self.key(request.id)).await?;
        Ok(loaded.task.into_recent(request.history_length))
    }

    pub(super) async fn list(&self, request: ListTasksRequest) -> Result<ListTasksResponse> {
        let page_size = request.page_size.unwrap_or(50);
        let query = Query {
            tenant: self.context.tenant.clone(),
            owner: self.context.caller.subject.clone(),
            context_id: request.context_id,
            state: Some(request.status).filter(|state| *state != TaskState::Unspecified),
            // Stored timestamps are whole milliseconds, so a finer bound rounds up.
            updated_from: request.status_timestamp_after.map(|after| {
                (after.to_millis() + i64::from(after.to_unix().1 % 1_000_000 > 0)) * 1000
            }),
            unlisted: false,
            below: request.page_token.as_deref().map(read_token).transpose()?,
            limit: page_size as usize,
            artifacts: request.include_artifacts == Some(true),
        };
        let account = self.engine.settings.budget.account(&query.tenant, &query.owner);
        let _turn = account.pace_page().await;
        let page = match request.history_length.and_then(|length| usize::try_from(length).ok()) {
            Some(history) => self.engine.store.list_recent(&query, history).await?,
            None => self.engine.store.list(&query).await?,
        };
        let mut response = ListTasksResponse::default();
        if let Some((head, task)) = page.tasks.last().filter(|_| page.more) {
            response.next_page_token =
                URL_SAFE_NO_PAD.encode(format!("{}/{}", head.updated, task.id));
        }
        response.page_size = page_size;
        response.total_size = page.total.try_into().unwrap_or(i32::MAX);
        for (_, mut task) in page.tasks {
            task.trim_history(request.history_length);
            task.artifacts.retain(|_| query.artifacts);
            response.tasks.push(task);
        }
        Ok(response)
    }

    pub(super) async fn subscribe(&self, request: SubscribeToTaskRequest) -> Result<EventStream> {
        let key = self.key(request.id);
        let watch = self.engine.watch(&key);
        let peeked = self.engine.peek_listed(&key).await?;
        let resume_after = self.context.resume_after;
        let stream = |watch, task: Task, at| {
            Follower::new(self.engine.clone(), watch, at)
                .stream(Arc::new(task.into()), Until::Terminal)
        };
        if let Some(after) = resume_after.filter(|after| (1..peeked.head.sequence).contains(after))
            && let Some((earlier, _charge)) = self.engine.replay(&key, after).await?
        {
            watch.reached(peeked.head.sequence);
            return Ok(stream(watch, earlier.into_recent(None), after));
        }
        let loaded = self.engine.load(&key, peeked, PATIENCE).await?;
        let head = loaded.peeked.head;
        let task = loaded.task.into_recent(None);
        match (head.state.is_terminal(), resume_after) {
            (false, _) => Ok(stream(watch, task, head.sequence)),
            (true, Some(_)) => Ok(only(task, Some(head.sequence))),
            (true, None) => {
                Err(unsupported(format!("task {:?} has already ended as {}", task.id, head.state)))
            }
        }
    }
}

fn read_token(token: &str) -> Result<(i64, String)> {
    let read = || {
        let text = String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let (updated, id) = text.split_once('/')?;
        Some((updated.parse().ok()?, id.to_owned()))
    };
    read().ok_or_else(|| Error::invalid("pageToken", "is not a token that this server gave out"))
}
