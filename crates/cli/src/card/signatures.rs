//! `a2akit card keygen`, `sign` and `verify`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use a2akit::auth::{Algorithm, KeySet, SigningKey};
use a2akit::jsonrpc::{Sender, discover};
use a2akit::{CallContext, Limits, Version};
use a2akit_host::flags::read_keys;
use anyhow::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key that signs cards, and print its public half as a JWKS
    Keygen {
        /// ES256, RS256 or EdDSA
        #[arg(long, default_value = "ES256")]
        alg: Algorithm,
        /// Where to write the private key; it must not exist
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Print a card with signatures added
    Sign {
        /// The card's JSON
        card: PathBuf,
        /// A private key in PEM; repeatable
        #[arg(long, value_name = "FILE", required = true)]
        key: Vec<PathBuf>,
        /// Where the public keys will be served
        #[arg(long, value_name = "URL")]
        jku: Option<String>,
    },
    /// Check that a trusted key signed a card; exits with 0 if so, and 1 if not
    Verify {
        /// The agent's URL, or a card's file
        #[arg(short, long, value_name = "URL-OR-FILE")]
        agent: String,
        /// The public keys that you trust
        #[arg(long, value_name = "FILE")]
        jwks: PathBuf,
        /// The authorities to trust for TLS, in PEM, in place of the platform's
        #[arg(long, value_name = "FILE")]
        ca: Option<PathBuf>,
    },
}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    let output = match command {
        Command::Keygen { alg, out } => keygen(alg, &out)?,
        Command::Sign { card, key, jku } => sign(&card, &key, jku.as_deref())?,
        // Flattened to text, so that every failure has the one exit code.
        Command::Verify { agent, jwks, ca } => {
            let verified = verify(&agent, &jwks, ca.as_deref()).await;
            verified.map_err(|error| anyhow::anyhow!("{error:#}"))?
        }
    };
    writeln!(std::io::stdout(), "{output}")?;
    Ok(ExitCode::SUCCESS)
}

fn keygen(algorithm: Algorithm, file: &Path) -> anyhow::Result<String> {
    let pem = SigningKey::generate_pem(algorithm)?;
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let created = options.write(true).create_new(true).open(file);
    (created.and_then(|mut file| file.write_all(pem.as_bytes())))
        .with_context(|| format!("cannot create {}", file.display()))?;
    Ok(format!("{:#}", SigningKey::jwks([&SigningKey::from_pem(pem.as_bytes())?])))
}

fn sign(card: &Path, keys: &[PathBuf], jku: Option<&str>) -> anyhow::Result<String> {
    let mut json = read(card)?;
    for file in keys {
        let key = read_keys(file, SigningKey::from_pem)?;
        let signed = jku.into_iter().fold(key, SigningKey::jwks_url).sign_json(json.as_bytes());
        json = format!("{:#}", signed.with_context(|| format!("cannot sign {}", card.display()))?);
    }
    Ok(json)
}

async fn verify(agent: &str, jwks: &Path, ca: Option<&Path>) -> anyhow::Result<String> {
    let keys = read_keys(jwks, KeySet::from_json)?;
    let json = if agent.contains("://") {
        let tls = ca.map(|ca| a2akit::tls::client(Some(ca), None)).transpose()?;
        let mut context = CallContext::default();
        context.version = Version::V1_0;
        context.deadline = Some(std::time::Instant::now() + std::time::Duration::from_secs(30));
        discover(&Sender::new(Limits::default(), tls)?, agent, &context).await?.value.json
    } else {
        read(Path::new(agent))?.into()
    };
    let verified = keys.verify_card(&json)?;
    // `{:?}` escapes what the card's author wrote.
    let mut report =
        format!("valid: signed by {:?}, in the form {:?}", verified.key_id, verified.form);
    if !verified.uncovered.is_empty() {
        report += &format!("\nnot signed, and not to be trusted: {:?}", verified.uncovered);
    }
    Ok(report)
}

fn read(card: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(card).with_context(|| format!("cannot read {}", card.display()))
}
