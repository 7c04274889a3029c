//! Gathering rules from many places, and checking them together.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use shiwake_runtime::{Builder, RuleError, RuleErrorKind, RuleSet};

use crate::{Cause, DEFAULT_BUS, Origin, Problem, Problems, Rule, decode, line};

/// Rules in the order they were added, and what has been found wrong so far.
#[derive(Debug, Default)]
pub struct Config {
    rules: Vec<Rule>,
    /// Each with the number of rules before it, which is its place in the report.
    problems: Vec<(usize, Problem)>,
}

impl Config {
    /// Adds the rules of a file. [`compile`](Self::compile) reports any failure.
    pub fn load(&mut self, path: &Path) {
        match File::open(path) {
            Ok(file) => self.read(path, file),
            Err(error) => self.note_unreadable(path, error),
        }
    }

    /// Adds the rules of `input`, which messages will call `path`.
    pub fn read(&mut self, path: &Path, input: impl Read) {
        if let Err(error) = self.read_lines(path.into(), BufReader::new(decode(input))) {
            self.note_unreadable(path, error);
        }
    }

    /// Adds one rule.
    pub fn push(&mut self, rule: Rule) {
        self.rules.push(rule);
    }

    /// The rules of all buses.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The bus that events enter when none is asked for: the rules' only one, else the default.
    pub fn main_bus(&self) -> &str {
        let mut buses = self.rules.iter().map(Rule::bus);
        let first = buses.next().unwrap_or(DEFAULT_BUS);
        if buses.all(|bus| bus == first) { first } else { DEFAULT_BUS }
    }

    /// Compiles the rules of each bus that has any.
    ///
    /// # Errors
    ///
    /// Every unreadable file, bad line, invalid pattern and repeated name, on any bus.
    pub fn compile(self, builder: &Builder) -> Result<BTreeMap<String, RuleSet>, Problems> {
        let Self { rules, mut problems } = self;
        let mut members = BTreeMap::<&str, Vec<usize>>::new();
        for (index, rule) in rules.iter().enumerate() {
            members.entry(rule.bus()).or_default().push(index);
        }

        let mut buses = BTreeMap::new();
        for (bus, indexes) in members {
            let pairs = indexes.iter().map(|&index| (&rules[index].name, &rules[index].pattern));
            match builder.compile(pairs) {
                Ok(compiled) => drop(buses.insert(bus.to_owned(), compiled)),
                Err(refused) => {
                    let errors = refused.errors().iter();
                    problems.extend(errors.map(|error| locate(error, &rules, &indexes)));
                }
            }
        }
        if problems.is_empty() {
            return Ok(buses);
        }
        problems.sort_by_key(|(place, _)| *place);
        Err(Problems(problems.into_iter().map(|(_, problem)| problem).collect()))
    }

    fn read_lines(&mut self, path: Arc<Path>, input: impl BufRead) -> io::Result<()> {
        for (text, number) in input.split(b'\n').zip(1..) {
            let text = text?;
            if text.trim_ascii().is_empty() {
                continue;
            }
            let (rule, problems) =
                line::parse(text.trim_ascii_end(), Origin::Line(path.clone(), number));
            let place = self.rules.len();
            self.problems.extend(problems.into_iter().map(|problem| (place, problem)));
            self.rules.extend(rule);
        }
        Ok(())
    }

    fn note_unreadable(&mut self, path: &Path, error: io::Error) {
        let origin = Origin::File(path.into());
        let problem = Problem { origin, rule: None, cause: Cause::Unreadable(error) };
        self.problems.push((self.rules.len(), problem));
    }
}

/// Traces an error back to its rule. `indexes` lists the rules that were compiled together.
fn locate(error: &RuleError, rules: &[Rule], indexes: &[usize]) -> (usize, Problem) {
    let index = indexes[error.index()];
    let rule = &rules[index];
    let cause = match error.kind() {
        RuleErrorKind::Pattern(error) => Cause::Pattern(error.clone()),
        RuleErrorKind::DuplicateName { first } => Cause::DuplicateName {
            bus: rule.bus().into(),
            first: rules[indexes[*first]].origin.clone(),
        },
    };
    (index, Problem { origin: rule.origin.clone(), rule: Some(rule.name.clone()), cause })
}
