//! The call that a turn runs as.

use a2akit_core::{Account, CallContext, Charge, Metadata, Result, Weight};

use crate::store::{StoredCall, TaskKey};

/// The call that sent a turn's message, with all that only this replica knows of it.
pub(crate) struct Origin {
    /// Random. It is stored in place of the headers.
    pub(crate) id: i64,
    /// Boxed, since each future on the way would hold and copy it.
    pub(crate) context: Box<CallContext>,
    pub(crate) output_modes: Vec<String>,
    pub(crate) metadata: Metadata,
    pub(crate) returns_at_once: bool,
    pub(crate) streams: bool,
    charge: Charge,
}

impl Origin {
    /// A call that waits for its whole answer. It fails if its caller is short of memory.
    pub(crate) fn new(
        account: &Account,
        context: Box<CallContext>,
        output_modes: Vec<String>,
        metadata: Metadata,
    ) -> Result<Self> {
        let mut origin = Self::uncharged(account, context, output_modes, metadata);
        origin.charge.resize(origin.weight())?;
        Ok(origin)
    }

    /// A call that is let in even if its caller is short of memory.
    pub(crate) fn forced(account: &Account, context: Box<CallContext>, metadata: Metadata) -> Self {
        let mut origin = Self::uncharged(account, context, Vec::new(), metadata);
        origin.charge.force(origin.weight());
        origin
    }

    /// A call as the store knows it. Without even that, it is the task's owner with no scopes.
    pub(crate) fn restore(account: &Account, key: &TaskKey, call: Option<&StoredCall>) -> Self {
        let call = call.cloned().unwrap_or_default();
        let mut context = Box::<CallContext>::default();
        context.tenant = key.tenant().into();
        context.caller = call.caller;
        context.caller.subject = key.owner().into();
        context.version = call.version;
        context.extensions = call.extensions;
        let mut origin = Self::uncharged(account, context, call.output_modes, call.metadata);
        origin.id = call.id;
        origin.charge.force(origin.weight());
        origin
    }

    fn uncharged(
        account: &Account,
        context: Box<CallContext>,
        output_modes: Vec<String>,
        metadata: Metadata,
    ) -> Self {
        Self {
            id: rand::random(),
            context,
            output_modes,
            metadata,
            returns_at_once: false,
            streams: false,
            charge: account.empty_charge(),
        }
    }

    pub(crate) fn account(&self) -> &Account {
        self.charge.account()
    }

    pub(crate) fn charged_bytes(&self) -> u64 {
        self.charge.bytes()
    }

    /// What is stored for a turn that another replica may run.
    pub(crate) fn stored(&self) -> StoredCall {
        StoredCall { metadata: self.metadata.clone(), ..self.stored_caller() }
    }

    /// What is stored for the turns that signals and timers begin.
    pub(crate) fn stored_caller(&self) -> StoredCall {
        StoredCall {
            id: self.id,
            caller: self.context.caller.clone(),
            version: self.context.version,
            extensions: self.context.extensions.clone(),
            output_modes: self.output_modes.clone(),
            metadata: Metadata::new(),
        }
    }

    /// Whether the sender is told of the task as soon as it starts.
    pub(crate) fn awaits_start(&self) -> bool {
        self.returns_at_once || self.streams
    }

    fn weight(&self) -> u64 {
        self.context.weight() + self.output_modes.heap_weight() + self.metadata.heap_weight()
    }
}
