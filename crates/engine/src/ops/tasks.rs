//! Get, list, cancel and subscribe (§3.1.3 to §3.1.6).

use std::sync::Arc;

use a2akit_core::*;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Op, unsupported};
use crate::follow::{Follower, READ_BATCH, Until, only};
use crate::run::{Mailbox, Origin, Progress, status_entry};
use crate::store::*;
use crate::{Request, TurnScope};

impl Op<'_> {
    pub(super) async fn get(&self, request: GetTaskRequest) -> Result<Task> {
        let mut task = self.engine.load(&self.key(request.id)).await?.task;
        task.trim_history(request.history_length);
        Ok(task)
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
        let page = self.engine.store.list(&query).await?;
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

    pub(super) async fn cancel(self, request: CancelTaskRequest) -> Result<Task> {
        let key = self.key(request.id);
        let watch = self.engine.watch(&key);
        let mut stored = self.engine.load(&key).await?;
        let mut was_paused = false;
        while !stored.head.state.is_terminal() {
            // The guard makes sure of who must be told: a running turn, or the executor's hook.
            let Head { sequence: at, messages, lease, .. } = stored.head;
            let guard =
                if lease.is_some() { Guard::Running { messages } } else { Guard::Paused { at } };
            let entry =
                status_entry(key.id(), &stored.task.context_id, TaskState::Canceled, None, None);
            let commit = Commit::new(key.clone(), guard, Hold::Keep, vec![entry]);
            // In a task of its own: a dropped connection must not leave a stored cancel untold.
            let (engine, watch) = (self.engine.clone(), watch.clone());
            let told = tokio::spawn(async move { engine.commit_and_publish(&watch, commit).await });
            match told.await.map_err(|_| crate::engine::shutting_down())? {
                Ok(_) => was_paused = lease.is_none(),
                Err(CommitError::Refused(_)) => {}
                Err(CommitError::Failed(error)) => return Err(error),
            }
            stored = self.engine.load(&key).await?;
        }
        if was_paused {
            self.tell_executor(key, &stored, request.metadata);
        }
        match stored.head.state {
            TaskState::Canceled => Ok(stored.task),
            state => {
                let problem = format!("task {:?} has already ended as {state}", stored.task.id);
                Err(Error::new(ErrorKind::TaskNotCancelable, problem))
            }
        }
    }

    /// Runs the executor's `canceled` hook in the background.
    fn tell_executor(self, key: TaskKey, stored: &Stored, metadata: Metadata) {
        let progress = Progress::decode(stored.progress.as_ref());
        let asked = stored.task.history.iter().rfind(|message| message.role == Role::User);
        let request = Request {
            entry: Arc::new(asked.cloned().unwrap_or_default().into()),
            task: Some(stored.task.clone()),
            agent: self.agent.clone(),
            origin: Arc::new(Origin { context: self.context, output_modes: Vec::new(), metadata }),
            saved: progress.saved_value(),
            attempt: 1,
            scope: TurnScope {
                mailbox: Mailbox::new(self.engine, key, &stored.task, 0, progress),
                deadline: None,
            },
            store: self.engine.store.clone(),
        };
        let (executor, grace) = (self.agent.0.executor.clone(), self.engine.settings.cancel_grace);
        self.engine.turns.spawn(async move {
            let mailbox = request.scope.mailbox.clone();
            _ = tokio::time::timeout(grace, executor.canceled(request)).await;
            mailbox.stop(unsupported("the task was canceled".into()), false);
        });
    }

    pub(super) async fn subscribe(&self, request: SubscribeToTaskRequest) -> Result<EventStream> {
        let key = self.key(request.id);
        let watch = self.engine.watch(&key);
        let Stored { head, mut task, .. } = self.engine.load(&key).await?;
        let mut at = head.sequence;
        let resume = self.context.resume_after.filter(|after| (1..=head.sequence).contains(after));
        if let Some(after) = resume
            && after < head.sequence
            && let Some(earlier) = self.replay(&key, after).await?
        {
            (task, at) = (earlier, after);
            watch.publish(head.sequence, Vec::new());
        } else if head.state.is_terminal() {
            return match self.context.resume_after {
                Some(_) => Ok(only(task, Some(at))),
                None => Err(unsupported(format!(
                    "task {:?} has already ended as {}",
                    task.id, head.state
                ))),
            };
        }
        Ok(Follower::new(self.engine.clone(), watch, at)
            .stream(Arc::new(task.into()), Until::Terminal))
    }

    /// The task as it was at `sequence`, if its log is still there.
    async fn replay(&self, key: &TaskKey, sequence: u64) -> Result<Option<Task>> {
        let (mut task, mut at) = (Task::default(), 0);
        while at < sequence {
            let limit = READ_BATCH.min((sequence - at) as usize);
            let entries = self.engine.store.read(key, at, limit).await?;
            let Some(entries) = entries.filter(|entries| !entries.is_empty()) else {
                return Ok(None);
            };
            at += entries.len() as u64;
            task = fold(task, &entries);
        }
        Ok(Some(task))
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
