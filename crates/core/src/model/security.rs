//! How a card declares authentication (§4.5).

use std::collections::BTreeMap;

wire_oneof! {
    /// One way to authenticate.
    #[non_exhaustive]
    pub enum SecurityScheme {
        /// A key in a header, query parameter or cookie.
        ApiKey(ApiKeySecurityScheme) = "apiKeySecurityScheme" | "api_key_security_scheme",
        /// The `Authorization` header.
        Http(HttpAuthSecurityScheme) = "httpAuthSecurityScheme" | "http_auth_security_scheme",
        /// OAuth 2.0.
        OAuth2(OAuth2SecurityScheme) = "oauth2SecurityScheme" | "oauth2_security_scheme",
        /// OpenID Connect.
        OpenIdConnect(OpenIdConnectSecurityScheme) =
            "openIdConnectSecurityScheme" | "open_id_connect_security_scheme",
        /// A client certificate.
        MutualTls(MutualTlsSecurityScheme) = "mtlsSecurityScheme" | "mtls_security_scheme",
    }
}

impl SecurityScheme {
    /// `Authorization: Bearer …`.
    pub fn bearer() -> Self {
        HttpAuthSecurityScheme { scheme: "Bearer".into(), ..Default::default() }.into()
    }
}

wire_struct! {
    /// Schemes that a caller must satisfy together.
    #[derive(Debug)]
    pub struct SecurityRequirement {
        optional {
            /// The scopes needed, by the name of the scheme.
            schemes: BTreeMap<String, StringList>,
        }
    }
}

impl SecurityRequirement {
    /// A requirement of one scheme.
    pub fn new(scheme: impl Into<String>, scopes: impl IntoIterator<Item = String>) -> Self {
        Self {
            schemes: [(scheme.into(), StringList { list: scopes.into_iter().collect() })].into(),
        }
    }
}

wire_struct! {
    /// A list of scopes.
    #[derive(Debug)]
    pub struct StringList {
        optional {
            /// The scopes.
            list: Vec<String>,
        }
    }
}

wire_struct! {
    /// Authentication by API key.
    #[derive(Debug)]
    pub struct ApiKeySecurityScheme {
        required {
            /// `header`, `query` or `cookie`.
            location: String,
            /// The name of the header, parameter or cookie.
            name: String,
        }
        optional {
            /// A description for people.
            description: Option<String>,
        }
    }
}

wire_struct! {
    /// Authentication by the `Authorization` header.
    #[derive(Debug)]
    pub struct HttpAuthSecurityScheme {
        required {
            /// The HTTP scheme, such as `Bearer`.
            scheme: String,
        }
        optional {
            /// A description for people.
            description: Option<String>,
            /// What the token is, such as `JWT`.
            bearer_format: Option<String>,
        }
    }
}

wire_struct! {
    /// Authentication by OAuth 2.0.
    #[derive(Debug)]
    pub struct OAuth2SecurityScheme {
        required {
            /// How to get a token.
            flows: OAuthFlows,
        }
        optional {
            /// A description for people.
            description: Option<String>,
            /// The authorization server's RFC 8414 metadata.
            oauth2_metadata_url: Option<String>,
        }
    }
}

wire_struct! {
    /// Authentication by OpenID Connect.
    #[derive(Debug)]
    pub struct OpenIdConnectSecurityScheme {
        required {
            /// The provider's discovery document.
            open_id_connect_url: String,
        }
        optional {
            /// A description for people.
            description: Option<String>,
        }
    }
}

wire_struct! {
    /// Authentication by client certificate.
    #[derive(Debug)]
    pub struct MutualTlsSecurityScheme {
        optional {
            /// A description for people.
            description: Option<String>,
        }
    }
}

wire_struct! {
    /// How to get an OAuth token. Set one flow: only a 0.3 card may have several.
    #[derive(Debug)]
    pub struct OAuthFlows {
        optional {
            /// The authorization code flow.
            authorization_code: Option<AuthorizationCodeOAuthFlow>,
            /// The client credentials flow.
            client_credentials: Option<ClientCredentialsOAuthFlow>,
            /// The implicit flow, which the spec deprecates.
            implicit: Option<ImplicitOAuthFlow>,
            /// The password flow, which the spec deprecates.
            password: Option<PasswordOAuthFlow>,
            /// The device code flow.
            device_code: Option<DeviceCodeOAuthFlow>,
        }
    }
}

wire_struct! {
    /// OAuth's authorization code flow.
    #[derive(Debug)]
    pub struct AuthorizationCodeOAuthFlow {
        required {
            /// Where the user consents.
            authorization_url: String,
            /// Where tokens are issued.
            token_url: String,
            /// Each scope, with its description.
            scopes: BTreeMap<String, String>,
        }
        optional {
            /// Where tokens are refreshed.
            refresh_url: Option<String>,
            /// Whether the client must use PKCE.
            pkce_required: bool,
        }
    }
}

wire_struct! {
    /// OAuth's client credentials flow.
    #[derive(Debug)]
    pub struct ClientCredentialsOAuthFlow {
        required {
            /// Where tokens are issued.
            token_url: String,
            /// Each scope, with its description.
            scopes: BTreeMap<String, String>,
        }
        optional {
            /// Where tokens are refreshed.
            refresh_url: Option<String>,
        }
    }
}

wire_struct! {
    /// OAuth's implicit flow.
    #[derive(Debug)]
    pub struct ImplicitOAuthFlow {
        optional {
            /// Where the user consents.
            authorization_url: String,
            /// Where tokens are refreshed.
            refresh_url: Option<String>,
            /// Each scope, with its description.
            scopes: BTreeMap<String, String>,
        }
    }
}

wire_struct! {
    /// OAuth's password flow.
    #[derive(Debug)]
    pub struct PasswordOAuthFlow {
        optional {
            /// Where tokens are issued.
            token_url: String,
            /// Where tokens are refreshed.
            refresh_url: Option<String>,
            /// Each scope, with its description.
            scopes: BTreeMap<String, String>,
        }
    }
}

wire_struct! {
    /// OAuth's device code flow.
    #[derive(Debug)]
    pub struct DeviceCodeOAuthFlow {
        required {
            /// Where a device asks for a code.
            device_authorization_url: String,
            /// Where tokens are issued.
            token_url: String,
            /// Each scope, with its description.
            scopes: BTreeMap<String, String>,
        }
        optional {
            /// Where tokens are refreshed.
            refresh_url: Option<String>,
        }
    }
}
