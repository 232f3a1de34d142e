//! An agent for expense claims. An employee submits one over A2A, and a manager decides it hours
//! later through a webhook, on any replica.

mod approvals;
mod claims;
mod mileage;
mod pending;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::store::TaskKey;
use a2akit::{Caller, Skill};
use serde::Serialize;

/// The media type of a claim.
pub const CLAIM: &str = "application/vnd.example.expense-claim.v1+json";
/// The media type of a journey.
pub const JOURNEY: &str = "application/vnd.example.journey.v1+json";
/// The extension that has the method `expenses/pending`.
pub const PENDING: &str = "https://example.com/ext/pending-expenses/v1";

/// What the managers are told of a claim that waits for them.
#[derive(Debug, Serialize)]
pub struct Notice {
    /// A decision names the claim by this.
    pub task: TaskKey,
    /// The claim, in words.
    pub text: String,
}

/// How the agent reaches the managers.
#[derive(Clone)]
pub struct Managers {
    /// Sends them a notice. A real agent would send mail.
    pub notify: Arc<dyn Fn(Notice) + Send + Sync>,
    /// How long a claim waits before they are told again.
    pub remind_after: Duration,
}

/// A member of staff who may claim expenses.
pub fn employee(name: &str) -> Caller {
    let mut caller = Caller::new(name);
    caller.scopes.push(claims::SCOPE.into());
    caller
}

/// An employee who may also decide the claims of others.
pub fn manager(name: &str) -> Caller {
    let mut caller = employee(name);
    caller.scopes.push(approvals::SCOPE.into());
    caller
}

/// One replica. `staff` has the tokens of employees and managers.
pub fn server(staff: Secrets, managers: Managers) -> Server {
    let claim = move |claim, request, turn| claims::handle(claim, request, turn, managers);
    let skills = [
        Skill::typed(AgentSkill::new("claim", "Asks for an expense to be repaid"), CLAIM, claim),
        Skill::typed(AgentSkill::new("mileage", "Prices a journey"), JOURNEY, mileage::quote),
    ];
    let agent = Agent::with_skills(AgentCard::new("Expenses", "Takes expense claims"), skills)
        .authenticator(staff.clone())
        .skill_scopes("claim", [claims::SCOPE])
        .method(PENDING, "expenses/pending", pending::total)
        .rerun(3);
    Server::host(agent).routes(|app| approvals::routes(app, staff))
}

impl fmt::Debug for Managers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Managers").field("remind_after", &self.remind_after).finish_non_exhaustive()
    }
}
