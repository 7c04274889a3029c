//! The progress bar. indicatif draws it only if standard error is a terminal.

use std::io::{self, Read};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::events::Input;

/// The bar appears once the input is known to be this long, or has taken this long.
const LONG_BYTES: u64 = 64 << 20;
const LONG_TIME: Duration = Duration::from_millis(500);

const WITH_TOTAL: &str = "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left{msg}";
const WITHOUT_TOTAL: &str = "{spinner} {bytes} read, {bytes_per_sec}{msg}";

pub(crate) struct Progress {
    bar: ProgressBar,
    wanted: AtomicBool,
    shown: Once,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self { bar: ProgressBar::hidden(), wanted: AtomicBool::new(false), shown: Once::new() }
    }

    /// Starts the clock for reading `inputs`.
    pub(crate) fn expect(&self, inputs: &[Input]) {
        // A bar would draw over what is being typed.
        self.wanted.store(!inputs.iter().any(Input::is_keyboard), Ordering::Relaxed);
        if let Some(total) = inputs.iter().map(|input| input.len).sum() {
            self.bar.set_length(total);
        }
        self.bar.reset();
    }

    /// Counts the bytes that are read from `input`.
    pub(crate) fn watch(&self, input: impl Read + Send) -> impl Read + Send {
        Watched { input, progress: self }
    }

    /// Adds a count of deliveries, which go on after the input has ended.
    pub(crate) fn show_delivered(&self, count: u64) {
        self.bar.set_message(format!("; {} delivered", HumanCount(count)));
        self.advance(0);
    }

    /// Takes the bar off the screen while `write` runs.
    pub(crate) fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    pub(crate) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn advance(&self, bytes: usize) {
        if !self.shown.is_completed() && self.wanted.load(Ordering::Relaxed) && self.is_long() {
            self.shown.call_once(|| self.show());
        }
        self.bar.inc(bytes as u64);
    }

    fn is_long(&self) -> bool {
        let bytes = self.bar.length().unwrap_or_else(|| self.bar.position());
        bytes >= LONG_BYTES || self.bar.elapsed() >= LONG_TIME
    }

    fn show(&self) {
        let template = if self.bar.length().is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
        self.bar.set_style(ProgressStyle::with_template(template).expect("both templates parse"));
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
    }
}

struct Watched<'a, R> {
    input: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| self.progress.advance(count))
    }
}
