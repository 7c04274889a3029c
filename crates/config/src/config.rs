//! Gathering rules from many places, and checking them together.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use shiwake_runtime::{Builder, RuleErrorKind, RuleSet};

use crate::parameters::Parameters;
use crate::{ALL_EVENTS, Pipe, Schedule};
use crate::{BusKind, Cause, DEFAULT_BUS, Origin, Problem, Problems, Rule, decode, paths, read};

/// Rules in the order they were added, and what has been found wrong so far.
#[derive(Debug, Default)]
pub struct Config {
    rules: Vec<Rule>,
    buses: BTreeSet<String>,
    schedules: Vec<Schedule>,
    /// Those that have no pattern. They join the others only where schedules run.
    scheduled_rules: Vec<Rule>,
    /// Those that matter only where schedules run.
    schedule_problems: Vec<Problem>,
    pipes: BTreeMap<Box<str>, Pipe>,
    /// Those that matter only where pipes run.
    pipe_problems: Vec<Problem>,
    /// Each with the number of rules before it, which is its place in the report.
    problems: Vec<(usize, Problem)>,
    /// Those that matching alone can live with.
    delivery_problems: Vec<(usize, Problem)>,
    parameters: Parameters,
    /// The names made up so far for rules that have none.
    labels: BTreeSet<Box<str>>,
}

impl Config {
    /// Gives a value to a template's parameter, or to something that only deployment would give, such
    /// as `AWS::AccountId` or `Queue.Arn`. It holds for the files that are added after it.
    pub fn set_parameter(&mut self, name: &str, value: &str) {
        self.parameters.set(name, value);
    }

    /// Adds the rules of a file, folder or glob. [`compile`](Self::compile) reports any failure.
    pub fn load(&mut self, path: &Path) {
        let files = paths::rules_files(path).map_err(|error| self.note_unreadable(path, error));
        for path in files.unwrap_or_default() {
            match File::open(&path) {
                Ok(file) => self.read(&path, file),
                Err(error) => self.note_unreadable(&path, error),
            }
        }
    }

    /// Adds the rules of `input`, which messages will call `path`.
    pub fn read(&mut self, path: &Path, input: impl Read) {
        if let Err(error) = read::read(self, path.into(), decode(input)) {
            self.note_unreadable(path, error);
        }
    }

    /// Adds one rule.
    pub fn push(&mut self, rule: Rule) {
        if rule.has_only_schedule() { self.scheduled_rules.push(rule) } else { self.add_rule(rule) }
    }

    fn add_rule(&mut self, rule: Rule) {
        rule.check().into_iter().for_each(|problem| self.note(problem));
        if !self.buses.contains(rule.bus()) {
            self.buses.insert(rule.bus().into());
        }
        self.rules.push(rule);
    }

    /// Adds one pipe.
    pub fn push_pipe(&mut self, pipe: Pipe) {
        match self.pipes.get(&pipe.name) {
            Some(first) => self.note(pipe.problem(Cause::DuplicatePipe(first.origin.clone()))),
            None => drop(self.pipes.insert(pipe.name.clone(), pipe)),
        }
    }

    /// The pipes, by name.
    pub fn pipes(&self) -> impl ExactSizeIterator<Item = &Pipe> {
        self.pipes.values()
    }

    /// As [`take_schedules`](Self::take_schedules), for pipes.
    pub fn take_pipes(&mut self) -> Vec<Pipe> {
        std::mem::take(&mut self.pipe_problems).into_iter().for_each(|problem| self.note(problem));
        std::mem::take(&mut self.pipes).into_values().collect()
    }

    /// Adds a bus. One that a rule names needs no adding.
    pub fn add_bus(&mut self, name: &str) {
        if BusKind::of(name).is_none() {
            let cause = Cause::BusName(name.into());
            self.note(Problem { origin: Origin::Program, rule: None, target: None, cause });
        }
        self.buses.insert(name.into());
    }

    /// The buses that were added or that have rules, by name.
    pub fn buses(&self) -> impl Iterator<Item = &str> {
        self.buses.iter().map(String::as_str)
    }

    /// The rules of all buses.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The schedules of all documents.
    pub fn schedules(&self) -> &[Schedule] {
        &self.schedules
    }

    /// Takes the schedules, to run them. Only then is it a fault that one needs a variable which is
    /// not set, and [`compile_with`](Self::compile_with) reports that. Rules that have only a schedule
    /// are among [`rules`](Self::rules) from then on.
    pub fn take_schedules(&mut self) -> Vec<Schedule> {
        std::mem::take(&mut self.scheduled_rules).into_iter().for_each(|rule| self.add_rule(rule));
        let place = self.rules.len();
        self.problems.extend(self.schedule_problems.drain(..).map(|problem| (place, problem)));
        std::mem::take(&mut self.schedules)
    }

    /// The bus that events enter when none is asked for: the rules' only one, else the default.
    pub fn main_bus(&self) -> &str {
        let mut buses = self.rules.iter().map(Rule::bus);
        let first = buses.next().unwrap_or(DEFAULT_BUS);
        if buses.all(|bus| bus == first) { first } else { DEFAULT_BUS }
    }

    /// Compiles the enabled rules of each bus that has any, for matching alone. That needs neither
    /// targets' secrets nor the ARNs that a template leaves open, so their lack is no fault.
    ///
    /// # Errors
    ///
    /// Every unreadable file, bad line, invalid pattern and repeated name, on any bus.
    pub fn compile(mut self, builder: &Builder) -> Result<BTreeMap<String, RuleSet>, Problems> {
        self.problems.retain(|(_, problem)| !matches!(problem.cause, Cause::UnsetVariable(_)));
        self.delivery_problems.clear();
        self.compile_with(builder, |_, _| ())
    }

    /// As [`compile`](Self::compile), and gives each rule a value. `value` is called for disabled
    /// rules too, and may add problems. Each rule's targets are freed after it.
    ///
    /// # Errors
    ///
    /// Those of `compile`, variables that are not set, and what `value` added.
    pub fn compile_with<T>(
        self,
        builder: &Builder,
        mut value: impl FnMut(&Rule, &mut Vec<Problem>) -> T,
    ) -> Result<BTreeMap<String, RuleSet<T>>, Problems> {
        let Self { mut rules, mut problems, delivery_problems, parameters, .. } = self;
        problems.extend(delivery_problems);
        problems.extend(parameters.unknown().map(|name| {
            let cause = Cause::UnknownParameter(name.into());
            (usize::MAX, Problem { origin: Origin::CommandLine, rule: None, target: None, cause })
        }));
        let mut values = Vec::with_capacity(rules.len());
        let mut found = Vec::new();
        // A target that was read in part would draw a second, misleading complaint.
        let is_of_target = |(index, problem): &(usize, Problem)| Some((*index, problem.target?));
        let faulty: BTreeSet<_> = problems.iter().filter_map(is_of_target).collect();
        for (index, rule) in rules.iter_mut().enumerate() {
            values.push(Some(value(rule, &mut found)));
            found.retain(|new| new.target.is_none_or(|target| !faulty.contains(&(index, target))));
            problems.extend(found.drain(..).map(|problem| (index, problem)));
            rule.targets = Vec::new();
        }
        problems.extend(duplicates_across_states(&rules));

        let mut groups = BTreeMap::<(&str, bool), Vec<usize>>::new();
        for (index, rule) in rules.iter().enumerate() {
            groups.entry((rule.bus(), rule.can_match())).or_default().push(index);
        }
        let mut buses = BTreeMap::new();
        for ((bus, enabled), indexes) in groups {
            let triples = indexes.iter().filter_map(|&index| {
                let rule = &rules[index];
                // Its name is checked with the disabled rules', which takes some pattern.
                let pattern = if rule.has_only_schedule() { ALL_EVENTS } else { &rule.pattern };
                Some((&rule.name, pattern, values[index].take()?))
            });
            match builder.compile_with_values(triples) {
                Ok(compiled) if enabled => drop(buses.insert(bus.to_owned(), compiled)),
                Ok(_) => {}
                Err(refused) => problems.extend(refused.errors().iter().map(|error| {
                    let index = indexes[error.index()];
                    match error.kind() {
                        RuleErrorKind::Pattern(cause) => {
                            (index, rules[index].problem(Cause::Pattern(cause.clone())))
                        }
                        RuleErrorKind::DuplicateName { first } => {
                            duplicate(&rules, indexes[*first], index)
                        }
                    }
                })),
            }
        }
        if problems.is_empty() {
            return Ok(buses);
        }
        problems.sort_by_key(|(place, _)| *place);
        Err(Problems(problems.into_iter().map(|(_, problem)| problem).collect()))
    }

    /// Adds a fault that the caller has found, to be reported with the others.
    pub fn note(&mut self, problem: Problem) {
        self.problems.push((self.rules.len(), problem));
    }

    pub(crate) fn note_for_delivery(&mut self, problem: Problem) {
        self.delivery_problems.push((self.rules.len(), problem));
    }

    pub(crate) fn problem_count(&self) -> usize {
        self.problems.len()
    }

    /// Adds what could be read of a schedule, and puts its name in the problems from `first` on.
    pub(crate) fn add_read_schedule(&mut self, name: &str, read: Option<Schedule>, first: usize) {
        self.schedules.extend(read);
        let deferred = self.blame(first, |cause| Cause::InSchedule(name.into(), cause));
        self.schedule_problems.extend(deferred);
    }

    /// The same for a pipe.
    pub(crate) fn add_read_pipe(&mut self, name: &str, read: Option<Pipe>, first: usize) {
        let deferred = self.blame(first, |cause| Cause::InPipe(name.into(), cause));
        self.pipe_problems.extend(deferred);
        read.into_iter().for_each(|pipe| self.push_pipe(pipe));
    }

    /// How many problems of each kind there are, for [`defer_to_schedules`](Self::defer_to_schedules).
    pub(crate) fn mark(&self) -> [usize; 2] {
        [self.problems.len(), self.delivery_problems.len()]
    }

    /// Makes the problems since `mark` count only where schedules run.
    pub(crate) fn defer_to_schedules(&mut self, [first, first_of_delivery]: [usize; 2]) {
        let new =
            self.problems.drain(first..).chain(self.delivery_problems.drain(first_of_delivery..));
        self.schedule_problems.extend(new.map(|(_, problem)| problem));
    }

    /// Wraps the causes of the problems from `first` on, and takes out those of unset variables.
    fn blame(&mut self, first: usize, wrap: impl Fn(Box<Cause>) -> Cause) -> Vec<Problem> {
        let mut deferred = Vec::new();
        for (_, problem) in self.problems.split_off(first) {
            let can_wait = matches!(problem.cause, Cause::UnsetVariable(_));
            let problem = Problem { cause: wrap(problem.cause.into()), ..problem };
            if can_wait { deferred.push(problem) } else { self.note(problem) }
        }
        deferred
    }

    pub(crate) fn parameters(&mut self) -> &mut Parameters {
        &mut self.parameters
    }

    /// A name for a rule that has none: `id`, after the file's path if another file has used it.
    pub(crate) fn label(&mut self, id: &str, path: &Path) -> String {
        if self.labels.insert(id.into()) { id.into() } else { format!("{}:{id}", path.display()) }
    }

    fn note_unreadable(&mut self, path: &Path, error: io::Error) {
        let origin = Origin::File(path.into());
        self.note(Problem { origin, rule: None, target: None, cause: Cause::Unreadable(error) });
    }
}

/// The compiler finds repeated names, but never sees an enabled and a disabled rule together.
fn duplicates_across_states(rules: &[Rule]) -> impl Iterator<Item = (usize, Problem)> {
    let in_state =
        |enabled| rules.iter().enumerate().filter(move |(_, rule)| rule.can_match() == enabled);
    let disabled: HashMap<_, _> =
        in_state(false).map(|(index, rule)| ((rule.bus(), &rule.name), index)).collect();
    in_state(true).filter_map(move |(index, rule)| {
        let other = *disabled.get(&(rule.bus(), &rule.name))?;
        Some(duplicate(rules, index.min(other), index.max(other)))
    })
}

fn duplicate(rules: &[Rule], first: usize, second: usize) -> (usize, Problem) {
    let (rule, first) = (&rules[second], rules[first].origin.clone());
    (second, rule.problem(Cause::DuplicateName { bus: rule.bus().into(), first }))
}
