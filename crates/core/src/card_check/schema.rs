//! What a card must look like, in 1.0 (§4.4, §4.5, §5.7) and in 0.3.

use Shape::*;
use url::Url;

use crate::{Binding, Version};

pub(crate) enum Shape {
    Any,
    Text,
    Flag,
    /// A string of some form: its description, and its test.
    Form(&'static str, fn(&str) -> bool),
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    OneOf(&'static [Field]),
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) required: bool,
    /// Whether an empty string or array counts as missing, as it does in 1.0.
    pub(crate) filled: bool,
}

const fn required(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true, filled: true }
}

const fn present(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true, filled: false }
}

const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, filled: false }
}

pub(crate) fn is_web_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

const TEXTS: Shape = List(&Text);
const URL: Shape = Form("an absolute URL", |text| text.is_empty() || Url::parse(text).is_ok());
const VERSION: Shape = Form("a version such as 1.0", |text| text.parse::<Version>().is_ok());
const BINDING: Shape = Form("JSONRPC, HTTP+JSON, GRPC or the URI of another binding", |text| {
    text.parse::<Binding>().map_or_else(|_| Url::parse(text).is_ok(), |it| it.as_str() == text)
});
const LOCATION: Shape =
    Form("header, query or cookie", |it| matches!(it, "header" | "query" | "cookie"));

/// A 1.0 card may carry the 0.3 fields too, for older clients.
pub(crate) const CARD: Shape = Object(&[
    required("name", Text),
    required("description", Text),
    required("supportedInterfaces", List(&INTERFACE)),
    required("version", Text),
    required("capabilities", CAPABILITIES),
    required("defaultInputModes", TEXTS),
    required("defaultOutputModes", TEXTS),
    required("skills", List(&SKILL)),
    optional("provider", PROVIDER),
    optional("documentationUrl", URL),
    optional("iconUrl", URL),
    optional("securitySchemes", Map(&SCHEME)),
    optional("securityRequirements", REQUIREMENTS),
    optional("signatures", SIGNATURES),
    optional("url", Text),
    optional("protocolVersion", VERSION),
    optional("preferredTransport", BINDING),
    optional("additionalInterfaces", INTERFACES_0_3),
    optional("security", REQUIREMENTS_0_3),
    optional("supportsAuthenticatedExtendedCard", Flag),
]);

pub(crate) const CARD_0_3: Shape = Object(&[
    present("name", Text),
    present("description", Text),
    required("url", Text),
    present("version", Text),
    present("protocolVersion", VERSION),
    present("capabilities", CAPABILITIES),
    present("defaultInputModes", TEXTS),
    present("defaultOutputModes", TEXTS),
    present("skills", List(&SKILL_0_3)),
    optional("preferredTransport", BINDING),
    optional("additionalInterfaces", INTERFACES_0_3),
    optional("provider", PROVIDER),
    optional("documentationUrl", URL),
    optional("iconUrl", URL),
    optional("securitySchemes", Map(&Map(&Any))),
    optional("security", REQUIREMENTS_0_3),
    optional("signatures", SIGNATURES),
    optional("supportsAuthenticatedExtendedCard", Flag),
]);

const INTERFACE: Shape = Object(&[
    required("url", Text),
    required("protocolBinding", BINDING),
    required("protocolVersion", VERSION),
    optional("tenant", Text),
]);
const INTERFACES_0_3: Shape =
    List(&Object(&[required("url", Text), required("transport", BINDING)]));
const PROVIDER: Shape = Object(&[required("url", URL), required("organization", Text)]);
const SIGNATURES: Shape = List(&Object(&[
    required("protected", Text),
    required("signature", Text),
    optional("header", Map(&Any)),
]));
const CAPABILITIES: Shape = Object(&[
    optional("streaming", Flag),
    optional("pushNotifications", Flag),
    optional("extendedAgentCard", Flag),
    optional("stateTransitionHistory", Flag),
    optional("extensions", List(&EXTENSION)),
]);
const EXTENSION: Shape = Object(&[
    optional("uri", URL),
    optional("description", Text),
    optional("required", Flag),
    optional("params", Map(&Any)),
]);
const SKILL: Shape = Object(&skill(required("tags", TEXTS)));
const SKILL_0_3: Shape = Object(&skill(present("tags", TEXTS)));

const fn skill(tags: Field) -> [Field; 9] {
    [
        required("id", Text),
        required("name", Text),
        required("description", Text),
        tags,
        optional("examples", TEXTS),
        optional("inputModes", TEXTS),
        optional("outputModes", TEXTS),
        optional("securityRequirements", REQUIREMENTS),
        optional("security", REQUIREMENTS_0_3),
    ]
}

const REQUIREMENTS: Shape = List(&Object(&[optional("schemes", Map(&SCOPE_LIST))]));
const SCOPE_LIST: Shape = Object(&[optional("list", TEXTS)]);
const REQUIREMENTS_0_3: Shape = List(&Map(&TEXTS));

const DESCRIPTION: Field = optional("description", Text);
const SCHEME: Shape = OneOf(&[
    optional("apiKeySecurityScheme", API_KEY),
    optional("httpAuthSecurityScheme", HTTP_AUTH),
    optional("oauth2SecurityScheme", OAUTH2),
    optional("openIdConnectSecurityScheme", OPEN_ID),
    optional("mtlsSecurityScheme", MUTUAL_TLS),
]);
const API_KEY: Shape =
    Object(&[required("location", LOCATION), required("name", Text), DESCRIPTION]);
const HTTP_AUTH: Shape =
    Object(&[required("scheme", Text), optional("bearerFormat", Text), DESCRIPTION]);
const OAUTH2: Shape =
    Object(&[required("flows", FLOWS), optional("oauth2MetadataUrl", URL), DESCRIPTION]);
const OPEN_ID: Shape = Object(&[required("openIdConnectUrl", URL), DESCRIPTION]);
const MUTUAL_TLS: Shape = Object(&[DESCRIPTION]);

const FLOWS: Shape = OneOf(&[
    optional("authorizationCode", AUTHORIZATION_CODE),
    optional("clientCredentials", CLIENT_CREDENTIALS),
    optional("deviceCode", DEVICE_CODE),
    optional("implicit", Map(&Any)),
    optional("password", Map(&Any)),
]);
const TOKEN_URL: Field = required("tokenUrl", URL);
const REFRESH_URL: Field = optional("refreshUrl", URL);
const SCOPES: Field = required("scopes", Map(&Text));
const CLIENT_CREDENTIALS: Shape = Object(&[TOKEN_URL, REFRESH_URL, SCOPES]);
const DEVICE_CODE: Shape =
    Object(&[required("deviceAuthorizationUrl", URL), TOKEN_URL, REFRESH_URL, SCOPES]);
const AUTHORIZATION_CODE: Shape = Object(&[
    required("authorizationUrl", URL),
    TOKEN_URL,
    REFRESH_URL,
    SCOPES,
    optional("pkceRequired", Flag),
]);
