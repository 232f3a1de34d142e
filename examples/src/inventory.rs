//! An agent that turns a shelf report into a list of what to fetch.

use std::collections::BTreeMap;

use a2akit::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::shelf_vision::Report;

/// The inventory agent, with the skill `restock`.
pub fn agent() -> Agent {
    let card = AgentCard::new("Inventory", "Plans the refilling of shelves")
        .with_skill(AgentSkill::new("restock", "Lists what a shelf report's gaps need"))
        .with_input_modes(["application/json"])
        .with_output_modes(["application/json"]);
    Agent::new(card, restock)
}

async fn restock(request: Request, turn: Turn) -> Result<Outcome> {
    let read = |part: &Part| Report::deserialize(part.as_data()?).ok();
    let Some(report) = request.message().parts.iter().find_map(read) else {
        return Ok(turn.refuse(a2akit::Error::invalid("message.parts", "holds no shelf report")));
    };
    let work = turn.start().await?;
    let mut units = BTreeMap::<&str, u32>::new();
    for facing in &report.empty_facings {
        *units.entry(facing.beside.as_deref().unwrap_or("unknown")).or_default() += 1;
    }
    work.add("restock", json!({ "units": units })).await?;
    Ok(work.complete_with(format!("Facings to refill: {}.", report.empty_facings.len())))
}
