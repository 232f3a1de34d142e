//! Decides who gets a connection next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::turns::{Party, Turns};

/// Where in line someone waits.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    /// Before all work for callers: renewals, readiness, and the search for tasks to run.
    First,
    Of(Party),
}

impl From<Party> for Turn {
    fn from(party: Party) -> Self {
        Self::Of(party)
    }
}

/// A semaphore whose waiters take turns.
#[derive(Clone)]
pub(super) struct Gate(Arc<Mutex<State>>);

struct State {
    /// Zero while anyone waits.
    free: usize,
    first: VecDeque<oneshot::Sender<Permit>>,
    others: Turns<oneshot::Sender<Permit>>,
}

/// The right to one connection. Dropping it passes it on.
pub(super) struct Permit(Option<Gate>);

impl Gate {
    pub(super) fn new(permits: usize) -> Self {
        let state = State { free: permits, first: VecDeque::new(), others: Turns::default() };
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) async fn enter(&self, turn: Turn) -> Option<Permit> {
        let (waiter, permit) = oneshot::channel();
        {
            let mut state = self.0.lock();
            if state.free > 0 {
                state.free -= 1;
                return Some(Permit(Some(self.clone())));
            }
            match turn {
                Turn::First => state.first.push_back(waiter),
                Turn::Of(party) => state.others.push(party, waiter),
            }
        }
        permit.await.ok()
    }

    /// The next waiter. If there is none, a permit becomes free.
    fn next_or_free(&self) -> Option<oneshot::Sender<Permit>> {
        let mut state = self.0.lock();
        let next = state.first.pop_front().or_else(|| state.others.pop());
        if next.is_none() {
            state.free += 1;
        }
        next
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Some(gate) = self.0.take() else { return };
        while let Some(waiter) = gate.next_or_free() {
            match waiter.send(Self(Some(gate.clone()))) {
                Ok(()) => return,
                // That waiter gave up. Emptied, its permit does nothing when it is dropped.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::{join, join_all};

    use super::{Gate, Mutex, Party, Turn};

    #[tokio::test]
    async fn renewals_go_first_and_callers_take_turns() {
        let gate = Gate::new(1);
        let held = gate.enter(Turn::First).await;
        assert!(gate.enter(Turn::First).now_or_never().is_none(), "this one gives up");

        let served = Mutex::new(Vec::new());
        let waiters = ["alice", "alice", "alice", "bob", "renewal"].map(async |name| {
            let turn = if name == "renewal" { Turn::First } else { Party::new("", name).into() };
            let _permit = gate.enter(turn).await;
            served.lock().push(name);
        });
        join(join_all(waiters), async { drop(held) }).await;
        assert_eq!(*served.lock(), ["renewal", "alice", "bob", "alice", "alice"]);
        assert_eq!(gate.0.lock().free, 1);
    }
}
