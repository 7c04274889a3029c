//! Targets that `route` would refuse. Nothing is connected to.

use std::collections::BTreeSet;

use shiwake_config::{Cause, Problem, Rule, Target};
use shiwake_fanout::remote::{self, SettingsError};

use crate::Home;

pub(super) fn check(
    rule: &Rule,
    buses: &BTreeSet<String>,
    home: &Home,
    problems: &mut Vec<Problem>,
) {
    for (index, target) in rule.targets.iter().enumerate() {
        let cause = match (check_settings(target), home.bus(&target.to)) {
            (Err(error), _) if error.key() == "to" && target.to.starts_with("arn:") => {
                Cause::OnlyOnAws(error.to_string())
            }
            (Err(error), _) => Cause::Target(error.to_string()),
            (_, Some(bus)) if !buses.contains(bus) => {
                Cause::UnknownBus { name: bus.into(), known: buses.iter().cloned().collect() }
            }
            _ => continue,
        };
        problems.push(rule.target_problem(index, cause));
    }
}

fn check_settings(target: &Target) -> Result<(), SettingsError> {
    let options = target.options();
    remote::compile(&target.to, options)?;
    options.dead_letter_queue.as_deref().map_or(Ok(()), remote::check_dead_letter_queue)
}
