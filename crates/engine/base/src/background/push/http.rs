//! Making one request to a webhook (§4.3.3).

use std::sync::OnceLock;
use std::time::Duration;

use a2akit_core::Version;
use async_trait::async_trait;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::dns::{Name, Resolve, Resolving};

use super::WebhookSender;
use super::address::{AddressPolicy, REFUSED};
use crate::ExecutorError;
use crate::store::Webhook;

pub(super) struct HttpSender {
    policy: AddressPolicy,
    timeout: Duration,
    /// Made on first use: loading root certificates is slow, and many agents never push.
    client: OnceLock<Result<reqwest::Client, String>>,
}

#[async_trait]
impl WebhookSender for HttpSender {
    async fn post(&self, webhook: &Webhook, body: Vec<u8>) -> Result<(), ExecutorError> {
        let Webhook { config, version } = webhook;
        let media_type =
            if *version == Version::V0_3 { "application/json" } else { "application/a2a+json" };
        let mut request = self.client()?.post(self.policy.parse(&config.url)?);
        request = request.header(CONTENT_TYPE, media_type).body(body);
        if let Some(token) = &config.token {
            request = request.header("x-a2a-notification-token", token);
            request = request.header("a2a-notification-token", token);
        }
        if let Some(authentication) = &config.authentication
            && let Some(credentials) = &authentication.credentials
        {
            request =
                request.header(AUTHORIZATION, format!("{} {credentials}", authentication.scheme));
        }
        // The URL may hold a secret, so it stays out of the log.
        let status = request.send().await.map_err(reqwest::Error::without_url)?.status();
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("the webhook answered {status}").into())
        }
    }
}

impl HttpSender {
    pub(super) fn new(policy: AddressPolicy, timeout: Duration) -> Self {
        Self { policy, timeout, client: OnceLock::new() }
    }

    fn client(&self) -> Result<&reqwest::Client, &str> {
        let build = || {
            // A proxy or a redirect would dial an address that the policy never saw.
            let builder =
                reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            let builder = builder.dns_resolver(self.policy.clone()).timeout(self.timeout);
            let builder = builder.user_agent(a2akit_core::USER_AGENT);
            builder.build().map_err(|error| ExecutorError::from(error).to_string())
        };
        self.client.get_or_init(build).as_ref().map_err(String::as_str)
    }
}

/// A name may resolve otherwise than when it was registered, so each dial is checked too.
impl Resolve for AddressPolicy {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.clone();
        Box::pin(async move {
            match policy.lookup(name.as_str()).await? {
                none if none.is_empty() => Err(format!("the host {REFUSED}").into()),
                addresses => Ok(Box::new(addresses.into_iter()) as _),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_is_checked_again_when_it_is_dialled() {
        let dial = |policy: AddressPolicy| policy.resolve("localhost".parse().unwrap());
        assert!(dial(AddressPolicy([].into())).await.is_err());
        assert!(dial(AddressPolicy(["localhost".parse().unwrap()].into())).await.is_ok());
    }
}
