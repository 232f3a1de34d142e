//! The SQL stores, on real databases. `just test-postgres` runs the tests that need a server.

mod addresses;
mod connections;
mod cost;
mod formats;
mod kit;
mod opening;
mod outages;
mod oversight;
mod poolers;
mod relay;
mod released_store;
mod replicas;
mod roles;
mod streams;
mod support;
