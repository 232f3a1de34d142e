//! Tests that drive the real binary.

mod agentcore;
mod conformance;
mod demo_server;
#[cfg(unix)]
mod durability;
mod security;
mod gateway;
mod support;
