//! `a2akit card validate`: every problem of a card, each with its JSON path.

use std::process::ExitCode;

use a2akit::{CardCheck, Version};
use serde_json::json;

use super::{Subject, source};
use crate::call::{self, Session, failure::Failure, terminal};

pub(crate) async fn run(subject: Subject) -> anyhow::Result<ExitCode> {
    let validate = async |session: &mut Session| {
        let version = check(session).await?;
        session.show(&json!({"valid": true, "protocolVersion": version}), |session| {
            session.terminal.field("Valid", format_args!("yes, as an A2A {version} card"));
        });
        Ok(())
    };
    Ok(call::run(subject.options(), validate).await)
}

/// Prints the warnings, and fails with the problems. Returns the version that it was checked as.
pub(super) async fn check(session: &Session) -> anyhow::Result<Version> {
    let json = source::read(&session.options).await?;
    let card = crate::input::json(&json)
        .map_err(|error| Failure::card_invalid(format!("the card is not JSON: {error}")))?;
    let check = CardCheck::of(&card);
    for warning in &check.warnings {
        terminal::note("warning", &terminal::one_line(warning));
    }
    let problems: Vec<_> = check.problems.iter().map(|it| terminal::one_line(it)).collect();
    let count = match problems.len() {
        0 => return Ok(check.version),
        1 => "a problem".into(),
        count => format!("{count} problems"),
    };
    Err(Failure::card_invalid(format!("the card has {count}:\n  {}", problems.join("\n  "))).into())
}
