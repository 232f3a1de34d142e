//! The SQL stores, on real databases. `just test-postgres` runs the tests that need a server.

mod connections;
mod cost;
mod formats;
mod kit;
mod opening;
mod outages;
mod relay;
mod released_store;
mod replicas;
mod support;
