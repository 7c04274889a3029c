//! Reading a rule's targets.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::object::Object;
use super::{Reader, bare_message};
use crate::secret::expand;
use crate::{Cause, Input, Options, Target};

const KEYS: &[&str] = &[
    "to",
    "id",
    "input",
    "input_path",
    "input_transformer",
    "retry",
    "dead_letter_queue",
    "rate_limit",
    "http",
    "sqs",
    "sns",
    "kinesis",
    "kafka",
    "logs",
];

impl Reader<'_> {
    /// None of them if one is unusable, so that later messages do not misnumber the others.
    pub(super) fn targets(&mut self, targets: &RawValue) -> Vec<Target> {
        let written = self.list("targets", targets);
        let mut targets = Vec::with_capacity(written.len());
        for (index, target) in written.iter().enumerate() {
            self.target = Some(index);
            targets.extend(self.object("targets", target).and_then(|target| self.target(&target)));
        }
        self.target = None;
        if targets.len() == written.len() { targets } else { Vec::new() }
    }

    pub(super) fn target(&mut self, object: &Object<'_>) -> Option<Target> {
        self.check_keys(object, KEYS);
        let id = object.get("id").and_then(|id| self.text("id", id));
        let written_to = self.required(object, "to").and_then(|to| self.text("to", to));
        let options = Options {
            input: self.input(object),
            retry: self.section(object, "retry"),
            dead_letter_queue: self.section(object, "dead_letter_queue"),
            ..self.destination_options(object)
        };
        // The default id comes from the address as written, so it outlasts a change of a secret.
        let mut target = Target::with_options(&written_to?, options);
        if target.to.contains("${") {
            // If a variable is not set, tools that deliver nothing can still use the target.
            target.to = self.section(object, "to").unwrap_or(target.to);
        }
        target.id = id.unwrap_or(target.id);
        target.line = self.line_of(object.text).try_into().ok();
        Some(target)
    }

    /// The options that a pipe's stages have too.
    pub(super) fn destination_options(&mut self, object: &Object<'_>) -> Options {
        let rate_limit = object.get("rate_limit");
        Options {
            rate_limit: rate_limit
                .and_then(|rate| self.value("rate_limit", "a whole number above 0", rate)),
            http: self.section(object, "http"),
            sqs: self.section(object, "sqs"),
            sns: self.section(object, "sns"),
            kinesis: self.section(object, "kinesis"),
            kafka: self.section(object, "kafka"),
            logs: self.section(object, "logs"),
            ..Options::default()
        }
    }

    fn input(&mut self, target: &Object<'_>) -> Option<Input> {
        let keys = ["input", "input_path", "input_transformer"].into_iter();
        let mut given = keys.filter_map(|key| Some((key, target.get(key)?)));
        let (key, value) = given.next()?;
        if let Some((second, at)) = given.next() {
            self.note(at, Cause::Conflict(key, second));
        }
        match key {
            // As in AWS's API, a string holds the JSON. Any other value is the JSON.
            "input" if value.get().starts_with('"') => {
                self.text(key, value).map(|json| Input::Constant(json.into()))
            }
            "input" => Some(Input::Constant(value.get().lines().map(str::trim_ascii).collect())),
            "input_path" => self.text(key, value).map(|path| Input::Path(path.into())),
            _ => self.deserialize(key, value, value.get()).map(Input::Transformer),
        }
    }

    /// A member in whose strings `${NAME}` stands for an environment variable.
    pub(super) fn section<T: DeserializeOwned>(
        &mut self,
        target: &Object<'_>,
        key: &'static str,
    ) -> Option<T> {
        let value = target.get(key)?;
        let json = expand(value.get()).unwrap_or_else(|cause| {
            self.note(value, cause);
            value.get().into()
        });
        self.deserialize(key, value, &json)
    }

    /// `json` has the same lines as `value`.
    fn deserialize<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
        value: &RawValue,
        json: &str,
    ) -> Option<T> {
        let parsed = serde_json::from_str(json).map_err(|error| {
            let line = self.line_of(value.get().as_bytes()) + error.line().saturating_sub(1) as u64;
            self.note_at(line, explain(key, bare_message(&error)));
        });
        parsed.ok()
    }
}

/// Puts serde's message in our words, and takes out any string that it quotes: that may be a secret.
fn explain(key: &'static str, message: String) -> Cause {
    if let Some((name, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected "))
    {
        let known = known.split('`').skip(1).step_by(2).map(String::from).collect();
        return Cause::UnknownKey { key: name.into(), known };
    }
    let message = match message.rsplit_once(", expected ") {
        Some((_, expected)) if expected.starts_with("struct ") => "expected an object".into(),
        Some((_, expected)) if expected.contains("nonzero") => {
            "expected a whole number above 0".into()
        }
        Some((_, "u8" | "u16" | "u32")) => "expected a whole number within its limits".into(),
        Some((_, expected)) => format!("expected {expected}"),
        None => message.replace("field `", "key `"),
    };
    Cause::Setting { key, message }
}
