//! Writing fields, blocks and JSON so that nothing an agent says can control the terminal.

use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::pin::pin;
use std::time::Duration;

use a2akit::TaskStatus;
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

const LABEL: Style = Style::new().bold();
/// How long a wait lasts before a spinner shows, and then between its frames.
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Terminal {
    block: Option<Block>,
    spinner: Option<ProgressBar>,
    /// What the spinner says.
    progress: String,
}

/// Text that may still grow.
struct Block {
    key: String,
    labelled: bool,
    at_line_start: bool,
    /// Whether a line feed that comes next is the second half of a CRLF.
    after_return: bool,
}

impl Terminal {
    pub(crate) fn field(&mut self, label: &str, value: impl Display) {
        self.styled_field(label, value, Style::new());
    }

    pub(crate) fn styled_field(&mut self, label: &str, value: impl Display, style: Style) {
        self.settle();
        let value = one_line(&value.to_string());
        print(format_args!("{LABEL}{label}:{LABEL:#} {style}{value}{style:#}\n"));
    }

    /// Adds to the block called `key`, opening it under `label` unless it is the open one.
    pub(crate) fn block(&mut self, key: &str, label: Option<&str>, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.block.as_ref().is_none_or(|block| block.key != key) {
            self.settle();
            label.inspect(|label| print(format_args!("{LABEL}{label}:{LABEL:#}\n")));
        }
        self.spinner.take();
        let block = self.block.get_or_insert_with(|| Block {
            key: key.into(),
            labelled: label.is_some(),
            at_line_start: true,
            after_return: false,
        });
        let text = text.strip_prefix('\n').filter(|_| block.after_return).unwrap_or(text);
        block.after_return = text.ends_with('\r');
        let mut shown = String::new();
        for line in harmless(text).split_inclusive('\n') {
            // An empty line ends a block, so the text's own get a space.
            if block.labelled && block.at_line_start && line == "\n" {
                shown.push(' ');
            }
            shown.push_str(line);
            block.at_line_start = line.ends_with('\n');
        }
        print(shown);
    }

    /// Removes the spinner, and closes the open block.
    pub(crate) fn settle(&mut self) {
        self.spinner.take();
        if let Some(block) = self.block.take() {
            print("\n".repeat(usize::from(!block.at_line_start) + usize::from(block.labelled)));
        }
    }

    pub(crate) fn gap(&mut self) {
        self.settle();
        print("\n");
    }

    pub(crate) fn json(&mut self, value: &impl Serialize, pretty: bool) {
        self.settle();
        let json =
            if pretty { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
        let json = json.expect("the protocol's types are JSON");
        // JSON allows these raw in a string, and terminals obey them.
        let json = replace(&json, |out, letter| _ = write!(out, "\\u{:04x}", letter as u32));
        print(format_args!("{json}\n"));
    }

    pub(crate) fn progress(&mut self, status: &TaskStatus) {
        let state = || super::render::state_name(status.state).to_lowercase();
        self.progress = one_line(&status.message.as_ref().map_or_else(state, |it| it.text()));
        if let Some(spinner) = &self.spinner {
            spinner.set_message(self.progress.clone());
        }
    }

    /// Shows a spinner while `work` takes long, if stderr is a terminal and no text is unfinished.
    pub(crate) async fn waiting<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
                return done;
            }
            if self.block.as_ref().is_none_or(|block| block.at_line_start) {
                self.spinner.get_or_insert_with(|| spinner(&self.progress)).tick();
            }
        }
    }
}

/// It clears its line when dropped.
fn spinner(message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim} {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_message(message.to_owned());
    spinner.with_style(style.expect("the template is valid"))
}

/// A line on stderr, such as `error: …`.
pub(crate) fn note(kind: &str, text: &str) {
    let colour = match kind {
        "error" => AnsiColor::Red,
        "warning" => AnsiColor::Yellow,
        _ => AnsiColor::Cyan,
    };
    let style = colour.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}{kind}:{style:#} {}", harmless(text));
}

/// Styles are removed where stdout is not a terminal, or `NO_COLOR` is set.
pub(crate) fn print(text: impl Display) {
    let mut stdout = anstream::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Ok(()) => {}
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            note("error", &format!("cannot write the output: {error}"));
            std::process::exit(1);
        }
    }
}

/// The text with its control characters spelt out. A carriage return would overwrite, so it ends the line.
fn harmless(text: &str) -> String {
    replace(&text.replace("\r\n", "\n"), |out, letter| match letter {
        '\r' => out.push('\n'),
        _ => out.extend(letter.escape_unicode()),
    })
}

pub(crate) fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "\\n")
}

/// Rewrites what controls a terminal: C0 but for line feeds and tabs, C1, and overrides of direction.
fn replace(text: &str, write: impl Fn(&mut String, char)) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\n' | '\t' => out.push(letter),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{202d}' | '\u{202e}' => write(&mut out, letter),
            _ => out.push(letter),
        }
    }
    out
}
