//! Carries out the steps of one check, and cancels the tasks that they leave open.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::{Run, applies, stream::Stream, webhook::Inbox};
use crate::{
    Binding, Failure, Version,
    acts::{Backoff, Caller, ExpectError, Step, Test, Variables, matcher, select},
    driver::{Fault, Interface, Reply, headers_as_json},
    legacy,
    protocol::{Operation, is_terminal},
    trace::{Stop, Trace},
};

const MAX_PAGES: usize = 50;

pub(super) struct Session<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) interface: &'a Interface,
    pub(super) trace: &'a Trace,
    pub(super) variables: Variables,
    pub(super) inbox: Inbox,
    /// Whose credentials a raw step sends when it does not say.
    pub(super) raw_caller: Caller,
    streams: Mutex<HashMap<String, Stream>>,
    /// Those of the latest reply.
    pub(super) headers: Mutex<Value>,
    /// The tasks that this check started and has not seen finish.
    unfinished: Mutex<HashMap<String, Caller>>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        run: &'a Run<'a>,
        interface: &'a Interface,
        trace: &'a Trace,
        document: &Arc<Map<String, Value>>,
    ) -> Self {
        let inbox = run.receiver.inbox();
        let given = json!({
            "baseUrl": "",
            "webhookUrl": inbox.url,
            "parts": run.findings.parts(run.options.message.as_deref()),
            "version": interface.version.to_string(),
            "getTask": Operation::GetTask.route(interface.version).map(|route| route.jsonrpc),
            "prefix": if interface.version == Version::V0_3 { "/v1" } else { "" },
            "package": interface.version.package(),
            "requiredExtensions": run.agent.required_extensions().join(","),
            "unique": uuid::Uuid::new_v4().to_string(),
            "otherUserTaskId": uuid::Uuid::new_v4().to_string(),
            "insufficientAuthToken": "itk-insufficient-token",
        });
        let variables = Variables::new(given, document);
        let (streams, unfinished, headers) = Default::default();
        Self {
            run,
            interface,
            trace,
            variables,
            inbox,
            raw_caller: Caller::First,
            streams,
            unfinished,
            headers,
        }
    }

    pub(super) async fn test(&mut self, test: &Test) -> Result<(), Stop> {
        // ACTS writes a request without credentials as a raw step, in a test that is about them.
        let wanted = &test.preconditions;
        let guarded = ["authentication", "extendedAgentCard"]
            .iter()
            .any(|c| wanted.capabilities.contains_key(*c));
        if guarded || wanted.authentication.is_some() {
            self.raw_caller = Caller::Anonymous;
        }
        for step in &test.steps {
            self.trace.enter(&step.id);
            tokio::time::sleep(Duration::from_millis(step.delay_ms)).await;
            let response = self.repeat(step).await?;
            for (name, path) in &step.capture {
                let found = select(&response, path).first().copied().cloned();
                let value =
                    found.ok_or_else(|| Failure::new(path, "a value to capture", "absent"))?;
                self.variables.set(&step.id, name, value);
            }
            self.variables.set(&step.id, "response", response);
            self.variables.set(&step.id, "headers", self.headers.get_mut().take());
            for assertion in step.assertion.iter().chain(&step.assertions) {
                assertion.check(&self.variables)?;
            }
        }
        Ok(test.assertions.iter().try_for_each(|assertion| assertion.check(&self.variables))?)
    }

    async fn repeat(&self, step: &Step) -> Result<Value, Stop> {
        let Some(repeat) = &step.repeat else { return self.step(step).await };
        let until = self.variables.text(&repeat.until)?;
        let delay = Duration::from_millis(repeat.delay_ms.unwrap_or(1000));
        let mut attempt = 1;
        loop {
            let response = self.step(step).await?;
            if matcher::condition(&until, &response)? {
                return Ok(response);
            }
            if attempt >= repeat.max_attempts.unwrap_or(10) {
                return Err(Failure::new(
                    "",
                    format!("{until} within {attempt} attempts"),
                    response,
                )
                .into());
            }
            let factor = match repeat.backoff {
                Some(Backoff::Linear) => attempt,
                Some(Backoff::Exponential) => 2_u32.saturating_pow(attempt - 1),
                Some(Backoff::None) | None => 1,
            };
            tokio::time::sleep(delay.saturating_mul(factor)).await;
            attempt += 1;
        }
    }

    /// Carries a step out once, checks what it expects, and gives its response.
    async fn step(&self, step: &Step) -> Result<Value, Stop> {
        if step.assertion.is_some() {
            return Ok(Value::Null);
        }
        if let Some(webhook) = &step.webhook {
            let until =
                webhook.until.as_ref().map(|until| self.variables.fill(until)).transpose()?;
            let got = self
                .inbox
                .read(&webhook.path, until.as_ref(), self.interface.version, self.trace)
                .await;
            self.expect_body(step, &got)?;
            return Ok(got);
        }
        if let Some(earlier) = &step.resume {
            let stream = self.streams.lock().remove(earlier);
            let stream =
                stream.ok_or_else(|| Failure::new("resume", "a stream left open", earlier))?;
            return self.read(step, stream).await;
        }
        let interfaces = step
            .via
            .map_or(vec![self.interface], |via| applies::others(self.run, self.interface, via));
        let mut responses = Vec::new();
        for at in interfaces {
            let calls: Vec<_> =
                (0..step.parallel.unwrap_or(1)).map(|_| self.call(step, at)).collect();
            responses = try_join_all(calls).await?;
        }
        Ok(responses.pop().unwrap_or_default())
    }

    async fn call(&self, step: &Step, at: &Interface) -> Result<Value, Stop> {
        let mut params = self.variables.fill(&step.params)?;
        let (mut pages, mut tasks) = (Vec::new(), Vec::new());
        loop {
            let mut reply = self.send(step, at, params.clone()).await?;
            if step.expect_stream.is_some() && step.or_error.is_none() && !reply.is_stream() {
                return Err(Failure::new("", "a stream", reply.single().await?.wire).into());
            } else if reply.is_stream() {
                return self.read(step, Stream::new(reply, at.version, step.raw.is_some())).await;
            }
            let item = reply.single().await?;
            if let Ok(result) = &item.result {
                self.note(&result["task"], step.caller);
            }
            let mut response = match item.result {
                _ if step.raw.is_some()
                    && step.expect_error.is_none()
                    && step.or_error.is_none() =>
                {
                    item.wire
                }
                Err(fault) => return self.refused(step, &reply, &fault).map(|()| item.wire),
                Ok(_) if step.raw.is_some() => item.wire,
                Ok(result) => result,
            };
            if step.all_pages {
                tasks.extend(select(&response, "tasks[*]").into_iter().cloned());
                let token = response["nextPageToken"].as_str().unwrap_or_default().to_owned();
                pages.push(response);
                if pages.len() > MAX_PAGES {
                    return Err(Failure::new(
                        "nextPageToken",
                        "a last page",
                        "no end to the pages",
                    )
                    .into());
                } else if !token.is_empty() {
                    legacy::set(&mut params, "pageToken", token);
                    continue;
                }
                response = json!({"pages": pages, "tasks": tasks});
            }
            self.expect(step, &reply, &response)?;
            return Ok(response);
        }
    }

    async fn read(&self, step: &Step, mut stream: Stream) -> Result<Value, Stop> {
        let expected = step.expect_stream.as_ref();
        let until = expected.and_then(|expected| expected.until.as_ref());
        let until = until.map(|until| self.variables.fill(until)).transpose()?;
        // One event is enough to show that no error came.
        let until = until.or(step.expect_error.as_ref().map(|_| json!({})));
        // A subscription may be to a task that is not this check's to cancel.
        let is_own = step.operation != Some(Operation::SubscribeToTask) && step.resume.is_none();
        let seen = |task: &Value| {
            if is_own || is_terminal(&task["status"]["state"]) {
                self.note(task, step.caller);
            }
        };
        let limit = expected.and_then(|expected| expected.timeout_ms).map(Duration::from_millis);
        let reading = stream.read(until.as_ref(), self.trace, seen);
        let fault = match limit {
            Some(limit) => self.trace.within(limit, reading).await?,
            None => reading.await?,
        };
        let response = stream.response();
        if let Some(fault) = fault {
            if !stream.is_empty() && step.or_error.is_none() {
                return Err(
                    Failure::new("events", "a stream that ends without an error", fault).into()
                );
            }
            return self.refused(step, &stream.reply, &fault).map(|()| response);
        }
        self.expect(step, &stream.reply, &response)?;
        expected.map_or(Ok(()), |expected| stream.check(expected, &self.variables))?;
        if step.keep_open {
            self.streams.lock().insert(step.id.clone(), stream);
        }
        Ok(response)
    }

    fn refused(&self, step: &Step, reply: &Reply, fault: &Fault) -> Result<(), Stop> {
        let Some(expected) = step.expect_error.as_ref().or(step.or_error.as_ref()) else {
            return Err(Failure::new("", "a result", fault).into());
        };
        let ExpectError { error_type, message, details, text, headers } = expected;
        fault.expect(&error_type.0, self.trace)?;
        self.variables.check(message.as_ref(), &fault.message, "error.message")?;
        self.variables.check(details.as_ref(), &fault.details, "error details")?;
        self.variables.check(
            text.as_ref(),
            &format!("{} {}", fault.message, fault.details).into(),
            "error",
        )?;
        Ok(self.variables.check(headers.as_ref(), &headers_as_json(&reply.headers), "headers")?)
    }

    fn expect(&self, step: &Step, reply: &Reply, response: &Value) -> Result<(), Failure> {
        if let Some(ExpectError { error_type, .. }) = &step.expect_error {
            let names: Vec<_> = error_type.0.iter().map(|error| error.name).collect();
            let expected = if names.is_empty() { "an error".into() } else { names.join(" or ") };
            return Err(Failure::new("", expected, format!("a result: {response}")));
        }
        let Some(expect) = &step.expect else { return Ok(()) };
        // For an abstract operation 200 stands for success, which REST may also say with 201 or 204.
        let succeeded = step.raw.is_none()
            && self.interface.binding == Binding::Rest
            && reply.status / 100 == 2;
        let status = if succeeded { 200 } else { reply.status };
        self.variables.check(expect.status.as_ref(), &status.into(), "status")?;
        self.variables.check(
            expect.headers.as_ref(),
            &headers_as_json(&reply.headers),
            "headers",
        )?;
        self.expect_body(step, response)
    }

    fn expect_body(&self, step: &Step, response: &Value) -> Result<(), Failure> {
        let Some(expect) = &step.expect else { return Ok(()) };
        self.variables.check(expect.body.as_ref(), response, "")?;
        self.variables.check(Some(&expect.fields.clone().into()), response, "")
    }

    fn note(&self, task: &Value, caller: Option<Caller>) {
        let Some(id) = task["id"].as_str() else { return };
        let mut unfinished = self.unfinished.lock();
        if is_terminal(&task["status"]["state"]) {
            unfinished.remove(id);
        } else {
            unfinished.entry(id.into()).or_insert(caller.unwrap_or(Caller::First));
        }
    }

    /// A plain call, of which nothing is expected.
    pub(super) async fn ask(
        &self,
        operation: Operation,
        params: Value,
    ) -> Result<Result<Value, Fault>, Stop> {
        let request = self.request(operation, params, self.interface, Caller::First)?;
        let result = self.run.agent.driver.send(request, self.trace).await?.single().await?.result;
        result.iter().for_each(|result| self.note(&result["task"], None));
        Ok(result)
    }

    /// What the agent answers here is not part of the check.
    pub(super) async fn clean_up(&self) {
        self.streams.lock().clear();
        let trace = Trace::new(self.run.secrets);
        let cancel = async |(id, caller): (String, Caller)| {
            let request =
                self.request(Operation::CancelTask, json!({"id": id}), self.interface, caller)?;
            self.run.agent.driver.send(request, &trace).await.map(drop)
        };
        let cancels: Vec<_> = self.unfinished.lock().drain().map(cancel).collect();
        _ = trace.within(self.run.options.timeout, async { Ok(join_all(cancels).await) }).await;
    }
}
