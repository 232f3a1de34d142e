//! Reading what real agents send, which is not always what the spec says.
//!
//! Only clients use this. Each reader tries the exact form first, so a correct agent pays nothing.
//! Whatever a reader mends, it tells the [`Tolerance`], which may refuse it instead.

mod card;
mod misplaced;
mod reply;
mod reshape;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub use self::card::read_card;
pub use self::reply::{read_answer, read_event, unreadable_answer};
use crate::{Error, ErrorKind, Intake, Mending, Result};

/// How much of a reply an error shows.
const EXCERPT_BYTES: usize = 1000;

/// Is told of each kind of fault, once.
pub type Observer = Arc<dyn Fn(&str) + Send + Sync>;

/// What a client does about an agent's faults. By default it forgives them and tells no one.
#[derive(Clone, Default)]
pub struct Tolerance {
    strict: bool,
    observer: Option<Observer>,
    /// A fault is a literal, so this is bounded.
    reported: Arc<Mutex<HashSet<&'static str>>>,
    /// Set for a reply that is charged to someone.
    mending: Option<Arc<Mending>>,
}

impl Tolerance {
    /// One that reports to `observer`, and refuses faults if it is `strict`.
    pub fn new(strict: bool, observer: Observer) -> Self {
        Self { strict, observer: Some(observer), reported: Arc::default(), mending: None }
    }

    /// The same, for replies that are decoded through `intake`, which pays for mending them.
    #[doc(hidden)]
    pub fn paid_by(&self, intake: &Intake) -> Self {
        Self { mending: intake.mending(), ..self.clone() }
    }

    /// A reader calls this before it makes copies of a reply.
    fn begin_mending(&self) -> Result<()> {
        self.mending.as_deref().map_or(Ok(()), Mending::begin)
    }

    /// Whether it refuses faults.
    pub fn is_strict(&self) -> bool {
        self.strict
    }

    /// Records a breach of the spec, or refuses it.
    pub fn forgive(&self, fault: &'static str) -> Result<()> {
        self.forgive_in(fault, "")
    }

    /// The same, with `evidence`. That may be logged, so it must not be a message's content.
    pub fn forgive_in(&self, fault: &'static str, evidence: impl fmt::Display) -> Result<()> {
        if self.strict {
            let problem = format!("refused in strict mode: {}", describe(fault, evidence));
            return Err(Error::new(ErrorKind::InvalidAgentResponse, problem));
        }
        self.note(fault, evidence);
        Ok(())
    }

    /// Records a way around something that the spec allows, so that even strict mode goes on.
    pub fn note(&self, oddity: &'static str, evidence: impl fmt::Display) {
        let Some(observer) = &self.observer else { return };
        let is_new = self.reported.lock().unwrap_or_else(PoisonError::into_inner).insert(oddity);
        if is_new {
            observer(&describe(oddity, evidence));
        }
    }
}

impl fmt::Debug for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tolerance").field("strict", &self.strict).finish_non_exhaustive()
    }
}

fn describe(fault: &str, evidence: impl fmt::Display) -> String {
    match evidence.to_string().as_str() {
        "" => fault.into(),
        evidence => format!("{fault}: {evidence}"),
    }
}

/// The start of some bytes from a peer, as one line of harmless text.
#[derive(Debug)]
pub struct Excerpt<'a>(pub &'a [u8]);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = &self.0[..self.0.len().min(EXCERPT_BYTES)];
        for letter in String::from_utf8_lossy(start).trim().chars() {
            match letter {
                '"' | '\'' | '\\' => write!(f, "{letter}")?,
                _ => write!(f, "{}", letter.escape_debug())?,
            }
        }
        if start.len() < self.0.len() {
            write!(f, "… ({} bytes)", self.0.len())?;
        }
        Ok(())
    }
}

/// The error for JSON that nothing could make sense of.
fn unreadable(cause: &Error, json: &[u8]) -> Error {
    let problem = format!("{}; the agent sent: {}", cause.message(), Excerpt(json));
    Error::new(ErrorKind::InvalidAgentResponse, problem)
}
