//! `shiwake explain`, `lint`, `diff`, `test` and `graph`.

mod diff;
mod explain;
mod graph;
mod lint;
mod page;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use shiwake_analysis::Home;
use shiwake_config::{Cause, Config, Origin, Problems, Rule};
use shiwake_runtime::RuleSet;

use crate::args::{AnalysisCommand, ReadingArgs};
use crate::console::Console;
use crate::rules;

pub(crate) fn run(command: &AnalysisCommand, console: &Console) -> Result<()> {
    match command {
        AnalysisCommand::Explain(args) => explain::run(args, console),
        AnalysisCommand::Lint(args) => lint::run(args, console),
        AnalysisCommand::Diff(args) => diff::run(args, console),
        AnalysisCommand::Test(args) => test::run(args, console),
        AnalysisCommand::Graph(args) => graph::run(args, console),
    }
}

impl ReadingArgs {
    fn home(&self) -> Home {
        Home { account: self.deployment.account().into(), region: self.deployment.region().into() }
    }

    /// An argument that starts with `{` and names no file is a pattern. These are named p1, p2, …
    fn read(&self, arguments: &[PathBuf]) -> Config {
        let (patterns, files): (Vec<_>, Vec<_>) = arguments.iter().cloned().partition(|argument| {
            argument.to_string_lossy().trim_start().starts_with('{') && !argument.exists()
        });
        let mut config = rules::read(&files, &self.deployment);
        for (pattern, number) in patterns.iter().zip(1..) {
            let rule = Rule::new(&format!("p{number}"), &pattern.to_string_lossy());
            config.push(Rule { origin: Origin::CommandLine, ..rule });
        }
        config
    }

    /// Reports every bad rule, and fails if there is one.
    fn check(&self, config: Config, console: &Console) -> Result<()> {
        let compiled = config.compile(&RuleSet::builder().dialect(self.dialect.into()));
        let Err(Problems(mut problems)) = compiled else { return Ok(()) };
        // One run reads several sets of rules, and a parameter need not suit them all.
        problems.retain(|problem| !matches!(problem.cause, Cause::UnknownParameter(_)));
        if problems.is_empty() { Ok(()) } else { Err(rules::refuse(Problems(problems), console)) }
    }
}
