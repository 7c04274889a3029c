//! A user's YAML or JSON file that holds something other than rules.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::layout::Layout;
use super::{bare_message, bounded, yaml};
use crate::{Cause, Origin, Problem, decode};

/// A file as JSON text, with every value on the line where it was written.
#[derive(Debug)]
pub struct JsonText {
    path: Arc<Path>,
    text: Vec<u8>,
    /// The offset of each line break.
    breaks: Vec<usize>,
}

type Result<T> = std::result::Result<T, Box<Problem>>;

impl JsonText {
    /// # Errors
    /// If the file cannot be read, or is YAML that JSON cannot say.
    pub fn load(path: &Path) -> Result<Self> {
        let mut file = Self { path: path.into(), text: Vec::new(), breaks: Vec::new() };
        let read = |input| bounded(decode(input), |input| input.read_to_end(&mut file.text));
        File::open(path).and_then(read).map_err(|error| {
            let (origin, cause) = (Origin::File(path.into()), Cause::Unreadable(error));
            Problem { origin, rule: None, target: None, cause }
        })?;
        if Layout::of(path, &file.text) == Layout::Yaml {
            let json = yaml::to_json(&file.text)
                .and_then(|yaml| yaml.foreign_fault.map_or(Ok(yaml.json), Err));
            file.text = json
                .map_err(|(line, cause)| file.problem(line as u64, Cause::Document(cause)))?
                .into();
        }
        file.breaks = memchr::memchr_iter(b'\n', &file.text).collect();
        Ok(file)
    }

    /// Its outermost values, up to the first that is malformed.
    pub fn values(&self) -> impl Iterator<Item = Result<&RawValue>> {
        let values = serde_json::Deserializer::from_slice(&self.text).into_iter();
        values.map(|value| value.map_err(|error| self.refusal(1, &error)))
    }

    /// # Errors
    /// Unless it is one well-formed value.
    pub fn only_value(&self) -> Result<&RawValue> {
        serde_json::from_slice(&self.text).map_err(|error| self.refusal(1, &error))
    }

    /// Reads one of its values, at any depth.
    ///
    /// # Errors
    /// If that is no `T`.
    pub fn parse<'a, T: Deserialize<'a>>(&self, value: &'a RawValue) -> Result<T> {
        serde_json::from_str(value.get()).map_err(|error| self.refusal(self.line_of(value), &error))
    }

    /// The line where one of its values starts, from 1.
    pub fn line_of(&self, value: &RawValue) -> u64 {
        let offset = value.get().as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        1 + self.breaks.partition_point(|&at| at < offset) as u64
    }

    /// A fault on one of its lines.
    pub fn problem(&self, line: u64, cause: Cause) -> Box<Problem> {
        let origin = Origin::Line(Arc::clone(&self.path), line);
        Box::new(Problem { origin, rule: None, target: None, cause })
    }

    fn refusal(&self, first_line: u64, error: &serde_json::Error) -> Box<Problem> {
        let line = first_line + error.line().saturating_sub(1) as u64;
        self.problem(line, Cause::Document(bare_message(error)))
    }
}
