//! One line of a rules file.
//!
//! A derived `Deserialize` would stop at a line's first fault, before it knew the rule's name.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Cause, Origin, Problem, Rule};

pub(crate) const KEYS: [&str; 4] = ["name", "pattern", "bus", "targets"];

/// Returns the line's faults, and its rule if there is enough of one to check further.
pub(crate) fn parse(line: &[u8], origin: Origin) -> (Option<Rule>, Vec<Problem>) {
    let (rule, name, faults) = match serde_json::from_slice::<Members>(line) {
        Ok(members) => members.into_rule(&origin),
        Err(error) => (None, None, vec![syntax(&error)]),
    };
    let problem = |cause| Problem { origin: origin.clone(), rule: name.clone(), cause };
    (rule, faults.into_iter().map(problem).collect())
}

#[derive(Default)]
struct Members<'a> {
    /// In the order of `KEYS`.
    values: [Option<&'a RawValue>; KEYS.len()],
    faults: Vec<Cause>,
}

impl<'a> Members<'a> {
    fn add(&mut self, key: String, value: &'a RawValue) {
        match KEYS.iter().position(|known| *known == key) {
            Some(index) if self.values[index].is_none() => self.values[index] = Some(value),
            Some(index) => self.faults.push(Cause::RepeatedKey(KEYS[index])),
            None => self.faults.push(Cause::UnknownKey { suggestion: suggest(&key), key }),
        }
    }

    /// The rule, its name if a fault needs that, and the faults.
    fn into_rule(mut self, origin: &Origin) -> (Option<Rule>, Option<Box<str>>, Vec<Cause>) {
        let [name, pattern, bus, targets] = self.values;
        let name = self.required("name", name).and_then(|name| self.text("name", name));
        let pattern = self.required("pattern", pattern);
        let is_set = |value: &&RawValue| value.get() != "null";
        let bus = bus.filter(is_set).and_then(|bus| self.text("bus", bus));
        let targets = targets.filter(is_set);
        if targets.is_some_and(|targets| !targets.get().starts_with('[')) {
            self.faults.push(Cause::WrongValue { key: "targets", expected: "an array" });
        }

        let name_for_faults = if self.faults.is_empty() { None } else { name.clone() };
        let rule = name.zip(pattern).map(|(name, pattern)| Rule {
            name,
            pattern: pattern.get().into(),
            bus,
            targets: targets.map(RawValue::to_owned),
            origin: origin.clone(),
        });
        (rule, name_for_faults, self.faults)
    }

    /// A key that was misspelt is not reported a second time, as missing.
    fn required(&mut self, key: &'static str, value: Option<&'a RawValue>) -> Option<&'a RawValue> {
        let suggests_it = |fault: &Cause| match fault {
            Cause::UnknownKey { suggestion, .. } => *suggestion == Some(key),
            _ => false,
        };
        if value.is_none() && !self.faults.iter().any(suggests_it) {
            self.faults.push(Cause::MissingKey(key));
        }
        value
    }

    fn text(&mut self, key: &'static str, value: &RawValue) -> Option<Box<str>> {
        let text = serde_json::from_str(value.get()).ok().filter(|text: &String| !text.is_empty());
        if text.is_none() {
            self.faults.push(Cause::WrongValue { key, expected: "a string that is not empty" });
        }
        text.map(String::into_boxed_str)
    }
}

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.add(key, value);
        }
        Ok(self)
    }
}

/// The known key that `key` misspells, or contains as AWS's `EventPattern` and `EventBusName` do.
fn suggest(key: &str) -> Option<&'static str> {
    const CLOSE_ENOUGH: f64 = 0.6;
    let key = key.to_lowercase();
    let is_close = |known: &&str| {
        key.contains(known) || strsim::normalized_damerau_levenshtein(&key, known) >= CLOSE_ENOUGH
    };
    // From the end, so that `bus` is tried before `name`.
    KEYS.into_iter().rfind(is_close)
}

fn syntax(error: &serde_json::Error) -> Cause {
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string().replace(&place, "").replace("EOF", "the line ends");
    Cause::Syntax { message, byte: error.column().max(1) }
}
