//! From a file's text to rules.
//!
//! Every form is read as JSON: a line of JSON Lines, a JSON document, or YAML turned into JSON that
//! keeps its line numbers. Values stay slices of that text, so each knows its line, and a pattern
//! passes on as it was written. A derived `Deserialize` would stop at the first fault.

mod import;
mod json_text;
mod layout;
mod object;
mod pattern;
mod pipe;
mod rule;
mod schedule;
mod target;
mod yaml;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::{BusKind, Cause, Config, DEFAULT_BUS, Origin, Problem};
use import::Foreign;
pub use json_text::JsonText;
use layout::Layout;
use object::Object;

const BUFFER_BYTES: usize = 64 << 10;
/// The most that is held at once: a document, or a line of JSON Lines.
const MOST_MIB: u64 = 256;
const DOCUMENT_KEYS: &[&str] = &["buses", "rules", "schedules", "pipes"];

/// Adds what `input` holds to `config`.
pub(crate) fn read(config: &mut Config, path: Arc<Path>, input: impl Read) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let head = bounded(&mut input, layout::read_head)?;
    if let Some(obstacle) = layout::obstacle(&path, &head) {
        return Err(io::Error::other(obstacle));
    }
    let layout = Layout::of(&path, &head);
    let mut input = head.chain(input);
    let mut text = Vec::new();

    if layout == Layout::Lines {
        for number in 1.. {
            text.clear();
            if bounded(&mut input, |input| input.read_until(b'\n', &mut text))? == 0 {
                break;
            }
            Reader::new(config, &path, text.trim_ascii_end(), number).line();
        }
        return Ok(());
    }
    bounded(&mut input, |input| input.read_to_end(&mut text))?;
    let mut foreign_fault = None;
    if layout == Layout::Yaml {
        match yaml::to_json(&text) {
            Ok(converted) => {
                (text, foreign_fault) = (converted.json.into(), converted.foreign_fault)
            }
            Err((line, message)) => {
                Reader::new(config, &path, &[], 1).note_at(line as u64, Cause::Document(message));
                return Ok(());
            }
        }
    }
    Reader::new(config, &path, &text, 1).documents(foreign_fault);
    Ok(())
}

fn bounded<R: Read, T>(
    input: R,
    read: impl FnOnce(&mut io::Take<R>) -> io::Result<T>,
) -> io::Result<T> {
    let mut input = input.take(MOST_MIB << 20);
    let result = read(&mut input)?;
    if input.limit() == 0 {
        let cause = format!("a document or line must be under {MOST_MIB} MiB");
        return Err(io::Error::other(cause));
    }
    Ok(result)
}

/// One JSON text, and the place in it that problems are given.
struct Reader<'a> {
    config: &'a mut Config,
    path: &'a Arc<Path>,
    text: &'a [u8],
    first_line: u64,
    /// The offset of each line break.
    breaks: Vec<usize>,
    rule: Option<Box<str>>,
    target: Option<usize>,
}

impl<'a> Reader<'a> {
    fn new(config: &'a mut Config, path: &'a Arc<Path>, text: &'a [u8], first_line: u64) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text).collect();
        Self { config, path, text, first_line, breaks, rule: None, target: None }
    }

    fn line(&mut self) {
        if self.text.is_empty() {
            return;
        }
        match Object::parse(self.text) {
            Ok(object) => self.rule(object, None),
            Err(error) => {
                let message = bare_message(&error).replace("EOF", "the line ends");
                self.note_at(
                    self.first_line,
                    Cause::Syntax { message, byte: error.column().max(1) },
                );
            }
        }
    }

    /// A file may hold several, as `jq` or a shell's loop prints them.
    fn documents(&mut self, mut foreign_fault: Option<yaml::Fault>) {
        for root in serde_json::Deserializer::from_slice(self.text).into_iter::<&RawValue>() {
            let root = match root {
                Ok(root) => root,
                Err(error) => {
                    let message = bare_message(&error).replace("EOF", "the file ends");
                    let message = format!("{message} at byte {}", error.column().max(1));
                    return self.note_at(error.line() as u64, Cause::Document(message));
                }
            };
            let object = Object::parse(root.get().as_bytes()).ok();
            let form = object.as_ref().and_then(|object| Some((Foreign::of(object)?, object)));
            match (form, foreign_fault.take()) {
                (Some((form, object)), _) => self.import(form, object),
                (None, Some((line, message))) => {
                    self.note_at(line as u64, Cause::Document(message))
                }
                (None, None) => self.document(root, object),
            }
        }
    }

    /// Our own document is an object of `buses` and `rules`, a list of rules, one rule, or a pattern.
    fn document(&mut self, root: &RawValue, object: Option<Object<'_>>) {
        if root.get() == "null" || root.get().starts_with('[') {
            return self.rules(Some(root).filter(|root| root.get() != "null"), None);
        }
        let Some(document) = object else {
            return self.note(root, Cause::Document(r#"expected "buses" and "rules""#.into()));
        };
        if pattern::is_pattern(&document) {
            return self.bare_pattern(root);
        }
        let is_rule = document.get("name").is_some() || document.get("pattern").is_some();
        if is_rule && document.get("rules").is_none() {
            return self.rule(document, None);
        }
        self.check_keys(&document, DOCUMENT_KEYS);
        let buses = document.get("buses").map(|buses| self.buses(buses));
        self.rules(document.get("rules"), buses.as_deref());
        self.schedules(document.get("schedules"));
        self.pipes(document.get("pipes"));
    }

    fn rules(&mut self, rules: Option<&RawValue>, buses: Option<&[String]>) {
        for rule in rules.map(|rules| self.list("rules", rules)).unwrap_or_default() {
            if let Some(rule) = self.object("rules", rule) {
                self.rule(rule, buses);
            }
        }
    }

    /// Declares buses, and returns all that a rule may then name.
    fn buses(&mut self, buses: &RawValue) -> Vec<String> {
        for bus in self.list("buses", buses) {
            let name = match Object::parse(bus.get().as_bytes()) {
                Ok(object) => {
                    self.check_keys(&object, &["name", "description"]);
                    self.required(&object, "name")
                }
                Err(_) => Some(bus),
            };
            match name.and_then(|name| self.text("name", name)) {
                Some(name) if BusKind::of(&name).is_none() => self.note(bus, Cause::BusName(name)),
                Some(name) => self.config.add_bus(&name),
                None => {}
            }
        }
        let mut known: Vec<_> =
            self.config.buses().chain([DEFAULT_BUS]).map(String::from).collect();
        known.sort_unstable();
        known.dedup();
        known
    }

    /// The line where `part`, a slice of the text, starts.
    fn line_of(&self, part: &[u8]) -> u64 {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.first_line + self.breaks.partition_point(|&at| at < offset) as u64
    }

    fn note(&mut self, at: &RawValue, cause: Cause) {
        self.note_at(self.line_of(at.get().as_bytes()), cause);
    }

    fn note_at(&mut self, line: u64, cause: Cause) {
        let origin = Origin::Line(Arc::clone(self.path), line);
        self.config.note(Problem { origin, rule: self.rule.clone(), target: self.target, cause });
    }
}

/// serde_json's message without its position.
fn bare_message(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().replace(&place, "")
}
