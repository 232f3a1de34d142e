//! The engine by itself, on paused time. The simulation in `tests/` mixes these cases at random.

mod answers;
mod budgets;
mod executors;
mod floods;
mod pace;
mod push;
mod queue;
mod recovery;
mod support;
mod tenants;
mod waiting;
