//! The example agents, whose thin binaries are in `src/bin`. This library also compiles the
//! snippets of the guides.

pub mod calculator;
pub mod inventory;
pub mod llm_agent;
pub mod orchestrator;
pub mod shelf_vision;

#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../../docs/agents.md")]
    struct Agents;

    #[doc = include_str!("../../docs/clients.md")]
    struct Clients;
}
