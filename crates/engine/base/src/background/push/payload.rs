//! What a webhook is sent for an entry of the log.

use a2akit_core::{Charge, TaskState, Version};

use crate::Result;
use crate::load::{HeldTask, LogReader};
use crate::shared::Shared;
use crate::store::{Delivery, Entry, Mark, TaskKey};

/// How far back the status before another is looked for.
const LOOK_BACK: u64 = 1024;

/// The bodies for one webhook, asked for in the order of the log.
pub(super) struct Payloads<'a> {
    engine: &'a Shared,
    key: TaskKey,
    version: Version,
    /// For 0.3, the sequence number and the state of the last status seen.
    last_status: Option<(u64, TaskState)>,
    /// For 0.3, the task as of sequence number `folded`.
    task: HeldTask,
    folded: u64,
    charge: Charge,
}

impl<'a> Payloads<'a> {
    pub(super) fn new(engine: &'a Shared, delivery: &Delivery) -> Self {
        Self {
            engine,
            key: delivery.key.clone(),
            version: delivery.webhook.version,
            last_status: None,
            task: HeldTask::default(),
            folded: 0,
            charge: engine.account(&delivery.key).empty_charge(),
        }
    }

    /// False for an entry that this webhook never hears of.
    pub(super) fn may_send(&self, entry: &Entry) -> bool {
        let is_shown = !(entry.is_hidden() || entry.is_silent() || entry.is_message());
        is_shown && (self.version != Version::V0_3 || entry.state().is_some())
    }

    pub(super) async fn of(&mut self, entry: &Entry, sequence: u64) -> Result<Vec<Vec<u8>>> {
        if self.version == Version::V0_3 {
            return Ok(self.whole_task(entry, sequence).await?.into_iter().collect());
        }
        let mut bodies = Vec::new();
        // A provisional task was passed over, since it might never have been shown. Now it is.
        if sequence == 2
            && self.engine.settings.deduplicate
            && let Some(first) = self.engine.entry(&self.key, 1).await?
            && first.mark == Some(Mark::Provisional)
        {
            bodies.push(serde_json::to_vec(&first.event)?);
        }
        bodies.push(serde_json::to_vec(&entry.event)?);
        Ok(bodies)
    }

    /// 0.3 sends the whole task, as it was at `entry`. To keep the bytes in step with the task's
    /// size, progress within one state is sent only each time the log has doubled.
    async fn whole_task(&mut self, entry: &Entry, sequence: u64) -> Result<Option<Vec<u8>>> {
        let Some(state) = entry.state() else { return Ok(None) };
        let before = match self.last_status.replace((sequence, state)) {
            None => self.status_before(sequence).await?,
            known => known,
        };
        let is_merged = before.is_some_and(|(at, earlier)| {
            earlier == state && !state.is_interrupted() && at.ilog2() == sequence.ilog2()
        });
        if is_merged {
            return Ok(None);
        }
        let mut log = LogReader::new(self.engine, &self.key, self.folded, sequence);
        while let Some(entries) = log.next_batch().await? {
            self.task.extend(&entries);
            // The task, its copy, and the body.
            self.charge.resize(3 * self.task.weight())?;
        }
        self.folded = sequence;
        Ok(Some(a2akit_core::v03::write_webhook(self.task.recent(None))?))
    }

    async fn status_before(&self, sequence: u64) -> Result<Option<(u64, TaskState)>> {
        // The one just before is the usual case, and is cheap to read.
        for distance in [1, LOOK_BACK] {
            let mut at = (sequence - 1).saturating_sub(distance);
            let mut found = None;
            let mut log = LogReader::new(self.engine, &self.key, at, sequence - 1);
            while let Some(entries) = log.next_batch().await? {
                for entry in entries {
                    at += 1;
                    found = entry.state().map(|state| (at, state)).or(found);
                }
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
