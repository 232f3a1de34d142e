//! Tests that drive the real binary.

mod demo_server;
mod support;
