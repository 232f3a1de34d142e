//! Additions that break. A program may name every variant of an enum, every field of a struct, and
//! every required item of a trait, and a list of what remains cannot show that there are more.

use std::collections::{BTreeMap, BTreeSet};

use public_api::PublicApi;
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, StructKind, Trait, VariantKind};

/// For each declaration, what a program must name to match, build or implement it.
pub(crate) type Shapes = BTreeMap<String, BTreeSet<String>>;

/// With one of these, no outside program can name all the members.
const PRIVATE_FIELD: &str = "a private field";
const HIDDEN_VARIANT: &str = "a hidden variant";

pub(crate) fn of(listing: &PublicApi, docs: &Crate) -> Shapes {
    let shape = |listed: &public_api::PublicItem| {
        let item = docs.index.get(&listed.id())?;
        Some((without_private_tuple(&listed.to_string()), demands(item, docs)?))
    };
    listing.items().filter_map(shape).collect()
}

/// No program can tell a tuple of private fields from a struct of them, so both get one line.
pub(crate) fn without_private_tuple(line: &str) -> String {
    let tuple = line.strip_suffix(')').and_then(|line| line.rsplit_once('('));
    let is_private = |fields: &str| fields.split(", ").all(|field| field == "_");
    match tuple {
        Some((name, fields)) if name.contains("pub struct ") && is_private(fields) => name.into(),
        _ => line.into(),
    }
}

pub(crate) fn breaks(old: &Shapes, new: &Shapes) -> Vec<String> {
    let mut breaks = Vec::new();
    for (declaration, before) in old {
        let is_open = before.contains(PRIVATE_FIELD) || before.contains(HIDDEN_VARIANT);
        if !is_open && let Some(after) = new.get(declaration) {
            let added = after.difference(before);
            breaks.extend(added.map(|member| format!("{declaration} now demands {member}")));
        }
    }
    breaks
}

fn demands(item: &Item, docs: &Crate) -> Option<BTreeSet<String>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    let (members, unnamed) = match &item.inner {
        ItemEnum::Enum(it) => (&it.variants, it.has_stripped_variants.then_some(HIDDEN_VARIANT)),
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Plain { fields, has_stripped_fields } => {
                (fields, has_stripped_fields.then_some(PRIVATE_FIELD))
            }
            StructKind::Tuple(fields) if fields.contains(&None) => {
                return Some(BTreeSet::from([PRIVATE_FIELD.into()]));
            }
            // A tuple's fields are in its line, but a unit's line is that of a struct with fields.
            StructKind::Unit | StructKind::Tuple(_) => return Some(BTreeSet::new()),
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Struct { fields, has_stripped_fields } => {
                (fields, has_stripped_fields.then_some(PRIVATE_FIELD))
            }
            VariantKind::Plain | VariantKind::Tuple(_) => return Some(BTreeSet::new()),
        },
        ItemEnum::Trait(it) => return Some(trait_demands(it, docs)),
        _ => return None,
    };
    let names = items(members, docs).filter_map(|member| member.name.clone());
    Some(names.chain(unnamed.map(String::from)).collect())
}

fn trait_demands(definition: &Trait, docs: &Crate) -> BTreeSet<String> {
    let required = items(&definition.items, docs).filter(|item| match &item.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    });
    let mut demands: BTreeSet<_> = required.filter_map(|item| item.name.clone()).collect();
    if !definition.is_dyn_compatible {
        demands.insert("no use as dyn".into());
    }
    demands
}

fn items<'a>(ids: &'a [Id], docs: &'a Crate) -> impl Iterator<Item = &'a Item> {
    ids.iter().filter_map(|id| docs.index.get(id))
}
