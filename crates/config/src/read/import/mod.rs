//! Rules as other tools write them: templates, Terraform's JSON, and the AWS CLI's output.
//!
//! Each form is read into a tree of [`Node`]s in which what cannot be known is marked, not refused.
//! Such a gap becomes a problem only when a rule needs that value.

mod aws_cli;
mod intrinsics;
mod node;
mod target;
mod template;
mod terraform;

use std::sync::Arc;

use super::Reader;
use super::object::Object;
use crate::{BusKind, Cause, DEFAULT_BUS, Origin, Problem, Rule, bus_name};
use node::{Gap, Node, Outcome, all};

/// A form that is not ours.
#[derive(Clone, Copy)]
pub(super) enum Foreign {
    Template,
    Terraform,
    RuleList,
    DescribedRule,
}

impl Foreign {
    /// Each test is one that no valid pattern and no document of ours passes.
    pub(super) fn of(root: &Object<'_>) -> Option<Self> {
        let has = |key, start| root.get(key).is_some_and(|value| value.get().starts_with(start));
        if has("AWSTemplateFormatVersion", "\"") || template::has_resources(root) {
            Some(Self::Template)
        } else if has("terraform_version", "\"") || has("format_version", "\"") {
            Some(Self::Terraform)
        } else if aws_cli::is_list(root) {
            Some(Self::RuleList)
        } else {
            has("Name", "\"").then_some(Self::DescribedRule)
        }
    }
}

/// The parts of a rule that every form has. A part that is absent is null.
struct Parts<'n> {
    name: Outcome<&'n str>,
    /// What to call it if its name is not known.
    label: &'n str,
    pattern: &'n Node,
    schedule: &'n Node,
    bus: Outcome<Option<&'n str>>,
    state: &'n Node,
    /// The older way to say `state`.
    is_enabled: &'n Node,
    line: u64,
}

impl Reader<'_> {
    pub(super) fn import(&mut self, form: Foreign, root: &Object<'_>) {
        let root = self.tree(root);
        match form {
            Foreign::Template => self.template(&root),
            Foreign::Terraform => self.terraform(root),
            Foreign::RuleList => self.rule_list(&root),
            Foreign::DescribedRule => self.described_rule(&root),
        }
    }

    /// Runs `read` on one rule. If that has only a schedule, its problems count only where schedules run.
    fn one_rule(&mut self, [pattern, schedule]: [&Node; 2], read: impl FnOnce(&mut Self)) {
        let mark = self.config.mark();
        read(self);
        if pattern.is_null() && has_schedule(schedule) {
            self.config.defer_to_schedules(mark);
        }
    }

    fn import_rule(&mut self, parts: Parts<'_>, targets: Vec<target::Imported>) {
        self.one_rule([parts.pattern, parts.schedule], |reader| {
            if let Some(rule) = reader.imported_rule(parts) {
                reader.add_imported(rule, targets);
            }
        });
    }

    /// `None` for a rule that has a problem.
    fn imported_rule(&mut self, parts: Parts<'_>) -> Option<Rule> {
        self.rule = Some(parts.name.as_ref().map_or(parts.label, |name| name).into());
        let pattern = match parts.pattern.is_null() {
            true if has_schedule(parts.schedule) => Ok(String::new()),
            true => Err(Gap::invalid(parts.line, "it has neither an event pattern nor a schedule")),
            false => parts.pattern.json(),
        };
        let enabled = is_enabled(parts.state, parts.is_enabled);
        let Parts { name, bus, .. } = parts;
        let gaps = [
            name.as_ref().err(),
            pattern.as_ref().err(),
            bus.as_ref().err(),
            enabled.as_ref().err(),
        ];
        self.needed(all(gaps.into_iter().flatten().cloned().map(Err::<(), _>)));
        let mark = self.config.mark();
        let schedule = self.needed(parts.schedule.text()).flatten();
        self.config.defer_to_schedules(mark);
        self.rule = None;
        Some(Rule {
            name: name.ok()?.into(),
            pattern: pattern.ok().filter(|text| !text.is_empty() || schedule.is_some())?.into(),
            schedule: schedule.map(Box::from),
            bus: bus.ok()?.map(bus_name).filter(|&bus| bus != DEFAULT_BUS).map(Box::from),
            enabled: enabled.ok()?,
            targets: Vec::new(),
            origin: Origin::Line(
                Arc::clone(self.path),
                if parts.pattern.is_null() { parts.line } else { parts.pattern.line },
            ),
        })
    }

    /// Adds a rule. Its targets are needed only to deliver.
    fn add_imported(&mut self, mut rule: Rule, targets: Vec<target::Imported>) {
        let count = targets.len();
        for (index, (target, gaps)) in targets.into_iter().enumerate() {
            rule.targets.extend(target);
            self.note_for_delivery(gaps, Some(&rule.name), Some(index));
        }
        // Later messages would misnumber the others.
        if rule.targets.len() < count {
            rule.targets.clear();
        }
        self.config.push(rule);
    }

    /// A name that no bus can have is reported with the rules that use it.
    fn imported_bus(&mut self, name: &str) {
        if BusKind::of(name).is_some() {
            self.config.add_bus(name);
        }
    }

    fn needed<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        let gaps = match outcome {
            Ok(value) => return Some(value),
            Err(gaps) => gaps,
        };
        for gap in gaps {
            self.note_at(gap.line, gap.into());
        }
        None
    }

    fn note_for_delivery(&mut self, gaps: Vec<Gap>, rule: Option<&str>, target: Option<usize>) {
        for gap in gaps {
            let origin = Origin::Line(Arc::clone(self.path), gap.line);
            let (rule, cause) = (rule.map(Box::from), Cause::from(gap));
            self.config.note_for_delivery(Problem { origin, rule, target, cause });
        }
    }
}

fn has_schedule(schedule: &Node) -> bool {
    !matches!(schedule.text(), Ok(None))
}

fn is_enabled(state: &Node, is_enabled: &Node) -> Outcome<bool> {
    match (state.text()?, is_enabled.text()?) {
        (Some("DISABLED"), _) | (None, Some("false")) => Ok(false),
        (Some("ENABLED" | "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"), _) => Ok(true),
        (None, Some("true") | None) => Ok(true),
        (Some(_), _) => Err(state.must_be("ENABLED or DISABLED")),
        (None, Some(_)) => Err(is_enabled.must_be("true or false")),
    }
}
