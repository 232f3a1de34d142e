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
use super::{Mailbox, Origin, Ticket, Writer};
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

    fn counted(self) -> Pin<Box<impl Future<Output = ()>>> {
        let span = tracing::info_span!(
            "turn",
            task_id = self.mailbox.key.id(),
            context_id = self.mailbox.context_id
        );
        let turns = self.engine.turns.token();
        let run = async move {
            let _counted = turns;
            self.drive().await;
        };
        Box::pin(run.instrument(span))
    }

    async fn drive(self) {
        let Self { engine, agent, origin, mut entry, mut mailbox, mut writer, mut ticket } = self;
        loop {
            let progress = mailbox.progress();
            let request = Request {
                task: (writer.head.sequence > 0).then(|| writer.task.clone()),
                entry,
                agent: agent.clone(),
                origin: origin.clone(),
                saved: progress.saved_value(),
                attempt: progress.reruns + 1,
                scope: TurnScope { mailbox: mailbox.clone(), deadline: None },
                store: engine.store.clone(),
            };
            let execute = execute(&engine, &agent, &mailbox, &mut ticket, request);
            let ((), after) = tokio::join!(biased; execute, writer.run(&mailbox));

            let mut unread = mailbox.unread();
            let (After::NextTurn(progress), Some(next)) = (after, unread.pop_front()) else {
                return;
            };
            let key = mailbox.key.clone();
            (entry, mailbox) =
                (next, Mailbox::new(&engine, key, &writer.task, writer.head.bytes, *progress));
            mailbox.deliver(unread);
        }
    }
}

/// Runs the executor once, and leaves an ending in the mailbox unless the turn was stopped.
async fn execute(
    engine: &Shared,
    agent: &Agent,
    mailbox: &Arc<Mailbox>,
    ticket: &mut Ticket,
    mut request: Request,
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
    let turn = async { agent.0.executor.execute(request, Turn(mailbox.clone())).await };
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
