//! What a turn reads from an upstream agent, a program or a worker, one reply or line at a time.
//!
//! Each is charged to the turn's caller before it is buffered, and again before it is decoded. Its
//! writer has done its work already, so a read waits for room where a request would be refused.
//!
//! # A race: large reads that fill the share together
//!
//! Twelve replies that each need a third of the share would all buffer until it is full, and then
//! wait for one another. So once a caller is crowded, a large read first takes that caller's *right
//! of way*, and keeps it until it is done. The others wait while they still hold little.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use bytes::Bytes;
use http::Extensions;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout};

use super::share::Claim;
use super::turns::LARGE_BYTES;
use super::{Account, Charge, Compression};
use crate::{Error, ErrorKind, Result};

/// No more than this is free of charge, so a small answer takes no lock and is never refused.
pub(super) const FREE_BYTES: u64 = 16 << 10;
/// How long one reply or line may wait for room, in all.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// How long it waits while the right of way stays with one holder, which may be stalled. It then
/// goes on without.
const RIGHT_OF_WAY_WAIT: Duration = Duration::from_secs(20);
/// A caller is crowded once it holds more than the budget divided by this.
const CROWDED_PARTS: u64 = 8;
/// A decoder holds a value in two forms, and a client keeps one copy and hands on another.
const DECODED_COPIES: u64 = 2;
/// The tolerant reader holds its exact reading, the JSON in three forms, and the mended value.
const MENDED_COPIES: u64 = 5;
/// How much is charged for, and then inflated, at a time.
const INFLATE_STEP: usize = 64 << 10;
/// How the message of each refusal begins.
const NO_ROOM: &str = "no room for what the agent wrote";

/// The caller that pays for what a turn reads. A client finds it in a call's `values`.
#[derive(Clone, Debug)]
pub struct Payer {
    pub(super) account: Account,
    /// The weight of the turn's message.
    sent: u64,
}

impl Payer {
    /// The payer for a turn whose message weighs `sent`.
    pub fn new(account: Account, sent: u64) -> Self {
        Self { account, sent }
    }

    /// An intake that holds nothing yet.
    pub fn intake(self) -> Intake {
        let paid = Paid {
            charge: self.account.empty_charge(),
            sent: self.sent,
            way: Way::NotAsked,
            patience: PATIENCE,
        };
        Intake { paid: Some(paid), ..Intake::default() }
    }
}

/// The memory of the reply or line that is being read. The default charges nobody.
///
/// A refusal is always `TooLarge`: "rate limited" would say that nothing was done.
#[derive(Debug, Default)]
pub struct Intake {
    paid: Option<Paid>,
    /// The part of the charge that is for bytes as they came.
    buffer: u64,
    mending: Option<Arc<Mending>>,
}

#[derive(Debug)]
struct Paid {
    charge: Charge,
    sent: u64,
    way: Way,
    /// How much longer this reply may wait for room.
    patience: Duration,
}

#[derive(Debug)]
enum Way {
    NotAsked,
    Held { _right: OwnedMutexGuard<()> },
    GivenUp,
}

/// Held by the one large read that may grow while its caller is crowded.
#[derive(Default)]
pub(super) struct RightOfWay {
    line: Arc<Mutex<()>>,
    times_taken: AtomicU64,
}

impl RightOfWay {
    /// Waits for as long as the line moves. It is first come, first served, so that is bounded.
    async fn take(&self) -> Way {
        let mut asked = std::pin::pin!(self.line.clone().lock_owned());
        loop {
            let before = self.times_taken.load(Relaxed);
            if let Ok(_right) = timeout(RIGHT_OF_WAY_WAIT, &mut asked).await {
                self.times_taken.fetch_add(1, Relaxed);
                return Way::Held { _right };
            }
            if self.times_taken.load(Relaxed) == before {
                return Way::GivenUp;
            }
        }
    }
}

/// Lets the tolerant reader ask for its copies, which most replies never need.
#[derive(Debug, Default)]
pub struct Mending {
    is_paid: AtomicBool,
    was_wanted: AtomicBool,
}

impl Mending {
    /// Fails unless the copies are paid for. [`Intake::decode`] then pays, and decodes again.
    pub(crate) fn begin(&self) -> Result<()> {
        if self.is_paid.load(Relaxed) {
            return Ok(());
        }
        self.was_wanted.store(true, Relaxed);
        Err(Error::new(ErrorKind::TooLarge, NO_ROOM))
    }
}

impl Intake {
    /// An intake for the [`Payer`] in a call's `values`, if it has one.
    pub fn of(values: &Extensions) -> Self {
        let Some(payer) = values.get::<Payer>() else { return Self::default() };
        Self { mending: Some(Arc::default()), ..payer.clone().intake() }
    }

    /// Whether the error is a refusal of what an agent wrote, and so not of the call.
    pub fn is_refusal(error: &Error) -> bool {
        error.kind() == ErrorKind::TooLarge && error.message().starts_with(NO_ROOM)
    }

    /// Whether anybody is charged. If not, there is no need to weigh.
    pub fn is_charged(&self) -> bool {
        self.paid.is_some()
    }

    /// What the tolerant reader must ask before it makes its copies.
    pub fn mending(&self) -> Option<Arc<Mending>> {
        self.mending.clone()
    }

    /// Refuses a reply of this length if it could never be decoded. It charges nothing.
    pub fn expect(&self, length: u64) -> Result<()> {
        let needed = length.saturating_mul(1 + DECODED_COPIES);
        self.paid.as_ref().map_or(Ok(()), |paid| paid.check_could_fit(needed))
    }

    /// Makes room for a buffer of `length` bytes, in place of all that was held before.
    pub async fn buffer(&mut self, length: usize) -> Result<()> {
        self.expect(length as u64)?;
        self.buffer = length as u64;
        self.hold(self.buffer).await
    }

    /// Frees the buffer, and keeps the charge for what was decoded from it.
    pub fn free_buffer(&mut self) {
        let buffer = std::mem::take(&mut self.buffer);
        if let Some(Paid { charge, .. }) = &mut self.paid {
            charge.force(charge.bytes().saturating_sub(buffer));
        }
    }

    /// Runs `decode` once there is room for a value of this `weight`, which then stays charged
    /// until the next read.
    pub async fn decode<T>(&mut self, weight: u64, mut decode: impl FnMut() -> T) -> Result<T> {
        let with_mending = self.buffer + MENDED_COPIES * weight;
        self.hold(self.buffer + DECODED_COPIES * weight).await?;
        self.allow_mending(with_mending <= FREE_BYTES);
        let value = 'decoded: {
            {
                let exact = decode();
                if !self.mending.as_ref().is_some_and(|it| it.was_wanted.load(Relaxed)) {
                    break 'decoded exact;
                }
            }
            self.hold(with_mending).await?;
            self.allow_mending(true);
            decode()
        };
        if let Some(Paid { charge, .. }) = &mut self.paid {
            charge.force(charge.bytes().min(self.buffer + weight));
        }
        Ok(value)
    }

    /// Inflates the buffer, and stops once it has more than `limit` bytes. The inner error is that
    /// of a damaged `body`.
    pub async fn inflate(
        &mut self,
        body: Bytes,
        how: Compression,
        limit: usize,
    ) -> Result<std::io::Result<Bytes>> {
        let mut decoder = how.decoder(&body)?.take((limit as u64).saturating_add(1));
        let mut inflated = Vec::new();
        loop {
            self.buffer(body.len() + inflated.len() + INFLATE_STEP).await?;
            match decoder.by_ref().take(INFLATE_STEP as u64).read_to_end(&mut inflated) {
                Ok(INFLATE_STEP) => {}
                Ok(_) => return Ok(Ok(inflated.into())),
                Err(damage) => return Ok(Err(damage)),
            }
        }
    }

    fn allow_mending(&self, is_paid: bool) {
        if let Some(mending) = &self.mending {
            mending.is_paid.store(is_paid, Relaxed);
            mending.was_wanted.store(false, Relaxed);
        }
    }

    /// Makes the charge `bytes` in all.
    async fn hold(&mut self, bytes: u64) -> Result<()> {
        let Some(paid) = &mut self.paid else { return Ok(()) };
        let bytes = if bytes <= FREE_BYTES { 0 } else { bytes };
        if bytes > paid.charge.bytes() {
            // Boxed, so that the futures of the many turns that read only small lines stay small.
            return Box::pin(paid.grow(bytes)).await;
        }
        paid.charge.force(bytes);
        if bytes <= LARGE_BYTES {
            paid.way = Way::NotAsked;
            paid.patience = PATIENCE;
        }
        Ok(())
    }
}

impl Paid {
    /// An answer of about the size of the turn's message has the room that new requests cannot
    /// take. Otherwise the turns that have filled their caller's share would wait for one another.
    fn claim(&self, bytes: u64) -> Claim {
        if bytes <= self.sent * (2 + DECODED_COPIES) { Claim::Owed } else { Claim::New }
    }

    fn check_could_fit(&self, bytes: u64) -> Result<()> {
        if bytes <= FREE_BYTES {
            return Ok(());
        }
        self.charge.account().check_could_fit(bytes, self.claim(bytes)).map_err(no_room)
    }

    async fn grow(&mut self, bytes: u64) -> Result<()> {
        self.check_could_fit(bytes)?;
        let account = self.charge.account();
        let is_crowded =
            account.held() + (bytes - self.charge.bytes()) > account.0.pool.limit() / CROWDED_PARTS;
        if bytes > LARGE_BYTES && is_crowded && matches!(self.way, Way::NotAsked) {
            self.way = account.0.right_of_way.take().await;
        }
        let began = Instant::now();
        let claim = self.claim(bytes);
        let grown = self.charge.resize_within_as(bytes, self.patience, claim).await;
        self.patience = self.patience.saturating_sub(began.elapsed());
        grown.map_err(no_room)
    }
}

pub(super) fn no_room(refusal: Error) -> Error {
    Error::new(ErrorKind::TooLarge, format!("{NO_ROOM}: {}", refusal.message()))
}
