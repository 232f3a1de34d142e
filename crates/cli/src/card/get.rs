//! `a2akit card get`.

use std::process::ExitCode;

use a2akit::{AgentCard, SecurityScheme};

use super::{Subject, source, validate};
use crate::call::target::{self, Reference};
use crate::call::{self, Session, failure::Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check the card first, as `card validate` does
    #[arg(long)]
    validate: bool,
    /// Fetch the card that the agent shows to authenticated callers
    #[arg(long)]
    extended: bool,
    #[command(flatten)]
    subject: Subject,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let get = async |session: &mut Session| {
        if args.validate {
            validate::check(session).await?;
        }
        let card = match args.extended {
            true => session.connect().await?.extended_card().await?,
            false => public_card(session).await?,
        };
        session.show(&card, |session| text(session, &card));
        Ok(())
    };
    Ok(call::run(args.subject.options(), get).await)
}

async fn public_card(session: &mut Session) -> anyhow::Result<AgentCard> {
    if session.options.target.credentials.jwks.is_some() {
        return Ok(session.connect().await?.card().clone());
    }
    if let Reference::File(path) = session.options.target.reference()? {
        return Ok(session.options.target.read_card(&path)?);
    }
    match session.connect().await {
        // A card is worth showing even if we cannot call its agent.
        Err(error) if error.downcast_ref().is_some_and(target::is_not_offered) => {
            let json = source::read(&session.options).await?;
            let card = a2akit::tolerant::read_card(json.as_bytes(), &Default::default());
            Ok(card.map_err(Failure::card_invalid)?)
        }
        client => Ok(client?.card().clone()),
    }
}

fn text(session: &mut Session, card: &AgentCard) {
    let (verbose, verified) =
        (session.options.verbose, session.options.target.credentials.jwks.is_some());
    let out = &mut session.terminal;
    out.field("Name", &card.name);
    out.field("Description", &card.description);
    out.field("Version", &card.version);
    if let Some(provider) = &card.provider {
        out.field("Provider", format_args!("{} ({})", provider.organization, provider.url));
    }
    card.documentation_url.as_ref().inspect(|url| out.field("Documentation", url));
    for it in &card.supported_interfaces {
        let tenant =
            if it.tenant.is_empty() { String::new() } else { format!(" as {}", it.tenant) };
        let (binding, version, url) = (&it.protocol_binding, &it.protocol_version, &it.url);
        out.field("Interface", format_args!("{binding:9} {version} {url}{tenant}"));
    }
    let yes = |on| if on == Some(true) { "yes" } else { "no" };
    out.field("Streaming", yes(card.capabilities.streaming));
    out.field("Push notifications", yes(card.capabilities.push_notifications));
    out.field("Extended card", yes(card.capabilities.extended_agent_card));
    for extension in &card.capabilities.extensions {
        let required = if extension.required { " (required)" } else { "" };
        out.field("Extension", format_args!("{}{required}", extension.uri));
    }
    out.field("Input", card.default_input_modes.join(", "));
    out.field("Output", card.default_output_modes.join(", "));
    if card.security_schemes.is_empty() {
        out.field("Security", "none");
    }
    for (name, scheme) in &card.security_schemes {
        out.field("Security", format_args!("{name} ({})", describe(scheme)));
    }
    match card.signatures.len() {
        _ if verified => out.field("Signatures", "the public card is verified"),
        0 => out.field("Signatures", "none"),
        count => out.field("Signatures", format_args!("{count}, not verified (give --jwks)")),
    }
    for skill in &card.skills {
        out.field("Skill", format_args!("{}: {}", skill.id, skill.description));
        skill.examples.iter().filter(|_| verbose).for_each(|it| out.field("Example", it));
    }
}

fn describe(scheme: &SecurityScheme) -> String {
    match scheme {
        SecurityScheme::ApiKey(key) => format!("API key in the {} {}", key.location, key.name),
        SecurityScheme::Http(http) => format!("HTTP {}", http.scheme),
        SecurityScheme::OAuth2(_) => "OAuth 2.0".into(),
        SecurityScheme::OpenIdConnect(it) => {
            format!("OpenID Connect at {}", it.open_id_connect_url)
        }
        SecurityScheme::MutualTls(_) => "client certificate".into(),
        _ => "unknown".into(),
    }
}
