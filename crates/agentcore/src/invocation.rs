//! The headers that the platform adds to a call.

use a2akit_core::CallContext;

const RUNTIME: &str = "x-amzn-bedrock-agentcore-runtime-";

/// What the platform says of a call. Anyone who can reach the port can send these headers, so trust
/// them only on AgentCore.
#[derive(Clone, Copy)]
pub struct Invocation<'a>(&'a CallContext);

impl<'a> Invocation<'a> {
    /// Reads the call of `request.context()`.
    pub fn of(context: &'a CallContext) -> Self {
        Self(context)
    }

    /// The session, which has this instance to itself.
    pub fn session_id(self) -> Option<&'a str> {
        self.0.header(crate::SESSION_HEADER)
    }

    /// The platform's id for the request.
    pub fn request_id(self) -> Option<&'a str> {
        self.0.header(&format!("{RUNTIME}request-id"))
    }

    /// The user on whose behalf the caller acts.
    pub fn user_id(self) -> Option<&'a str> {
        self.0.header(&format!("{RUNTIME}user-id"))
    }

    /// The token with which the agent fetches credentials from AgentCore Identity. It is a secret.
    pub fn workload_access_token(self) -> Option<&'a str> {
        self.0.header("workloadaccesstoken")
    }

    /// Where an OAuth 2 flow sends the user back to.
    pub fn oauth2_callback_url(self) -> Option<&'a str> {
        self.0.header("oauth2callbackurl")
    }

    /// The value of `X-Amzn-Bedrock-AgentCore-Runtime-Custom-{name}`.
    pub fn custom(self, name: &str) -> Option<&'a str> {
        self.0.header(&format!("{RUNTIME}custom-{name}"))
    }
}

impl std::fmt::Debug for Invocation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Invocation").field("request_id", &self.request_id()).finish_non_exhaustive()
    }
}
