//! What the two versions share, as macros over each one's `pb` module.

/// A codec's `read_call` and `write_call`, from each operation's request message.
macro_rules! requests {
    ($($operation:ident($request:ident),)*) => {
        fn read_call(&self, operation: Operation, bytes: &[u8]) -> Result<Call> {
            match operation {
                $(Operation::$operation => read::<pb::$request, _>(bytes).map(Call::$operation),)*
                _ => Err(unsupported(self.version(), operation)),
            }
        }

        fn write_call(&self, call: Call, out: &mut Vec<u8>) -> Result<()> {
            match call {
                $(Call::$operation(request) => write::<pb::$request, _>(request, out),)*
                _ => Err(unsupported(self.version(), call.operation())),
            }
        }
    };
}

macro_rules! security_schemes {
    () => {
        messages! {
            StringList { list }
            ApiKeySecurityScheme { description, location, name }
            HttpAuthSecurityScheme { description, scheme, bearer_format }
            OAuth2SecurityScheme { description, flows, oauth2_metadata_url }
            OpenIdConnectSecurityScheme { description, open_id_connect_url }
            MutualTlsSecurityScheme { description }
            ClientCredentialsOAuthFlow { token_url, refresh_url, scopes }
            ImplicitOAuthFlow { authorization_url, refresh_url, scopes }
            PasswordOAuthFlow { token_url, refresh_url, scopes }
        }
        oneofs! {
            SecurityScheme.scheme: pb::security_scheme::Scheme as SecurityScheme {
                ApiKeySecurityScheme = ApiKey "apiKeySecurityScheme",
                HttpAuthSecurityScheme = Http "httpAuthSecurityScheme",
                Oauth2SecurityScheme = OAuth2 "oauth2SecurityScheme",
                OpenIdConnectSecurityScheme = OpenIdConnect "openIdConnectSecurityScheme",
                MtlsSecurityScheme = MutualTls "mtlsSecurityScheme",
            }
        }
        always_present!(OAuthFlows, OAuthFlows);
    };
}
