//! The summary for a terminal. A fault that many checks meet is shown once.

use std::{collections::BTreeMap, fmt};

use super::{Check, Failure, Outcome, Report, printable, tally};
use crate::Level;

/// How many of the other checks with the same fault are named.
const NAMED: usize = 5;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", printable(format!("{} {}", self.subject, self.address).trim()))?;
        self.write_faults(f)?;
        for check in self.checks.iter().filter(|check| check.passes_against_the_list()) {
            writeln!(f, "PASSES {}: take it off the list of known failures", printable(&check.id))?;
        }
        let mut skips = BTreeMap::<_, usize>::new();
        for check in &self.checks {
            if let Outcome::Skipped(reason) = &check.outcome {
                *skips.entry(reason).or_default() += 1;
            }
        }
        for (reason, count) in &skips {
            writeln!(f, "{count:>4} skipped: {}", printable(reason))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))?;
        let gap = if skips.is_empty() && self.notes.is_empty() { "" } else { "\n" };
        writeln!(f, "{gap}{:12}{:>8}{:>8}{:>8}", "", "passed", "failed", "skipped")?;
        let mut row = |title: &str, [passed, failed, skipped]: [usize; 3]| {
            writeln!(f, "{title:12}{passed:>8}{failed:>8}{skipped:>8}")
        };
        for column in self.columns() {
            row(&column, tally(self.checks.iter().filter(|check| check.column() == column)))?;
        }
        for level in Level::ALL {
            row(
                &level.to_string().to_uppercase(),
                tally(self.checks.iter().filter(|c| c.level == *level)),
            )?;
        }
        let known =
            self.checks.iter().filter(|c| c.known_failing && !c.failures().is_empty()).count();
        if known > 0 {
            writeln!(f, "\nOf the failures, {known} are listed as known.")?;
        }
        write!(f, "\n{}", self.verdict())
    }
}

impl Report {
    fn write_faults(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut faults: Vec<(&Failure, Vec<&Check>)> = Vec::new();
        for check in self.checks.iter().filter(|check| !check.known_failing) {
            for failure in check.failures() {
                let is_own = failure.requirement == check.requirement;
                let same = |(first, checks): &&mut (&Failure, Vec<&Check>)| match is_own {
                    true => {
                        checks[0].case == check.case
                            && (first.requirement, &first.step)
                                == (failure.requirement, &failure.step)
                    }
                    false => first.kind() == failure.kind(),
                };
                match faults.iter_mut().find(same) {
                    Some((_, checks)) => checks.push(check),
                    None => faults.push((failure, vec![check])),
                }
            }
        }
        faults.sort_by_key(|(failure, _)| failure.level);
        for (failure, checks) in faults {
            let (check, others) = (checks[0], &checks[1..]);
            let level = failure.level.to_string().to_uppercase();
            writeln!(f, "FAILED {level} {}", printable(&failure.title()))?;
            writeln!(f, "  check     {}", printable(&format!("{}: {}", check.id, check.name)))?;
            failure.explanation().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            if !others.is_empty() {
                let named: Vec<_> =
                    others.iter().take(NAMED).map(|check| printable(&check.id)).collect();
                let more =
                    others.len().checked_sub(NAMED + 1).map(|n| format!(" and {} more", n + 1));
                writeln!(f, "  also in   {}{}", named.join(", "), more.unwrap_or_default())?;
            }
            writeln!(f, "  rerun     {}\n", printable(&check.rerun))?;
        }
        Ok(())
    }
}
