//! The protocol's data model (§4).

mod card;
mod event;
mod message;
mod part;
mod push;
mod requests;
mod security;
mod task;
mod timestamp;

pub use card::*;
pub use event::*;
pub use message::*;
pub use part::{Content, Part};
pub use push::*;
pub use requests::*;
pub use security::*;
pub use task::*;
pub use timestamp::Timestamp;

/// Free-form JSON attached to a protocol object. Empty means unset.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// A fresh random UUID, for a task, context, message or artifact.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).to_owned()
}
