//! A call to a method that an extension adds (§4.6).

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Metadata;

/// A request for a method that is not among the spec's. It serialises as its params and tenant,
/// since a binding carries the method's name outside them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ExtensionRequest {
    /// The method, such as `expenses/summary`.
    #[serde(skip)]
    pub method: String,
    /// The tenant that the request is for.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tenant: String,
    /// The method's own params. The key `tenant` is reserved.
    #[serde(flatten)]
    pub params: Metadata,
}

weigh_fields!(ExtensionRequest: method tenant params);

impl ExtensionRequest {
    /// A request for the default tenant.
    pub fn new(method: impl Into<String>, params: Metadata) -> Self {
        Self { method: method.into(), tenant: String::new(), params }
    }
}

/// The method is left empty, for the binding to fill in.
impl<'de> Deserialize<'de> for ExtensionRequest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut params = Metadata::deserialize(input)?;
        let tenant = match params.remove("tenant") {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(tenant)) => tenant,
            Some(_) => return Err(D::Error::custom("tenant must be a string")),
        };
        Ok(Self { method: String::new(), tenant, params })
    }
}
