//! The memory of one request, from its first byte until the service has answered.
//!
//! A request is read and decoded before anyone knows who sent it, since its tenant may be in the
//! body. So it is charged to its connection at first, and the engine moves the charge to the caller.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http::Extensions;
use parking_lot::Mutex;

use super::{Account, Budget, Charge, Incoming, Outgoing};
use crate::{Operation, Peer, Result};

/// How long a request that has been read may wait for room to be decoded.
const PATIENCE: Duration = Duration::from_secs(1);

/// For bindings that are mounted with no `Server` and no budget of their own.
static PROCESS_BUDGET: LazyLock<Budget> = LazyLock::new(Budget::default);

/// What one request holds. A clone is the same meter.
#[derive(Clone, Debug)]
pub struct Meter(Arc<Mutex<Charge>>);

impl Meter {
    /// Begins to meter a request, and leaves the meter in its `values` for the engine.
    pub fn attach(values: &mut Extensions) -> Self {
        Self::attach_to(&Self::sender(values), values)
    }

    /// The account of a request's sender: the [`Account`] in its `values`, or else a new one of the
    /// [`Budget`] there.
    pub fn sender(values: &Extensions) -> Account {
        values.get::<Account>().cloned().unwrap_or_else(|| {
            let budget = values.get::<Budget>().unwrap_or(&PROCESS_BUDGET);
            budget.stranger(values.get::<Peer>().map(|peer| peer.address.ip()))
        })
    }

    /// A meter for one call of a batch, whose calls may be for different tenants.
    pub fn fork(&self, values: &mut Extensions) -> Self {
        Self::attach_to(&self.account(), values)
    }

    fn attach_to(account: &Account, values: &mut Extensions) -> Self {
        let meter = Self(Arc::new(Mutex::new(account.empty_charge())));
        values.insert(meter.clone());
        meter
    }

    /// Moves what a request holds to its caller, whose reply it then is too. Returns the bytes.
    pub fn identify(values: &mut Extensions, caller: &Account) -> Result<u64> {
        let Some(meter) = values.remove::<Self>() else { return Ok(0) };
        let mut charge = meter.0.lock();
        let bytes = charge.bytes();
        *charge = caller.empty_charge();
        charge.resize(bytes)?;
        Ok(bytes)
    }

    /// Whose the request is now.
    pub fn account(&self) -> Account {
        self.0.lock().account().clone()
    }

    /// Makes the request's charge `bytes` in all.
    pub(super) fn hold(&self, bytes: usize) -> Result<()> {
        self.0.lock().resize(bytes as u64)
    }

    /// A place for the body, of which `expected` bytes were announced.
    pub fn incoming(&self, expected: Option<usize>) -> Incoming<'_> {
        Incoming::new(self, expected)
    }

    /// Decodes a body, once what `weigh` says that it will weigh has been charged.
    pub async fn decode<T: Send + 'static>(
        &self,
        body: Bytes,
        weigh: impl FnOnce(&[u8]) -> Result<u64> + Send + 'static,
        decode: impl FnOnce(&[u8]) -> T + Send + 'static,
    ) -> Result<T> {
        let account = self.account();
        let length = body.len() as u64;
        let (weight, body) = account.work(length, move || Ok((weigh(&body)?, body))).await?;
        let charge = account.charge_within(weight, PATIENCE).await?;
        let size = charge.bytes().max(length);
        // The charge goes with the work, which runs on even if the caller leaves.
        let (decoded, charge) = account.work(size, move || Ok((decode(&body), charge))).await?;
        *self.0.lock() = charge;
        Ok(decoded)
    }

    /// Frees the request, which the service has answered, and begins its reply.
    pub fn reply(&self, operation: Option<Operation>) -> Outgoing {
        let mut charge = self.0.lock();
        charge.force(0);
        Outgoing::new(charge.account(), operation)
    }
}
