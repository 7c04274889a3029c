//! Rules and events, read from a folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use shiwake_runtime::RuleSet;
use shiwake_scanner::Scanner;

use crate::Events;

/// Rules before compiling: each a name and a pattern's text.
#[derive(Clone, Debug, Default)]
pub struct Rules(pub Vec<(String, String)>);

impl Rules {
    /// Reads a JSON Lines file of `{"name":…,"pattern":…}`.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line<'a> {
            name: String,
            #[serde(borrow)]
            pattern: &'a RawValue,
        }

        let mut rules = Vec::new();
        for_each_line(path, |line| {
            let Line { name, pattern } = serde_json::from_slice(line)?;
            rules.push((name, pattern.get().to_owned()));
            Ok(())
        })?;
        Ok(Self(rules))
    }

    /// Names the patterns `r0`, `r1` and so on.
    pub fn numbered(patterns: impl IntoIterator<Item = impl ToString>) -> Self {
        let name = |(index, pattern)| (format!("r{index}"), pattern);
        Self(
            patterns.into_iter().map(|pattern| pattern.to_string()).enumerate().map(name).collect(),
        )
    }

    /// The names and patterns, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, pattern)| (&**name, &**pattern))
    }

    /// How many rules there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Compiles the rules with the default settings.
    pub fn compile(&self) -> Result<RuleSet> {
        Ok(RuleSet::compile(self.iter())?)
    }
}

/// Rules, and valid events to match against them.
#[derive(Clone, Debug)]
pub struct Workload {
    /// The rules.
    pub rules: Rules,
    /// The events; at least one.
    pub events: Events,
}

impl Workload {
    /// The file of a workload's folder that holds its rules.
    pub const RULES_FILE: &str = "rules.jsonl";
    /// The file of a workload's folder that holds its events.
    pub const EVENTS_FILE: &str = "events.jsonl";

    /// Reads the workload in `folder`. An invalid event is an error, as peers differ on those.
    pub fn read(folder: &Path) -> Result<Self> {
        let rules = Rules::read(&folder.join(Self::RULES_FILE))?;
        let mut scanner = Scanner::new();
        let mut events = Events::default();
        for_each_line(&folder.join(Self::EVENTS_FILE), |line| {
            scanner.scan(line).map_err(|error| anyhow!("byte {}: {error}", error.offset() + 1))?;
            events.push(line);
            Ok(())
        })?;
        Ok(Self { rules, events })
    }
}

/// Visits the lines that are not blank, and adds the file and line to any error.
fn for_each_line(path: &Path, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
    let text = text.trim_start_matches('\u{feff}');
    ensure!(!text.trim_ascii().is_empty(), "{path:?} is empty");
    for (number, line) in (1..).zip(text.lines()) {
        if !line.trim_ascii().is_empty() {
            visit(line.as_bytes()).with_context(|| format!("{path:?}, line {number}"))?;
        }
    }
    Ok(())
}
