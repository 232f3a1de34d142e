//! Carries out the erasures that are in the store, so that one which a crash cut short still ends.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{ErrorKind, Result, Timestamp};

use super::{Job, each};
use crate::ops::cancel_for_operator;
use crate::shared::Shared;
use crate::store::{Erased, Erasure, Oversight};

const PERIOD: Duration = Duration::from_secs(5);
const CANCELS_A_STEP: usize = 256;
const CANCELS_AT_ONCE: usize = 32;
/// A task stays this long after its end, for its turn, its cancel hook and its readers to learn of
/// it, on any replica.
const LINGER_MICROS: i64 = 2_000_000;
/// The wait after a step that found only such tasks.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Erase {
    has_more: bool,
}

impl Job for Erase {
    const PURPOSE: &str = "delete a caller's data";

    fn period(&self) -> Duration {
        if self.has_more { Duration::ZERO } else { PERIOD }
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        self.has_more = false;
        let Some(oversight) = engine.store.oversight() else { return Ok(()) };
        let erasures = oversight.erasures().await?;
        let steps = erasures.iter().map(|erasure| erasure_step(engine, oversight, erasure));
        self.has_more = each(steps.collect(), 1).await?.contains(&false);
        Ok(())
    }
}

/// Cancels and removes a bounded number of tasks. True if the erasure has ended. Any number of
/// replicas may take steps at once.
pub(crate) async fn erasure_step(
    engine: &Arc<Shared>,
    oversight: &dyn Oversight,
    erasure: &Erasure,
) -> Result<bool> {
    let cancel = async |key| match cancel_for_operator(engine, key).await {
        Err(error) if error.kind() != ErrorKind::TaskNotFound => Err(error),
        _ => Ok(()),
    };
    let unfinished = oversight.unfinished(erasure, CANCELS_A_STEP).await?;
    let canceled = each(unfinished.into_iter().map(cancel).collect(), CANCELS_AT_ONCE).await?;

    let ended_by = Timestamp::now().to_millis() * 1000 - LINGER_MICROS;
    let erased = oversight.erase(erasure, ended_by).await?;
    if erased == Erased::Tasks(0) && canceled.is_empty() {
        tokio::time::sleep(PAUSE).await;
    }
    Ok(erased == Erased::All)
}
