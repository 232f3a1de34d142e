//! The queues between one process of a worker and its turns.
//!
//! One task reads the worker's stdout, and puts each line in its turn's inbox. Each turn takes all
//! its lines at once, and obeys them at the store's pace. Another task writes the outbox to stdin.
//!
//! # Invariants
//!
//! 1. A turn gets its lines in order, then at most one [`Cut`], and nothing after that.
//! 2. Once the link is closed, every inbox has a cut and no turn begins.
//! 3. An inbox holds its credit and two lines more, all the inboxes [`HELD_BYTES`] and one line more,
//!    and the outbox [`OUTBOX_BYTES`] and one long line more.
//!
//! # A race: the turn that begins as the worker dies
//!
//! Beginning and closing take the same lock. If the close is first, the turn is not sent, and waits
//! for the next process. If the turn is first, it gets a cut and counts as crashed, even if its line
//! never left the outbox. So no turn is ever sent twice without the agent's leave.

use std::collections::HashMap;
use std::sync::Arc;

use a2akit::prelude::Result;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::to_worker;

/// How much a turn may write ahead of the store.
pub(super) const CREDIT: usize = 256 << 10;
/// Credit is given back in steps of at least this, so that most turns need no such line.
const CREDIT_STEP: usize = CREDIT / 4;
const HELD_BYTES: usize = 64 << 20;
const OUTBOX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Link {
    state: Mutex<State>,
    /// Held while waiting for room in the outbox, so that only one long line is made at a time.
    next_to_send: tokio::sync::Mutex<()>,
    outbox_has_room: Notify,
    outbox_has_lines: Notify,
    inboxes_have_room: Notify,
}

#[derive(Default)]
struct State {
    inboxes: HashMap<u64, Inbox>,
    /// The sum of the inboxes' `held`.
    held: usize,
    last_turn: u64,
    outbox: Vec<u8>,
    has_ended_a_turn: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Inbox {
    lines: Vec<u8>,
    /// The bytes that have come, and that the turn has not obeyed yet.
    held: usize,
    /// Whether a line has come with no credit left. One may, since an ending needs none.
    is_overdrawn: bool,
    cut: Option<Cut>,
    changed: Arc<Notify>,
}

/// Why a turn will get no more lines.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    /// The worker died or hung.
    Crash,
    /// A line was bad, and may have been this turn's.
    BadLine,
}

pub(super) enum Delivery {
    /// The line is in its inbox, or its turn is over.
    Prompt,
    /// The same, after a wait for room.
    Delayed,
    NoSuchTurn,
}

impl Link {
    pub(super) fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Begins a turn with the line that `run` makes from its number. `None` if the link is closed.
    pub(super) async fn begin(
        self: &Arc<Self>,
        run: impl FnOnce(u64) -> Result<Vec<u8>>,
    ) -> Result<Option<Channel>> {
        let _next = self.room_to_send().await;
        let turn = self.state.lock().last_turn + 1;
        let line = run(turn)?;
        let mut state = self.state.lock();
        if state.is_closed {
            return Ok(None);
        }
        state.last_turn = turn;
        let changed = state.inboxes.entry(turn).or_default().changed.clone();
        self.queue(&mut state, &line);
        Ok(Some(Channel { link: self.clone(), turn, changed, owed: 0, has_ended: false }))
    }

    async fn room_to_send(&self) -> tokio::sync::MutexGuard<'_, ()> {
        let next = self.next_to_send.lock().await;
        while self.state.lock().outbox.len() >= OUTBOX_BYTES {
            self.outbox_has_room.notified().await;
        }
        next
    }

    /// Sends a short line, which never waits for room.
    pub(super) fn post(&self, line: &[u8]) {
        self.queue(&mut self.state.lock(), line);
    }

    fn queue(&self, state: &mut State, line: &[u8]) {
        if !state.is_closed {
            state.outbox.extend_from_slice(line);
            self.outbox_has_lines.notify_one();
        }
    }

    /// Waits for lines to send, and takes them all.
    pub(super) async fn next_batch(&self) -> Vec<u8> {
        self.outbox_has_lines.notified().await;
        // The turns that are ready to run add their lines first, and share one write.
        tokio::task::yield_now().await;
        let batch = std::mem::take(&mut self.state.lock().outbox);
        self.outbox_has_room.notify_one();
        batch
    }

    /// Puts a line in its turn's inbox, once there is room.
    pub(super) async fn deliver(&self, turn: u64, line: &[u8]) -> Delivery {
        let mut delivery = Delivery::Prompt;
        loop {
            {
                let state = &mut *self.state.lock();
                if !(1..=state.last_turn).contains(&turn) {
                    return Delivery::NoSuchTurn;
                }
                let Some(inbox) = state.inboxes.get_mut(&turn).filter(|it| it.cut.is_none()) else {
                    return delivery;
                };
                let has_credit = inbox.held < CREDIT;
                if (has_credit || !inbox.is_overdrawn) && state.held < HELD_BYTES {
                    if inbox.lines.is_empty() {
                        inbox.changed.notify_one();
                    }
                    inbox.is_overdrawn = !has_credit;
                    inbox.lines.extend_from_slice(line);
                    inbox.held += line.len();
                    state.held += line.len();
                    return delivery;
                }
            }
            delivery = Delivery::Delayed;
            self.inboxes_have_room.notified().await;
        }
    }

    /// Fails the turns that are running, for a line that may have been any one's.
    pub(super) fn fail_all(&self) {
        self.state.lock().cut_all(Cut::BadLine);
    }

    /// Says that the process is gone.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.outbox = Vec::new();
        state.cut_all(Cut::Crash);
        self.outbox_has_room.notify_one();
    }

    pub(super) fn has_ended_a_turn(&self) -> bool {
        self.state.lock().has_ended_a_turn
    }
}

impl State {
    fn cut_all(&mut self, cut: Cut) {
        for inbox in self.inboxes.values_mut() {
            inbox.cut.get_or_insert(cut);
            inbox.changed.notify_one();
        }
    }
}

/// One turn's end of the link. Dropping it before the worker's ending cancels the turn there.
pub(super) struct Channel {
    link: Arc<Link>,
    turn: u64,
    changed: Arc<Notify>,
    /// Bytes that have been obeyed, and that the worker has not been told of.
    owed: usize,
    has_ended: bool,
}

impl Channel {
    /// Waits for lines, and takes all that have come.
    pub(super) async fn receive(&mut self) -> Result<Vec<u8>, Cut> {
        loop {
            match self.link.state.lock().inboxes.get_mut(&self.turn) {
                Some(inbox) if !inbox.lines.is_empty() => {
                    return Ok(std::mem::take(&mut inbox.lines));
                }
                Some(Inbox { cut: Some(cut), .. }) => return Err(*cut),
                _ => {}
            }
            self.changed.notified().await;
        }
    }

    /// Frees the room of lines that have been obeyed.
    pub(super) fn credit(&mut self, bytes: usize) {
        let state = &mut *self.link.state.lock();
        if let Some(inbox) = state.inboxes.get_mut(&self.turn) {
            inbox.held -= bytes;
            state.held -= bytes;
        }
        self.link.inboxes_have_room.notify_one();
        self.owed += bytes;
        if self.owed >= CREDIT_STEP {
            self.link.queue(state, &to_worker::credit(self.turn, std::mem::take(&mut self.owed)));
        }
    }

    /// Sends the line that `make` makes from the turn's number, once there is room.
    pub(super) async fn send(&self, make: impl FnOnce(u64) -> Result<Vec<u8>>) -> Result<()> {
        let _next = self.link.room_to_send().await;
        self.link.post(&make(self.turn)?);
        Ok(())
    }

    /// Says that the worker has sent the turn's ending.
    pub(super) fn mark_ended(&mut self) {
        self.has_ended = true;
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let state = &mut *self.link.state.lock();
        state.held -= state.inboxes.remove(&self.turn).map_or(0, |inbox| inbox.held);
        self.link.inboxes_have_room.notify_one();
        match self.has_ended {
            true => state.has_ended_a_turn = true,
            false => self.link.queue(state, &to_worker::cancel(self.turn)),
        }
    }
}

#[cfg(test)]
mod tests;
