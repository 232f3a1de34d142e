//! A task's private record: what another turn or replica needs to carry on.

use a2akit_core::{CallContext, Caller, Metadata, Version};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The call that began a turn.
pub(crate) struct Origin {
    pub(crate) context: Box<CallContext>,
    pub(crate) output_modes: Vec<String>,
    pub(crate) metadata: Metadata,
}

/// Stored as JSON. A task that has stored none is at the default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Progress {
    /// Which message the turn is for: 0 is the task's first, 1 its first follow-up.
    pub(crate) turn: u64,
    /// The last message that a turn has read, counted likewise.
    pub(crate) read: u64,
    /// How many artifacts the task had when the turn began.
    pub(crate) artifacts: usize,
    /// How often the turn has been run again, and how often that was after a crash.
    pub(crate) reruns: u32,
    pub(crate) crashes: u32,
    /// Whether its last owner gave it up on purpose.
    pub(crate) handed_over: bool,
    /// The executor's own state, as JSON text: its depth then cannot make this record unreadable.
    pub(crate) saved: Option<String>,
    /// Present if the turn may be run again.
    pub(crate) origin: Option<StoredOrigin>,
}

/// An [`Origin`] without its headers, which may hold credentials.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredOrigin {
    caller: Caller,
    version: Version,
    extensions: Vec<String>,
    output_modes: Vec<String>,
    metadata: Metadata,
}

impl Progress {
    pub(crate) fn decode(stored: Option<&Bytes>) -> Self {
        stored.and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default()
    }

    pub(crate) fn encode(&self) -> Option<Bytes> {
        serde_json::to_vec(self).ok().map(Bytes::from)
    }

    /// The record of a new turn, for follow-up number `turn`.
    pub(crate) fn next_turn(self, turn: u64, artifacts: usize) -> Self {
        Self {
            turn,
            read: turn,
            artifacts,
            saved: self.saved,
            origin: self.origin,
            ..Self::default()
        }
    }

    pub(crate) fn saved_value(&self) -> Option<Value> {
        serde_json::from_str(self.saved.as_ref()?).ok()
    }
}

impl From<&Origin> for StoredOrigin {
    fn from(origin: &Origin) -> Self {
        Self {
            caller: origin.context.caller.clone(),
            version: origin.context.version,
            extensions: origin.context.extensions.clone(),
            output_modes: origin.output_modes.clone(),
            metadata: origin.metadata.clone(),
        }
    }
}

impl StoredOrigin {
    pub(crate) fn restore(self, tenant: &str) -> Origin {
        let mut context = Box::<CallContext>::default();
        (context.tenant, context.caller) = (tenant.into(), self.caller);
        (context.version, context.extensions) = (self.version, self.extensions);
        Origin { context, output_modes: self.output_modes, metadata: self.metadata }
    }
}
