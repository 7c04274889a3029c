//! Targets that `route` would refuse. Nothing is connected to.

use std::collections::BTreeSet;

use shiwake_config::{Cause, Problem, Rule, Target};
use shiwake_fanout::remote::{self, Address, Remotes, SettingsError};

use crate::Home;

/// Starts the message about an ARN that AWS may well take.
pub(super) const ONLY_ON_AWS: &str = "shiwake cannot deliver there";

pub(super) fn check(
    rule: &Rule,
    buses: &BTreeSet<String>,
    home: &Home,
    problems: &mut Vec<Problem>,
) {
    for (index, target) in rule.targets.iter().enumerate() {
        let cause = match (check_settings(target), home.bus(&target.to)) {
            (Err(error), _) if error.key() == "to" && target.to.starts_with("arn:") => {
                Cause::Target(format!("{ONLY_ON_AWS}: {error}"))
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
    let (to, options) = (&*target.to, target.options());
    remote::compile(to, options)?;
    options.dead_letter_queue.as_deref().map(remote::check_dead_letter_queue).transpose()?;
    let is_local = to == "stdout:" || to.starts_with("file:") || to.starts_with("app:");
    match Address::parse(to)? {
        // This only gives the refusal of an address of no known kind.
        Address::Other if !is_local => Remotes::default().connect(to, options).map(drop),
        _ => Ok(()),
    }
}
