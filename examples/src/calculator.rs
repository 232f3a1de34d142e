//! An agent that evaluates the arithmetic in a question, exactly.

use std::time::{Duration, Instant};

use a2akit::prelude::*;
use regex_lite::Regex;

/// These bound the depth of a sum, and the cost of one such as `9^9^9`.
const MOST_SIGNS: usize = 30;
const LONGEST_QUESTION: usize = 300;
const LONGEST_THOUGHT: Duration = Duration::from_secs(5);

const SPELLINGS: [(&str, &str); 5] = [
    (r"\bto the power of\b|\*\*", "^"),
    (r"\bplus\b", "+"),
    (r"\bminus\b|−|–", "-"),
    (r"\btimes\b|\bmultiplied by\b|×", "*"),
    (r"\bdivided by\b|÷", "/"),
];

/// The calculator, with the skill `arithmetic`.
pub fn agent() -> Agent {
    let skill = AgentSkill::new("arithmetic", "Evaluates + - * / ^ and brackets")
        .with_example("what is 101 * 11?");
    Agent::new(AgentCard::new("Calculator", "Does arithmetic").with_skill(skill), calculate)
}

async fn calculate(request: Request, turn: Turn) -> Result<Outcome> {
    let (text, work) = (request.text(), turn.start().await?);
    if text.len() > LONGEST_QUESTION {
        return Ok(work.ask(format!("Please ask in at most {LONGEST_QUESTION} bytes.")));
    }
    let (mut working, deadline) = (Vec::new(), Deadline(Instant::now() + LONGEST_THOUGHT));
    for sum in sums(&text) {
        let input = sum.clone();
        match tokio::task::spawn_blocking(move || evaluate(&input, deadline)).await? {
            Ok(value) => {
                working.push(format!("{sum} = {value}"));
                work.add("answer", value).await?;
            }
            Err(reason) => return Ok(work.fail(format!("I cannot evaluate {sum}: {reason}."))),
        }
    }
    Ok(match working.is_empty() {
        true => work.ask("Which sum shall I work out? For example: 101 * 11"),
        false => work.complete_with(working.join("\n")),
    })
}

/// The runs of numbers and operators in a text that hold a whole operation.
fn sums(text: &str) -> Vec<String> {
    let regex = |pattern: &str| Regex::new(pattern).expect("a valid pattern");
    let mut text = text.to_lowercase().replace('\u{a0}', " ");
    for (words, sign) in SPELLINGS {
        text = regex(words).replace_all(&text, sign).into_owned();
    }
    let text = regex(r"([\d)]\s*)x\b|(\d)x(\d)").replace_all(&text, "$1$2*$3");
    let operation = regex(r"[\d)%]\s*[-+*/^][-+(\s]*\.?\d");
    let run = regex(r"(?:\d+(?:[.,]\d+)*|\.\d+|[-+*/^()%\s])+");
    let runs = run.find_iter(&text).filter(|run| {
        // In `sqrt(16) + 2` or `1 + 1e3` the run is only a piece of the sum.
        let (before, after) = (&text[..run.start()], &text[run.end()..]);
        let joined = (before.ends_with(char::is_alphanumeric)
            && !run.as_str().starts_with(char::is_whitespace))
            || (after.starts_with(char::is_alphanumeric)
                && !run.as_str().ends_with(char::is_whitespace));
        !joined && operation.is_match(run.as_str())
    });
    runs.map(|run| run.as_str().split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn evaluate(sum: &str, deadline: Deadline) -> Result<String, String> {
    let digits_after = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count();
    if sum.split(',').skip(1).any(|rest| digits_after(rest) != 3) {
        return Err("write decimals with a point, not a comma".into());
    }
    if sum.matches(['+', '-', '*', '/', '^', '%', '(']).count() > MOST_SIGNS {
        return Err(format!("it has more than {MOST_SIGNS} signs and brackets"));
    }
    let value = fend_core::evaluate_with_interrupt(sum, &mut fend_core::Context::new(), &deadline)?;
    Ok(value.get_main_result().into())
}

#[derive(Clone, Copy)]
struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() > self.0
    }
}
