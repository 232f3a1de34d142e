//! `--debug`: every request, reply and event on stderr, in 1.0 JSON whatever the binding.

use std::sync::Arc;
use std::time::Instant;

use a2akit::{A2aService, AgentCard, Answer, Call, CallContext, Error, Reply, Result, async_trait};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::terminal::note;

const REDACTED: &str = "[redacted]";

pub(super) struct WireTrace(pub(super) Arc<dyn A2aService>);

#[async_trait]
impl A2aService for WireTrace {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        note("debug", &format!("> {} {}", call.operation(), redacted(json!(call))));
        for (name, value) in &context.request_headers(context.version)? {
            let value = value.to_str().ok().filter(|_| !value.is_sensitive()).unwrap_or(REDACTED);
            note("debug", &format!(">   {name}: {value}"));
        }
        let began = Instant::now();
        let received = move |what: Result<Value, &Error>| {
            let what = what.map_or_else(ToString::to_string, |json| redacted(json).to_string());
            note("debug", &format!("< {} ms {what}", began.elapsed().as_millis()));
        };
        let reply = self.0.call(context, call).await.inspect_err(|error| received(Err(error)))?;
        Ok(reply.map(|answer| match answer {
            Answer::Stream(events) => Answer::Stream(Box::pin(
                events.inspect(move |item| received(item.as_ref().map(|item| json!(item.event)))),
            )),
            answer => {
                received(Ok(json!(answer)));
                answer
            }
        }))
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.0.card(context).await
    }
}

/// Hides a webhook's secrets, wherever its config stands.
fn redacted(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(redacted).collect(),
        Value::Object(fields) => {
            let hide = |(key, value): (String, Value)| match key.as_str() {
                "token" | "credentials" => (key, REDACTED.into()),
                _ => (key, redacted(value)),
            };
            fields.into_iter().map(hide).collect()
        }
        other => other,
    }
}
