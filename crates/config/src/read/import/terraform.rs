//! What `terraform show -json` and `tofu show -json` print, for a state or a plan.

use std::collections::HashMap;

use super::node::{Gap, NULL, Node, Outcome, Value};
use super::{Parts, target};
use crate::read::Reader;
use crate::{Cause, DEFAULT_BUS, bus_name};

struct Resource {
    kind: Box<str>,
    address: Box<str>,
    values: Node,
}

const BUS: &str = "aws_cloudwatch_event_bus";
const RULE: &str = "aws_cloudwatch_event_rule";
const TARGET: &str = "aws_cloudwatch_event_target";

impl Reader<'_> {
    pub(super) fn terraform(&mut self, root: Node) {
        let is_state_file = !root.get("lineage").is_null();
        if is_state_file || !matches!(root.get("errored").text(), Ok(None | Some("false"))) {
            let message = match is_state_file {
                true => {
                    "this is Terraform's own state file; give the output of `terraform show -json`"
                }
                false => "this plan failed, so it may lack rules",
            };
            return self.note_at(root.line, Cause::Document(message.into()));
        }
        let resources = self.resources(&root);
        let of_kind = |kind| resources.iter().filter(move |resource| &*resource.kind == kind);

        for bus in of_kind(BUS) {
            if let Ok(Some(name)) = bus.values.get("name").text() {
                self.imported_bus(name);
            }
        }
        let mut targets = HashMap::<_, Vec<_>>::new();
        for resource in of_kind(TARGET) {
            match rule_of(&resource.values) {
                Ok(rule) => targets.entry(rule).or_default().push(resource),
                Err(gaps) => self.note_for_delivery(gaps, None, None),
            }
        }
        for Resource { address, values, .. } in of_kind(RULE) {
            // A plan does not know a name that Terraform makes up.
            let name = values.get("name").text().ok().flatten().unwrap_or(address);
            let bus = values.get("event_bus_name").text();
            let key = (bus.clone().ok().flatten().map_or(DEFAULT_BUS, bus_name), name);
            let own = targets.remove(&key).unwrap_or_default();
            let pattern = values.get("event_pattern");
            let parts = Parts {
                name: Ok(name),
                label: address,
                pattern: if pattern.text() == Ok(None) { &NULL } else { pattern },
                schedule: values.get("schedule_expression"),
                bus,
                state: values.get("state"),
                is_enabled: values.get("is_enabled"),
                line: values.line,
            };
            self.import_rule(parts, own.into_iter().map(read_target).collect());
        }
        let mut strays: Vec<_> = targets.into_iter().collect();
        strays.sort_by_key(|(key, _)| *key);
        for ((bus, rule), own) in strays {
            let Resource { address, values, .. } = own[0];
            let message =
                format!("{address} is for rule {rule:?} of bus {bus:?}, which is not here");
            self.note_for_delivery(Gap::invalid(values.line, message), None, None);
        }
    }

    /// The buses, rules and targets of all modules, in the order of the file.
    fn resources(&mut self, root: &Node) -> Vec<Resource> {
        let changes = root.get("resource_changes").elements().unwrap_or_default().iter();
        // An instance that is being replaced may be listed again, as deposed.
        let unknowns: HashMap<_, _> = changes
            .filter(|change| change.get("deposed").is_null())
            .filter_map(|change| {
                Some((
                    change.get("address").scalar().ok()?,
                    change.get("change").get("after_unknown"),
                ))
            })
            .collect();
        let values = [root.get("planned_values"), root.get("values")];
        let mut modules: Vec<_> = values.map(|values| values.get("root_module")).into();
        let mut resources = Vec::new();
        while let Some(module) = modules.pop() {
            let children = self.needed(module.get("child_modules").elements()).unwrap_or_default();
            modules.extend(children.iter().rev());
            for resource in self.needed(module.get("resources").elements()).unwrap_or_default() {
                let text = |key| resource.get(key).scalar().unwrap_or_default();
                let (kind, address) = (text("type"), text("address"));
                if text("mode") == "managed"
                    && [BUS, RULE, TARGET].contains(&kind)
                    && resource.get("deposed_key").is_null()
                {
                    let mut values = resource.get("values").clone();
                    self.fill(&mut values, unknowns.get(address).unwrap_or(&&NULL), address);
                    resources.push(Resource { kind: kind.into(), address: address.into(), values });
                }
            }
        }
        resources
    }

    /// A plan leaves out what is known only after it is applied, and marks it `true` in a tree of the
    /// same shape. Each such value becomes the parameter of its `name`, or a gap.
    fn fill(&mut self, node: &mut Node, unknown: &Node, name: &str) {
        match (&mut node.value, &unknown.value) {
            (value, Value::Literal(mark)) if &**mark == "true" => {
                *value = match self.config.parameters().look_up(name) {
                    Some(given) => Value::Text(given),
                    None => Value::Unknown(Gap::deployed(node.line, name)),
                };
            }
            (Value::List(elements), Value::List(marks)) => {
                elements.iter_mut().zip(marks).for_each(|(node, mark)| self.fill(node, mark, name));
            }
            (Value::Map(members), Value::Map(marks)) => {
                for (key, mark) in marks {
                    let found = members.iter().position(|(name, _)| name == key);
                    let absent = Node { line: node.line, value: Value::Null };
                    let mut member = found.map_or(absent, |at| members.swap_remove(at).1);
                    self.fill(&mut member, mark, &format!("{name}.{key}"));
                    if found.is_some() || !member.is_null() {
                        members.push((key.clone(), member));
                    }
                }
            }
            _ => {}
        }
    }
}

/// The bus and the name of a target's rule.
fn rule_of(target: &Node) -> Outcome<(&str, &str)> {
    let bus = target.get("event_bus_name").text()?.map_or(DEFAULT_BUS, bus_name);
    Ok((bus, target.get("rule").text()?.unwrap_or_default()))
}

fn read_target(Resource { values, .. }: &Resource) -> target::Imported {
    target::read(target::address(values), values.get("target_id"), values)
}
