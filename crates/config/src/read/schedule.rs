//! Reading a document's schedules.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::Reader;
use super::object::Object;
use crate::{DEFAULT_GROUP, Origin, Schedule};

const KEYS: &[&str] = &[
    "name",
    "group",
    "description",
    "expression",
    "timezone",
    "start",
    "end",
    "window_minutes",
    "enabled",
    "target",
    "event",
];

impl Reader<'_> {
    pub(super) fn schedules(&mut self, schedules: Option<&RawValue>) {
        for schedule in schedules.map(|all| self.list("schedules", all)).unwrap_or_default() {
            let Some(object) = self.object("schedules", schedule) else { continue };
            let name = self.required(&object, "name").and_then(|name| self.text("name", name));
            let problems_before = self.config.problem_count();
            let schedule = self.schedule(name.as_deref(), &object);
            if let Some(name) = name {
                self.config.add_read_schedule(&name, schedule, problems_before);
            }
        }
    }

    fn schedule(&mut self, name: Option<&str>, object: &Object<'_>) -> Option<Schedule> {
        self.check_keys(object, KEYS);
        let [group, timezone, start, end] = ["group", "timezone", "start", "end"]
            .map(|key| object.get(key).and_then(|value| self.text(key, value)));
        let expression =
            self.required(object, "expression").and_then(|text| self.text("expression", text));
        let window_minutes = object
            .get("window_minutes")
            .and_then(|minutes| self.value("window_minutes", "from 1 to 1440", minutes));
        let enabled = self.flag(object, "enabled").unwrap_or(true);
        let event = self.section(object, "event");
        let target = self.required(object, "target")?;
        let target = self.member_object("target", target).and_then(|target| self.target(&target));
        Some(Schedule {
            name: name?.into(),
            group: group.unwrap_or_else(|| DEFAULT_GROUP.into()),
            expression: expression?,
            timezone,
            start,
            end,
            window_minutes,
            enabled,
            target: target?,
            event,
            origin: Origin::Line(Arc::clone(self.path), self.line_of(object.text)),
        })
    }
}
