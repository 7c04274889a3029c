//! Results for people, in colour where that is wanted, or for programs.

use std::fmt::{Display, Write};
use std::io;
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use shiwake_compiler::printable;

use crate::console::Console;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(super) const NEUTRAL: Style = AnsiColor::Cyan.on_default();

/// On a terminal, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
static IS_COLOURED: LazyLock<bool> =
    LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);

#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    /// Adds to the current line. Control characters in the text are escaped.
    pub(super) fn put(&mut self, style: Style, text: impl Display) -> &mut Self {
        let style = if *IS_COLOURED { style } else { PLAIN };
        write!(self.0, "{style}{}{style:#}", printable(text)).expect("a String takes any text");
        self
    }

    /// Ends the current line with some text.
    pub(super) fn line(&mut self, style: Style, text: impl Display) {
        self.put(style, text).0.push('\n');
    }

    pub(super) fn json(&mut self, value: &impl Serialize) {
        self.0 += &serde_json::to_string(value).expect("a result has a JSON form");
        self.0.push('\n');
    }

    pub(super) fn print(self, console: &Console) {
        console.print(self.0.as_bytes());
    }
}
