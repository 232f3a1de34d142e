//! The way to the database and back: delays, lost requests, lost answers and panics.

use a2akit_core::{Error, ErrorKind};
use a2akit_engine::store::TaskKey;
use rand::RngExt;

use super::FaultyStore;
use crate::process::Link;
use crate::record::{Trouble, TroubleKind};
use crate::world::{LEASE, Millis, planned_panic, sleep};

/// How long a process waits for a silent database.
pub(crate) const TIMEOUT: Millis = LEASE / 2;

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) enum Operation {
    Read,
    Write,
    Renew,
    /// A look for work. Most calls are these, so they take no time, which keeps a run short.
    Poll,
}

impl FaultyStore {
    /// Runs `request` at the database, if it gets there.
    pub(super) async fn call<T, E: From<Error>>(
        &self,
        operation: Operation,
        key: Option<&TaskKey>,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let Self { world, process } = self;
        process.halt_if_dead().await;
        self.panic_if_planned(operation, key);
        if operation == Operation::Poll && process.link() == Link::Sound {
            return request.await;
        }
        let task = key.and_then(|key| self.number(key));
        let mut dice = world.dice((process.number, operation, task, world.now()));
        let may_be_lost = operation != Operation::Renew;

        // A request that is on its way arrives even if its process dies.
        sleep(dice.random_range(0..=world.rules.latency)).await;
        self.cross(may_be_lost && dice.random_bool(0.2)).await?;
        let answer = request.await;
        sleep(dice.random_range(0..=world.rules.latency)).await;
        let crossed = self.cross(may_be_lost && dice.random_bool(0.35)).await;
        process.halt_if_dead().await;
        if crossed.is_err()
            && operation == Operation::Write
            && let Some(task) = key.and_then(|key| self.number(key))
        {
            world.tell(format_args!("{process} loses the answer to a write for t{task}"));
        }
        crossed?;
        answer
    }

    /// One way over the link. A flaky link loses only what is `unlucky`.
    async fn cross(&self, unlucky: bool) -> Result<(), Error> {
        match self.process.link() {
            Link::Sound => return Ok(()),
            Link::Flaky if !unlucky => return Ok(()),
            Link::Flaky | Link::Refused => sleep(1).await,
            Link::Silent => sleep(TIMEOUT).await,
        }
        self.process.halt_if_dead().await;
        Err(Error::new(ErrorKind::Unavailable, "the task store is unavailable"))
    }

    fn panic_if_planned(&self, operation: Operation, key: Option<&TaskKey>) {
        let Self { world, process } = self;
        if !std::mem::take(&mut process.condition.lock().store_panics) {
            return;
        }
        world.tell(format_args!("{process}'s store panics in a {operation:?}"));
        let written =
            key.filter(|_| operation == Operation::Write).and_then(|key| self.number(key));
        let now = world.now();
        for kind in written.map(TroubleKind::WritePanics).into_iter().chain([TroubleKind::Outage]) {
            let trouble = Trouble { process: process.number, kind, from: now, until: now };
            world.record.lock().troubles.push(trouble);
        }
        planned_panic();
    }
}
