//! From the rule flags to the compiled rules of one bus.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use shiwake_config::{Config, Origin, Problems, Rule};
use shiwake_runtime::{Builder, Dialect, RuleSet};

use crate::args::{self, DeploymentArgs, RuleArgs};
use crate::console::Console;

/// The rules of files, folders and globs.
pub(crate) fn read(files: &[PathBuf], deployment: &DeploymentArgs) -> Config {
    let mut config = Config::default();
    deployment.parameters().for_each(|(name, value)| config.set_parameter(name, value));
    files.iter().for_each(|file| config.load(file));
    config
}

/// All rules, and the bus that events enter.
pub(crate) fn load(args: &RuleArgs) -> (Config, String) {
    let mut config = read(&args.files, &args.deployment);
    let bus = args.bus.as_deref().unwrap_or_else(|| config.main_bus()).to_owned();
    for (pattern, number) in args.patterns.iter().zip(1..) {
        let rule = Rule::new(&format!("p{number}"), pattern).on_bus(&bus);
        config.push(Rule { origin: Origin::CommandLine, ..rule });
    }
    (config, bus)
}

pub(crate) fn with_dialect(args: &RuleArgs, builder: Builder) -> Builder {
    builder.dialect(args.dialect.into())
}

impl From<args::Dialect> for Dialect {
    fn from(dialect: args::Dialect) -> Self {
        match dialect {
            args::Dialect::Aws => Dialect::Aws,
            args::Dialect::Extended => Dialect::Extended,
        }
    }
}

/// Reports every bad rule, and fails if there is one.
pub(crate) fn compile_bus(
    config: Config,
    bus: &str,
    builder: &Builder,
    console: &Console,
) -> Result<RuleSet> {
    let mut buses = config.compile(builder).map_err(|problems| refuse(problems, console))?;
    match buses.remove(bus) {
        Some(rules) => Ok(rules),
        None if buses.is_empty() => bail!("the rules files hold no enabled rule"),
        None => bail!("no enabled rule is on bus {bus:?}; give --bus one of {:?}", buses.keys()),
    }
}

/// Reports each problem, and returns the error that ends the command.
pub(crate) fn refuse(Problems(problems): Problems, console: &Console) -> anyhow::Error {
    console.fail(&problems);
    let plural = if problems.len() == 1 { "" } else { "s" };
    anyhow!("{} problem{plural} in the rules; nothing was run", problems.len())
}
