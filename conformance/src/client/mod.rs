//! Runs the suite against a client: scripts a server, has the client call it, and checks both ends.

mod adapter;
mod scripted;
mod writer;

use std::{sync::Arc, time::Instant};

pub use adapter::{Adapter, Exec};
use scripted::Scripted;
use serde_json::{Value, json};

use crate::{
    Binding, Error, Failure, Options, Report, Version,
    acts::{self, Case, ClientResponse, Variables},
    plan,
    protocol::{ErrorType, Operation},
    trace::{Secrets, Stop, Trace},
};

/// Tests a client in A2A 1.0, on every binding, one check at a time.
///
/// ```no_run
/// # async fn example() -> Result<(), a2akit_conformance::Error> {
/// use a2akit_conformance::{Exec, Options, run_client};
///
/// let report = run_client(&mut Exec::new("python3 adapter.py"), &Options::default()).await?;
/// assert!(report.passed(), "{report}");
/// # Ok(()) }
/// ```
pub async fn run_client(adapter: &mut impl Adapter, options: &Options) -> Result<Report, Error> {
    let cases = acts::load(&options.case_files)?;
    plan::check_patterns(&cases, options)?;
    let offered: Vec<_> = Binding::ALL.iter().map(|binding| (*binding, Version::V1_0)).collect();
    let planned = plan::plan(cases.iter().filter(|case| case.is_for_clients()), &offered, options);
    let command = format!(
        "a2akit conformance client --exec {}{}",
        crate::options::quoted(adapter.command()),
        options.flags()
    );
    let (secrets, started) = (Arc::new(Secrets::default()), Instant::now());
    let mut checks = Vec::new();
    for check in &planned {
        let (trace, started) = (Trace::new(&secrets), Instant::now());
        let binding = check.binding.expect("a client case has a binding");
        let ended =
            trace.within(options.timeout, steps(adapter, check.case, binding, &trace)).await;
        checks.push(check.finish(ended, (&trace, started), (&command, options)));
        (options.progress)(checks.len(), planned.len());
    }
    let report = Report::new("client".into(), adapter.command().into(), checks, options, started);
    Ok(Report { is_of_client: true, ..report })
}

async fn steps(
    adapter: &mut impl Adapter,
    case: &Case,
    binding: Binding,
    trace: &Trace,
) -> Result<(), Stop> {
    let mut variables = Variables::new(json!({}), &case.variables);
    for step in &case.test.steps {
        trace.enter(&step.id);
        if let Some(script) = &step.client_response {
            let script = filled(script, &variables)?;
            let params = params(&script, variables.fill(&step.params)?);
            let server = Scripted::start(script.clone(), binding, trace).await?;
            let call = json!({"case": case.test.id, "agent": server.url, "operation": script.operation, "params": params});
            let exchange =
                trace.request("To the adapter", &http::HeaderMap::new(), &call.to_string());
            let answer = adapter
                .call(call)
                .await
                .map_err(|cause| Failure::new("", "an answer from the adapter", cause))?;
            trace.response(exchange, &answer.to_string());
            if let Some(reason) = answer.get("unsupported") {
                return Err(Stop::Skip(format!("the client cannot do this: {reason}")));
            }
            let Some(sent) = server.first_call() else {
                let actual = format!("none; the adapter said {answer}");
                return Err(
                    Failure::new("", format!("a {:?} request", script.operation), actual).into()
                );
            };
            variables.check(step.expect_sent.as_ref(), &sent, "sent")?;
            let parsed = parsed(answer);
            variables.check(step.expect_parsed.as_ref(), &parsed, "")?;
            variables.set(&step.id, "response", parsed);
        }
        step.assertion
            .iter()
            .chain(&step.assertions)
            .try_for_each(|each| each.check(&variables))?;
    }
    Ok(case.test.assertions.iter().try_for_each(|each| each.check(&variables))?)
}

fn filled(script: &ClientResponse, variables: &Variables) -> Result<ClientResponse, Failure> {
    let mut script = script.clone();
    for value in script.events.iter_mut().chain(&mut script.wire_payload).chain(&mut script.resumed)
    {
        *value = variables.fill(value)?;
    }
    Ok(script)
}

/// What the client is asked to send: the step's parameters, or the least that the operation needs.
fn params(script: &ClientResponse, given: Value) -> Value {
    use Operation::*;
    match script.operation {
        _ if given != json!({}) => given,
        SendMessage | SendStreamingMessage => {
            json!({"message": {"messageId": "m-1", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}})
        }
        GetTask | CancelTask | SubscribeToTask => json!({"id": "t-1"}),
        CreatePushConfig => json!({"taskId": "t-1", "url": "https://client.invalid/hook"}),
        GetPushConfig | DeletePushConfig => json!({"taskId": "t-1", "id": "c-1"}),
        ListPushConfigs => json!({"taskId": "t-1"}),
        ListTasks | GetAgentCard | GetExtendedAgentCard => given,
    }
}

/// What assertions see: the result, or else the events and the error with its JSON-RPC code.
fn parsed(mut answer: Value) -> Value {
    if let Some(error) = answer["error"]["name"].as_str().and_then(ErrorType::named) {
        answer["error"]["code"] = error.jsonrpc.into();
    }
    crate::legacy::take(&mut answer, "result").unwrap_or(answer)
}
