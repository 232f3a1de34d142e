//! Drives an executor through a task's turns, within its time and apart from any connection.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use a2akit_core::{Charge, Error, ErrorKind, Event, Message, Role, Task};
use futures_util::FutureExt;
use tracing::Instrument;

use super::writer::{After, Rules, Writer};
use super::{Inputs, Mailbox, Origin, Slot, run_cancel_hook};
use crate::executor::Refusal;
use crate::pause::{self, Pause};
use crate::shared::Shared;
use crate::store::{Entry, TaskKey};
use crate::task::{Cause, Ending, Progress};
use crate::{Agent, ExecutorError, Observation, Outcome, Request, Turn, TurnScope};

/// A slot on one task: for a turn, and for those that follow it without a wait.
pub(super) struct Run {
    pub(super) engine: Arc<Shared>,
    pub(super) agent: Agent,
    pub(super) writer: Writer,
    pub(super) _slot: Slot,
}

/// What makes one turn differ from the next.
pub(super) struct TurnPlan {
    pub(super) origin: Arc<Origin>,
    pub(super) progress: Progress,
    pub(super) inputs: Inputs,
    pub(super) charge: Charge,
}

impl Run {
    pub(super) fn spawn(self, plan: TurnPlan) {
        tokio::spawn(self.into_future(plan));
    }

    /// Runs the turn here until it first waits, and only then in a task of its own. So a quick
    /// turn is answered with no trip through the scheduler.
    pub(super) fn begin_here(self, plan: TurnPlan) {
        let mut run = self.into_future(plan);
        if run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(run);
        }
    }

    fn into_future(mut self, plan: TurnPlan) -> Pin<Box<impl Future<Output = ()>>> {
        let span = tracing::info_span!(
            "turn",
            tenant = self.writer.key().logged_tenant(),
            caller = self.writer.key().logged_caller(),
            task_id = self.writer.key().id(),
            context_id = self.writer.context_id()
        );
        let counted = self.engine.turns.token();
        let mut next = Some(Box::new(plan));
        let run = async move {
            while let Some(plan) = next {
                next = self.turn(plan).await;
            }
            // The slot is free before the turn stops being counted.
            drop(self);
            drop(counted);
        };
        Box::pin(run.instrument(span))
    }

    /// Runs one turn. Every turn starts here, whatever caused it. Returns the one that follows.
    async fn turn(&mut self, plan: Box<TurnPlan>) -> Option<Box<TurnPlan>> {
        let Self { engine, agent, writer, .. } = self;
        let origin = plan.origin.clone();
        let task = writer.stored_task();
        let (mailbox, request) = plan.open(engine, agent, writer.key(), task);
        mailbox.count_bytes(writer.task_bytes());
        if request.attempt > 1 {
            let rerun = Observation::TurnRerun { task: writer.key(), attempt: request.attempt };
            engine.settings.report(rerun);
        }
        let rules = Rules { origin: &origin, agent };
        let executing = execute(engine, agent, &mailbox, request);
        let ((), after) = tokio::join!(biased; executing, writer.run(&mailbox, rules));
        match after {
            After::NextTurn(progress) => return Some(self.next_plan(&mailbox, *progress)),
            After::Done => {}
            After::CanceledUnseen => {
                let watch = writer.watch().clone();
                let context_id = mailbox.context_id.clone();
                run_cancel_hook(
                    engine,
                    agent.clone(),
                    watch,
                    origin,
                    context_id,
                    mailbox.progress(),
                );
            }
        }
        mailbox.close();
        None
    }

    /// The turn of a timer, or of the oldest unread input, which runs as the call that sent it.
    fn next_plan(&self, mailbox: &Mailbox, progress: Progress) -> Box<TurnPlan> {
        let (mut unread, charge) = mailbox.take_leftovers();
        let own = unread.pop_front_if(|_| progress.cause != Cause::Timer).map(|input| input.entry);
        let call = progress.call.as_ref();
        let sent_here = call
            .filter(|_| progress.cause == Cause::Message)
            .and_then(|call| self.writer.watch().take_sender(call.id));
        let restore = || Arc::new(Origin::restore(charge.account(), self.writer.key(), call));
        let origin = sent_here.unwrap_or_else(restore);
        Box::new(TurnPlan { origin, progress, inputs: Inputs { own, unread }, charge })
    }
}

impl TurnPlan {
    /// Makes what the executor is given. A task that is not stored yet is in the turn's input.
    pub(super) fn open(
        self,
        engine: &Shared,
        agent: &Agent,
        key: &TaskKey,
        task: Option<Arc<Task>>,
    ) -> (Arc<Mailbox>, Box<Request>) {
        let Self { origin, progress, inputs, charge } = self;
        let own = inputs.own.as_ref();
        let signal = own.and_then(|entry| entry.signal()).map(|(_, json)| json.to_owned());
        let event = match own {
            Some(entry) if signal.is_none() => entry.event.clone(),
            _ => Arc::new(last_message(task.as_deref()).into()),
        };
        let blank = Task::default();
        let current = match (&task, &*event) {
            (Some(task), _) => task,
            (None, Event::Task(task)) => task,
            (None, _) => &blank,
        };
        let saved = progress.saved.clone();
        let saved_by_name = progress.saved_by_name.clone();
        let (cause, attempt) = (progress.cause, progress.reruns + 1);
        let input_weight = own.map_or(0, Entry::weight);
        let mailbox =
            Mailbox::new(engine, key.clone(), current, progress, charge, input_weight, &origin);
        mailbox.deliver(inputs.unread);
        let request = Request {
            event,
            task,
            agent: agent.clone(),
            origin,
            cause,
            signal,
            saved,
            saved_by_name,
            attempt,
            scope: TurnScope { mailbox: mailbox.clone(), deadline: None },
            store: engine.store.clone(),
        };
        (mailbox, Box::new(request))
    }
}

fn last_message(task: Option<&Task>) -> Message {
    let mut history = task.into_iter().flat_map(|task| &task.history);
    history.rfind(|message| message.role == Role::User).cloned().unwrap_or_default()
}

/// Runs the executor once, and leaves an ending in the mailbox unless the turn was stopped.
async fn execute(
    engine: &Shared,
    agent: &Agent,
    mailbox: &Arc<Mailbox>,
    mut request: Box<Request>,
) {
    let timeout = agent.0.timeout;
    request.scope.deadline = timeout.and_then(|it| std::time::Instant::now().checked_add(it));
    let turn = async {
        request.remember_skill()?;
        let earlier = Pause::before(&request);
        let result = agent.0.executor.execute(*request, Turn(mailbox.clone())).await;
        pause::settle(result, earlier, mailbox)
    };
    let mut turn = pin!(AssertUnwindSafe(turn).catch_unwind());
    let timed_out = async {
        tokio::time::sleep(timeout.unwrap_or(Duration::MAX)).await;
        format!("The task ran past its time limit of {:?}.", timeout.unwrap_or_default())
    };
    tokio::select! {
        biased;
        result = &mut turn => {
            let result = result.unwrap_or_else(|panic| Err(ExecutorError::of_panic(&*panic)));
            match result.and_then(|outcome| checked(outcome, mailbox)) {
                // Its task fails, so its remote work must stop.
                Ok(crash @ Outcome { ending: Ending::Crash(_), .. })
                    if !mailbox.progress().may_rerun_after_crash(agent.0.reruns) =>
                {
                    mailbox.cut_short(crash);
                }
                Ok(outcome) => mailbox.end(outcome),
                Err(error) => mailbox.cut_short(failure(&error, agent, mailbox)),
            }
            return;
        }
        _ = mailbox.stopped() => {}
        reason = timed_out => {
            mailbox.cut_short(Ending::Refuse(Error::new(ErrorKind::Timeout, reason)).into_outcome());
        }
        () = engine.stopped.cancelled() => {
            // A turn that will run again is not over, so its remote work must go on.
            return match agent.0.reruns {
                Some(_) => mailbox.end(Ending::HandOver.into_outcome()),
                None => mailbox.cut_short(Ending::HandOver.into_outcome()),
            };
        }
    }
    _ = tokio::time::timeout(engine.settings.cancel_grace, turn).await;
}

fn checked(outcome: Outcome, mailbox: &Mailbox) -> crate::Result<Outcome> {
    if let Ending::Reply(message) | Ending::Status(_, Some(message)) | Ending::Crash(message) =
        &outcome.ending
    {
        message.validate()?;
        mailbox.check_last_message(message)?;
    }
    a2akit_core::validate_metadata(&outcome.metadata)?;
    Ok(outcome)
}

/// The client learns that the agent failed, and of a limit that it ran into, but nothing else.
fn failure(error: &ExecutorError, agent: &Agent, mailbox: &Mailbox) -> Outcome {
    if let Some(Refusal(refusal)) = error.find() {
        return Ending::Refuse(refusal.clone()).into_outcome();
    }
    if !mailbox.is_stopped() {
        let key = &mailbox.key;
        let (tenant, caller) = (key.logged_tenant(), key.logged_caller());
        tracing::warn!(tenant, caller, task_id = key.id(), %error, "the executor failed");
    }
    let reason = match error.find::<Error>() {
        Some(limit) if limit.kind() == ErrorKind::TooLarge => limit.message().into(),
        _ if agent.0.reveals_errors => format!("The agent failed: {error}"),
        _ => "The agent failed with an internal error.".into(),
    };
    Ending::Refuse(Error::new(ErrorKind::Internal, reason)).into_outcome().with_private_cause(error)
}
