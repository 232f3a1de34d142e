//! The result of a run.

mod html;
mod json;
mod junit;
mod terminal;

use std::time::{Duration, Instant};

use crate::{Binding, Level, Options, Version};

/// The result of a run. Its `Display` is the summary for a terminal.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// Every check, in the order of the cases.
    pub checks: Vec<Check>,
    /// How long the checks took.
    pub duration: Duration,
    pub(crate) subject: String,
    pub(crate) subject_version: String,
    pub(crate) is_of_client: bool,
    pub(crate) address: String,
    pub(crate) notes: Vec<String>,
    pub(crate) fail_on_skip: bool,
    pub(crate) finished: jiff::Timestamp,
}

/// One case, on one binding, in one version.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// `CASE/BINDING/VERSION`.
    pub id: String,
    /// The id of the case.
    pub case: String,
    /// What the case shows.
    pub name: String,
    /// The level of the case.
    pub level: Level,
    /// The row of the requirements table that the case is for.
    pub requirement: Option<&'static str>,
    /// `None` for a case that only reads the card.
    pub binding: Option<Binding>,
    /// The protocol version.
    pub version: Version,
    /// How it ended.
    pub outcome: Outcome,
    pub(crate) suite: String,
    pub(crate) known_failing: bool,
    pub(crate) rerun: String,
    pub(crate) duration: Duration,
    pub(crate) exchanges: Vec<Exchange>,
}

/// How a check ended.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// All that the case expects holds, and every reply had the right form.
    Passed,
    /// What did not hold.
    Failed(Vec<Failure>),
    /// Why the case does not apply, or could not run.
    Skipped(String),
}

/// One thing that did not hold.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// The requirement that is broken: the case's, or one that holds for every reply.
    pub requirement: Option<&'static str>,
    /// The level of that requirement.
    pub level: Level,
    /// Where the spec says it.
    pub section: String,
    /// The step of the case.
    pub step: String,
    /// Where in the reply.
    pub path: String,
    /// What should have been there.
    pub expected: String,
    /// What was.
    pub actual: String,
}

/// A request and its response, as text.
#[derive(Debug)]
pub(crate) struct Exchange {
    pub(crate) step: String,
    pub(crate) request: String,
    pub(crate) response: String,
}

impl Failure {
    /// A failure of the case's own requirement.
    pub(crate) fn new(path: &str, expected: impl ToString, actual: impl ToString) -> Self {
        Self {
            requirement: None,
            level: Level::Must,
            section: String::new(),
            step: String::new(),
            path: path.into(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        }
    }

    /// A failure of a requirement that is checked whatever the case.
    pub(crate) fn of(
        requirement: &'static str,
        path: &str,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Self {
        Self { requirement: Some(requirement), ..Self::new(path, expected, actual) }
    }

    pub(crate) fn timeout(limit: Duration) -> Self {
        Self::new("", format!("the step to end within the limit of {limit:?}"), "still waiting")
    }

    pub(crate) fn is_timeout(&self) -> bool {
        self.actual == "still waiting"
    }

    /// What two failures share when they are one fault seen twice.
    pub(crate) fn kind(&self) -> (Option<&'static str>, &str, &str) {
        (self.requirement, self.path.rsplit('.').next().unwrap_or_default(), &self.expected)
    }

    /// The section and the requirement.
    fn title(&self) -> String {
        let text = self
            .requirement
            .and_then(crate::requirements::find)
            .map(|row| format!("{} [{}]", row.text, row.id));
        format!("{} {}", self.section, text.unwrap_or_default()).trim().into()
    }

    fn place(&self) -> String {
        let parts = [self.step.as_str(), &self.path];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }

    /// The lines that explain it, each safe to print.
    fn explanation(&self) -> String {
        let [place, expected, actual] =
            [&self.place(), &self.expected, &self.actual].map(|text| printable(text));
        format!("at        {place}\nexpected  {expected}\nactual    {actual}")
    }
}

impl Check {
    /// What did not hold. Empty unless the check failed.
    pub fn failures(&self) -> &[Failure] {
        match &self.outcome {
            Outcome::Failed(failures) => failures,
            _ => &[],
        }
    }

    /// The word that ACTS has for the outcome.
    fn result(&self) -> &'static str {
        match self.outcome {
            Outcome::Passed => "pass",
            Outcome::Failed(_) => "fail",
            Outcome::Skipped(_) => "skip",
        }
    }

    fn passes_against_the_list(&self) -> bool {
        self.known_failing && self.outcome == Outcome::Passed
    }

    fn column(&self) -> String {
        format!(
            "{} {}",
            self.binding.map_or("card".into(), |binding| binding.to_string()),
            self.version
        )
    }
}

/// How many checks passed, failed and were skipped.
fn tally<'a>(checks: impl IntoIterator<Item = &'a Check>) -> [usize; 3] {
    checks.into_iter().fold([0; 3], |[passed, failed, skipped], check| match check.outcome {
        Outcome::Passed => [passed + 1, failed, skipped],
        Outcome::Failed(_) => [passed, failed + 1, skipped],
        Outcome::Skipped(_) => [passed, failed, skipped + 1],
    })
}

/// `text` with the characters that would steer a terminal, or break XML, written as escapes.
pub(crate) fn printable(text: &str) -> String {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// `text` as text in HTML or XML, with its line breaks.
fn escaped(text: &str) -> String {
    let text = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

impl Report {
    pub(crate) fn new(
        subject: String,
        address: String,
        checks: Vec<Check>,
        options: &Options,
        started: Instant,
    ) -> Self {
        Self {
            checks,
            duration: started.elapsed(),
            subject,
            subject_version: String::new(),
            is_of_client: false,
            address,
            notes: Vec::new(),
            fail_on_skip: options.fail_on_skip,
            finished: jiff::Timestamp::now(),
        }
    }

    /// Whether some check ran, every MUST held but for known failures, and no known failure passed.
    pub fn passed(&self) -> bool {
        self.objections().is_empty()
    }

    /// Why the run does not pass.
    fn objections(&self) -> Vec<String> {
        let count = |is: fn(&Check) -> bool| self.checks.iter().filter(|check| is(check)).count();
        let [passed, failed, skipped] = tally(&self.checks);
        let counted = [
            (
                count(|check| check.breaks_a_must() && !check.known_failing),
                "checks that break a MUST",
            ),
            (count(Check::passes_against_the_list), "checks that are listed as failing and pass"),
            (if self.fail_on_skip { skipped } else { 0 }, "checks skipped under --fail-on-skip"),
        ];
        let counted =
            counted.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{what}: {n}"));
        counted.chain((passed + failed == 0).then(|| "no check ran".into())).collect()
    }

    fn verdict(&self) -> String {
        let [passed, failed, skipped] = tally(&self.checks);
        let counts = format!(
            "{passed} passed, {failed} failed, {skipped} skipped in {:.1} s",
            self.duration.as_secs_f64()
        );
        match self.objections().as_slice() {
            [] => format!("PASS: {counts}"),
            objections => format!("FAIL: {counts} ({})", objections.join("; ")),
        }
    }

    /// The bindings and versions that have checks.
    fn columns(&self) -> Vec<String> {
        let mut checks: Vec<_> = self.checks.iter().collect();
        checks.sort_by_key(|check| (check.version, check.binding));
        let mut columns: Vec<_> = checks.into_iter().map(Check::column).collect();
        columns.dedup();
        columns
    }
}
