//! The rule that shares a budget out.
//!
//! Nobody has a fixed part, since nobody knows how many callers will come. Instead each may hold
//! only a multiple of what it leaves free, as switches share their packet buffers. Alone, a caller
//! gets a half. A second greedy caller of that tenant gets a sixth, and a third an eighteenth, so
//! there is always room for one who asks for little.

/// A tenant may hold this many times what the budget has free.
const TENANT_RATIO: u64 = 3;
/// A caller may hold this many times what its tenant could still take.
const CALLER_RATIO: u64 = 2;
/// The same for a reply that is owed. Alone, a caller then gets nearly two thirds.
const OWED_RATIO: u64 = 6;
/// A caller that holds no more than this is light.
const LIGHT_BYTES: u64 = 64 << 10;
/// The tenant's ratio for a light caller, which is thus served while heavy ones are refused.
const LIGHT_TENANT_RATIO: u64 = 15;

/// What a charge is for.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// Something that can be refused at no loss.
    New,
    /// The reply to a call that has had its effect.
    Owed,
}

/// What would be held if a charge were granted.
pub(super) struct Holdings {
    pub(super) everyone: u64,
    pub(super) tenant: u64,
    pub(super) caller: u64,
}

impl Holdings {
    /// Those of a caller that has the budget to itself.
    pub(super) fn alone(bytes: u64) -> Self {
        Self { everyone: bytes, tenant: bytes, caller: bytes }
    }

    pub(super) fn fit(&self, limit: u64, claim: Claim) -> bool {
        let Some(free) = limit.checked_sub(self.everyone) else { return false };
        let is_light = self.caller <= LIGHT_BYTES.min(limit / 64);
        let ratio = if is_light { LIGHT_TENANT_RATIO } else { TENANT_RATIO };
        // Each byte that the tenant takes is also a byte less free, hence the division.
        let Some(slack) = free.saturating_mul(ratio).checked_sub(self.tenant) else { return false };
        let tenant_room = slack / (ratio + 1);
        let caller_ratio = match claim {
            Claim::New => CALLER_RATIO,
            Claim::Owed => OWED_RATIO,
        };
        self.caller <= tenant_room.saturating_mul(caller_ratio)
    }
}
