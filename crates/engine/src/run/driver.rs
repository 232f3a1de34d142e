//! Drives an executor through a task's turns, within its time and apart from any connection.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Event, Message, TaskState};
use futures_util::FutureExt;
use tracing::Instrument;

use super::writer::After;
use super::{Mailbox, Origin, Progress, Ticket, Writer};
use crate::access::Denied;
use crate::engine::Shared;
use crate::executor::Ending;
use crate::{Agent, ExecutorError, Outcome, Request, Turn, TurnScope};

/// A turn that is ready to run, and the turns that follow it without a pause.
pub(crate) struct Run {
    pub(crate) engine: Arc<Shared>,
    pub(crate) agent: Agent,
    pub(crate) origin: Arc<Origin>,
    /// The log entry with the turn's message.
    pub(crate) entry: Arc<Event>,
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) writer: Writer,
    pub(crate) ticket: Ticket,
}

impl Run {
    pub(crate) fn spawn(self) {
        tokio::spawn(self.counted());
    }

    /// Runs the turn here until it first waits, and only then in a task of its own. So a quick
    /// turn is answered with no trip through the scheduler.
    pub(crate) fn begin(self) {
        let mut run = self.counted();
        if run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(run);
        }
    }

    /// Every running task holds this future, so it borrows where a move would store a copy.
    fn counted(mut self) -> Pin<Box<impl Future<Output = ()>>> {
        let span = tracing::info_span!(
            "turn",
            task_id = self.mailbox.key.id(),
            context_id = self.mailbox.context_id
        );
        let counted = self.engine.turns.token();
        let run = async move {
            while let After::NextTurn(progress) = self.turn().await
                && self.prepare_next(*progress)
            {}
            drop((self, counted));
        };
        Box::pin(run.instrument(span))
    }

    async fn turn(&mut self) -> After {
        let request = self.request();
        let Self { engine, agent, mailbox, writer, ticket, .. } = self;
        tokio::join!(biased; execute(engine, agent, mailbox, ticket, request), writer.run(mailbox))
            .1
    }

    fn request(&self) -> Box<Request> {
        let progress = self.mailbox.progress();
        Box::new(Request {
            task: (self.writer.head.sequence > 0).then(|| self.writer.task.clone()),
            entry: self.entry.clone(),
            agent: self.agent.clone(),
            origin: self.origin.clone(),
            saved: progress.saved_value(),
            attempt: progress.reruns + 1,
            scope: TurnScope { mailbox: self.mailbox.clone(), deadline: None },
            store: self.engine.store.clone(),
        })
    }

    /// Gives the first unread message a turn. False if there is none.
    fn prepare_next(&mut self, progress: Progress) -> bool {
        let mut unread = self.mailbox.unread();
        let Some(next) = unread.pop_front() else { return false };
        let Self { engine, writer, mailbox, .. } = self;
        *mailbox =
            Mailbox::new(engine, mailbox.key.clone(), &writer.task, writer.head.bytes, progress);
        mailbox.deliver(unread);
        self.entry = next;
        true
    }
}

/// Runs the executor once, and leaves an ending in the mailbox unless the turn was stopped.
async fn execute(
    engine: &Shared,
    agent: &Agent,
    mailbox: &Arc<Mailbox>,
    ticket: &mut Ticket,
    mut request: Box<Request>,
) {
    if ticket.is_queued() {
        if mailbox.set_status(TaskState::Submitted, None).await.is_err() {
            return mailbox.end(internal("The task could not be queued."), true);
        }
        tokio::select! {
            () = ticket.wait() => {}
            _ = mailbox.stopped() => return,
            () = engine.stopped.cancelled() => return mailbox.end(Ending::HandOver, false),
        }
    }
    let timeout = agent.0.timeout;
    request.scope.deadline = timeout.and_then(|it| std::time::Instant::now().checked_add(it));
    let turn = async { agent.0.executor.execute(*request, Turn(mailbox.clone())).await };
    let mut turn = pin!(AssertUnwindSafe(turn).catch_unwind());
    let timed_out = async {
        tokio::time::sleep(timeout.unwrap_or(Duration::MAX)).await;
        format!("The task ran past its time limit of {:?}.", timeout.unwrap_or_default())
    };
    tokio::select! {
        biased;
        result = &mut turn => {
            let result = result.unwrap_or_else(|_| Err("the executor panicked".into()));
            match result.and_then(checked) {
                Ok(ending) => mailbox.end(ending, false),
                Err(error) => mailbox.end(failure(&error, mailbox), true),
            }
            return;
        }
        _ = mailbox.stopped() => {}
        reason = timed_out => mailbox.end(Ending::Refuse(Error::new(ErrorKind::Timeout, reason)), true),
        () = engine.stopped.cancelled() => {
            return mailbox.end(Ending::HandOver, agent.0.reruns.is_none());
        }
    }
    _ = tokio::time::timeout(engine.settings.cancel_grace, turn).await;
}

fn checked(Outcome(ending): Outcome) -> crate::Result<Ending> {
    if let Ending::Reply(message) | Ending::Status(_, Some(message)) = &ending {
        Message::validate(message)?;
    }
    Ok(ending)
}

/// The client learns that the agent failed, and of a limit that it ran into, but nothing else.
fn failure(error: &ExecutorError, mailbox: &Mailbox) -> Ending {
    if let Some(Denied(refusal)) = error.downcast_ref() {
        return Ending::Refuse(refusal.clone());
    }
    if !mailbox.is_stopped() {
        tracing::warn!(%error, "the executor failed");
    }
    match error.downcast_ref::<Error>() {
        Some(limit) if limit.kind() == ErrorKind::TooLarge => internal(limit.message()),
        _ => internal("The agent failed with an internal error."),
    }
}

fn internal(reason: &str) -> Ending {
    Ending::Refuse(Error::new(ErrorKind::Internal, reason))
}
