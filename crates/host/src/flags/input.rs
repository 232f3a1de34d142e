//! Reading what users write: files, standard input and lengths of time.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};

/// The most that is read from one file, which is also the most that a server takes by default.
const MAX_BYTES: u64 = 32 << 20;

/// The bytes of a file, or of standard input for `-`.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path == "-" {
        true => std::io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes),
        false => std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)),
    };
    let size = read.with_context(|| format!("cannot read {}", name(path)))?;
    ensure!(size as u64 <= MAX_BYTES, "{} is larger than {} MiB", name(path), MAX_BYTES >> 20);
    Ok(bytes)
}

/// The same as text: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = read(path)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "{} is not UTF-8; save it as UTF-8", name(path));
    Ok(text.into_owned())
}

/// An error quotes the place, since a comment or a Markdown fence is only an "expected value".
pub fn json(text: &str) -> anyhow::Result<serde_json::Value> {
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        match &line[line.floor_char_boundary(error.column().saturating_sub(1))..] {
            "" => error.into(),
            rest => anyhow::anyhow!("{error}, where it has {:?}", format!("{rest:.20}")),
        }
    })
}

/// What a message calls the file.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// A number of seconds, or a time with units.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration.filter(|it| !it.is_zero()).ok_or("use a time above 0, such as 30, 500ms or 5m")
}
