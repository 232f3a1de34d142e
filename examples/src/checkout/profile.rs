//! What the shop declares: in its UCP profile, in its card, and at the head of each checkout.

use a2akit::AgentExtension;
use serde_json::{Value, json};

use super::payment::HANDLER_ID;

/// The A2A extension that each request must ask for.
pub const EXTENSION: &str = "https://ucp.dev/2026-04-08/specification/reference";
pub(super) const VERSION: &str = "2026-04-08";
pub(super) const CHECKOUT: &str = "dev.ucp.shopping.checkout";

pub(super) fn extension() -> AgentExtension {
    let mut extension = AgentExtension::new(EXTENSION);
    extension.description = Some("Checkout on the Universal Commerce Protocol".into());
    extension.required = true;
    extension.params.insert("capabilities".into(), capabilities());
    extension
}

/// The document at `/.well-known/ucp`.
pub(super) fn business(origin: &str) -> Value {
    let card_url = format!("{origin}/.well-known/agent-card.json");
    let service = json!({ "version": VERSION, "transport": "a2a", "endpoint": card_url });
    let mut ucp = metadata();
    ucp["services"] = json!({ "dev.ucp.shopping": [service] });
    json!({ "ucp": ucp })
}

/// A checkout's `ucp` field.
pub(super) fn metadata() -> Value {
    json!({
        "version": VERSION,
        "capabilities": capabilities(),
        "payment_handlers": { "com.example.test_pay": [{ "id": HANDLER_ID, "version": VERSION }] },
    })
}

fn capabilities() -> Value {
    json!({ CHECKOUT: [{ "version": VERSION }] })
}
