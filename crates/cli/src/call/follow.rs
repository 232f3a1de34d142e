//! Following a stream to its end, and printing its events as they come.

use a2akit::{
    Artifact, Event, SendMessageResponse, Task, TaskState, TaskStatus, TaskStatusUpdateEvent,
    TaskStream,
};

use super::Session;
use super::shown::Shown;

/// What is known of a stream before its first event.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start<'a> {
    /// Whether our message answers a question, so that a pause in the first event is an old one.
    pub(crate) answering: bool,
    /// In a chat, the artifacts that earlier turns have printed. A chat says the ids once a turn.
    pub(crate) chat: Option<&'a [Artifact]>,
}

impl Session {
    /// Reads a stream until its task ends or pauses, printing each event under `--stream`.
    pub(crate) async fn follow(
        &mut self,
        mut stream: TaskStream,
        start: Start<'_>,
    ) -> anyhow::Result<SendMessageResponse> {
        self.shown = Shown::default();
        let mut count = 0u64;
        let mut state = TaskState::Unspecified;
        while let Some(event) = self.terminal.waiting(stream.next()).await.transpose()? {
            count += 1;
            if self.waiting_for.is_none() {
                self.waiting_for = stream.task().map(|task| task.id.clone());
            }
            let before = state;
            state = event.state().unwrap_or(before);
            let is_old = start.answering && count == 1 && !state.is_terminal();
            let rests = state.is_terminal() || state.is_interrupted();
            let ended = event.status().is_some() && rests && !is_old;
            if let Some(status) = event.status() {
                self.terminal.progress(status);
            }
            if self.options.stream {
                self.show(&event, |session| match &event {
                    Event::Task(task) => session.snapshot(task, start, is_old, ended),
                    Event::StatusUpdate(update) if ended => session.ending(update),
                    Event::StatusUpdate(update) => {
                        session.progress(&update.status, state != before && start.chat.is_none());
                    }
                    Event::ArtifactUpdate(update) => {
                        session.artifact(&update.artifact, update.append)
                    }
                    Event::Message(message) => session.reply(message),
                    _ => {}
                });
            }
            match (event, stream.task()) {
                (Event::Message(reply), None) => return Ok(reply.into()),
                (_, Some(task)) if ended => {
                    self.waiting_for = None;
                    return Ok(task.clone().into());
                }
                _ => {}
            }
        }
        self.waiting_for = None;
        let task = stream.task().ok_or_else(|| anyhow::anyhow!("the agent sent nothing"))?;
        if self.options.stream {
            // The last thing printed must hold the ids and the state.
            let last = TaskStatusUpdateEvent::new(&task.id, &task.context_id, task.status.clone());
            self.show(&Event::from(last.clone()), |session| {
                // What looked like the old pause was all that came, so it was a new one.
                if count == 1 {
                    session.artifacts(task, start);
                }
                session.ending(&last);
            });
        }
        Ok(task.clone().into())
    }

    /// `is_old` says that it is the task as our message found it, which has been seen before.
    fn snapshot(&mut self, task: &Task, start: Start<'_>, is_old: bool, ended: bool) {
        match start.chat {
            None if is_old => self.ids(&task.id, &task.context_id, &task.status),
            None => self.task(task, false),
            Some(_) if is_old => {}
            Some(_) => {
                self.artifacts(task, start);
                let status = task.status.clone();
                match ended {
                    true => {
                        self.ending(&TaskStatusUpdateEvent::new(&task.id, &task.context_id, status))
                    }
                    false => self.progress(&status, false),
                }
            }
        }
    }

    fn artifacts(&mut self, task: &Task, start: Start<'_>) {
        let printed = start.chat.unwrap_or_default();
        for artifact in task.artifacts.iter().filter(|it| !printed.contains(it)) {
            self.artifact(artifact, false);
        }
    }

    fn progress(&mut self, status: &TaskStatus, with_state: bool) {
        if self.options.quiet {
            return;
        }
        if with_state {
            self.state(status);
        }
        if let Some(message) = &status.message {
            self.progress_message(message);
        }
    }

    /// It says the ids again, for a reader of the tail.
    fn ending(&mut self, update: &TaskStatusUpdateEvent) {
        self.status_message(&update.status);
        self.ids(&update.task_id, &update.context_id, &update.status);
    }
}
