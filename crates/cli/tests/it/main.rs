//! Tests that drive the real binary.

mod agentcore;
mod demo_server;
mod support;
