//! Finds out what the card cannot say: what answers, which behaviours it has, whether push reaches us.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Run, applies, steps::Session};
use crate::{
    Credentials, Error, Failure,
    acts::matcher::matches,
    driver::{Fault, Interface, is_loopback},
    plan::Planned,
    protocol::{Operation, is_terminal},
    trace::{Stop, Trace},
};

#[derive(Default)]
pub(super) struct Findings {
    pub(super) unreachable: Vec<(Interface, Failure)>,
    behaviors: BTreeSet<String>,
    /// Why cases that send the user's message cannot run.
    pub(super) no_message: Option<String>,
    /// Why cases with a webhook cannot run.
    pub(super) no_webhook: Option<String>,
}

impl Findings {
    pub(super) fn has(&self, behavior: &str) -> bool {
        self.behaviors.contains(behavior)
            || behavior.starts_with("tck-") && self.behaviors.contains("tck")
    }

    /// The parts of a message that the agent accepts.
    pub(super) fn parts(&self, message: Option<&str>) -> Value {
        let usual = if self.has("tck-complete-task") { "tck-complete-task" } else { "Hello" };
        let parts = message.and_then(|message| serde_json::from_str::<Value>(message).ok());
        let parts = parts.filter(|parts| parts[0].is_object());
        parts.unwrap_or_else(|| json!([{"text": message.unwrap_or(usual)}]))
    }
}

type Answer = Result<Result<Value, Fault>, Stop>;

/// One call outside any check. What it starts is cancelled.
async fn ask(run: &Run<'_>, at: &Interface, operation: Operation, params: Value) -> Answer {
    let trace = Trace::new(run.secrets);
    let session = Session::new(run, at, &trace, &Arc::default());
    let answer = trace.within(run.options.timeout, session.ask(operation, params)).await;
    session.clean_up().await;
    answer
}

async fn send(run: &Run<'_>, at: &Interface, parts: Value) -> Answer {
    ask(run, at, Operation::SendMessage, json!({"message": {"role": "ROLE_USER", "parts": parts}}))
        .await
}

async fn answers(run: &Run<'_>, at: &Interface, text: &str, expected: Value) -> Option<bool> {
    let answer = send(run, at, json!([{"text": text}])).await.ok()?.ok()?;
    Some(matches(&expected, &answer))
}

pub(super) async fn probe(run: &Run<'_>, planned: &[Planned<'_>]) -> Result<Findings, Error> {
    let mut findings = Findings::default();
    let live = reach(run, &mut findings).await?;
    if run.options.no_tasks || !planned.iter().any(|check| applies::sends(check.case)) {
        return Ok(findings);
    }
    match &run.options.behaviors {
        Some(given) => findings.behaviors.extend(given.iter().cloned()),
        None => find_behaviors(run, &live, &mut findings).await,
    }
    let parts = findings.parts(run.options.message.as_deref());
    if findings.has("tck-complete-task") && run.options.message.is_none() {
        findings.behaviors.extend(["makes-tasks", "finishes-tasks"].map(String::from));
    } else {
        try_message(run, &live, &parts, &mut findings).await;
    }
    let pushes =
        live.iter().any(|at| run.agent.capability("pushNotifications", at.version) == true);
    if run.options.webhook_url.is_none()
        && !live.iter().all(|at| is_loopback(&at.url))
        && !run.receiver.is_public()
    {
        findings.no_webhook = Some("the agent is on another machine: give --webhook-url".into());
    } else if pushes
        && findings.has("makes-tasks")
        && planned.iter().any(|c| applies::uses_webhook(c.case))
    {
        let parts = if findings.has("tck-multi-turn") {
            json!([{"text": "tck-multi-turn"}])
        } else {
            parts
        };
        findings.no_webhook = try_webhook(run, &live, &parts).await;
    }
    Ok(findings)
}

/// The selected interfaces that answer. One that does not is waited for, as the card was.
async fn reach<'a>(run: &'a Run<'_>, findings: &mut Findings) -> Result<Vec<&'a Interface>, Error> {
    let started = Instant::now();
    let knock = async |at: &'a Interface| loop {
        let id = uuid::Uuid::new_v4().to_string();
        match ask(run, at, Operation::GetTask, json!({"id": id})).await {
            Err(Stop::Fail(failure))
                if failure.requirement == Some("interfaces-work") || failure.is_timeout() =>
            {
                if started.elapsed() >= run.options.wait {
                    let expected = format!("an answer from {}", at.url);
                    break (at, Err(Failure::of("interfaces-work", "", expected, failure.actual)));
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            answer => {
                break (
                    at,
                    Ok(matches!(answer, Ok(Err(fault)) if fault.is_named("AuthenticationError"))),
                );
            }
        }
    };
    let (mut live, mut refused) = (Vec::new(), 0);
    for (at, answer) in
        join_all(run.agent.selected(run.options).map(knock).collect::<Vec<_>>()).await
    {
        match answer {
            Ok(is_refusal) => {
                live.push(at);
                refused += usize::from(is_refusal);
            }
            Err(failure) => findings.unreachable.push((at.clone(), failure)),
        }
    }
    if let (0, Some((at, failure))) = (live.len(), findings.unreachable.first()) {
        return Err(Error::Unreachable(format!(
            "no interface of the card answers ({}: {}); --address gives another",
            at.url, failure.actual
        )));
    }
    if refused == live.len() {
        return Err(Error::Credentials(match run.options.credentials == Credentials::default() {
            true => "the agent needs credentials: give --bearer, --api-key or --svc-param".into(),
            false => "the agent refuses the credentials".into(),
        }));
    }
    Ok(live)
}

/// The `tck-` behaviours are found as a family, by a vote. Were each probed alone, an agent
/// that gets one wrong would have its cases skipped, and not failed.
async fn find_behaviors(run: &Run<'_>, live: &[&Interface], findings: &mut Findings) {
    let state = |state: &str| json!({"task": {"status": {"state": format!("TASK_STATE_{state}")}}});
    let text = |text: &str| json!({"task": {"artifacts": {"joined_text": text}}});
    for at in live {
        let votes = join_all([
            answers(run, at, "tck-complete-task", state("COMPLETED")),
            answers(run, at, "tck-input-required", state("INPUT_REQUIRED")),
            answers(run, at, "tck-task-failure", state("FAILED")),
            answers(run, at, "tck-message-response", json!({"message": {"exists": true}})),
        ])
        .await;
        if votes.iter().filter(|vote| **vote == Some(true)).count() >= 3 {
            findings.behaviors.insert("tck".into());
            let word = uuid::Uuid::new_v4().to_string();
            let echo = answers(run, at, &word, text(&word)).await == Some(true);
            let chunks =
                answers(run, at, "stream:1", text(&format!("{:031}\n", 0))).await == Some(true);
            // An agent that does not know `panic` takes it as any other text.
            let panics = echo && answers(run, at, "panic", text("panic")).await != Some(true);
            let found = [("echo", echo), ("stream", chunks), ("panic", panics)];
            findings
                .behaviors
                .extend(found.iter().filter(|(_, has)| *has).map(|(name, _)| name.to_string()));
            return;
        }
        if votes.iter().all(Option::is_some) {
            return;
        }
    }
}

async fn try_message(run: &Run<'_>, live: &[&Interface], parts: &Value, findings: &mut Findings) {
    for at in live {
        match send(run, at, parts.clone()).await {
            Ok(Ok(answer)) => {
                if answer["task"]["contextId"].is_string() {
                    findings.behaviors.insert("makes-tasks".into());
                    let finishes = is_terminal(&answer["task"]["status"]["state"]);
                    findings.behaviors.extend(finishes.then(|| "finishes-tasks".into()));
                }
                return;
            }
            Ok(Err(fault))
                if fault.is_named("ContentTypeNotSupportedError")
                    && run.options.message.is_none() =>
            {
                findings.no_message = Some("the agent takes no plain text: give --message".into());
                return;
            }
            _ => {}
        }
    }
}

/// An agent should refuse a private address (§13.2), so that refusal is a reason to skip.
async fn try_webhook(run: &Run<'_>, live: &[&Interface], parts: &Value) -> Option<String> {
    let trace = Trace::new(run.secrets);
    let session = Session::new(run, live.first()?, &trace, &Arc::default());
    let register = async {
        let message = json!({"message": {"role": "ROLE_USER", "parts": parts}});
        let Ok(sent) = session.ask(Operation::SendMessage, message).await? else { return Ok(None) };
        let config = json!({"taskId": sent["task"]["id"], "id": "probe", "url": session.inbox.url});
        Ok(session.ask(Operation::CreatePushConfig, config).await?.err())
    };
    let refusal = trace.within(run.options.timeout, register).await.ok().flatten();
    session.clean_up().await;
    let is_about_url = |fault: &Fault| {
        fault.is_named("InvalidParamsError") || fault.is_named("AuthorizationError")
    };
    refusal.filter(is_about_url).map(|fault| {
        format!(
            "the agent refuses the suite's webhook ({fault}): allow its host, or give --webhook-url"
        )
    })
}
