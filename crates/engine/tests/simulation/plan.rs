//! What the agent does in a turn, which follows from the seed and the turn's label alone.
//!
//! A label names what a turn is for. Task 3's messages are `t3.m0`, `t3.m1` and so on, its signals
//! `t3.s0` and so on, and the timer that the turn `t3.m1` set is `t3.m1.timer`.

use rand::RngExt;

use crate::world::{LEASE, Millis, World};

/// Each tenant's agent has another answer to a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tenant {
    /// Its turns stay with the replica that accepted them.
    Plain,
    /// Any replica may take a turn that has not begun.
    Shared,
    /// Any replica may run any turn again, more often than a run has crashes.
    Rerun,
}

impl Tenant {
    pub(crate) const ALL: [Self; 3] = [Self::Plain, Self::Shared, Self::Rerun];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Shared => "shared",
            Self::Rerun => "rerun",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tenant| tenant.name() == name)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) chunks: usize,
    /// The wait before each chunk.
    pub(crate) gap: Millis,
    /// Whether it reads a message that has come meanwhile, instead of leaving it for a new turn.
    pub(crate) reads_inbox: bool,
    pub(crate) ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Complete,
    Ask {
        timer: Option<Millis>,
    },
    Wait {
        timer: Option<Millis>,
    },
    Error,
    Panic,
    /// These two come before the turn has started.
    Reply,
    Refuse,
}

impl Plan {
    pub(crate) fn of(world: &World, label: &str) -> Self {
        let mut dice = world.dice(("plan", label));
        let timer = dice.random_bool(0.4).then(|| dice.random_range(0..2_000));
        let ending = match dice.random_range(0..24) {
            0 => Ending::Error,
            1 => Ending::Panic,
            2 => Ending::Reply,
            3 if label.ends_with(".m0") => Ending::Refuse,
            3..9 => Ending::Complete,
            9..17 => Ending::Ask { timer },
            _ => Ending::Wait { timer },
        };
        let (chunks, gap) = match dice.random_range(0..8) {
            _ if matches!(ending, Ending::Reply | Ending::Refuse) => (0, 0),
            0 => (1, 3 * LEASE),
            1..4 => (dice.random_range(0..3), 0),
            _ => (dice.random_range(1..4), dice.random_range(1..500)),
        };
        Self { chunks, gap, reads_inbox: dice.random_bool(0.15), ending }
    }

    pub(crate) fn timer(&self) -> Option<Millis> {
        match self.ending {
            Ending::Ask { timer } | Ending::Wait { timer } => timer,
            _ => None,
        }
    }

    pub(crate) fn fails(&self) -> bool {
        matches!(self.ending, Ending::Error | Ending::Panic | Ending::Refuse)
    }
}

/// The number of the task that a label belongs to.
pub(crate) fn task_number(label: &str) -> usize {
    let digits = label.trim_start_matches('t').split('.').next();
    digits.and_then(|digits| digits.parse().ok()).expect("a label begins with its task's number")
}

pub(crate) fn chunk_text(label: &str, index: usize) -> String {
    format!("{label}/{index}")
}

/// A turn's last status has this, any message that it read, and its label. So the log shows which
/// inputs have been dealt with.
pub(crate) const FINISHED: &str = "finished ";

pub(crate) const REFUSAL: &str = "a planned refusal";
