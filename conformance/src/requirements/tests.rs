//! Keeps the table true: to the cases, to the checks in the code, to its page, and to the spec.

use std::{collections::BTreeSet, env, fs, path::Path};

use super::*;
use crate::acts::{Case, load};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/REQUIREMENTS.md");

/// The sections of 1.0 in which a MUST binds a server.
const SERVER_SECTIONS: &str = "3.1.1 3.1.2 3.1.4 3.1.6 3.1.7 3.1.8 3.1.9 3.1.10 3.2.2 3.3.2 3.3.4 \
    3.4.1 3.4.2 3.4.3 3.5.2 3.6 3.6.2 3.7 4 4.3.3 4.6.3 5.1 5.2 5.4 5.5 5.6.1 5.7 5.8 7.1 7.4 7.6.1 \
    7.6.4 8.1 8.3 8.3.1 8.4.1 8.4.2 9.2 9.3 9.5 10.2 10.6 11.2 11.5 11.6 12 12.1 12.2 12.3 12.4 \
    12.5 12.6 12.7 13.1 13.2 13.3 13.4 14.1.1 14.2.1 14.3";

/// Those in which every MUST binds a client, a tool, or the spec's own editors.
const OTHER_SECTIONS: &str = "1.4 2.1 3.1.11 3.2.6 3.6.1 3.6.3 8.3.2 8.4.3";

fn cases_of<'a>(cases: &'a [Case], requirement: &Requirement) -> Vec<&'a Case> {
    cases.iter().filter(|case| case.test.requirement.as_ref() == Some(&requirement.id)).collect()
}

fn sources(folder: &Path) -> String {
    let read = |entry: fs::DirEntry| match entry.path() {
        path if path.is_dir() => sources(&path),
        path => fs::read_to_string(path).unwrap_or_default(),
    };
    fs::read_dir(folder).unwrap().flatten().map(read).collect()
}

#[test]
fn every_requirement_is_checked_or_says_why_not() {
    let cases = load(&[]).unwrap();
    assert_eq!(TABLE.iter().map(|row| &row.id).collect::<BTreeSet<_>>().len(), TABLE.len());
    for row in TABLE.iter() {
        let checked = row.always || !cases_of(&cases, row).is_empty();
        assert_ne!(checked, row.unseen.is_some(), "{} needs cases or a reason, not both", row.id);
    }
}

#[test]
fn every_case_has_the_level_and_versions_of_its_requirement() {
    for Case { test, .. } in load(&[]).unwrap() {
        let row = test.requirement.as_deref().and_then(find).expect(&test.id);
        assert_eq!(test.level, row.level, "{}", test.id);
        assert!(!test.versions.contains(&Version::V1_0) || row.at.is_some(), "{}", test.id);
        assert!(!test.versions.contains(&Version::V0_3) || row.legacy.is_some(), "{}", test.id);
    }
}

#[test]
fn the_rows_that_are_always_checked_are_those_that_the_code_names() {
    let code = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let named = regex_lite::Regex::new(r#"(?:Failure::of|\bfail)\(\s*"([a-z0-9-]+)""#).unwrap();
    let named: BTreeSet<_> = named.captures_iter(&code).map(|found| found[1].to_owned()).collect();
    assert_eq!(named, TABLE.iter().filter(|row| row.always).map(|row| row.id.clone()).collect());
}

#[test]
fn every_section_with_a_must_has_a_row() {
    let musts =
        TABLE.iter().filter(|row| row.level == Level::Must && !row.id.starts_with("client-"));
    let covered: BTreeSet<_> =
        musts.flat_map(|row| &row.at).flat_map(|at| at.split(", ")).collect();
    let missing: Vec<_> = SERVER_SECTIONS.split(' ').filter(|at| !covered.contains(at)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
#[ignore = "needs A2A_SPEC, the path of docs/specification.md in a checkout of a2aproject/A2A"]
fn the_sections_with_a_must_are_those_of_the_spec() {
    let spec = fs::read_to_string(env::var("A2A_SPEC").unwrap()).unwrap();
    let (mut section, mut found) = ("", BTreeSet::new());
    for line in spec.lines().take_while(|line| !line.starts_with("## Appendix")) {
        match line.split(' ').nth(1).filter(|_| line.starts_with("##")) {
            Some(number) if number.starts_with(char::is_numeric) => section = number,
            _ if line.contains("MUST") => _ = found.insert(section.trim_end_matches('.')),
            _ => {}
        }
    }
    assert_eq!(found, SERVER_SECTIONS.split(' ').chain(OTHER_SECTIONS.split(' ')).collect());
}

#[test]
fn the_page_is_the_table() {
    let cases = load(&[]).unwrap();
    let mut page = String::from(
        "# Requirements\n\nWhat A2A 1.0 requires, in our words, and how the suite checks it. \
         Made from `cases/requirements.yaml` by `just conformance-table`.\n",
    );
    for (title, levels, for_clients) in [
        ("Servers: MUST", &[Level::Must][..], false),
        ("Servers: SHOULD", &[Level::Should], false),
        ("Servers: optional", &[Level::May], false),
        ("Clients", Level::ALL, true),
    ] {
        page += &format!(
            "\n## {title}\n\n| 1.0 | 0.3 | Id | Requirement | Checked by |\n|---|---|---|---|---|\n"
        );
        let rows = TABLE.iter().filter(|row| levels.contains(&row.level));
        for row in rows.filter(|row| row.id.starts_with("client-") == for_clients) {
            let ids = cases_of(&cases, row).into_iter().map(|case| case.test.id.clone());
            let always = row.always.then(|| "every exchange".to_owned());
            let unseen =
                row.unseen.as_ref().map(|reason| format!("*Not seen from outside:* {reason}"));
            let by: Vec<_> = always.into_iter().chain(ids).chain(unseen).collect();
            let [at, legacy] = [&row.at, &row.legacy].map(|at| at.as_deref().unwrap_or_default());
            let level = if for_clients { format!(" ({})", row.level) } else { String::new() };
            page += &format!(
                "| {at} | {legacy} | `{}` | {}{level} | {} |\n",
                row.id,
                row.text,
                by.join(", ")
            );
        }
    }
    if env::var_os("WRITE_REQUIREMENTS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let written = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(written == page, "REQUIREMENTS.md is out of date: run `just conformance-table`");
}
