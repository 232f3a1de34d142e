//! The examples are in `src/bin`. This library compiles the snippets of the guides.

#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../../docs/agents.md")]
    struct Agents;

    #[doc = include_str!("../../docs/clients.md")]
    struct Clients;
}
