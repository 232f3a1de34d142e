//! Calling the methods that an agent's extensions add.

use std::sync::Arc;

use a2akit_core::{Call, Error, ErrorKind, ExtensionRequest, Metadata, Result, json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Client;

impl Client {
    /// Calls a method that `extension` adds, on JSON-RPC or HTTP+JSON. `params` must serialise as
    /// an object, or be `()`. Like a send, it is tried again only when it is known not to have run.
    ///
    /// ```no_run
    /// # async fn run(client: a2akit::Client) -> a2akit::Result<()> {
    /// let terms = serde_json::json!({"terms": [1, 2]});
    /// let sum: f64 = client.call_method("https://example.com/ext/sums/v1", "sums/add", terms).await?;
    /// # Ok(()) }
    /// ```
    pub async fn call_method<R: DeserializeOwned>(
        &self,
        extension: &str,
        method: &str,
        params: impl Serialize,
    ) -> Result<R> {
        let request = ExtensionRequest::new(method, to_object(params)?);
        let client = self.clone().with_extensions(&[extension.into()]);
        let result: Value = client.call(Call::Extension(request)).await?.value.try_into()?;
        json::from_value(result).map_err(|error| {
            let problem = format!("the result of {method} does not fit: {}", error.message());
            Error::new(ErrorKind::InvalidAgentResponse, problem)
        })
    }

    /// This client, asking for these extensions too.
    pub(crate) fn with_extensions(mut self, uris: &[String]) -> Self {
        for uri in uris {
            if !self.options.context.extensions.contains(uri) {
                Arc::make_mut(&mut self.options).context.extensions.push(uri.clone());
            }
        }
        self
    }
}

fn to_object(params: impl Serialize) -> Result<Metadata> {
    match serde_json::to_value(params).map_err(|error| Error::invalid("params", error))? {
        Value::Null => Ok(Metadata::new()),
        Value::Object(params) if params.contains_key("tenant") => {
            Err(Error::invalid("params.tenant", "is reserved; give the client its tenant instead"))
        }
        Value::Object(params) => Ok(params),
        _ => Err(Error::invalid("params", "must be an object")),
    }
}
