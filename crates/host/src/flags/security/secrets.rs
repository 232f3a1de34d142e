//! Reading `SECRET=SUBJECT` entries from flags, the environment and files.

use std::path::Path;

use a2akit::Caller;
use a2akit::auth::Secrets;
use anyhow::{Context, ensure};

/// `secrets` with every entry allowed, or `None` if none was given. No error repeats an entry.
pub(super) fn read(
    mut secrets: Secrets,
    flag: &str,
    entries: &[String],
    variable: Option<&str>,
    file: Option<&Path>,
) -> anyhow::Result<Option<Secrets>> {
    let mut entries: Vec<_> = entries
        .iter()
        .zip(1..)
        .map(|(entry, n)| (format!("{flag} entry {n}"), entry.clone()))
        .collect();
    let mut texts = Vec::new();
    if let Some(name) = variable {
        // The error of a variable that is not Unicode would quote it.
        let text = std::env::var(name).ok().with_context(|| format!("${name} is not set"))?;
        texts.push((format!("${name}"), text.replace(',', "\n")));
    }
    if let Some(file) = file {
        let name = file.display().to_string();
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {name}"))?;
        texts.push((name, text));
    }
    for (name, text) in texts {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let before = entries.len();
        entries.extend(lines.map(|(line, n)| (format!("{name}, line {n}"), line.to_owned())));
        ensure!(entries.len() > before, "{name} holds no SECRET=SUBJECT entry");
    }
    let mut seen = std::collections::HashSet::new();
    for (place, entry) in &entries {
        let (secret, caller) = parse(entry)
            .with_context(|| format!("{place}: expected SECRET=SUBJECT, then any scopes"))?;
        ensure!(seen.insert(secret), "{place}: the secret is given twice");
        secrets = secrets.allow(secret, caller);
    }
    Ok((!entries.is_empty()).then_some(secrets))
}

fn parse(entry: &str) -> Option<(&str, Caller)> {
    // The last `=`, since base64 secrets end in their own.
    let (secret, rest) = entry.rsplit_once('=')?;
    let (secret, mut words) = (secret.trim(), rest.split_whitespace());
    let mut caller = Caller::new(words.next()?);
    caller.scopes = words.map(Into::into).collect();
    (!secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()))
        .then_some((secret, caller))
}
