//! Putting a task together from whatever events an agent sends. It does no I/O.
//!
//! What comes out is well formed: one direct reply, or a task and then its updates.

use std::collections::{HashSet, VecDeque};

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{
    Artifact, ContentSize, Error, ErrorKind, Event, Gathered, Message, Result, Role,
    SendMessageResponse, Task, TaskState, TaskStatus, TaskStatusUpdateEvent, Weight, apply,
};

use super::{answer, mend, reconcile};

/// How many times its size a task may take in memory. Small JSON objects take the most.
const WEIGHT_PER_BYTE: u64 = 8;

pub(super) struct Assembly {
    /// Empty until it is known.
    pub(super) task_id: String,
    pub(super) response: Option<SendMessageResponse>,
    /// The events that the caller has yet to take.
    pub(super) pending: VecDeque<Event>,
    /// The agent's messages since its last other event. They may turn out to be its answer.
    pub(super) said: Vec<Message>,
    /// Whether the last event closed an artifact.
    pub(super) ends_on_whole_artifact: bool,
    /// Whether the task's pause, if it shows one, may still be the one that our message answers.
    pub(super) stale_pause: bool,
    /// The status of that pause, if the stream began with it.
    pub(super) answered_pause: Option<TaskStatus>,
    /// The charge for what is kept, if the stream is read for a turn.
    pub(super) gathered: Option<Gathered>,
    tolerance: Tolerance,
    /// At least the size of what is kept. Replaced artifacts are taken off only at the limit.
    size: u64,
    max_size: u64,
}

impl Assembly {
    pub(super) fn new(task_id: String, tolerance: Tolerance, max_size: usize) -> Self {
        Self {
            task_id,
            response: None,
            pending: VecDeque::new(),
            said: Vec::new(),
            ends_on_whole_artifact: false,
            stale_pause: false,
            answered_pause: None,
            gathered: None,
            tolerance,
            size: 0,
            max_size: max_size as u64,
        }
    }

    pub(super) fn task(&self) -> Option<&Task> {
        self.response.as_ref()?.as_task()
    }

    pub(super) fn state(&self) -> TaskState {
        self.task().map(|task| task.status.state).unwrap_or_default()
    }

    pub(super) fn is_paused(&self) -> bool {
        !self.stale_pause && self.state().is_interrupted()
    }

    /// Whether the agent has said something in messages that nothing has followed.
    pub(super) fn has_spoken(&self) -> bool {
        self.said.iter().any(answer::has_content)
    }

    pub(super) fn accept(&mut self, event: Event) -> Result<()> {
        let weight = event.weight();
        self.check_size(&event, weight)?;
        self.ends_on_whole_artifact = matches!(&event, Event::ArtifactUpdate(it) if it.last_chunk);
        match event {
            Event::Message(message) => self.message(message)?,
            Event::Task(snapshot) => self.snapshot(snapshot)?,
            mut update => {
                self.begin_for(&update)?;
                if let Event::StatusUpdate(update) = &mut update
                    && update.status.state == TaskState::Completed
                    && !self.task().is_some_and(answer::has_artifact)
                {
                    answer::put_before_closing(&mut update.status, &self.said, &self.tolerance);
                }
                self.said.clear();
                self.update(update)?;
            }
        }
        self.stale_pause &= self.state().is_interrupted();
        if let Some(gathered) = &mut self.gathered {
            gathered.add(weight, || self.response.weight() + self.said.weight());
        }
        Ok(())
    }

    /// Whether `event` would complete the task with an answer that may be only in the stored task.
    pub(super) fn would_lack_answer(&self, event: &Event) -> bool {
        if event.state() != Some(TaskState::Completed)
            || self.task().is_some_and(answer::has_artifact)
        {
            return false;
        }
        match event {
            Event::Task(snapshot) => answer::is_missing(snapshot) && !snapshot.id.is_empty(),
            update => update.task_id().is_some_and(|id| !id.is_empty() || !self.task_id.is_empty()),
        }
    }

    /// Accepts the event that completes the task, with what the `stored` task adds to it.
    pub(super) fn complete(&mut self, mut ending: Event, stored: Task) -> Result<()> {
        if answer::has_artifact(&stored) {
            self.tolerance.forgive("artifacts that are only in the stored task")?;
        }
        self.begin_for(&ending)?;
        let mut snapshot = match &ending {
            Event::Task(snapshot) => snapshot.clone(),
            _ => self.task().cloned().unwrap_or_default(),
        };
        snapshot.artifacts = stored.artifacts;
        if stored.history.len() > snapshot.history.len() {
            snapshot.history = stored.history;
        }
        // The store may lag behind the stream, so its status counts only if it has completed too.
        let words = stored.status.message.filter(|_| stored.status.state == TaskState::Completed);
        let Event::StatusUpdate(update) = &mut ending else {
            snapshot.status.message = words;
            return self.accept(snapshot.into());
        };
        update.status.message = update.status.message.take().or(words);
        // The snapshot is our own, so the agent's messages are still the last that it sent.
        let said = std::mem::take(&mut self.said);
        self.accept(snapshot.into())?;
        self.said = said;
        self.accept(ending)
    }

    /// Ends with the messages that have come as the answer, or as a direct reply if there is no task.
    pub(super) fn conclude(&mut self) -> Result<()> {
        let mut said = std::mem::take(&mut self.said);
        let is_agents = |message: &Message| message.role == Role::Agent;
        if said.iter().any(is_agents) && !said.iter().all(is_agents) {
            self.tolerance.forgive("the caller's own message before the reply")?;
            said.retain(is_agents);
        }
        if said.len() > 1 {
            self.tolerance.forgive("an answer in several messages")?;
        }
        let reply = answer::join(&said, true);
        if let Some(SendMessageResponse::Task(task)) = &mut self.response {
            self.tolerance
                .forgive("a stream that ends with its answer, and leaves the task open")?;
            task.status = TaskStatus::new(TaskState::Completed, reply);
            answer::restore_from_history(task, &self.tolerance);
            let ending =
                TaskStatusUpdateEvent::new(&task.id, &task.context_id, task.status.clone());
            self.pending.push_back(ending.into());
        } else if let Some(mut reply) = reply {
            mend::reply(&mut reply, &self.tolerance)?;
            if reply.parts.is_empty() {
                self.tolerance.forgive("a reply with no parts")?;
            }
            self.response = Some(reply.clone().into());
            self.pending.push_back(reply.into());
        }
        Ok(())
    }

    fn message(&mut self, mut message: Message) -> Result<()> {
        mend::message(&mut message, &self.tolerance)?;
        if self.response.is_none() {
            self.said.push(message);
        } else if message.role == Role::User {
            self.update(message.into())?;
        } else {
            self.said.push(message.clone());
            self.report_progress(message)?;
        }
        Ok(())
    }

    /// Passes on a message that came among a task's events as a status of that task.
    fn report_progress(&mut self, message: Message) -> Result<()> {
        self.tolerance.forgive("a message among a task's events")?;
        let Some(task) = self.task().filter(|_| answer::has_content(&message)) else {
            return Ok(());
        };
        let state = if self.stale_pause { TaskState::Working } else { task.status.state };
        let status = TaskStatus::new(state, Some(message));
        self.update(TaskStatusUpdateEvent::new(&task.id, &task.context_id, status).into())
    }

    fn snapshot(&mut self, mut now: Task) -> Result<()> {
        let Some(SendMessageResponse::Task(seen)) = &mut self.response else {
            return self.begin(now);
        };
        // Some agents end with a task that has only its status.
        if now.artifacts.is_empty() {
            now.artifacts.clone_from(&seen.artifacts);
        } else if now.history.is_empty() && now.status.state == TaskState::Completed {
            keep_earlier_artifacts(seen, &mut now);
        }
        if now.history.is_empty() {
            now.history.clone_from(&seen.history);
        }
        if now.context_id.is_empty() {
            now.context_id.clone_from(&seen.context_id);
        }
        let state = now.status.state;
        if answer::is_missing(&now)
            && (state == TaskState::Completed || state.is_interrupted())
            && !self.said.is_empty()
        {
            now.status.message = answer::join(&self.said, true);
        } else if !answer::has_artifact(&now) {
            answer::put_before_closing(&mut now.status, &self.said, &self.tolerance);
        }
        mend::task(&mut now, &self.task_id, &self.tolerance)?;
        let missed = reconcile::missed(seen, &now);
        self.stale_pause &= missed.is_empty() && seen.history == now.history;
        *seen = now;
        self.said.clear();
        self.pending.extend(missed);
        Ok(())
    }

    fn begin(&mut self, mut task: Task) -> Result<()> {
        let said = std::mem::take(&mut self.said);
        if !said.is_empty() {
            self.tolerance.forgive("a message among a task's events")?;
        }
        for message in said {
            if task.history.iter().all(|known| known.message_id != message.message_id) {
                task.history.push(message);
            }
        }
        mend::task(&mut task, &self.task_id, &self.tolerance)?;
        // Some agents begin a new task for the answer to a question.
        self.stale_pause &= task.id == self.task_id;
        if self.stale_pause && task.status.state.is_interrupted() {
            self.answered_pause = Some(task.status.clone());
        }
        self.task_id.clone_from(&task.id);
        self.response = Some(task.clone().into());
        self.pending.push_back(task.into());
        Ok(())
    }

    /// Some servers begin with an update, though §3.1.2 asks for the task.
    fn begin_for(&mut self, update: &Event) -> Result<()> {
        let (id, context_id) = match update {
            _ if self.response.is_some() => return Ok(()),
            Event::StatusUpdate(update) => (&update.task_id, &update.context_id),
            Event::ArtifactUpdate(update) => (&update.task_id, &update.context_id),
            _ => return Ok(()),
        };
        self.tolerance.forgive("a stream that begins with an update, and not with its task")?;
        self.begin(Task::new(id, context_id, TaskStatus::new(TaskState::Submitted, None)))
    }

    fn update(&mut self, mut event: Event) -> Result<()> {
        let Some(SendMessageResponse::Task(task)) = &mut self.response else { return Ok(()) };
        mend::update(&mut event, task, &self.tolerance)?;
        apply(task, &event).map_err(|illegal| {
            Error::new(ErrorKind::InvalidAgentResponse, format!("on a stream, {illegal}"))
        })?;
        if let Event::StatusUpdate(update) = &mut event {
            // Some servers have the status message in their history already.
            if let [.., before, last] = task.history.as_slice()
                && before == last
            {
                task.history.pop();
            }
            answer::restore_from_history(task, &self.tolerance);
            update.status.message.clone_from(&task.status.message);
            self.stale_pause = false;
        }
        self.pending.push_back(event);
        Ok(())
    }

    fn check_size(&mut self, event: &Event, weight: u64) -> Result<()> {
        let added = counted(event.content_size(), weight);
        // A snapshot takes the place of what was kept.
        let is_snapshot = matches!(event, Event::Task(_));
        self.size = if is_snapshot { self.size.max(added) } else { self.size + added };
        if self.size > self.max_size && !is_snapshot {
            self.size = self.kept_size() + added;
        }
        if self.size > self.max_size {
            let problem = format!("the agent has streamed more than {} bytes", self.max_size);
            return Err(Error::new(ErrorKind::TooLarge, problem));
        }
        Ok(())
    }

    fn kept_size(&self) -> u64 {
        let task = self.task().map_or(0, |task| {
            counted(task.history.content_size() + task.artifacts.content_size(), task.weight())
        });
        task.max(counted(self.said.content_size(), self.said.weight()))
    }
}

/// An ending may bring only its own artifacts. Those that were streamed stay, unless it has their
/// content under another id.
fn keep_earlier_artifacts(seen: &Task, ending: &mut Task) {
    let ids: HashSet<_> = ending.artifacts.iter().map(|it| &it.artifact_id).collect();
    let text: String = ending.artifacts.iter().map(Artifact::text).collect();
    let is_repeated =
        |earlier: &Artifact| match earlier.parts.iter().all(|part| part.as_text().is_some()) {
            true => text.contains(earlier.text().trim()),
            false => ending.artifacts.iter().any(|it| it.parts == earlier.parts),
        };
    let is_left_out = |it: &&Artifact| !ids.contains(&it.artifact_id) && !is_repeated(it);
    let earlier: Vec<_> = seen.artifacts.iter().filter(is_left_out).cloned().collect();
    ending.artifacts.splice(..0, earlier);
}

fn counted(content_size: u64, weight: u64) -> u64 {
    content_size.max(weight / WEIGHT_PER_BYTE)
}
