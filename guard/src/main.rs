//! Usage: `a2akit-guard RELEASED CURRENT`, where each is a folder that `check.sh` has filled.
//!
//! Prints each change that could break a program written against the release, and then fails.

mod api;
mod packages;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use crate::api::Api;
use crate::packages::Package;

/// Only the other crates use these, so their API is no promise.
const INTERNAL: [&str; 2] = ["a2akit-http", "a2akit-engine-base"];

fn main() -> Result<ExitCode> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [released, current] = &folders[..] else {
        bail!("usage: a2akit-guard RELEASED CURRENT");
    };
    let mut is_broken = false;
    let current_packages = packages::published(current)?;
    let is_promised = |package: &&Package| !INTERNAL.contains(&package.name.as_str());
    for old in packages::published(released)?.iter().filter(is_promised) {
        let breaks = match current_packages.iter().find(|new| new.name == old.name) {
            Some(new) => compare(old, released, new, current)?,
            None => vec!["the package is no longer published".into()],
        };
        println!("{}: {} breaking changes", old.name, breaks.len());
        for change in &breaks {
            println!("  {change}");
        }
        is_broken |= !breaks.is_empty();
    }
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn compare(old: &Package, released: &Path, new: &Package, current: &Path) -> Result<Vec<String>> {
    let mut breaks = packages::breaks(old, new);
    if let Some(library) = old.library() {
        let file = format!("{library}.json");
        let old_api = Api::read(&released.join(&file))?;
        ensure!(!old_api.is_empty(), "the released {library} has no public items to compare");
        breaks.extend(api::breaks(&old_api, &Api::read(&current.join(&file))?));
    }
    Ok(breaks)
}
