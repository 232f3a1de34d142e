//! Bytes that are charged for as long as a socket may still need them.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;

use super::Charge;

/// A buffer, with the charge that pays for it.
pub(super) struct Paid {
    buffer: Vec<u8>,
    _charge: Charge,
}

impl Paid {
    pub(super) fn new(buffer: Vec<u8>, mut charge: Charge) -> Self {
        charge.force(buffer.capacity() as u64);
        Self { buffer, _charge: charge }
    }
}

impl AsRef<[u8]> for Paid {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

struct Reference(Arc<Paid>);

impl AsRef<[u8]> for Reference {
    fn as_ref(&self) -> &[u8] {
        &self.0.buffer
    }
}

/// The large replies that are being written to one caller, so that equal ones are held once.
///
/// Only a task's owner can read it, so all its readers have one account.
#[derive(Default)]
pub(super) struct SharedReplies(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By fingerprint.
    replies: HashMap<u64, Weak<Paid>>,
    /// The size at which those that have been written are next forgotten.
    sweep_at: usize,
}

impl SharedReplies {
    /// An equal reply that is held already, or else this one, once `pay` has paid for it.
    pub(super) fn share<E>(
        &self,
        mut buffer: Vec<u8>,
        pay: impl FnOnce(u64) -> Result<Charge, E>,
    ) -> Result<Bytes, E> {
        let fingerprint = fingerprint(&buffer);
        let known = self.0.lock().replies.get(&fingerprint).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|known| known.buffer == buffer) {
            return Ok(Bytes::from_owner(Reference(known)));
        }
        buffer.shrink_to_fit();
        let charge = pay(buffer.len() as u64)?;
        let reply = Arc::new(Paid::new(buffer, charge));
        let mut table = self.0.lock();
        if table.replies.len() >= table.sweep_at {
            table.replies.retain(|_, reply| reply.strong_count() > 0);
            table.sweep_at = table.replies.len() * 2 + 8;
        }
        table.replies.insert(fingerprint, Arc::downgrade(&reply));
        Ok(Bytes::from_owner(Reference(reply)))
    }
}

/// Ids and times are at a reply's ends, so those and its length tell most replies apart. Two that
/// collide are compared, and then merely not shared.
fn fingerprint(reply: &[u8]) -> u64 {
    let end = reply.len().min(512);
    let ends = (reply.len(), &reply[..end], &reply[reply.len() - end..]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one(ends)
}
