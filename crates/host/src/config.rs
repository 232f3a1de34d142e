//! The TOML file of `serve --config`. Its keys are the flags' names, and the flags' parser reads
//! their values, so the two cannot differ.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use a2akit::{Agent, TenantMap};
use anyhow::anyhow;
use clap::{Arg, ArgAction, Args as _, Command, FromArgMatches};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesOrdered;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Supervisor;
use crate::flags::{AgentFlags, Args, Hosting, Logging, Source, input};

pub(crate) struct Config {
    file: PathBuf,
    /// The top-level settings.
    server: Vec<Setting>,
    /// The command line's, which come after the top level's and before an agent's own.
    flags: Vec<OsString>,
    agents: Vec<Table>,
}

struct Table {
    name: String,
    line: usize,
    settings: Vec<Setting>,
}

/// One flag that a line of the file stands for.
struct Setting {
    key: String,
    flag: String,
    line: usize,
}

impl Config {
    pub(crate) fn read(file: &Path, flags: &[OsString]) -> anyhow::Result<Self> {
        // The parser keeps a carriage return in a multi-line string, and a shell takes it as text.
        let text = input::read_text(file)?.replace("\r\n", "\n");
        let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| starts.partition_point(|start| *start < offset) + 1;
        let mut config =
            Self { file: file.into(), server: vec![], flags: flags.into(), agents: vec![] };
        // The parser's own report quotes the line, which may hold a secret.
        let top = DeTable::parse(&text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            config.mistake(line(at), format_args!("{}{}", error.message(), typing_hint(&text, at)))
        })?;
        let mut top = top.into_inner();
        let agents = top.remove("agents");
        let mut reader = Reader::new(config.home(), &line);
        config.server =
            reader.settings(&top, false).map_err(|(at, why)| config.mistake(at, why))?;

        let tables =
            agents.as_ref().and_then(|it| it.get_ref().as_table()).filter(|it| !it.is_empty());
        let missing = "there must be a table [agents.NAME] for each agent";
        let at = agents.as_ref().map_or(1, |it| line(it.span().start));
        for (name, table) in tables.ok_or_else(|| config.mistake(at, missing))? {
            let (line, name) = (line(name.span().start), name.get_ref().to_string());
            let table = table.get_ref().as_table().ok_or_else(|| config.mistake(line, missing))?;
            TenantMap::check_name(&name).map_err(|error| config.mistake(line, error.message()))?;
            let settings =
                reader.settings(table, true).map_err(|(at, why)| config.mistake(at, why))?;
            config.agents.push(Table { name, line, settings });
        }
        Ok(config)
    }

    pub(crate) fn hosting(&self) -> anyhow::Result<Hosting> {
        Ok(self.parse(&[]).map_err(|error| self.blame(error, None))?.hosting)
    }

    /// Every agent, ready to serve. They start together, since workers may take long.
    pub(crate) async fn agents(
        &self,
        supervisor: Option<&Supervisor>,
    ) -> anyhow::Result<Vec<(String, Agent)>> {
        let mut starting = FuturesOrdered::new();
        for table in &self.agents {
            let blame = |error| self.blame(error, Some(table));
            let Args { source, hosting, .. } = self.parse(&table.settings).map_err(blame)?;
            starting.push_back(async move {
                let agent = source.agent(&hosting, &table.name, Some(self.home()), supervisor);
                anyhow::Ok((table.name.clone(), agent.await.map_err(blame)?))
            });
        }
        starting.try_collect().await
    }

    /// The settings that only a restart can change.
    pub(crate) fn fixed(&self) -> Vec<&str> {
        let of_agents = AgentFlags::augment_args(Command::new(""));
        let fixed = self.server.iter().filter(|it| find(&of_agents, &it.key).is_none());
        fixed.map(|setting| setting.flag.as_str()).collect()
    }

    /// Gives an error the line of the setting that it names, or else that of its agent.
    pub(crate) fn locate(&self, error: anyhow::Error) -> anyhow::Error {
        self.blame(error, None)
    }

    fn blame(&self, error: anyhow::Error, table: Option<&Table>) -> anyhow::Error {
        let text = format!("{error:#}");
        let settings = || table.iter().flat_map(|table| &table.settings).chain(&self.server);
        let words = text.split([' ', ',', '"', '\'']);
        let words = words.map(|word| word.trim_start_matches('-').trim_end_matches(':'));
        // The last value named is the nearest to the cause.
        let has_value = |setting: &Setting, word: &str| {
            word.len() > 3 && setting.flag.split_once('=').is_some_and(|(_, value)| value == word)
        };
        let by_value =
            words.clone().rev().find_map(|word| settings().find(|it| has_value(it, word)));
        let named =
            by_value.or_else(|| settings().find(|it| words.clone().any(|word| word == it.key)));
        match named.map(|setting| setting.line).or(table.map(|table| table.line)) {
            Some(line) => self.mistake(line, text),
            None => anyhow!("{}: {text}", self.file.display()),
        }
    }

    fn mistake(&self, line: usize, problem: impl Display) -> anyhow::Error {
        anyhow!("{}, line {line}: {problem}", self.file.display())
    }

    fn parse(&self, own: &[Setting]) -> anyhow::Result<Args> {
        let flags = |settings: &[Setting]| {
            Vec::from_iter(settings.iter().map(|it| OsString::from(&it.flag)))
        };
        let words = [flags(&self.server), self.flags.clone(), flags(own)].concat();
        // Beside the file, so that the tasks are found again from whichever folder it is served.
        let store = format!("sqlite:{}", self.home().join("a2akit.db").display());
        let parser = parser().mut_arg("store", |arg| arg.default_value(store));
        let args = parser.try_get_matches_from(words).and_then(|it| Args::from_arg_matches(&it));
        args.map_err(|error| anyhow!(in_brief(&error)))
    }

    /// The folder that the file's relative paths start from.
    fn home(&self) -> PathBuf {
        self.file.parent().filter(|dir| *dir != "").unwrap_or(".".as_ref()).into()
    }
}

/// Turns keys into flags. An error comes with its line.
struct Reader<'a> {
    home: PathBuf,
    line: &'a dyn Fn(usize) -> usize,
    parser: Command,
    /// The keys of the top level, and those of an agent.
    keys: [Command; 2],
}

impl<'a> Reader<'a> {
    fn new(home: PathBuf, line: &'a dyn Fn(usize) -> usize) -> Self {
        let of_agent = Source::augment_args(AgentFlags::augment_args(Command::new("")));
        Self {
            home,
            line,
            parser: parser(),
            keys: [Hosting::augment_args(Command::new("")), of_agent],
        }
    }

    fn settings(
        &mut self,
        table: &DeTable<'_>,
        of_agent: bool,
    ) -> Result<Vec<Setting>, (usize, String)> {
        let mut entries = Vec::from_iter(table);
        entries.sort_by_key(|(key, _)| key.span().start);
        let mut settings = Vec::new();
        for (key, value) in entries {
            let (line, key) = ((self.line)(key.span().start), key.get_ref().replace('_', "-"));
            let arg = find(&self.keys[usize::from(of_agent)], &key).cloned();
            let arg = arg.ok_or_else(|| (line, self.misplaced(&key, of_agent)))?;
            let values = match value.get_ref() {
                DeValue::Array(items) if items.is_empty() => {
                    return Err((line, format!("{key} is empty")));
                }
                DeValue::Array(items) if matches!(arg.get_action(), ArgAction::Append) => &**items,
                _ => std::slice::from_ref(value),
            };
            for value in values {
                let line = (self.line)(value.span().start);
                let flag = self.flag(&key, &arg, value).map_err(|problem| (line, problem))?;
                settings.extend(flag.map(|flag| Setting { key: key.clone(), flag, line }));
            }
        }
        Ok(settings)
    }

    fn flag(
        &mut self,
        key: &str,
        arg: &Arg,
        value: &Spanned<DeValue<'_>>,
    ) -> Result<Option<String>, String> {
        let is_switch = !arg.get_action().takes_values();
        let may_stand_alone =
            is_switch || arg.get_num_args().is_some_and(|it| it.min_values() == 0);
        let value = match value.get_ref() {
            DeValue::Boolean(on) if may_stand_alone => return Ok(on.then(|| format!("--{key}"))),
            _ if is_switch => return Err(format!("{key} must be true or false")),
            DeValue::String(text) => self.place(arg, text),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.as_str().into(),
            other => {
                return Err(format!(
                    "{key} must be a string or a number, not this {}",
                    other.type_str()
                ));
            }
        };
        let flag = format!("--{key}={value}");
        match self.parser.try_get_matches_from_mut([&flag]) {
            Err(error) if error.kind() != clap::error::ErrorKind::MissingRequiredArgument => {
                Err(in_brief(&error))
            }
            _ => Ok(Some(flag)),
        }
    }

    /// Makes a relative path start from the file's folder.
    fn place(&self, arg: &Arg, text: &str) -> String {
        let kind = arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
        let join = |path| self.home.join(path).display().to_string();
        match text.strip_prefix("sqlite:") {
            _ if text.contains("://") => text.into(),
            Some(path) if arg.get_id() == "store" && !path.starts_with(':') => {
                format!("sqlite:{}", join(path))
            }
            _ if kind.ends_with("FILE") || kind == "DIR" => join(text),
            _ => text.into(),
        }
    }

    fn misplaced(&mut self, key: &str, of_agent: bool) -> String {
        if find(&self.keys[usize::from(!of_agent)], key).is_some() {
            let place =
                if of_agent { "above the first table" } else { "in an [agents.NAME] table" };
            return format!("{key} belongs {place}");
        }
        let error = self.parser.try_get_matches_from_mut([format!("--{key}")]).err();
        match error.as_ref().and_then(|it| it.get(clap::error::ContextKind::SuggestedArg)) {
            Some(flag) => format!(
                "unknown key {key:?}; did you mean {}?",
                flag.to_string().trim_start_matches('-')
            ),
            None => format!("unknown key {key:?}; the keys are the flags of `a2akit serve --help`"),
        }
    }
}

fn parser() -> Command {
    let command = Logging::augment_args(Args::augment_args(Command::new("serve")));
    command.no_binary_name(true).args_override_self(true)
}

fn find<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(key))
}

/// The first paragraph of the flag parser's complaint, on one line.
fn in_brief(error: &clap::Error) -> String {
    let text = error.to_string();
    let first = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Names what word processors and Windows paths do to a line, which a parser's message does not.
fn typing_hint(text: &str, at: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let line = [before.rsplit('\n').next(), after.split('\n').next()]
        .map(Option::unwrap_or_default)
        .concat();
    if line.contains(['“', '”', '‘', '’']) {
        " (the line has curly quotes; use straight ones)"
    } else if line.contains('\u{a0}') {
        " (the line has a no-break space)"
    } else if line.contains('\\') {
        " (put text with backslashes in 'single quotes')"
    } else {
        ""
    }
}
