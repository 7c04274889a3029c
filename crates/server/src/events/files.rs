//! The buses and rules that come from files.

use std::collections::BTreeSet;

use parking_lot::RwLockWriteGuard;
use shiwake_bus::RuleChange;
use shiwake_config::{Cause, Config, DEFAULT_BUS, Origin, Problem, Problems};
use shiwake_fanout::remote;

use super::buses::{self, Bus};
use super::catalog::{Catalog, Owner};
use super::rules::{self, Rule};
use super::targets::Target;
use crate::{Error, Server};

/// What the files hold, checked and ready. Dropping it changes nothing.
pub(crate) struct Plan<'a> {
    server: &'a Server,
    catalog: RwLockWriteGuard<'a, Catalog>,
    buses: BTreeSet<String>,
    rules: Vec<Rule>,
    changes: Vec<RuleChange>,
}

fn clash(kind: &str, name: &str) -> Cause {
    Cause::Document(format!(
        "the API has made a {kind} named {name:?}; delete that one, or rename this one"
    ))
}

pub(crate) fn plan(server: &Server, files: Config) -> Result<Plan<'_>, Error> {
    let router = &server.router;
    let buses = files.buses().filter(|name| *name != DEFAULT_BUS).map(String::from).collect();
    let catalog = server.events.catalog.write();
    let mut plan = Plan { server, catalog, buses, rules: Vec::new(), changes: Vec::new() };

    let mut clashes = Vec::new();
    for name in &plan.buses {
        // Targets may point at it. A bad name is among the files' own faults.
        drop(router.add_bus(name));
        if plan.catalog.buses.rows.get(name).is_some_and(|bus| bus.owner == Owner::Api) {
            let first = files.rules().iter().find(|rule| rule.bus() == name);
            let origin = first.map_or(Origin::CommandLine, |rule| rule.origin.clone());
            clashes.push(Problem { origin, rule: None, target: None, cause: clash("bus", name) });
        }
    }
    let compiled = files.compile_with(&server.settings.rules, |rule, problems| {
        let same_name = plan.catalog.rules.rows.get(&Rule::key(rule.bus(), &rule.name));
        if same_name.is_some_and(|other| other.owner != Owner::Files) {
            problems.push(rule.problem(clash("rule", &rule.name)));
        }
        let slots = rule.targets.iter().enumerate().filter_map(|(index, target)| {
            router
                .slot(target)
                .map_err(|cause| problems.push(rule.target_problem(index, cause)))
                .ok()
        });
        let route = router.route(rule.bus(), &rule.name, slots.collect());
        let pattern = rule.enabled.then(|| router.check_pattern(&rule.pattern).ok()).flatten();
        plan.changes.push(RuleChange::Put(route, pattern));
        plan.rules.push(describe(rule));
    });
    clashes.extend(compiled.err().into_iter().flat_map(|Problems(problems)| problems));
    if clashes.is_empty() { Ok(plan) } else { Err(Problems(clashes).into()) }
}

/// A target's address and settings may hold secrets, so the API shows only its label.
fn describe(rule: &shiwake_config::Rule) -> Rule {
    let targets =
        rule.targets.iter().map(|target| Target::new(&target.id, &remote::label(&target.to)));
    Rule {
        pattern: (!rule.has_only_schedule()).then(|| rule.pattern.to_string()),
        schedule: rule.schedule.as_deref().map(String::from),
        state: if rule.enabled { rules::ENABLED } else { rules::DISABLED }.into(),
        targets: targets.collect(),
        ..Rule::new(rule.bus(), &rule.name, Owner::Files)
    }
}

impl Plan<'_> {
    pub(crate) fn commit(mut self) -> Result<(), Error> {
        let Self { server, catalog, buses, rules, changes } = &mut self;
        let rows = &mut catalog.rules.rows;
        let old = Vec::from_iter(rows.extract_if(.., |_, rule| rule.owner == Owner::Files));
        rows.extend(rules.drain(..).map(|rule| (Rule::key(&rule.bus, &rule.name), rule)));
        for (_, rule) in old.iter().filter(|(key, _)| !rows.contains_key(key)) {
            changes.push(RuleChange::Remove { bus: (*rule.bus).into(), rule: (*rule.name).into() });
            server.metrics.forget_rule(&rule.bus, &rule.name);
        }
        server.router.apply(changes.drain(..))?;
        for (key, rule) in old.iter().filter(|(_, rule)| rule.schedule.is_some()) {
            if rows.get(key).is_none_or(|new| new.schedule.is_none()) {
                crate::scheduler::set_rule_schedule(server, &rule.name, None)?;
            }
        }
        for rule in
            rows.values().filter(|rule| rule.owner == Owner::Files && rule.schedule.is_some())
        {
            rule.set_schedule(server)?;
        }

        let is_dropped =
            |(name, bus): &(&String, &Bus)| bus.owner != Owner::Api && !buses.contains(*name);
        let dropped = catalog.buses.rows.iter().filter(is_dropped).map(|(name, _)| name.clone());
        for name in Vec::from_iter(dropped) {
            if catalog.has_rules(&name) {
                catalog.buses.rows.entry(name).and_modify(|bus| bus.owner = Owner::Nobody);
            } else {
                catalog.buses.rows.remove(&name);
                buses::stop(server, &name);
            }
        }
        for name in &*buses {
            let bus = catalog.buses.rows.entry(name.clone());
            bus.or_insert_with(|| Bus::new(server, Owner::Files)).owner = Owner::Files;
        }
        let arns = Vec::from_iter(buses.iter().map(|name| buses::arn(server, name)));
        catalog.rebind(server, &arns).map_err(|error| Error::Setting(error.message))
    }
}

impl Drop for Plan<'_> {
    fn drop(&mut self) {
        let unknown = self.buses.iter().filter(|name| !self.catalog.buses.rows.contains_key(*name));
        unknown.for_each(|name| self.server.router.remove_bus(name));
    }
}
