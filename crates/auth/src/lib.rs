//! Authenticators for servers, credentials for clients, and signatures for cards.

mod refusal;
mod secrets;

pub use secrets::Secrets;
