//! The memory store's counts of what each tenant and caller has used.

use std::collections::BTreeMap;

use super::millis;
use crate::store::{KeyMap, Span, Tally, TaskKey, Usage, UsageQuery};

/// About the most that the counts of one span hold. Past it, the oldest periods go.
const MOST_BYTES: usize = 8 << 20;
/// What a row costs beside its names.
const ROW_BYTES: usize = 192;

pub(super) struct Counts {
    minutes: Periods,
    days: Periods,
    /// The key of the last tenant counted, which spares making one for each commit.
    tenant: TaskKey,
}

struct Periods {
    span: Span,
    /// By their starts. A row is under a key with its tenant and subject, and no id.
    periods: BTreeMap<i64, KeyMap<Tally>>,
    bytes: usize,
}

impl Default for Counts {
    fn default() -> Self {
        let periods = |span| Periods { span, periods: BTreeMap::new(), bytes: 0 };
        let tenant = TaskKey::new("", "", "");
        Self { minutes: periods(Span::Minute), days: periods(Span::Day), tenant }
    }
}

impl Counts {
    pub(super) fn add(&mut self, owner: &TaskKey, time: i64, tally: Tally) {
        if self.tenant.tenant() != owner.tenant() {
            self.tenant = TaskKey::new(owner.tenant(), "", "");
        }
        self.minutes.add(&self.tenant, time, tally);
        self.days.add(owner, time, tally);
    }

    pub(super) fn report(&self, query: &UsageQuery) -> Vec<Usage> {
        let periods = if query.span == Span::Minute { &self.minutes } else { &self.days };
        let matches = |key: &TaskKey| {
            query.tenant.as_deref().is_none_or(|tenant| tenant == key.tenant())
                && query.subject.as_deref().is_none_or(|subject| subject == key.owner())
        };
        let mut report = Vec::new();
        for (start, rows) in periods.periods.range(query.from..).rev() {
            let mut rows = Vec::from_iter(rows.iter().filter(|(key, _)| matches(key)));
            rows.sort_unstable_by_key(|(key, _)| *key);
            for (key, tally) in rows.into_iter().take(query.limit - report.len()) {
                report.push(Usage::new(*start, key.tenant().into(), key.owner().into(), *tally));
            }
        }
        report
    }

    pub(super) fn forget(&mut self, subject: &str) {
        let Periods { periods, bytes, .. } = &mut self.days;
        for rows in periods.values_mut() {
            let gone = rows.extract_if(|key, _| key.owner() == subject);
            *bytes -= gone.map(|(key, _)| row_bytes(&key)).sum::<usize>();
        }
    }
}

impl Periods {
    fn add(&mut self, key: &TaskKey, time: i64, tally: Tally) {
        let start = self.span.start_of(time);
        if let Some(row) = self.periods.get_mut(&start).and_then(|rows| rows.get_mut(key)) {
            *row += tally;
        } else if self.make_room(start, row_bytes(key)) {
            self.bytes += row_bytes(key);
            self.periods.entry(start).or_default().insert(key.clone(), tally);
        }
    }

    /// Drops the periods before `start` that are too old or in the way. True if a row then fits.
    fn make_room(&mut self, start: i64, bytes: usize) -> bool {
        let too_old = start - millis(self.span.kept_for());
        while let Some(oldest) = self.periods.first_entry()
            && *oldest.key() < start
            && (*oldest.key() < too_old || self.bytes + bytes > MOST_BYTES)
        {
            self.bytes -= oldest.remove().keys().map(row_bytes).sum::<usize>();
        }
        self.bytes + bytes <= MOST_BYTES
    }
}

fn row_bytes(key: &TaskKey) -> usize {
    ROW_BYTES + key.tenant().len() + key.owner().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000;

    fn add(counts: &mut Counts, subject: &str, time: i64) {
        let tally = Tally { started: 1, ..Tally::default() };
        counts.add(&TaskKey::new("", subject, ""), time, tally);
    }

    fn starts(counts: &Counts, span: Span) -> Vec<i64> {
        let query = UsageQuery { span, limit: usize::MAX, ..UsageQuery::default() };
        counts.report(&query).iter().map(|row| row.start).collect()
    }

    #[test]
    fn old_periods_go() {
        let mut counts = Counts::default();
        for day in [0, 1, 401] {
            add(&mut counts, "ann", day * DAY);
        }
        assert_eq!(starts(&counts, Span::Day), [401 * DAY, DAY]);
        assert_eq!(starts(&counts, Span::Minute), [401 * DAY]);
    }

    #[test]
    fn a_crowd_of_callers_pushes_out_earlier_days_and_is_bounded() {
        let mut counts = Counts::default();
        add(&mut counts, "ann", 0);
        for caller in 0..50_000 {
            add(&mut counts, &caller.to_string(), DAY);
        }
        let starts = starts(&counts, Span::Day);
        assert!(starts.iter().all(|start| *start == DAY));
        assert!((40_000..=MOST_BYTES / ROW_BYTES).contains(&starts.len()), "{}", starts.len());
    }
}
