//! The example agents, whose thin binaries are in `src/bin`. This library also compiles the
//! snippets of the guides.

pub mod calculator;
pub mod checkout;
pub mod expenses;
pub mod inventory;
pub mod llm_agent;
pub mod orchestrator;
pub mod shelf_vision;

#[cfg(doctest)]
mod guides {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!(concat!("../../", $path))]
            struct $name;
        )*};
    }

    pages! {
        Readme: "README.md",
        Admin: "docs/admin.md",
        AgentCore: "docs/agentcore.md",
        Agents: "docs/agents.md",
        Clients: "docs/clients.md",
        Deployment: "docs/deployment.md",
        Extensions: "docs/extensions.md",
        Identity: "docs/identity.md",
        Limits: "docs/limits.md",
        Mcp: "docs/mcp.md",
        Operations: "docs/operations.md",
        Orchestration: "docs/orchestration.md",
        Security: "docs/security.md",
        Waiting: "docs/waiting.md",
        TypedInput: "docs/typed-input.md",
    }
}
