//! An agent that does nothing itself: it hands each request to the agent with the skill for it.

use a2akit::prelude::*;
use a2akit::{Binding, Relay, Version};

/// Reads the three agents' cards, and makes an agent that offers the first two's skills.
pub async fn discover(calculator: &str, shelf: &str, inventory: &str) -> Result<Agent> {
    let pinned = |binding, version| Client::builder().binding(binding).version(version);
    let clients = [
        pinned(Binding::JsonRpc, Version::V0_3).connect(calculator).await?,
        pinned(Binding::Grpc, Version::V1_0).connect(shelf).await?,
        Client::connect(inventory).await?,
    ];
    let mut card = AgentCard::new("Orchestrator", "Does sums, and audits and restocks shelves")
        .with_input_modes(["text/plain", "image/jpeg"])
        .with_output_modes(["text/plain", "application/json", "image/jpeg"]);
    card.skills = clients[..2].iter().flat_map(|client| client.card().skills.clone()).collect();
    Ok(Agent::new(card, Orchestrator { team: clients.map(Relay::new).into() }))
}

struct Orchestrator {
    team: Vec<Relay>,
}

impl Orchestrator {
    fn skilled_in(&self, id: &str) -> Result<&Relay> {
        let has = |relay: &&Relay| relay.client().card().skills.iter().any(|skill| skill.id == id);
        Ok(self.team.iter().find(has).ok_or(format!("no agent has the skill {id}"))?)
    }

    /// An answer goes to the agent that asked, and anything else by what it is about.
    fn pick(&self, request: &Request) -> Result<&Relay> {
        if let Some(asker) = self.team.iter().find(|relay| relay.is_open(request)) {
            return Ok(asker);
        }
        let has_file = request.message().parts.iter().any(|part| part.as_text().is_none());
        let text = request.text().to_lowercase();
        let about_shelves = has_file || ["shelf", "shelves"].iter().any(|word| text.contains(word));
        self.skilled_in(if about_shelves { "shelf-audit" } else { "arithmetic" })
    }
}

#[async_trait]
impl Executor for Orchestrator {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        let relayed = self.pick(&request)?.forward(&request, turn).await?;
        let Some(report) = relayed.result().and_then(shelf_report) else {
            return Ok(relayed.outcome());
        };
        let work = relayed.into_work().await?;
        work.status("Passing the report to inventory.").await?;
        Ok(self.skilled_in("restock")?.delegate(&request, work, report).await?.outcome())
    }

    async fn canceled(&self, request: Request) {
        if let Some(asker) = self.team.iter().find(|relay| relay.is_open(&request)) {
            asker.canceled(request).await;
        }
    }
}

fn shelf_report(result: &SendMessageResponse) -> Option<Message> {
    let mut artifacts = result.as_task()?.artifacts.iter();
    let report = artifacts.find(|it| it.name.as_deref() == Some("shelf-report"))?;
    Some(Message::new(a2akit::Role::User, report.parts.clone()))
}
