//! Matching a stream of events on several threads, in bounded memory.
//!
//! A [`Stream`] reads anything that is [`Read`]. It calls one closure for each [`Event`], on many
//! threads, to match it and add to a batch of the caller's type. It calls another for each batch, in
//! input order.
//!
//! ```
//! use shiwake_runtime::RuleSet;
//! use shiwake_runtime::stream::Stream;
//!
//! let rules = RuleSet::compile([("big", r#"{"total":[{"numeric":[">",100]}]}"#)])?;
//! let input = "{\"total\":250}\n{\"total\":oops}\n{\"total\":7}\n";
//!
//! let mut report = Vec::new();
//! Stream::new(&rules).run(
//!     input.as_bytes(),
//!     |event, batch: &mut Vec<String>| {
//!         let number = event.number();
//!         batch.push(match event.matches() {
//!             Ok(rules) => format!("event {number}: {} rules", rules.len()),
//!             Err(invalid) => format!("line {} is invalid", invalid.position().line),
//!         })
//!     },
//!     |batch| {
//!         report.append(batch);
//!         Ok(())
//!     },
//! )?;
//! assert_eq!(report, ["event 1: 1 rules", "line 2 is invalid", "event 3: 0 rules"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Costs
//!
//! Every thread runs the same loop:
//!
//! ```text
//! read a chunk and cut it  ──►  match it, filling a batch  ──►  deliver the batch
//! (one thread at a time)        (all threads at once)           (in input order)
//! ```
//!
//! A thread that only read would leave each chunk in the wrong core's cache. Here a chunk is matched
//! by the core that copied it in, and is small enough to be still there. A chunk is whatever one
//! `read` completes, so on a live pipe no event waits for a later one.
//!
//! Each thread holds one chunk, of 256 KiB or one event, and a few batches.

mod detect;
mod error;
mod event;
mod extent;
mod json;
mod lines;
mod order;
mod position;
mod recover;
mod source;
mod window;
mod worker;
mod wrapper;

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

pub use error::{InvalidEvent, Skipped, StreamError};
pub use event::Event;
pub use position::Position;

use crate::RuleSet;
use order::InOrder;
use source::{Framer, Source};
use worker::{Job, Worker};

/// How events are laid out in an input. The text is UTF-8, with no byte order mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `Lines` or `Json`, decided once for each input by its first value.
    #[default]
    Auto,
    /// One event a line. A newline always ends an event, so a broken one spoils no other. Blank
    /// lines are passed over.
    Lines,
    /// Values one after another, pretty-printed or not, or an array of them.
    Json,
}

impl Format {
    /// What a file's name says about its format. `.json` says nothing: it is often used for lines.
    ///
    /// ```
    /// # use shiwake_runtime::stream::Format;
    /// assert_eq!(Format::of_path("day.jsonl".as_ref()), Format::Lines);
    /// assert_eq!(Format::of_path("day.json".as_ref()), Format::Auto);
    /// ```
    pub fn of_path(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default();
        let is = |known| extension.eq_ignore_ascii_case(known);
        if is("jsonl") || is("ndjson") { Self::Lines } else { Self::Auto }
    }
}

/// Matches inputs against one rule set, under that set's limits. See the [module](self).
///
/// Keep one for all inputs: it holds each thread's matcher and buffers.
pub struct Stream<T = ()> {
    rules: RuleSet<T>,
    format: Format,
    each: Option<Arc<str>>,
    threads: NonZeroUsize,
    trust_input: bool,
    workers: Vec<Option<Worker<T>>>,
    events: u64,
}

impl<T: Send + Sync> Stream<T> {
    /// A stream that detects the format, validates every event and uses all cores.
    pub fn new(rules: &RuleSet<T>) -> Self {
        Self {
            rules: rules.clone(),
            format: Format::Auto,
            each: None,
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            trust_input: false,
            workers: Vec::new(),
            events: 0,
        }
    }

    /// Sets the format of the inputs that follow.
    pub fn format(&mut self, format: Format) -> &mut Self {
        self.format = format;
        self
    }

    /// Takes each value of the inputs that follow for a wrapper, and reads the events of its array at
    /// `path`, such as `Records` or `page.items`. A wrapper may be of any size, and one that has no
    /// such array counts as an invalid event. [`Format::Auto`] then means [`Format::Json`].
    pub fn each(&mut self, path: Option<&str>) -> &mut Self {
        self.each = path.map(Arc::from);
        self
    }

    /// Sets the most threads to use, the caller's included. They read and deliver too, so with one
    /// no thread is started.
    pub fn threads(&mut self, threads: NonZeroUsize) -> &mut Self {
        self.threads = threads;
        self
    }

    /// Whether to match with [`RuleSet::trusting_matcher`].
    pub fn trust_input(&mut self, trust: bool) -> &mut Self {
        self.trust_input = trust;
        self.workers.clear();
        self
    }

    /// How many events all runs have read, invalid ones too.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Matches every event of `input`, which needs no buffering.
    ///
    /// `record` runs on many threads at once, and adds what it wants of an event to a batch.
    /// `deliver` gets the batches one at a time, in input order. It must leave each one empty, as
    /// batches are reused.
    ///
    /// # Errors
    ///
    /// An invalid event is no error here: it goes to `record`. If `input` fails, the events before
    /// the failure are delivered first. If `deliver` fails it is not called again, and the run ends
    /// once any `read` in progress has returned.
    pub fn run<B: Default + Send>(
        &mut self,
        input: impl Read + Send,
        record: impl Fn(Event<'_, T>, &mut B) + Sync,
        deliver: impl FnMut(&mut B) -> io::Result<()> + Send,
    ) -> Result<(), StreamError> {
        let limits = self.rules.limits();
        let framer = match self.each.clone() {
            Some(path) => Framer::unwrapping(self.format, path, limits),
            None => Framer::new(self.format),
        };
        let job = Job {
            source: Mutex::new(Source::new(input, framer, limits, self.events)),
            record,
            batches: InOrder::new(deliver, self.threads.get()),
        };
        self.workers.resize_with(self.threads.get(), || None);
        let new_worker = || {
            Worker::new(match self.trust_input {
                true => self.rules.trusting_matcher(),
                false => self.rules.matcher(),
            })
        };

        thread::scope(|scope| {
            let mut idle = self.workers.iter_mut();
            let Some(first) = idle.next() else { return };
            // Another thread starts for each chunk's worth of input, so a small input starts none.
            first.get_or_insert_with(new_worker).work(&job, || {
                if let Some(next) = idle.next() {
                    let work = || next.get_or_insert_with(new_worker).work(&job, || ());
                    // If the system has no thread to give, those that run do all the work.
                    drop(thread::Builder::new().spawn_scoped(scope, work));
                }
            });
        });

        let source = job.source.into_inner().expect("the scope passes a panic on");
        self.events = source.events();
        job.batches.finish().map_err(StreamError::Deliver)?;
        source.finish()
    }
}
