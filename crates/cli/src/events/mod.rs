//! Reading events from files in the forms that people have them. Every command shares this.
//!
//! ```text
//! file ──► decompress ──► UTF-8 ──► cut into values ──► entry to envelope ──► the command
//! ```

mod compression;
mod entries;
mod head;
mod hint;
mod input;
mod stop;

use std::io::{self, Read};
use std::num::NonZeroU16;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use shiwake_runtime::RuleSet;
use shiwake_runtime::stream::{Event, Format, Stream, StreamError};

use crate::args::{self, EventArgs};
use crate::console::Console;
use entries::Converter;
pub(crate) use entries::Entrance;
use head::Head;
use hint::Hint;
pub(crate) use input::Input;
use stop::Stoppable;

pub(crate) struct Events<'a> {
    args: &'a EventArgs,
    entrance: Entrance<'a>,
    console: &'a Console,
    inputs: Vec<Input>,
    stop: Option<&'a AtomicBool>,
    threads: Option<NonZeroU16>,
}

/// How to read one input.
struct Plan<'a> {
    format: Format,
    each: Option<&'a str>,
    /// If no flag settles it, the first event does.
    holds_entries: OnceLock<bool>,
}

impl<'a> Events<'a> {
    /// Finds all files, and fails on one that cannot be read, before any output is written.
    pub(crate) fn open(
        args: &'a EventArgs,
        entrance: Entrance<'a>,
        console: &'a Console,
    ) -> Result<Self> {
        Ok(Self {
            args,
            entrance,
            console,
            inputs: Input::find_all(&args.events)?,
            stop: None,
            threads: args.threads,
        })
    }

    pub(crate) fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Has `record` called in input order, whatever the flags say.
    pub(crate) fn on_one_thread(self) -> Self {
        Self { threads: Some(NonZeroU16::MIN), ..self }
    }

    /// Once `flag` is set, a run delivers what it has read, says where it stopped, and ends.
    pub(crate) fn stop_when(&mut self, flag: &'a AtomicBool) {
        self.stop = Some(flag);
    }

    /// Gives each event to `record` with the name of its file, and each batch to `deliver` in input
    /// order, as [`Stream::run`] does. Returns the number of events.
    ///
    /// A file that cannot be read to its end fails the command, and the next file goes on. An error
    /// from `deliver` ends the run.
    pub(crate) fn run<T: Send + Sync, B: Default + Send>(
        &mut self,
        rules: &RuleSet<T>,
        record: impl Fn(Event<'_, T>, &str, &mut B) + Sync,
        mut deliver: impl FnMut(&mut B) -> io::Result<()> + Send,
    ) -> io::Result<u64> {
        let Self { args, entrance, console, .. } = *self;
        let mut stream = Stream::new(rules);
        stream.trust_input(args.trust_input);
        if let Some(threads) = self.threads {
            stream.threads(threads.into());
        }
        console.progress().expect(&self.inputs);
        let mut has_hinted = false;

        for input in &self.inputs {
            let name = input.name();
            if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
                console.fail([format!("{name}: not read, nor any file after it")]);
                break;
            }
            let (text, plan) = match self.plan(input) {
                Ok(opened) => opened,
                Err(error) => {
                    console.fail([format!("{name}: {error}")]);
                    continue;
                }
            };
            let (first, hint) = (stream.events() + 1, OnceLock::new());
            let record =
                |event: Event<'_, T>, (converter, batch): &mut (Option<Converter<'a>>, B)| {
                    if event.number() == first {
                        // Other threads wait for this, so nothing may come before it.
                        plan.holds_entries.get_or_init(|| entries::is_entry(event.bytes()));
                        if !has_hinted && plan.each.is_none() {
                            hint.get_or_init(|| Hint::for_first(&event, plan.format));
                        }
                    }
                    let event = match plan.holds_entries.wait() {
                        true => {
                            converter.get_or_insert_with(|| Converter::new(entrance)).convert(event)
                        }
                        false => event,
                    };
                    record(event, &name, batch);
                };
            stream.format(plan.format).each(plan.each);
            match stream.run(text, record, |(_, batch)| deliver(batch)) {
                Ok(()) => {}
                Err(StreamError::Deliver(error)) => return Err(error),
                Err(error @ StreamError::NoEvent { position, .. }) => {
                    console.fail([format!("{name}:{}:{}: {error}", position.line, position.byte)]);
                }
                Err(StreamError::Read { position, source }) => {
                    console.fail([format!("{name}:{}:{}: {source}", position.line, position.byte)]);
                }
            }
            let is_only = stream.events() == first;
            if let Some(hint) = hint.into_inner().flatten().filter(|hint| hint.holds(is_only)) {
                console.note(format!("{name}: {hint}"));
                has_hinted = true;
            }
        }
        Ok(stream.events())
    }

    /// Opens `input` as UTF-8 text, and settles as much as its name and first bytes tell.
    fn plan(&self, input: &Input) -> io::Result<(impl Read + Send + use<'a>, Plan<'a>)> {
        let source = Stoppable { input: input.open()?, flag: self.stop };
        let bytes = compression::unpack(self.console.progress().watch(source))?;
        let mut text = Head::new(shiwake_config::decode(bytes));
        let by_name = match Format::of_path(compression::inner_name(input.path())) {
            Format::Lines if is_pretty_printed(&mut text)? => Format::Auto,
            format => format,
        };
        let (format, holds_entries) = match self.args.format {
            args::Format::Auto => (by_name, OnceLock::new()),
            args::Format::Entries => (by_name, true.into()),
            args::Format::Lines => (Format::Lines, false.into()),
            args::Format::Json => (Format::Json, false.into()),
        };
        let mut plan = Plan { format, each: self.args.each.as_deref(), holds_entries };
        let is_certain = plan.holds_entries.get().copied();
        if plan.each.is_none()
            && is_certain != Some(false)
            && entries::is_request(&mut text, is_certain.is_some())?
        {
            (plan.each, plan.holds_entries) = (Some(entries::REQUEST_KEY), true.into());
        }
        Ok((text.rewind(), plan))
    }
}

/// Whether a lone bracket and an indented line start the text, as when `jq` wrote it without `-c`.
fn is_pretty_printed(text: &mut Head<impl Read>) -> io::Result<bool> {
    if !matches!(text.byte(0)?, Some(b'{' | b'[')) {
        return Ok(false);
    }
    let newline = 1 + usize::from(text.has_at(1, b"\r")?);
    Ok(text.has_at(newline, b"\n ")? || text.has_at(newline, b"\n\t")?)
}
