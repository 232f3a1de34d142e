//! The card in 0.3. Which interfaces it lists is decided in core, on its JSON form.

use a2akit_core::{self as model, v03};
use serde_json::{Value, json};

use crate::codec::wire::{Fault, Wire, field, one_of};
use crate::generated::v03::{self as pb, o_auth_flows::Flow};

impl Wire<model::AgentCard> for pb::AgentCard {
    fn from_model(card: model::AgentCard) -> Self {
        let json = v03::pure_card(&card);
        let text = |json: &Value| json.as_str().unwrap_or_default().to_owned();
        let interfaces = json["additionalInterfaces"].as_array().into_iter().flatten();
        let interface = |it: &Value| pb::AgentInterface {
            url: text(&it["url"]),
            transport: text(&it["transport"]),
        };
        Self {
            protocol_version: text(&json["protocolVersion"]),
            url: text(&json["url"]),
            preferred_transport: text(&json["preferredTransport"]),
            additional_interfaces: interfaces.map(interface).collect(),
            name: card.name,
            description: card.description,
            provider: Wire::from_model(card.provider),
            version: card.version,
            documentation_url: Wire::from_model(card.documentation_url),
            supports_authenticated_extended_card: card.capabilities.extended_agent_card
                == Some(true),
            capabilities: Wire::from_model(card.capabilities),
            security_schemes: Wire::from_model(card.security_schemes),
            security: Wire::from_model(card.security_requirements),
            default_input_modes: card.default_input_modes,
            default_output_modes: card.default_output_modes,
            skills: Wire::from_model(card.skills),
            signatures: Wire::from_model(card.signatures),
            icon_url: Wire::from_model(card.icon_url),
        }
    }

    fn into_model(self) -> Result<model::AgentCard, Fault> {
        let others = self.additional_interfaces.iter();
        let others: Value =
            others.map(|it| json!({"url": it.url, "transport": it.transport})).collect();
        let preferred: Option<String> = self.preferred_transport.into_model()?;
        let json = json!({
            "name": self.name,
            "url": self.url,
            "preferredTransport": preferred,
            "additionalInterfaces": others,
        });
        let card = v03::read_card(json.to_string().as_bytes());
        let mut card = card.map_err(|error| Fault::new(error.message()))?;
        card.description = self.description;
        card.provider = self.provider.into_model()?;
        card.version = self.version;
        card.documentation_url = self.documentation_url.into_model()?;
        card.capabilities = field("capabilities", self.capabilities)?;
        card.capabilities.extended_agent_card =
            self.supports_authenticated_extended_card.into_model()?;
        card.security_schemes = field("security_schemes", self.security_schemes)?;
        card.security_requirements = self.security.into_model()?;
        card.default_input_modes = self.default_input_modes;
        card.default_output_modes = self.default_output_modes;
        card.skills = self.skills.into_model()?;
        card.signatures = field("signatures", self.signatures)?;
        card.icon_url = self.icon_url.into_model()?;
        Ok(card)
    }
}

/// A 0.3 capability that is false cannot be told from one that is unset.
impl Wire<Option<bool>> for bool {
    fn from_model(flag: Option<bool>) -> Self {
        flag.unwrap_or_default()
    }

    fn into_model(self) -> Result<Option<bool>, Fault> {
        Ok(self.then_some(true))
    }
}

messages! {
    AgentProvider { url, organization }
    AgentCapabilities { streaming, push_notifications, extensions }
    AgentExtension { uri, description, required, params }
    AgentSkill {
        id, name, description, tags, examples, input_modes, output_modes,
        security = security_requirements,
    }
    AgentCardSignature { protected, signature, header }
    Security as SecurityRequirement { schemes }
    AuthorizationCodeOAuthFlow { authorization_url, token_url, refresh_url, scopes }
}

security_schemes!();

/// Protobuf holds one flow, so of several the first is kept. 0.3 has no device code flow.
impl Wire<model::OAuthFlows> for pb::OAuthFlows {
    fn from_model(flows: model::OAuthFlows) -> Self {
        let flow = (flows.authorization_code.map(Wire::from_model).map(Flow::AuthorizationCode))
            .or(flows.client_credentials.map(Wire::from_model).map(Flow::ClientCredentials))
            .or(flows.implicit.map(Wire::from_model).map(Flow::Implicit))
            .or(flows.password.map(Wire::from_model).map(Flow::Password));
        Self { flow }
    }

    fn into_model(self) -> Result<model::OAuthFlows, Fault> {
        let mut flows = model::OAuthFlows::default();
        match self.flow {
            Some(Flow::AuthorizationCode(it)) => flows.authorization_code = Some(it.into_model()?),
            Some(Flow::ClientCredentials(it)) => flows.client_credentials = Some(it.into_model()?),
            Some(Flow::Implicit(it)) => flows.implicit = Some(it.into_model()?),
            Some(Flow::Password(it)) => flows.password = Some(it.into_model()?),
            None => {}
        }
        Ok(flows)
    }
}
