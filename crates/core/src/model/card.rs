//! The agent card, by which an agent describes itself (§4.4).

use std::collections::BTreeMap;

use crate::{Binding, Metadata, SecurityRequirement, SecurityScheme, Version};

wire_struct! {
    /// What an agent is, what it can do, and how to reach it.
    #[derive(Debug)]
    pub struct AgentCard {
        required {
            /// A name for people.
            name: String,
            /// What the agent is for.
            description: String,
            /// Where it is served, the preferred interface first.
            supported_interfaces: Vec<AgentInterface>,
            /// The agent's own version.
            version: String,
            /// The optional parts of the protocol that it supports.
            capabilities: AgentCapabilities,
            /// Media types that it takes, where a skill names none.
            default_input_modes: Vec<String>,
            /// Media types that it makes, where a skill names none.
            default_output_modes: Vec<String>,
            /// What it can do.
            skills: Vec<AgentSkill>,
        }
        optional {
            /// Who runs it.
            provider: Option<AgentProvider>,
            /// Where its manual is.
            documentation_url: Option<String>,
            /// Ways to authenticate, by name.
            security_schemes: BTreeMap<String, SecurityScheme>,
            /// A caller must meet one of these.
            security_requirements: Vec<SecurityRequirement>,
            /// Signatures over the rest of the card.
            signatures: Vec<AgentCardSignature>,
            /// Where its icon is.
            icon_url: Option<String>,
        }
    }
}

impl AgentCard {
    /// A card at version 1.0.0 for an agent that takes and makes plain text.
    ///
    /// A server fills in the interfaces and the capabilities left unset.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            version: "1.0.0".into(),
            default_input_modes: vec!["text/plain".into()],
            default_output_modes: vec!["text/plain".into()],
            ..Self::default()
        }
    }

    /// Reads a 1.0, 0.3 or hybrid card. `Deserialize` reads only 1.0.
    ///
    /// ```
    /// let json = br#"{"name": "Old", "url": "https://agent.example", "protocolVersion": "0.3.0"}"#;
    /// let card = a2akit_core::AgentCard::from_json(json)?;
    /// assert_eq!(card.supported_interfaces[0].protocol_binding, "JSONRPC");
    /// # Ok::<(), a2akit_core::Error>(())
    /// ```
    pub fn from_json(json: &[u8]) -> crate::Result<Self> {
        crate::v03::read_card(json)
    }

    /// Adds a skill.
    pub fn with_skill(mut self, skill: AgentSkill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Replaces the default input modes. `image/*` and `*/*` are understood.
    pub fn with_input_modes(mut self, modes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.default_input_modes = modes.into_iter().map(Into::into).collect();
        self
    }

    /// Replaces the default output modes.
    pub fn with_output_modes(mut self, modes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.default_output_modes = modes.into_iter().map(Into::into).collect();
        self
    }

    /// Declares an extension.
    pub fn with_extension(mut self, extension: AgentExtension) -> Self {
        self.capabilities.extensions.push(extension);
        self
    }
}

wire_struct! {
    /// One address, binding and version at which an agent is served.
    #[derive(Debug)]
    pub struct AgentInterface {
        required {
            /// A URL, or for gRPC `host:port`.
            url: String,
            /// `JSONRPC`, `GRPC`, `HTTP+JSON`, or the URI of another binding.
            protocol_binding: String,
            /// Major and minor, such as `1.0`.
            protocol_version: String,
        }
        optional {
            /// What a client must send as the tenant of every request.
            tenant: String,
        }
    }
}

impl AgentInterface {
    /// An interface of the default tenant.
    pub fn new(url: impl Into<String>, binding: Binding, version: Version) -> Self {
        Self {
            url: url.into(),
            protocol_binding: binding.to_string(),
            protocol_version: version.to_string(),
            tenant: String::new(),
        }
    }

    /// The binding, if it is a standard one.
    pub fn binding(&self) -> Option<Binding> {
        self.protocol_binding.parse().ok()
    }

    /// The version, if it is well formed.
    pub fn version(&self) -> Option<Version> {
        self.protocol_version.parse().ok()
    }
}

wire_struct! {
    /// The organisation behind an agent.
    #[derive(Debug)]
    pub struct AgentProvider {
        required {
            /// Its web site.
            url: String,
            /// Its name.
            organization: String,
        }
    }
}

wire_struct! {
    /// The optional parts of the protocol. To a client, unset means unsupported.
    #[derive(Debug)]
    pub struct AgentCapabilities {
        optional {
            /// Streaming sends and subscriptions.
            streaming: Option<bool>,
            /// Webhooks.
            push_notifications: Option<bool>,
            /// The extensions that it understands.
            extensions: Vec<AgentExtension>,
            /// A fuller card for authenticated callers.
            extended_agent_card: Option<bool>,
        }
    }
}

wire_struct! {
    /// An extension of the protocol (§4.6).
    #[derive(Debug)]
    pub struct AgentExtension {
        optional {
            /// What identifies it.
            uri: String,
            /// How the agent uses it.
            description: Option<String>,
            /// Whether a client must ask for it.
            required: bool,
            /// Its settings.
            params: Metadata,
        }
    }
}

impl AgentExtension {
    /// An extension that clients may do without.
    pub fn new(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), ..Self::default() }
    }
}

wire_struct! {
    /// One thing that an agent can do.
    #[derive(Debug)]
    pub struct AgentSkill {
        required {
            /// Unique within the card.
            id: String,
            /// A name for people.
            name: String,
            /// What it does.
            description: String,
            /// Keywords.
            tags: Vec<String>,
        }
        optional {
            /// Requests that it handles.
            examples: Vec<String>,
            /// Media types that it takes, in place of the card's.
            input_modes: Vec<String>,
            /// Media types that it makes, in place of the card's.
            output_modes: Vec<String>,
            /// A caller must meet one of these to use it.
            security_requirements: Vec<SecurityRequirement>,
        }
    }
}

impl AgentSkill {
    /// A skill whose name and only tag are its id.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        let (id, description) = (id.into(), description.into());
        Self { name: id.clone(), tags: vec![id.clone()], id, description, ..Self::default() }
    }

    /// Adds an example request.
    pub fn with_example(mut self, example: impl Into<String>) -> Self {
        self.examples.push(example.into());
        self
    }
}

wire_struct! {
    /// A JSON Web Signature over a card (§8.4).
    #[derive(Debug)]
    pub struct AgentCardSignature {
        required {
            /// The protected header, in base64url.
            protected: String,
            /// The signature, in base64url.
            signature: String,
        }
        optional {
            /// The unprotected header.
            header: Metadata,
        }
    }
}
