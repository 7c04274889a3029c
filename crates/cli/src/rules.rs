//! From the rule flags to the compiled rules of one bus.

use anyhow::{Result, anyhow, bail};
use shiwake_config::{Config, Origin, Problems, Rule};
use shiwake_runtime::{Builder, Dialect, RuleSet};

use crate::args::{self, RuleArgs};
use crate::console::Console;

/// Reports every bad rule, and fails if there is one.
pub(crate) fn compile(args: &RuleArgs, builder: Builder, console: &Console) -> Result<RuleSet> {
    let (config, bus) = load(args);
    compile_bus(config, &bus, &with_dialect(args, builder), console)
}

/// All rules, and the bus that events enter.
pub(crate) fn load(args: &RuleArgs) -> (Config, String) {
    let mut config = Config::default();
    for file in &args.files {
        config.load(file);
    }
    let bus = args.bus.as_deref().unwrap_or_else(|| config.main_bus()).to_owned();
    for (pattern, number) in args.patterns.iter().zip(1..) {
        let rule = Rule::new(&format!("p{number}"), pattern).on_bus(&bus);
        config.push(Rule { origin: Origin::CommandLine, ..rule });
    }
    (config, bus)
}

pub(crate) fn with_dialect(args: &RuleArgs, builder: Builder) -> Builder {
    builder.dialect(match args.dialect {
        args::Dialect::Aws => Dialect::Aws,
    })
}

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
