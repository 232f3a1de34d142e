//! A workspace's published packages, and their Cargo features.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    /// The registries that it may go to; absent for any.
    publish: Option<Vec<String>>,
    features: BTreeMap<String, Vec<String>>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

pub(crate) fn published(folder: &Path) -> Result<Vec<Package>> {
    let path = folder.join("metadata.json");
    let json = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let Metadata { mut packages } = serde_json::from_slice(&json)?;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

impl Package {
    pub(crate) fn library(&self) -> Option<&str> {
        let library = self.targets.iter().find(|target| target.kind == ["lib"])?;
        Some(&library.name)
    }

    /// The package's own features that `feature` turns on, itself included.
    fn enabled_by<'a>(&'a self, feature: &'a str) -> BTreeSet<&'a str> {
        let mut enabled = BTreeSet::new();
        let mut pending = vec![feature];
        while let Some(name) = pending.pop() {
            if let Some(implied) = self.features.get(name)
                && enabled.insert(name)
            {
                pending.extend(implied.iter().map(String::as_str));
            }
        }
        enabled
    }
}

/// Each feature must remain, and still turn on the features that it did.
pub(crate) fn breaks(old: &Package, new: &Package) -> Vec<String> {
    let mut breaks = Vec::new();
    for feature in old.features.keys() {
        if !new.features.contains_key(feature) {
            breaks.push(format!("the feature {feature} is gone"));
            continue;
        }
        for lost in old.enabled_by(feature).difference(&new.enabled_by(feature)) {
            breaks.push(format!("the feature {feature} no longer turns on {lost}"));
        }
    }
    breaks
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::{Package, breaks};

    fn changes_to(features: Value) -> Vec<String> {
        let package =
            |features| Package { features: from_value(features).unwrap(), ..Package::default() };
        let released = json!({"default": ["server"], "server": ["dep:axum"], "logs": []});
        breaks(&package(released), &package(features))
    }

    #[test]
    fn a_feature_must_remain() {
        let changes = changes_to(json!({"default": ["server"], "server": []}));
        assert_eq!(changes, ["the feature logs is gone"]);
    }

    #[test]
    fn a_default_feature_must_stay_one() {
        let changes = changes_to(json!({"default": [], "server": [], "logs": []}));
        assert_eq!(changes, ["the feature default no longer turns on server"]);
    }

    #[test]
    fn features_may_be_added_and_regrouped() {
        let grown = json!({"default": ["full"], "full": ["server"], "server": [], "logs": []});
        assert!(changes_to(grown).is_empty());
    }
}
