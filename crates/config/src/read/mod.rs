//! From a file's text to rules.
//!
//! Every form is read as JSON: a line of JSON Lines, a JSON document, or YAML turned into JSON that
//! keeps its line numbers. Values stay slices of that text, so each knows its line, and a pattern
//! passes on as it was written. A derived `Deserialize` would stop at the first fault.

mod layout;
mod object;
mod rule;
mod target;
mod yaml;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::{BusKind, Cause, Config, DEFAULT_BUS, Origin, Problem};
use layout::Layout;
use object::Object;

const DOCUMENT_KEYS: &[&str] = &["buses", "rules"];

/// Adds what `input` holds to `config`.
pub(crate) fn read(config: &mut Config, path: Arc<Path>, mut input: impl Read) -> io::Result<()> {
    let mut head = Vec::new();
    input.by_ref().take(layout::HEAD_BYTES).read_to_end(&mut head)?;
    let layout = Layout::of(&path, &head);
    let mut input = BufReader::new(head.chain(input));
    let mut text = Vec::new();

    if layout == Layout::Lines {
        for number in 1.. {
            text.clear();
            if input.read_until(b'\n', &mut text)? == 0 {
                break;
            }
            Reader::new(config, &path, text.trim_ascii_end(), number).line();
        }
        return Ok(());
    }
    input.read_to_end(&mut text)?;
    if layout == Layout::Yaml {
        match yaml::to_json(&text) {
            Ok(json) => text = json.into_bytes(),
            Err((line, message)) => {
                Reader::new(config, &path, &[], 1).note_at(line as u64, Cause::Document(message));
                return Ok(());
            }
        }
    }
    Reader::new(config, &path, &text, 1).document();
    Ok(())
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

    /// A document is an object of `buses` and `rules`, a list of rules, or one rule.
    fn document(&mut self) {
        let root = match serde_json::from_slice::<&RawValue>(self.text) {
            Ok(root) => root,
            Err(error) => {
                let message = bare_message(&error).replace("EOF", "the file ends");
                let cause = Cause::Document(format!("{message} at byte {}", error.column().max(1)));
                return self.note_at(error.line() as u64, cause);
            }
        };
        if root.get() == "null" || root.get().starts_with('[') {
            return self.rules(Some(root).filter(|root| root.get() != "null"), None);
        }
        let Ok(document) = Object::parse(root.get().as_bytes()) else {
            return self.note(root, Cause::Document(r#"expected "buses" and "rules""#.into()));
        };
        if document.get("name").is_some() && document.get("rules").is_none() {
            return self.rule(document, None);
        }
        self.check_keys(&document, DOCUMENT_KEYS);
        let buses = document.get("buses").map(|buses| self.buses(buses));
        self.rules(document.get("rules"), buses.as_deref());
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
