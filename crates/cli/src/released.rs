//! Tests that every command line which a release accepted still means something.
//!
//! `released.txt` has a line for each command, flag, alias, variable and choice of the release.
//! At a new release, run these tests with `WRITE_RELEASED=1` to bring it up to date.

use std::collections::BTreeSet;

use clap::{Arg, Command, CommandFactory};

use crate::Cli;

const RELEASED: &str = include_str!("released.txt");

/// Marks what a command cannot run without.
const REQUIRED: &str = " is required";

fn describe(mut command: Command) -> BTreeSet<String> {
    // Building copies the global flags into each subcommand.
    command.build();
    let mut lines = BTreeSet::new();
    describe_command(&command, command.get_name(), &mut lines);
    lines
}

fn describe_command(command: &Command, path: &str, lines: &mut BTreeSet<String>) {
    lines.insert(path.into());
    for argument in command.get_arguments() {
        lines.extend(describe_argument(argument).iter().map(|line| format!("{path} {line}")));
    }
    for subcommand in command.get_subcommands().filter(|it| it.get_name() != "help") {
        for name in subcommand.get_all_aliases().chain([subcommand.get_name()]) {
            describe_command(subcommand, &format!("{path} {name}"), lines);
        }
    }
}

fn describe_argument(argument: &Arg) -> Vec<String> {
    let name = match (argument.get_long(), argument.get_short(), argument.get_index()) {
        (Some(long), ..) => format!("--{long}"),
        (None, Some(short), _) => format!("-{short}"),
        (None, None, index) => format!("<{}>", index.unwrap_or_default()),
    };
    let mut facts = Vec::new();
    let values = argument.get_num_args().unwrap_or_default();
    if values.min_values() == 0 {
        facts.push("alone".into());
    }
    if values.takes_values() {
        facts.push("VALUE".into());
        let choices = argument.get_possible_values();
        facts.extend(choices.iter().flat_map(|it| it.get_name_and_aliases()).map(String::from));
    }
    let shorts = argument.get_all_short_aliases().into_iter().flatten();
    facts.extend(shorts.chain(argument.get_short()).map(|short| format!("as -{short}")));
    let aliases = argument.get_all_aliases().into_iter().flatten();
    facts.extend(aliases.map(|alias| format!("as --{alias}")));
    facts.extend(argument.get_env().map(|variable| format!("from {}", variable.display())));

    let mut lines: Vec<_> = facts.iter().map(|fact| format!("{name} {fact}")).collect();
    if argument.is_required_set() {
        lines.push(format!("{name}{REQUIRED}"));
    }
    lines
}

/// What the release had and `command` lacks, and what a released command now requires.
fn breaks(command: Command) -> Vec<String> {
    let released: BTreeSet<String> = RELEASED.lines().map(String::from).collect();
    let current = describe(command);
    let lost = released.difference(&current).filter(|line| !line.ends_with(REQUIRED));
    let demanded = current.difference(&released).filter(|line| {
        let command = line.strip_suffix(REQUIRED).and_then(|rest| rest.rsplit_once(' '));
        command.is_some_and(|(path, _argument)| released.contains(path))
    });
    lost.chain(demanded).cloned().collect()
}

#[test]
fn every_released_command_and_flag_remains() {
    assert_eq!(breaks(Cli::command()), [""; 0]);
    if std::env::var_os("WRITE_RELEASED").is_some() {
        let lines: String = describe(Cli::command()).into_iter().map(|line| line + "\n").collect();
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/released.txt"), lines).unwrap();
    }
}

#[test]
fn a_renamed_flag_is_a_break() {
    let rename = |server: Command| server.mut_arg("lease", |flag| flag.long("lease-seconds"));
    let changed = Cli::command().mut_subcommand("demo-server", rename);
    assert_eq!(breaks(changed), ["a2akit demo-server --lease VALUE"]);
}

#[test]
fn a_new_required_flag_is_a_break() {
    let require = |chat: Command| chat.arg(Arg::new("room").long("room").required(true));
    let changed = Cli::command().mut_subcommand("chat", require);
    assert_eq!(breaks(changed), ["a2akit chat --room is required"]);
}
