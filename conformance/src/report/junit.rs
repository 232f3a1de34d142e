//! The JUnit report: one test case a check, one suite a binding and version.

use super::{Check, Outcome, Report, escaped};

impl Report {
    /// The report as JUnit XML. A known failure counts as skipped.
    pub fn to_junit(&self) -> String {
        let mut xml = String::from(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"A2A conformance\">\n",
        );
        for column in self.columns() {
            let checks = self.checks.iter().filter(|check| check.column() == column);
            let verdicts: Vec<_> = checks.map(|check| (check, self.element(check))).collect();
            let count =
                |name| verdicts.iter().filter(|(_, element)| element.starts_with(name)).count();
            xml += &format!(
                "<testsuite name=\"{column}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
                verdicts.len(),
                count("<failure"),
                count("<skipped"),
            );
            for (check, element) in &verdicts {
                xml += &format!(
                    "<testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">{element}</testcase>\n",
                    escaped(&check.suite),
                    escaped(&format!("{}: {}", check.id, check.name)),
                    check.duration.as_secs_f64(),
                );
            }
            xml += "</testsuite>\n";
        }
        xml + "</testsuites>\n"
    }

    fn element(&self, check: &Check) -> String {
        let (name, message) = match &check.outcome {
            Outcome::Passed if check.known_failing => {
                ("failure", "listed as failing, and passes".into())
            }
            Outcome::Passed => return String::new(),
            Outcome::Skipped(reason) if self.fail_on_skip => {
                ("failure", format!("skipped: {reason}"))
            }
            Outcome::Skipped(reason) => ("skipped", reason.clone()),
            Outcome::Failed(_) if check.known_failing => ("skipped", "a known failure".into()),
            Outcome::Failed(failures) => {
                let first = &failures[0];
                ("failure", format!("{} {}", first.level.to_string().to_uppercase(), first.title()))
            }
        };
        let details =
            check.failures().iter().map(|f| format!("{}\n{}\n", f.title(), f.explanation()));
        let details = details.chain([format!("rerun     {}", check.rerun)]).collect::<String>();
        format!("<{name} message=\"{}\">{}</{name}>", escaped(&message), escaped(&details))
    }
}
