//! Typed input: skills and questions whose JSON Schemas come from Rust types.
//!
//! The wire formats are those of two draft extensions: Media Type Schemas for skills, and
//! Structured Input for questions.

mod data;
mod misfit;
mod question;
mod router;
mod schema;
mod skill;
mod validate;

pub use self::skill::Skill;
