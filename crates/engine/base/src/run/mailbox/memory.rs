//! What a running turn is charged: its task, its buffer, its inbox, and the tasks that it recalls.

use a2akit_core::{Charge, Result};

use crate::size_limits::SizeLimits;

/// What a turn costs with nothing in it: its future, its mailbox and its lease.
const TURN_BYTES: u64 = 4 << 10;
/// The charge grows by at least this, so that a small chunk does not take the budget's lock.
const STEP_BYTES: u64 = 2 << 10;

pub(super) struct TurnMemory {
    charge: Charge,
    limits: SizeLimits,
    /// What was charged when the turn was admitted.
    admitted: u64,
    /// The executor's own copy of its input. It shares the task with the writer.
    request: u64,
    task: u64,
    buffered: u64,
    inbox: u64,
    recalled: u64,
    saved: u64,
}

impl TurnMemory {
    /// For a turn whose input weighs `input`.
    pub(super) fn new(mut charge: Charge, input: u64, limits: SizeLimits) -> Self {
        let admitted = charge.bytes().max(TURN_BYTES);
        charge.force(admitted);
        let request = input.clamp(TURN_BYTES / 2, admitted / 2);
        let task = admitted - request;
        Self {
            charge,
            limits,
            admitted,
            request,
            task,
            buffered: 0,
            inbox: 0,
            recalled: 0,
            saved: 0,
        }
    }

    /// Makes room for an update that is about to be buffered.
    pub(super) fn reserve(&mut self, bytes: u64) -> Result<()> {
        let needed = self.needed() + bytes;
        if needed > self.charge.bytes()
            && let Err(refusal) = self.grow(needed + STEP_BYTES)
        {
            // A turn may always answer with as much as it was sent. Otherwise the turns that have
            // filled their caller's share would all wait for one another.
            if needed > self.admitted + self.request {
                return Err(refusal);
            }
            self.charge.force(needed);
        }
        self.buffered += bytes;
        Ok(())
    }

    /// Makes room for what one look at other tasks has loaded so far.
    pub(super) fn recall(&mut self, bytes: u64) -> Result<()> {
        let more = bytes.saturating_sub(self.recalled);
        self.charge.resize(self.charge.bytes().max(self.needed() + more))?;
        self.recalled += more;
        Ok(())
    }

    /// Counts an input, which is stored already and so cannot be refused.
    pub(super) fn hold_input(&mut self, bytes: u64) {
        self.inbox += bytes;
        self.charge.force(self.charge.bytes().max(self.needed()));
    }

    /// Counts the largest state that the turn has saved. Each has a limit of its own.
    pub(super) fn hold_saved(&mut self, bytes: u64) {
        self.saved = self.saved.max(bytes);
        self.charge.force(self.charge.bytes().max(self.needed()));
    }

    pub(super) fn release_input(&mut self, bytes: u64) {
        self.inbox = self.inbox.saturating_sub(bytes);
    }

    /// Brings the charge in line with what is held after a commit.
    pub(super) fn settle(&mut self, task: u64, buffered: u64) {
        self.task = task;
        self.buffered = buffered;
        let needed = self.needed();
        if !(needed..=needed + 2 * STEP_BYTES).contains(&self.charge.bytes()) {
            self.charge.force(needed);
        }
    }

    /// Frees the charge. A handle may keep the mailbox long after its turn.
    pub(super) fn release(&mut self) {
        self.charge.force(0);
    }

    /// Hands on the charge for the task.
    pub(super) fn take_charge(&mut self) -> Charge {
        self.charge.force(self.task);
        let empty = self.charge.account().empty_charge();
        std::mem::replace(&mut self.charge, empty)
    }

    fn grow(&mut self, bytes: u64) -> Result<()> {
        self.limits.check_turn(bytes)?;
        self.charge.resize(bytes)
    }

    fn needed(&self) -> u64 {
        self.request + self.task + self.buffered + self.inbox + self.recalled + self.saved
    }
}
