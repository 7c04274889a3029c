//! What `match` writes about events. The matching threads format it, into buffers that are reused.

use std::mem::take;

use shiwake_runtime::stream::{Event, InvalidEvent, Position};
use shiwake_runtime::{RuleId, RuleSet};

use crate::args::Selection;
use crate::console::Console;

pub(crate) enum Report {
    /// A line of JSON for each event.
    Results(Names),
    /// The events themselves.
    Events(Selection),
    /// Nothing until the end.
    Totals,
}

impl Report {
    pub(crate) fn results(rules: &RuleSet) -> Self {
        Self::Results(Names::new(rules))
    }

    #[inline]
    pub(crate) fn record(&self, event: Event<'_>, file: &str, batch: &mut Batch) {
        let (number, bytes) = (event.number(), event.bytes());
        let outcome = match self {
            Self::Results(names) => {
                event.matches().map(|rules| names.write_result(number, rules, &mut batch.out))
            }
            Self::Events(selection) => event.matches_any().map(|is_matched| {
                if is_matched == (*selection == Selection::Matched) {
                    batch.out.extend_from_slice(bytes);
                    batch.out.push(b'\n');
                }
            }),
            Self::Totals => event.matches().map(|rules| {
                batch.matched += u64::from(!rules.is_empty());
                batch.matches.extend_from_slice(rules);
            }),
        };
        if let Err(invalid) = outcome {
            self.record_invalid(number, &invalid, file, batch);
        }
    }

    #[cold]
    fn record_invalid(&self, number: u64, invalid: &InvalidEvent, file: &str, batch: &mut Batch) {
        batch.invalid += 1;
        let Position { line, byte } = invalid.position();
        if let Self::Results(_) = self {
            let out = &mut batch.out;
            out.extend(format!(r#"{{"event":{number},"error":"#).as_bytes());
            write_quoted(&invalid.to_string(), out);
            out.extend(br#","file":"#);
            write_quoted(file, out);
            out.extend(format!(",\"line\":{line},\"byte\":{byte}}}\n").as_bytes());
        } else {
            batch.messages.push(describe_invalid(number, invalid, file));
        }
    }
}

pub(crate) fn describe_invalid(number: u64, invalid: &InvalidEvent, file: &str) -> String {
    let Position { line, byte } = invalid.position();
    format!("{file}:{line}:{byte}: event {number}: {invalid}")
}

/// What there is to say about a run of events.
#[derive(Default)]
pub(crate) struct Batch {
    out: Vec<u8>,
    messages: Vec<String>,
    invalid: u64,
    matched: u64,
    matches: Vec<RuleId>,
}

impl Batch {
    /// Writes the batch out, adds it to `totals`, and leaves it empty.
    pub(crate) fn deliver(&mut self, console: &Console, totals: &mut Totals) {
        if self.invalid > 0 {
            console.fail(self.messages.drain(..));
        }
        console.print(&self.out);
        self.out.clear();
        totals.invalid += take(&mut self.invalid);
        totals.matched += take(&mut self.matched);
        for rule in self.matches.drain(..) {
            totals.by_rule[rule.index()] += 1;
        }
    }
}

/// The figures of `--count`.
pub(crate) struct Totals {
    invalid: u64,
    matched: u64,
    by_rule: Vec<u64>,
}

impl Totals {
    pub(crate) fn new(rules: &RuleSet) -> Self {
        Self { invalid: 0, matched: 0, by_rule: vec![0; rules.len()] }
    }

    pub(crate) fn to_json(&self, events: u64, rules: &RuleSet) -> Vec<u8> {
        let Self { invalid, matched, by_rule } = self;
        let matches: u64 = by_rule.iter().sum();
        let mut json = Vec::from(format!(
            r#"{{"events":{events},"matched":{matched},"matches":{matches},"invalid":{invalid},"rules":{{"#
        ));
        for (rule, &count) in rules.ids().zip(by_rule) {
            json.extend(if rule.index() == 0 { &b""[..] } else { b"," });
            write_quoted(rules.name(rule), &mut json);
            json.push(b':');
            json.extend(itoa::Buffer::new().format(count).as_bytes());
        }
        json.extend(b"}}\n");
        json
    }
}

/// Each rule's name as a JSON string and a comma, ready to be copied.
pub(crate) struct Names {
    text: Vec<u8>,
    /// Rule `i` has `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
}

impl Names {
    fn new(rules: &RuleSet) -> Self {
        let (mut text, mut bounds) = (Vec::new(), vec![0]);
        for rule in rules.ids() {
            write_quoted(rules.name(rule), &mut text);
            text.push(b',');
            bounds.push(text.len());
        }
        Self { text, bounds }
    }

    #[inline]
    fn write_result(&self, number: u64, rules: &[RuleId], out: &mut Vec<u8>) {
        out.extend_from_slice(br#"{"event":"#);
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        out.extend_from_slice(br#","rules":["#);
        for rule in rules.iter().map(|rule| rule.index()) {
            out.extend_from_slice(&self.text[self.bounds[rule]..self.bounds[rule + 1]]);
        }
        out.truncate(out.len() - usize::from(!rules.is_empty()));
        out.extend_from_slice(b"]}\n");
    }
}

fn write_quoted(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("any string has a JSON form");
}
