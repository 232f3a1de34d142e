//! Each customer's checkout, kept in memory.
//!
//! Messages of one context can run at once, and with `save_context` the last to commit wins: two
//! payments would both see an open checkout, and make two orders. So one lock covers a whole action.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use a2akit::Timestamp;
use serde_json::Value;

use super::action::Action;
use super::ledger::Ledger;
use super::problem::Problem;
use super::session::{Phase, Session};

/// The most checkouts that the shop holds.
pub const MAX_CHECKOUTS: usize = 10_000;

/// Whose a checkout is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Customer {
    /// The URL of the platform's profile.
    pub platform: String,
    /// The A2A context.
    pub context_id: String,
}

/// The checkouts, the stock and the orders. It has no I/O and no clock.
#[derive(Debug)]
pub struct Shop {
    origin: String,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    sessions: HashMap<Customer, Session>,
    ledger: Ledger,
}

impl Shop {
    /// A fully stocked shop, whose links begin with `origin`.
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), state: Mutex::default() }
    }

    /// Returns the customer's checkout after the action, or UCP's error response if there is none.
    pub fn act(&self, customer: Customer, action: Action, now: Timestamp) -> Value {
        let state = &mut *self.lock();
        let current = state.sessions.get_mut(&customer).filter(|it| !it.has_expired(now));
        let is_add = matches!(action, Action::Add { .. });
        match current {
            Some(session) if session.phase == Phase::Open || !is_add => {
                let problem = state.ledger.apply(action, session).err();
                session.to_json(&self.origin, problem)
            }
            _ if is_add => match state.begin(customer, action, now) {
                Ok(session) => session.to_json(&self.origin, None),
                Err(problem) => problem.without_checkout(),
            },
            _ => {
                let content = "This context has no checkout. Begin one with add_to_checkout.";
                Problem::unrecoverable("not_found", content).without_checkout()
            }
        }
    }

    pub(super) fn receipt(&self, order_id: &str) -> Option<String> {
        self.lock().ledger.receipts.get(order_id).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Makes a checkout, and keeps it only if its first action succeeds.
    fn begin(
        &mut self,
        customer: Customer,
        first: Action,
        now: Timestamp,
    ) -> Result<&Session, Problem> {
        if self.sessions.len() >= MAX_CHECKOUTS {
            self.sessions.retain(|_, session| !session.has_expired(now));
        }
        if self.sessions.len() >= MAX_CHECKOUTS && !self.sessions.contains_key(&customer) {
            return Err(Problem::unrecoverable(
                "shop_full",
                "Too many checkouts. Try again later.",
            ));
        }
        let mut session = Session::new(now);
        self.ledger.apply(first, &mut session)?;
        Ok(self.sessions.entry(customer).insert_entry(session).into_mut())
    }
}
