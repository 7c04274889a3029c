//! A rule as its user wrote it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::{BusKind, Cause, DEFAULT_BUS, MAX_TARGETS, Options, Problem, Retry, Target};

/// The pattern of a rule that takes every event. EventBridge refuses `{}`, so it asks that one field
/// either be there or not.
pub const ALL_EVENTS: &str = r#"{"$or":[{"*":[{"exists":false}]},{"*":[{"exists":true}]}]}"#;

/// A rule whose pattern has not been checked yet.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Unique on its bus.
    pub name: Box<str>,
    /// The pattern's JSON text. Parsing it here would lose repeated keys and the spelling of numbers.
    /// It is empty for a rule that has only a schedule.
    pub pattern: Box<str>,
    /// A `cron(…)` or `rate(…)` on which it also calls its targets, where schedules run.
    pub schedule: Option<Box<str>>,
    /// The bus, if the rule names one.
    pub bus: Option<Box<str>>,
    /// A disabled rule is checked, and matches nothing.
    pub enabled: bool,
    /// Five at most.
    pub targets: Vec<Target>,
    /// Where the rule was written.
    pub origin: Origin,
}

impl Rule {
    /// An enabled rule on the default bus, with no target.
    pub fn new(name: &str, pattern: &str) -> Self {
        let (name, pattern) = (name.into(), pattern.into());
        Self {
            name,
            pattern,
            schedule: None,
            bus: None,
            enabled: true,
            targets: Vec::new(),
            origin: Origin::Program,
        }
    }

    /// Moves the rule to a bus.
    pub fn on_bus(self, bus: &str) -> Self {
        Self { bus: Some(bus.into()), ..self }
    }

    /// Adds a target with default options.
    pub fn to(mut self, address: &str) -> Self {
        self.targets.push(Target::new(address));
        self
    }

    /// The bus that the rule is on.
    pub fn bus(&self) -> &str {
        self.bus.as_deref().unwrap_or(DEFAULT_BUS)
    }

    /// Whether only its schedule fires it.
    pub fn has_only_schedule(&self) -> bool {
        self.schedule.is_some() && self.pattern.is_empty()
    }

    pub(crate) fn can_match(&self) -> bool {
        self.enabled && !self.has_only_schedule()
    }

    /// A fault of the rule as a whole.
    pub fn problem(&self, cause: Cause) -> Problem {
        Problem { origin: self.origin.clone(), rule: Some(self.name.clone()), target: None, cause }
    }

    /// A fault of one of its targets.
    pub fn target_problem(&self, index: usize, cause: Cause) -> Problem {
        let origin = match (&self.origin, self.targets[index].line) {
            (Origin::Line(path, _), Some(line)) => Origin::Line(path.clone(), line.into()),
            (origin, _) => origin.clone(),
        };
        Problem { origin, target: Some(index), ..self.problem(cause) }
    }

    /// What is wrong with it, leaving aside its pattern and what its targets' addresses mean.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if BusKind::of(self.bus()).is_none() {
            problems.push(self.problem(Cause::BusName(self.bus().into())));
        }
        if self.schedule.is_some() && self.bus() != DEFAULT_BUS {
            let cause = "only a rule on the default bus can have a schedule";
            problems.push(self.problem(Cause::Document(cause.into())));
        }
        if self.targets.len() > MAX_TARGETS {
            problems.push(self.problem(Cause::TooManyTargets(self.targets.len())));
            return problems;
        }
        for (index, target) in self.targets.iter().enumerate() {
            let first = self.targets[..index].iter().position(|other| other.id == target.id);
            let causes = first.map(|first| Cause::DuplicateTarget { first }).into_iter();
            let causes = causes.chain(check_retry(target.options()));
            problems.extend(causes.map(|cause| self.target_problem(index, cause)));
        }
        problems
    }
}

/// What is wrong with a target's retry policy.
pub fn check_retry(options: &Options) -> Option<Cause> {
    let Retry { max_retries, max_age_seconds } = options.retry?;
    if max_retries.is_some_and(|retries| !Retry::RETRIES.contains(&retries)) {
        return Some(Cause::WrongValue { key: "max_retries", expected: "from 0 to 185" });
    }
    let is_wrong = max_age_seconds.is_some_and(|age| !Retry::AGES.contains(&age));
    is_wrong.then_some(Cause::WrongValue { key: "max_age_seconds", expected: "from 60 to 86400" })
}

/// Where something was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A line of a file, counted from 1.
    Line(Arc<Path>, u64),
    /// A file as a whole.
    File(Arc<Path>),
    /// An argument of the program.
    CommandLine,
    /// A call in a program.
    Program,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(path, line) => write!(f, "{}:{line}", path.display()),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::CommandLine => f.write_str("command line"),
            Self::Program => f.write_str("in code"),
        }
    }
}
