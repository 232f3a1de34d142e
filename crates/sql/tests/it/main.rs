//! The SQL stores, on real databases. `just test-postgres` runs the tests that need a server.

mod kit;
mod opening;
mod outages;
mod relay;
mod replicas;
mod support;
