//! Which agent to call and how: from flags to a connected client.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2akit::agentcore::Runtime;
use a2akit::tolerant::{self, Tolerance};
use a2akit::{AgentCard, Binding, Client, ClientBuilder, Version};
use a2akit_host::flags::reference::{self, binding, invalid_file, version, with_scheme};
pub(crate) use a2akit_host::flags::reference::{
    Reference, is_not_offered, of_discovery, read_card_text,
};

use super::credentials::Credentials;
use super::failure::Failure;
use super::limits::ReadLimits;
use super::terminal;
use super::wire::WireTrace;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct Target {
    /// The agent: its URL or host, its card's URL or file, or an AgentCore ARN
    #[arg(
        short,
        long = "agent-card",
        global = true,
        env = "A2ACLI_AGENT_CARD",
        value_name = "URL"
    )]
    pub(crate) agent: Option<String>,
    /// jsonrpc, rest or grpc; repeatable, the preferred first [default: the card's first]
    #[arg(long, global = true, env = "A2ACLI_TRANSPORT", value_name = "BINDING", value_delimiter = ',', value_parser = binding)]
    pub(crate) transport: Vec<Binding>,
    /// Speak 1.0 or 0.3, whatever the card says, or fail [default: the newest that the agent offers]
    #[arg(long, global = true, env = "A2ACLI_A2A_VERSION", value_name = "VERSION", value_parser = version)]
    pub(crate) a2a_version: Option<Version>,
    /// Call this URL or host, in place of the card's address
    #[arg(long, global = true, env = "A2ACLI_ADDRESS", value_name = "URL")]
    pub(crate) address: Option<String>,
    /// Use plain blocking sends, even if the card says that the agent streams
    #[arg(long, global = true)]
    pub(crate) no_stream: bool,
    /// Refuse a card or a reply that breaks the spec, instead of making sense of it
    #[arg(long, global = true)]
    pub(crate) strict: bool,
    /// The tenant to call, on a server of many agents
    #[arg(long, global = true, env = "A2ACLI_TENANT")]
    pub(crate) tenant: Option<String>,
    /// A header, or gRPC metadata, for every request; repeatable
    #[arg(short = 'H', long, visible_alias = "header", global = true, value_name = "NAME:VALUE")]
    pub(crate) svc_param: Vec<String>,
    /// An extension to ask for; repeatable
    #[arg(long, global = true, value_name = "URI")]
    pub(crate) extension: Vec<String>,
    #[command(flatten)]
    pub(crate) credentials: Credentials,
    /// The AgentCore session to call in [default: a new one, which is printed]
    #[arg(long, global = true, env = "A2ACLI_SESSION_ID", value_name = "ID")]
    pub(crate) session_id: Option<String>,
    /// The AgentCore endpoint to call [default: DEFAULT]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) qualifier: Option<String>,
    /// On 0.3 REST and gRPC, put base64 text in a file's bytes, as the Python SDKs do
    #[arg(long, global = true)]
    pub(crate) python_bytes: bool,
    /// Print every request, reply, event and forgiven fault on stderr, without credentials
    #[arg(long, global = true)]
    pub(crate) debug: bool,
    #[command(flatten)]
    pub(crate) limits: ReadLimits,
}

impl Target {
    pub(crate) fn reference(&self) -> Result<Reference, Failure> {
        let text = self.agent.as_deref().filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| Failure::usage("name the agent with -a URL"))?;
        if !Runtime::is_named_by(text) && (self.session_id.is_some() || self.qualifier.is_some()) {
            return Err(Failure::usage(
                "--session-id and --qualifier are for an AgentCore runtime",
            ));
        }
        Ok(Reference::parse(text)?)
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.credentials.are_given()
            || self.svc_param.iter().any(|it| it.to_ascii_lowercase().starts_with("authorization"))
    }

    /// Connects on the first preferred binding that the card offers, or else on the card's own.
    pub(crate) async fn connect(&mut self, timeout: Option<Duration>) -> anyhow::Result<Client> {
        let reference = self.reference()?;
        let card = match &reference {
            Reference::File(path) => Some(self.read_card(path)?),
            Reference::Url(_) => None,
            Reference::Runtime(runtime) => {
                return self.connect_runtime(runtime.clone(), self.builder(timeout)?).await;
            }
        };
        let mut preferred = self.transport.iter();
        loop {
            let (binding, mut builder) = (preferred.next(), self.builder(timeout)?);
            if let Some(binding) = binding {
                builder = builder.binding(*binding);
            }
            let connected = match (&reference, &card) {
                (Reference::Url(url), _) => builder.connect(url).await,
                (_, card) => builder.with_card(card.clone().unwrap_or_default()),
            };
            match (connected, binding) {
                (Ok(client), _) => {
                    if let Some(it) = client.interface().filter(|_| self.debug) {
                        let (binding, version) = (&it.protocol_binding, &it.protocol_version);
                        terminal::note("debug", &format!("{binding} {version} at {}", it.url));
                    }
                    return Ok(client);
                }
                (Err(error), Some(binding)) if is_not_offered(&error) => {
                    terminal::note("warning", &format!("skipping {binding}: {}", error.message()));
                }
                (Err(error), _) => return Err(of_discovery(error)),
            }
        }
    }

    /// Reads the file of another agent's card, as tolerantly as if it had been fetched.
    pub(crate) fn read_card(&self, path: &Path) -> Result<AgentCard, Failure> {
        let debug = self.debug;
        let report = move |fault: &str| {
            if debug {
                note_forgiven(fault);
            }
        };
        let tolerance = Tolerance::new(self.strict, Arc::new(report));
        let card = tolerant::read_card(read_card_text(path)?.as_bytes(), &tolerance);
        Ok(card.map_err(|error| invalid_file(path, &error))?)
    }

    pub(crate) fn builder(&self, timeout: Option<Duration>) -> anyhow::Result<ClientBuilder> {
        let mut builder = Client::builder()
            .python_bytes(self.python_bytes)
            .streaming(!self.no_stream)
            .strict(self.strict)
            .limits(self.limits.limits())
            .wrap(a2akit::telemetry::trace_client);
        if let Some(address) = &self.address {
            builder = builder.address(with_scheme(address));
        }
        // How a shell, or `serve --exec`, puts a program in a trace.
        for name in ["traceparent", "tracestate"] {
            let is_given =
                self.headers()?.iter().any(|(given, _)| given.eq_ignore_ascii_case(name));
            if let Some(value) = std::env::var(name.to_uppercase()).ok().filter(|_| !is_given) {
                builder = builder.header(name, &value);
            }
        }
        if self.debug {
            builder = builder.wrap(|inner| Arc::new(WireTrace(inner))).on_forgiven(note_forgiven);
        }
        for (name, value) in self.headers()? {
            builder = builder.header(name, &value);
        }
        builder = self.extension.iter().fold(builder, ClientBuilder::extension);
        builder = self.a2a_version.into_iter().fold(builder, ClientBuilder::version);
        builder = self.tenant.iter().fold(builder, ClientBuilder::tenant);
        builder = timeout.into_iter().fold(builder, ClientBuilder::timeout);
        Ok(self.credentials.apply(builder).map_err(Failure::usage)?)
    }

    pub(crate) fn headers(&self) -> Result<Vec<(&str, String)>, Failure> {
        let mut headers = reference::headers(&self.svc_param)?;
        headers.extend(
            self.credentials
                .bearer
                .iter()
                .map(|it| ("authorization", format!("Bearer {}", it.trim()))),
        );
        Ok(headers)
    }
}

fn note_forgiven(fault: &str) {
    terminal::note("debug", &format!("forgave {}", terminal::one_line(fault)));
}
