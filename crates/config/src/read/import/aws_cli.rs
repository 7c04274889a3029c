//! What `aws events list-rules` and `describe-rule` print. Neither has targets.

use serde_json::value::RawValue;

use super::Parts;
use super::node::{Gap, NULL, Node};
use crate::Cause;
use crate::read::Reader;
use crate::read::object::Object;

pub(super) fn is_list(root: &Object<'_>) -> bool {
    let rules = root.get("Rules").map(|rules| serde_json::from_str::<Vec<&RawValue>>(rules.get()));
    let is_rule = |rule: &&RawValue| {
        Object::parse(rule.get().as_bytes()).is_ok_and(|rule| rule.get("Name").is_some())
    };
    matches!(rules, Some(Ok(rules)) if rules.first().is_none_or(is_rule))
}

impl Reader<'_> {
    pub(super) fn rule_list(&mut self, root: &Node) {
        let token = root.get("NextToken");
        if !token.is_null() {
            let message = "this is only one page of the rules; list them without --max-items or \
                           --no-paginate, or delete NextToken to use just these";
            self.note_at(token.line, Cause::Document(message.into()));
        }
        for rule in self.needed(root.get("Rules").elements()).unwrap_or_default() {
            self.described_rule(rule);
        }
    }

    pub(super) fn described_rule(&mut self, rule: &Node) {
        let no_name = || Gap::invalid(rule.line, "the key \"Name\" is missing");
        let parts = Parts {
            name: rule.get("Name").text().and_then(|name| name.ok_or_else(no_name)),
            label: "",
            pattern: rule.get("EventPattern"),
            schedule: rule.get("ScheduleExpression"),
            bus: rule.get("EventBusName").text(),
            state: rule.get("State"),
            is_enabled: &NULL,
            line: rule.line,
        };
        self.import_rule(parts, Vec::new());
    }
}
