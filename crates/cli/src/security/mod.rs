//! The security settings of servers, as flags and as configuration.

mod agent;
mod secrets;

pub(crate) use agent::AgentSecurity;
