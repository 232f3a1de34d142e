//! Tests of the examples, through real sockets on loopback.

mod calculator;
mod checkout;
mod expenses;
mod hello;
mod llm_agent;
mod orchestrator;
mod shelf_vision;
mod support;
