//! A library's public API: one line an item, as the public-api crate writes it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};

use crate::shapes::{self, Shapes};

/// Traits that the compiler implements, and that stable Rust cannot name.
const UNSTABLE_TRAITS: [&str; 2] = ["core::marker::Freeze", "core::marker::UnsafeUnpin"];

pub(crate) struct Api {
    items: BTreeSet<String>,
    shapes: Shapes,
}

impl Api {
    /// Reads the JSON that rustdoc wrote.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}; was it made by Rust 1.95?", path.display());
        let listing = public_api::Builder::from_rustdoc_json(path).omit_blanket_impls(true);
        let listing = listing.build().with_context(unreadable)?;
        let docs = serde_json::from_slice(&std::fs::read(path)?).with_context(unreadable)?;

        let library = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let paths = Regex::new(r"\b(\w+)(?:::[a-z_0-9]+)+::([A-Z]\w*)")?;
        // Another crate's type is named by where it is defined, which is private and may change.
        let without_modules = |path: &Captures| match &path[1] {
            owner if owner == library => path[0].to_owned(),
            owner => format!("{owner}::{}", &path[2]),
        };
        let lines = listing.items().map(ToString::to_string).filter(|line| is_promise(line));
        let lines = lines.map(|line| shapes::without_private_tuple(&line));
        let items = lines.map(|line| paths.replace_all(&line, without_modules).into()).collect();
        Ok(Self { items, shapes: shapes::of(&listing, &docs) })
    }

    /// Whether it has nothing but the line of its root module.
    pub(crate) fn is_empty(&self) -> bool {
        self.items.len() <= 1
    }
}

/// No program can rely on a trait that a type lacks.
fn is_promise(line: &str) -> bool {
    let lacks_trait = line.starts_with("impl") && line.contains(" !");
    !lacks_trait && !UNSTABLE_TRAITS.iter().any(|name| line.contains(name))
}

/// Each item must remain with the same signature, and no addition may demand more of its users.
pub(crate) fn breaks(old: &Api, new: &Api) -> Vec<String> {
    let gone = old.items.difference(&new.items).map(|item| format!("removed or changed: {item}"));
    gone.chain(shapes::breaks(&old.shapes, &new.shapes)).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::{Api, breaks};

    fn api(source: &str) -> Api {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("sample.rs"), source).unwrap();
        let mut rustdoc = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/rustdoc-json.sh"));
        rustdoc.args(["sample.rs", "--edition=2024", "--out-dir=."]).current_dir(&folder);
        assert!(rustdoc.status().unwrap().success(), "{source}");
        Api::read(&folder.path().join("sample.json")).unwrap()
    }

    #[test]
    fn finds_each_kind_of_break() {
        let cases = [
            ("pub fn f() {}", "", "pub fn sample::f()"),
            ("pub fn f() {}", "#[doc(hidden)] pub fn f() {}", "pub fn sample::f()"),
            ("pub fn f(_: u32) {}", "pub fn f(_: u64) {}", "sample::f(u32)"),
            ("pub mod m { pub struct S; }", "pub mod m {} pub struct S;", "sample::m::S"),
            ("#[derive(Clone)] pub struct S;", "pub struct S;", "Clone for sample::S"),
            ("pub struct S(u8);", "pub struct S(std::rc::Rc<u8>);", "Send for sample::S"),
            ("pub enum E { A }", "pub enum E { A, B }", "now demands B"),
            ("pub enum E { A }", "#[non_exhaustive] pub enum E { A }", "pub enum sample::E"),
            ("pub enum E { A { a: u8 } }", "pub enum E { A { a: u8, b: u8 } }", "now demands b"),
            ("pub struct S { pub a: u8 }", "pub struct S { pub a: u8, pub b: u8 }", "demands b"),
            ("pub struct S { pub a: u8 }", "pub struct S { pub a: u8, b: u8 }", "private field"),
            ("pub struct S(pub u8);", "pub struct S { a: u8 }", "sample::S(pub u8)"),
            ("pub struct S;", "pub struct S(u8);", "private field"),
            ("pub trait T {}", "pub trait T { fn f(&self); }", "now demands f"),
            ("pub trait T { fn f(&self) {} }", "pub trait T { fn f(&self); }", "now demands f"),
            ("pub trait T {}", "pub trait T { fn f<A>(&self) {} }", "no use as dyn"),
            ("pub trait T {}", "pub trait T: Send {}", "pub trait sample::T"),
        ];
        for (old, new, expected) in cases {
            let found = breaks(&api(old), &api(new));
            assert!(found.iter().any(|line| line.contains(expected)), "{new}: {found:?}");
        }
    }

    #[test]
    fn allows_what_breaks_no_program() {
        let cases = [
            ("pub fn f(a: u8) {}", "pub fn f(b: u8) {} pub fn g() {}"),
            ("pub struct S;", "mod m { #[derive(Debug)] pub struct S; } pub use m::S;"),
            ("pub struct S(std::rc::Rc<u8>);", "pub struct S(u8);"),
            ("pub struct S { a: u8 }", "pub struct S { a: u8, pub b: u8 }"),
            ("pub struct S(u8);", "pub struct S { a: u8, b: u8 }"),
            ("#[non_exhaustive] pub enum E { A }", "#[non_exhaustive] pub enum E { A, B }"),
            ("pub trait T { fn f(&self); }", "pub trait T { fn f(&self) {} fn g(&self) {} }"),
        ];
        for (old, new) in cases {
            assert_eq!(breaks(&api(old), &api(new)), [""; 0], "{new}");
        }
    }
}
