//! Reading one rule.

use std::sync::Arc;

use super::Reader;
use super::import::Foreign;
use super::object::Object;
use crate::{ALL_EVENTS, Cause, Origin, Rule};

const KEYS: &[&str] =
    &["name", "pattern", "all_events", "schedule", "bus", "enabled", "description", "targets"];

impl Reader<'_> {
    /// Adds the rule if there is enough of one to check further. `buses` are those that it may
    /// name, sorted, if its document lists them.
    pub(super) fn rule(&mut self, object: Object<'_>, buses: Option<&[String]>) {
        if object.get("name").is_none()
            && (object.get("EventPattern").is_some() || object.get("ScheduleExpression").is_some())
            && let Some(form) = Foreign::of(&object)
        {
            return self.import(form, &object);
        }
        self.rule = self.required(&object, "name").and_then(|name| self.text("name", name));
        self.check_keys(&object, KEYS);
        let pattern = self.pattern(&object);
        let schedule = object.get("schedule").and_then(|text| self.text("schedule", text));
        let enabled = self.flag(&object, "enabled").unwrap_or(true);
        let bus = object.get("bus").and_then(|value| {
            let name = self.text("bus", value)?;
            if let Some(known) = buses
                && known.binary_search_by(|known| known.as_str().cmp(&name)).is_err()
            {
                self.note(value, Cause::UnknownBus { name: name.clone(), known: known.into() });
            }
            Some(name)
        });
        let targets =
            object.get("targets").map(|targets| self.targets(targets)).unwrap_or_default();

        let origin = Origin::Line(Arc::clone(self.path), self.line_of(object.text));
        if let Some((name, pattern)) = self.rule.take().zip(pattern) {
            self.config.push(Rule { name, pattern, schedule, bus, enabled, targets, origin });
        }
    }

    fn pattern(&mut self, rule: &Object<'_>) -> Option<Box<str>> {
        if self.flag(rule, "all_events") == Some(true) {
            if let Some(pattern) = rule.get("pattern") {
                self.note(pattern, Cause::Conflict("pattern", "all_events"));
            }
            return Some(ALL_EVENTS.into());
        }
        if let (None, Some(schedule)) = (rule.get("pattern"), rule.get("schedule")) {
            return schedule.get().starts_with('"').then(Box::default);
        }
        let pattern = self.required(rule, "pattern")?;
        self.json_text("pattern", pattern)
    }
}
