//! Tests of the suite against small peers of its own. Those against the reference agent are the CLI's.

mod any_agent;
mod case_files;
mod faulty_clients;
mod mock;
mod reports;
