//! The flags that make a message's parts, kept in the order that they were given.

use std::io::IsTerminal;
use std::path::Path;

use a2akit::Part;
use anyhow::{Context, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::input;

const FLAGS: [(&str, &str, &str); 5] = [
    ("text", "TEXT", "A text part; every part flag is repeatable"),
    ("file", "PATH", "A file's bytes, - for standard input, or a URL for the agent to fetch"),
    ("data", "PATH", "A data part from a JSON file, - for standard input, or inline JSON"),
    ("media-type", "TYPE", "The media type of the part just before it"),
    ("part-metadata", "JSON", "A JSON object to send as the metadata of the part just before it"),
];

/// Each flag with its value.
pub(super) struct Parts(Vec<(&'static str, String)>);

impl Parts {
    pub(super) fn read(self) -> anyhow::Result<Vec<Part>> {
        if self.0.is_empty() {
            let piped = !std::io::stdin().is_terminal();
            let text = if piped { input::read_text("-".as_ref())? } else { String::new() };
            ensure!(
                !text.is_empty(),
                "nothing to send: give --text, --file or --data, or pipe text in"
            );
            return Ok(vec![Part::text(text)]);
        }
        let from_stdin =
            self.0.iter().filter(|(flag, it)| matches!(*flag, "file" | "data") && it == "-");
        ensure!(from_stdin.count() <= 1, "only one part can come from standard input");
        let mut parts: Vec<Part> = Vec::new();
        for (flag, value) in self.0 {
            match flag {
                "file" => parts.push(file(&value)?),
                "data" => parts.push(data(&value)?),
                "media-type" => {
                    let part = parts.last_mut();
                    let part = part.context("--media-type must follow --text, --file or --data")?;
                    part.media_type = Some(value);
                }
                "part-metadata" => {
                    let part = parts.last_mut();
                    let part =
                        part.context("--part-metadata must follow --text, --file or --data")?;
                    let metadata = serde_json::from_str(&value);
                    part.metadata = metadata.context("--part-metadata is not a JSON object")?;
                }
                _ => parts.push(Part::text(value)),
            }
        }
        Ok(parts)
    }
}

fn file(place: &str) -> anyhow::Result<Part> {
    let url = url::Url::parse(place).ok().filter(|_| place.contains("://"));
    let path = Path::new(url.as_ref().map_or(place, url::Url::path));
    let mut part = if url.is_some() { Part::url(place) } else { Part::raw(input::read(path)?) };
    part.filename = path.file_name().filter(|_| path != "-").map(|it| it.to_string_lossy().into());
    part.media_type = mime_guess::from_path(path).first_raw().map(Into::into);
    Ok(part)
}

fn data(source: &str) -> anyhow::Result<Part> {
    let (json, name) = match source.trim_start().starts_with(['{', '[']) {
        true => (source.into(), "--data".into()),
        false => (input::read_text(source.as_ref())?, input::name(source.as_ref())),
    };
    Ok(Part::data(input::json(&json).with_context(|| format!("{name} is not JSON"))?))
}

impl clap::Args for Parts {
    fn augment_args(command: Command) -> Command {
        let flags = FLAGS.map(|(flag, value, help)| {
            let arg = Arg::new(flag).long(flag).value_name(value).help(help);
            arg.action(ArgAction::Append).allow_hyphen_values(flag == "text")
        });
        let help = "The same as --text. With no part at all, text is read from standard input";
        command.arg(Arg::new("message").value_name("TEXT").help(help)).args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Parts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for flag in FLAGS.map(|(flag, ..)| flag).into_iter().chain(["message"]) {
            let values = matches.get_many::<String>(flag).into_iter().flatten();
            let places = matches.indices_of(flag).into_iter().flatten();
            given.extend(places.zip(values).map(|(place, value)| (place, flag, value.clone())));
        }
        given.sort();
        Ok(Self(given.into_iter().map(|(_, flag, value)| (flag, value)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parts| *self = parts)
    }
}
