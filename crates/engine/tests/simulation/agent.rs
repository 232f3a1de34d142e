//! The executor. It follows each turn's [`Plan`], and notes in the record what it was given.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, async_trait};
use a2akit_engine::{Cause, Executor, Outcome, Request, Result, Turn, Work};
use futures_util::FutureExt;

use crate::callers::{MESSAGE_HEADER, Stamp, subject};
use crate::plan::{Ending, FINISHED, Plan, REFUSAL, chunk_text, task_number};
use crate::process::Process;
use crate::record::Attempt;
use crate::world::{World, planned_panic, sleep};

pub(crate) struct Scripted {
    pub(crate) world: Arc<World>,
    pub(crate) process: Arc<Process>,
}

#[async_trait]
impl Executor for Scripted {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        self.process.halt_if_dead().await;
        let finished: Vec<String> = request.saved()?.unwrap_or_default();
        let label = label(&request, &finished)?;
        self.check_context(&request, &label);
        let attempt = self.begin(&request, &label);
        let outcome = self.process.while_alive(self.follow(&label, finished, turn)).await;
        drop(attempt);
        self.process.halt_if_dead().await;
        outcome.expect("the process is alive")
    }

    async fn canceled(&self, request: Request) {
        self.process.halt_if_dead().await;
        let task = self.world.record.lock().numbers[request.key()];
        self.world.tell(format_args!("{} runs the hook of t{task}", self.process));
        self.world.record.lock().task(task).hooks += 1;
    }
}

impl Scripted {
    /// `finished` holds the labels of the task's earlier turns.
    async fn follow(&self, label: &str, mut finished: Vec<String>, turn: Turn) -> Result<Outcome> {
        let plan = Plan::of(&self.world, label);
        let mut last_words = format!("{FINISHED}{label}");
        match plan.ending {
            Ending::Reply => return Ok(turn.reply(last_words)),
            Ending::Refuse => return Ok(turn.refuse(Error::new(ErrorKind::InvalidParams, REFUSAL))),
            _ => {}
        }
        let work = turn.start().await?;
        tokio::select! {
            biased;
            () = work.canceled() => {
                self.world.tell(format_args!("{}: {label} is told to stop", self.process));
                return Err("told to stop".into());
            }
            written = write_chunks(&work, label, plan) => written?,
        }
        match plan.ending {
            Ending::Error => return Err("a planned error".into()),
            Ending::Panic => planned_panic(),
            _ => {}
        }

        // Nothing waits from here on, so all of it is one commit.
        if plan.reads_inbox
            && let Some(message) = work.next_message().now_or_never()
        {
            last_words = format!("{FINISHED}{} {label}", message?.message_id);
        }
        finished.push(label.into());
        work.save(&finished)?;
        let outcome = match plan.ending {
            Ending::Ask { .. } => work.ask(last_words),
            Ending::Wait { .. } => work.wait_with(last_words),
            _ => work.complete_with(last_words),
        };
        Ok(plan.timer().map(Duration::from_millis).into_iter().fold(outcome, Outcome::wake_after))
    }

    /// Every part of the context must be of the call that sent this turn's message. Headers and host
    /// values are never stored, so they may also be missing.
    fn check_context(&self, request: &Request, label: &str) {
        let context = request.context();
        let header = context.headers.get(MESSAGE_HEADER).and_then(|value| value.to_str().ok());
        let stamp = context.values.get::<Stamp>().map(|stamp| stamp.0.as_str());
        let metadata = request.metadata().get(MESSAGE_HEADER).and_then(|value| value.as_str());
        let mut is_own = request.caller().subject == subject(task_number(label))
            && [header, stamp].iter().flatten().all(|id| *id == label);
        if request.cause() == Cause::Message {
            is_own &= request.caller().scopes == [label] && metadata == Some(label);
        }
        if !is_own {
            let given = (request.caller(), header, stamp, metadata);
            self.world.violation(format!("context: {label} ran as another call: {given:?}"));
        }
    }

    fn begin(&self, request: &Request, label: &str) -> Running<'_> {
        let woken = match request.cause() {
            Cause::Message => "",
            Cause::Timer => ", which is woken by its timer",
            _ => ", which is woken by a signal",
        };
        let (process, number) = (&self.process, request.attempt());
        self.world.tell(format_args!("{process} begins attempt {number} of {label}{woken}"));

        let task = task_number(label);
        let mut record = self.world.record.lock();
        let attempts = &mut record.task(task).attempts;
        attempts.push(Attempt { label: label.into(), began: self.world.now(), stopped: None });
        Running { world: &self.world, task, index: attempts.len() - 1 }
    }
}

fn label(request: &Request, finished: &[String]) -> Result<String> {
    Ok(match request.cause() {
        Cause::Message => request.message().message_id.clone(),
        Cause::Timer => format!("{}.timer", finished.last().ok_or("no turn set a timer")?),
        _ => request.signal()?.ok_or("the signal has no value")?,
    })
}

async fn write_chunks(work: &Work, label: &str, plan: Plan) -> Result<()> {
    let mut artifact = work.resume_artifact(label);
    for index in artifact.parts()..plan.chunks {
        sleep(plan.gap).await;
        artifact.append(chunk_text(label, index)).await?;
    }
    Ok(())
}

/// Notes when an attempt stops, whether it returns, panics or is dropped.
struct Running<'a> {
    world: &'a World,
    task: usize,
    index: usize,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let now = self.world.now();
        self.world.record.lock().task(self.task).attempts[self.index].stopped = Some(now);
    }
}
