//! Putting together the card of a hosted agent.

use a2akit::AgentCard;

/// `card`, with `default` for each field that it leaves empty.
pub(crate) fn fill(mut card: AgentCard, default: AgentCard) -> AgentCard {
    fill_field(&mut card.name, default.name);
    fill_field(&mut card.description, default.description);
    fill_field(&mut card.version, default.version);
    fill_field(&mut card.capabilities.extensions, default.capabilities.extensions);
    fill_field(&mut card.default_input_modes, default.default_input_modes);
    fill_field(&mut card.default_output_modes, default.default_output_modes);
    fill_field(&mut card.skills, default.skills);
    fill_field(&mut card.provider, default.provider);
    fill_field(&mut card.documentation_url, default.documentation_url);
    fill_field(&mut card.icon_url, default.icon_url);
    card
}

fn fill_field<T: Default + PartialEq>(field: &mut T, default: T) {
    if *field == T::default() {
        *field = default;
    }
}

/// `card` without what is the server's to state, from what it really serves and enforces.
pub(crate) fn for_serving(mut card: AgentCard) -> AgentCard {
    card.supported_interfaces.clear();
    card.security_schemes.clear();
    card.security_requirements.clear();
    card.skills.iter_mut().for_each(|skill| skill.security_requirements.clear());
    card.signatures.clear();
    card.capabilities.extended_agent_card = None;
    card
}
