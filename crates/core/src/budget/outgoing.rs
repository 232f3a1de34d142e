//! A reply on its way to the socket: encoded within the budget, and charged until it is written.
//!
//! A binding has each answer or event encoded, and then pushes it between the text of its own
//! envelope. A small value is copied into that text. A large one stays a piece of its own, which
//! every reader of the same bytes shares, whatever their envelopes.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use super::backlog::Unencoded;
use super::share::Claim;
use super::shared::Paid;
use super::turns::{Job, LARGE_BYTES};
use super::{Account, Charge};
use crate::{Answer, Error, ErrorKind, Operation, Result, SendMessageResponse, StreamItem, Weight};

/// An encoded value of this length is shared instead of copied.
const SHARED_BYTES: usize = 16 << 10;
/// Events that are ready together share a write, up to about this size.
const WRITE_BYTES: usize = 32 << 10;
/// Room for a small value, or for one and its envelope.
const USUAL_BYTES: usize = 1024;

/// The part of a reply that has not been handed to the socket yet.
///
/// It keeps no buffer between writes, so an idle stream is small.
pub struct Outgoing {
    claim: Claim,
    pieces: VecDeque<Bytes>,
    /// What follows the pieces.
    text: Vec<u8>,
    text_charge: Charge,
    large_event: Option<Job<Bytes>>,
}

enum Encoding {
    Done(Bytes),
    InTurn(Job<Bytes>),
}

impl Outgoing {
    pub(super) fn new(account: &Account, operation: Option<Operation>) -> Self {
        Self {
            claim: if operation.is_none_or(Operation::only_reads) {
                Claim::New
            } else {
                Claim::Owed
            },
            pieces: VecDeque::new(),
            text: Vec::new(),
            text_charge: account.empty_charge(),
            large_event: None,
        }
    }

    /// Encodes an answer with `write`, for [`push`](Self::push).
    pub fn encode<W>(
        &mut self,
        answer: Answer,
        write: W,
    ) -> impl Future<Output = Result<Bytes>> + use<W>
    where
        W: FnOnce(Answer, &mut Vec<u8>) -> Result<()> + Send + 'static,
    {
        let (weight, claim) = (answer.weight(), self.claim);
        let task_id = match &answer {
            Answer::Sent(SendMessageResponse::Task(task)) => Some(task.id.clone()),
            _ => None,
        };
        let encoding = self.encode_weighed(weight, move |out| write(answer, out));
        async move { encoding.await.map_err(|error| explain(error, claim, task_id)) }
    }

    /// The same for any value, of about this `weight`, that `write` owns.
    ///
    /// A small value is encoded at once, so that the future does not hold and copy it.
    pub fn encode_weighed<W>(
        &mut self,
        weight: u64,
        write: W,
    ) -> impl Future<Output = Result<Bytes>> + use<W>
    where
        W: FnOnce(&mut Vec<u8>) -> Result<()> + Send + 'static,
    {
        let begun = match weight <= LARGE_BYTES {
            true => self.encode_small(write).map(Encoding::Done),
            false => self.encode_large(weight, write).map(Encoding::InTurn),
        };
        async move {
            match begun? {
                Encoding::Done(encoded) => Ok(encoded),
                Encoding::InTurn(job) => job.await,
            }
        }
    }

    /// Takes the event that `next` yields, and encodes it with `write`, for [`push`](Self::push).
    /// While a large one waits for its turn, `next` is not called.
    pub fn poll_event(
        &mut self,
        cx: &mut Context<'_>,
        next: impl FnOnce(&mut Context<'_>) -> Poll<Option<Result<StreamItem>>>,
        write: impl FnOnce(StreamItem, &mut Vec<u8>) -> Result<()> + Send + 'static,
    ) -> Poll<Option<Result<Bytes>>> {
        let claim = self.claim;
        let explain = |error| explain(error, claim, None);
        let job = match &mut self.large_event {
            Some(job) => job,
            None => {
                let Some(item) = ready!(next(cx)?) else { return Poll::Ready(None) };
                let weight = item.event.weight();
                // An event that other readers hold too is no more memory for waiting here.
                let own_weight = if Arc::strong_count(&item.event) == 1 { weight } else { 0 };
                let write = move |out: &mut Vec<u8>| write(item, out);
                if weight <= LARGE_BYTES {
                    let encoded = self.encode_small(write);
                    return Poll::Ready(Some(encoded.map_err(explain)));
                }
                let job = self.encode_large(own_weight, write).map_err(explain)?;
                self.large_event.insert(job)
            }
        };
        let encoded = ready!(Pin::new(job).poll(cx));
        self.large_event = None;
        Poll::Ready(Some(encoded.map_err(explain)))
    }

    fn encode_small(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Bytes> {
        let mut buffer = Vec::with_capacity(USUAL_BYTES);
        write(&mut buffer)?;
        if buffer.len() >= SHARED_BYTES {
            return share(buffer, self.text_charge.account().empty_charge(), self.claim);
        }
        // In steps, as the text's buffer grows, so that most events take no lock.
        let needed = (self.text.len() + buffer.len()).next_power_of_two().max(USUAL_BYTES);
        self.text_charge.resize_as(needed as u64, self.claim)?;
        Ok(buffer.into())
    }

    fn encode_large(
        &self,
        weight: u64,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()> + Send + 'static,
    ) -> Result<Job<Bytes>> {
        let account = self.text_charge.account();
        let claim = self.claim;
        // The value exists already, so it cannot wait for room: nothing would bound those waiting.
        let mut charge = account.empty_charge();
        charge.resize_as(weight, claim)?;
        let unencoded = Unencoded::new(account, weight);
        Ok(account.in_turn(move || {
            let mut buffer = Vec::new();
            write(&mut buffer)?;
            drop(unencoded);
            share(buffer, charge, claim)
        }))
    }

    /// Appends a value that was encoded here.
    pub fn push(&mut self, encoded: Bytes) {
        if encoded.len() < SHARED_BYTES {
            self.text().extend_from_slice(&encoded);
        } else {
            let before = self.take_text();
            self.pieces.extend(before);
            self.pieces.push_back(encoded);
        }
    }

    /// Where to append an envelope or an error. Such text is never refused.
    pub fn text(&mut self) -> &mut Vec<u8> {
        if self.text.capacity() == 0 {
            self.text.reserve(USUAL_BYTES);
        }
        &mut self.text
    }

    /// Whether it should be written before more is added.
    pub fn is_full(&self) -> bool {
        !self.pieces.is_empty() || self.text.len() >= WRITE_BYTES
    }

    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.text.is_empty()
    }

    /// The next bytes to write. They are charged until they are dropped.
    pub fn pop(&mut self) -> Option<Bytes> {
        self.pieces.pop_front().or_else(|| self.take_text())
    }

    fn take_text(&mut self) -> Option<Bytes> {
        if self.text.is_empty() {
            return None;
        }
        let next_charge = self.text_charge.account().empty_charge();
        let charge = mem::replace(&mut self.text_charge, next_charge);
        Some(Bytes::from_owner(Paid::new(mem::take(&mut self.text), charge)))
    }
}

/// "Rate limited" would tell a client that nothing was done, and to send its message again.
fn explain(error: Error, claim: Claim, task_id: Option<String>) -> Error {
    let (Claim::Owed, Some(delay)) = (claim, error.retry_after()) else { return error };
    let task = task_id.map_or("the task".into(), |id| format!("task {id}"));
    let problem = format!("the call was made, but {}; read {task} later", error.message());
    Error::new(ErrorKind::Unavailable, problem).with_retry_after(delay)
}

/// The charge, which paid for the value, now pays for its bytes, unless they are held already.
fn share(buffer: Vec<u8>, mut charge: Charge, claim: Claim) -> Result<Bytes> {
    let account = charge.account().clone();
    account.0.replies.share(buffer, |length| charge.resize_as(length, claim).map(|()| charge))
}

impl Account {
    /// Charges a card or an error until it is written. It is never refused; the sender's next
    /// request is, if that leaves it no room.
    pub fn keep(&self, buffer: Vec<u8>) -> Bytes {
        Bytes::from_owner(Paid::new(buffer, self.empty_charge()))
    }
}
