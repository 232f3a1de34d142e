//! The life of a claim: a question about its receipt, a wait for a manager, and the decision.

use a2akit::Metadata;
use a2akit::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::approvals::Decision;
use super::{Managers, Notice};

pub(super) const SCOPE: &str = "expenses:claim";
/// The key of a task's metadata that holds the amount, once a manager has been asked.
pub(super) const CENTS: &str = "cents";
/// A claim of more than this needs a receipt.
const SMALL_CENTS: u32 = 2500;

/// An expense to be repaid.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Claim {
    /// What the money was for.
    #[schemars(length(min = 1, max = 200))]
    purpose: String,
    /// The amount, in euro cents.
    #[schemars(range(min = 1, max = 1_000_000))]
    cents: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Receipt {
    /// The number on the receipt, such as R-1042.
    #[schemars(pattern(r"^R-[0-9]{1,12}$"))]
    number: String,
}

/// Saved once the managers have been asked.
#[derive(Deserialize, Serialize)]
struct Submitted {
    summary: String,
}

pub(super) async fn handle(
    claim: Claim,
    request: Request,
    turn: Turn,
    managers: Managers,
) -> Result<Outcome> {
    let work = turn.start().await?;
    let notify = |text| (managers.notify)(Notice { task: request.key().clone(), text });

    // Only the host can send a signal, so nothing that the employee writes gets here.
    if let Some(decision) = request.signal::<Decision>()? {
        return decide(work, &decision).await;
    }
    if let Some(Submitted { summary }) = request.saved()? {
        if request.cause() == Cause::Message {
            return Ok(work.ask_again("Only a manager can decide this claim."));
        }
        notify(format!("Reminder: {summary}"));
        return Ok(work.wait().wake_after(managers.remind_after));
    }

    let receipt = request.answer::<Receipt>()?;
    if receipt.is_none() && claim.cents > SMALL_CENTS {
        return work.ask_for::<Receipt>("A claim of this size needs a receipt.");
    }
    let summary = summarise(&request.caller().subject, &claim, receipt);
    work.set_metadata(Metadata::from_iter([(CENTS.into(), claim.cents.into())]))?;
    work.save(&Submitted { summary: summary.clone() })?;
    notify(summary);
    Ok(work.wait_with("Waiting for a manager.").wake_after(managers.remind_after))
}

async fn decide(work: Work, decision: &Decision) -> Result<Outcome> {
    work.add("decision", Part::json(decision)?).await?;
    if decision.approved {
        Ok(work.complete_with(format!("Approved by {}.", decision.manager)))
    } else {
        Ok(work.reject(format!("Turned down by {}.", decision.manager)))
    }
}

fn summarise(employee: &str, claim: &Claim, receipt: Option<Receipt>) -> String {
    let amount = format!("€{}.{:02}", claim.cents / 100, claim.cents % 100);
    let receipt = receipt.map_or("no receipt".into(), |receipt| receipt.number);
    format!("{employee} claims {amount} for {:?} ({receipt})", claim.purpose)
}
