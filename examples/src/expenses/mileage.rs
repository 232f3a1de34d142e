//! A typed skill that answers at once, with no task.

use a2akit::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const CENTS_A_KILOMETRE: u32 = 30;

/// A journey in the employee's own car.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Journey {
    #[schemars(range(min = 1, max = 5000))]
    kilometres: u32,
}

pub(super) async fn quote(journey: Journey, _: Request, turn: Turn) -> Result<Outcome> {
    Ok(turn.reply(json!({"cents": journey.kilometres * CENTS_A_KILOMETRE})))
}
