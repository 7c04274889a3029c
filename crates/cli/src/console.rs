//! All output, and the exit status that goes with it.

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};

use shiwake_compiler::printable;

use crate::progress::Progress;

pub(crate) struct Console {
    progress: Progress,
    /// Results go to a terminal, where they would run into the progress bar.
    shares_screen: bool,
    failed: AtomicBool,
}

impl Console {
    pub(crate) fn new() -> Self {
        Self {
            progress: Progress::new(),
            shares_screen: io::stdout().is_terminal(),
            failed: AtomicBool::new(false),
        }
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Writes whole lines to standard output, at once.
    ///
    /// If that fails the process ends here, quietly for a closed pipe. Returning the error would wait
    /// for any thread that is blocked on a live input.
    pub(crate) fn print(&self, lines: &[u8]) {
        if lines.is_empty() {
            return;
        }
        let write = || io::stdout().write_all(lines);
        if let Err(error) = if self.shares_screen { self.progress.suspend(write) } else { write() }
        {
            if error.kind() != ErrorKind::BrokenPipe {
                self.fail([format!("cannot write to standard output: {error}")]);
            }
            process::exit(self.finish().into());
        }
    }

    /// Writes the messages to standard error, and fails the run.
    pub(crate) fn fail(&self, messages: impl IntoIterator<Item = impl Display>) {
        self.failed.store(true, Ordering::Relaxed);
        self.say(messages);
    }

    /// Writes a message to standard error.
    pub(crate) fn note(&self, message: impl Display) {
        self.say([message]);
    }

    /// Each message becomes one line of plain text.
    fn say(&self, messages: impl IntoIterator<Item = impl Display>) {
        let mut text = String::new();
        for message in messages {
            writeln!(text, "shiwake: {}", printable(message)).expect("a String takes any text");
        }
        if !text.is_empty() {
            // There is nowhere left to report a failure of standard error.
            drop(self.progress.suspend(|| io::stderr().write_all(text.as_bytes())));
        }
    }

    /// Clears the progress bar, and returns the exit status of a command that started.
    pub(crate) fn finish(&self) -> u8 {
        self.progress.clear();
        self.failed.load(Ordering::Relaxed).into()
    }
}
