//! `a2akit task download`: artifacts as files, inside one folder and over nothing.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use a2akit::{Artifact, Content, Task};
use anyhow::Context;

use crate::call::Session;

/// File systems allow 255 bytes, and a character takes up to four.
const STEM_CHARS: usize = 48;
const EXTENSION_CHARS: usize = 10;

pub(super) fn run(session: &mut Session, task: &Task, dir: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))?;
    let (mut saved, mut taken) = (Vec::new(), HashMap::new());
    for (name, bytes) in task.artifacts.iter().flat_map(files) {
        let path = save(dir, &name, &bytes, &mut taken);
        let path = path.with_context(|| format!("cannot save a file in {}", dir.display()))?;
        saved.push(path.display().to_string());
    }
    // Fetching an address of the agent's choosing would lend it our place on the network.
    let parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
    let urls: Vec<_> = parts.filter_map(|part| part.as_url()).collect();
    session.show(&serde_json::json!({"saved": saved, "notFetched": urls}), |session| {
        session.task(&Task::new(&task.id, &task.context_id, task.status.clone()), false);
        saved.iter().for_each(|path| session.terminal.field("Saved", path));
        urls.iter().for_each(|url| session.terminal.field("Not fetched", url));
    });
    Ok(())
}

/// A file for each part that is or names one, and one for all the other text.
fn files(artifact: &Artifact) -> Vec<(String, Vec<u8>)> {
    let title = artifact.name.as_deref().unwrap_or("artifact");
    let titled = |extension: &str| match Path::new(title).extension() {
        Some(_) => title.to_owned(),
        None => format!("{title}.{extension}"),
    };
    let (mut files, mut text) = (Vec::new(), String::new());
    for part in &artifact.parts {
        let named = |extension| part.filename.clone().unwrap_or_else(|| titled(extension));
        match &part.content {
            Content::Text(chunk) if part.filename.is_none() => text.push_str(chunk),
            Content::Text(whole) => files.push((named("txt"), whole.clone().into())),
            Content::Data(data) => files.push((named("json"), format!("{data:#}\n").into())),
            Content::Raw(bytes) => files.push((named("bin"), bytes.to_vec())),
            _ => {}
        }
    }
    files.extend((!text.is_empty()).then(|| (titled("txt"), text.into())));
    files
}

/// Numbers a name that is in use. `taken` counts the tries of each, so that none is repeated.
fn save(
    dir: &Path,
    name: &str,
    bytes: &[u8],
    taken: &mut HashMap<String, u32>,
) -> io::Result<PathBuf> {
    let (stem, extension) = safe_name(name);
    let tries = taken.entry(format!("{stem}{extension}")).or_default();
    loop {
        *tries += 1;
        let number = if *tries > 1 { format!("-{tries}") } else { String::new() };
        let path = dir.join(format!("{stem}{number}{extension}"));
        // This follows no link, either.
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return file?.write_all(bytes).map(|()| path),
        }
    }
}

/// The stem and extension of the name's last component, which is neither hidden nor like a flag.
fn safe_name(name: &str) -> (String, String) {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.replace(|it: char| !it.is_alphanumeric() && !"._- ".contains(it), "_");
    let name = name.trim_matches(['.', '-', ' ']);
    let (stem, extension) = name.rfind('.').map_or((name, ""), |dot| name.split_at(dot));
    let stem = if stem.is_empty() { "file" } else { stem };
    (format!("{stem:.STEM_CHARS$}"), format!("{extension:.EXTENSION_CHARS$}"))
}
