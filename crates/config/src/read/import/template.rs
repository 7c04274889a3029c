//! CloudFormation and SAM templates, which is also what CDK writes.

use super::intrinsics::{Resolver, function_of};
use super::node::{Gap, GapKind, NULL, Node, Outcome, Value};
use super::{Parts, target};
use crate::Cause;
use crate::read::Reader;
use crate::read::object::Object;

pub(super) const BUS: &str = "AWS::Events::EventBus";
const RULE: &str = "AWS::Events::Rule";

/// Those of a rule or of a SAM event that may be left out, so that a slip would pass unseen.
const PROPERTIES: [&str; 7] =
    ["Name", "RuleName", "EventBusName", "State", "Enabled", "Targets", "Target"];

pub(super) fn has_resources(root: &Object<'_>) -> bool {
    fn object(value: &serde_json::value::RawValue) -> Option<Object<'_>> {
        Object::parse(value.get().as_bytes()).ok()
    }
    let is_resource = |value| {
        let kind = object(value).and_then(|resource| resource.get("Type"));
        kind.is_some_and(|kind| kind.get().starts_with('"'))
    };
    let resources = root.get("Resources").and_then(object);
    resources.is_some_and(|all| all.members().any(|(_, _, value)| is_resource(value)))
}

impl Reader<'_> {
    pub(super) fn template(&mut self, root: &Node) {
        let mut resolver = Resolver::new(root, self.config.parameters());
        for (id, resource) in self.needed(root.get("Resources").members()).unwrap_or_default() {
            if id.starts_with("Fn::") {
                self.generated_resources(id, resource);
                continue;
            }
            let Ok(kind) = resource.get("Type").scalar() else {
                self.note_at(
                    resource.line,
                    Cause::Document(format!("resource {id:?} has no Type")),
                );
                continue;
            };
            match kind.trim() {
                RULE => self.template_rule(&mut resolver, id, resource),
                BUS => {
                    if let (Ok(true), Ok(name)) = (resolver.exists(resource), resolver.bus(id)) {
                        self.imported_bus(&name);
                    }
                }
                "AWS::Serverless::Function" | "AWS::Serverless::StateMachine" => {
                    self.sam_events(&mut resolver, id, resource);
                }
                _ => {}
            }
        }
        resolver.finish(self.config.parameters());
    }

    /// A loop that could not hold a rule does no harm.
    fn generated_resources(&mut self, key: &str, body: &Node) {
        let may_hold_rules = |json: String| {
            [RULE, "EventBridgeRule", "CloudWatchEvent"].iter().any(|kind| json.contains(kind))
        };
        if !key.starts_with("Fn::ForEach") || body.to_json(false).map_or(true, may_hold_rules) {
            let message = format!(
                "{key} is not expanded here; give the processed template, as from \
                 `aws cloudformation get-template --template-stage Processed --query TemplateBody`"
            );
            self.note_at(body.line, Cause::Document(message));
        }
    }

    fn template_rule(&mut self, resolver: &mut Resolver<'_>, id: &str, resource: &Node) {
        let Some((properties, bus)) = self.resolved(resolver, id, resource, resource) else {
            return;
        };
        let label = self.config.label(id, self.path);
        let parts = Parts {
            name: name_or(properties.get("Name"), &label),
            label: id,
            pattern: properties.get("EventPattern"),
            schedule: properties.get("ScheduleExpression"),
            bus: bus.as_ref().map(Option::as_deref).map_err(Vec::clone),
            state: properties.get("State"),
            is_enabled: &NULL,
            line: resource.line,
        };
        let read = |target| target::read(target::address(target), target.get("Id"), target);
        let targets = match properties.get("Targets").elements() {
            Ok(targets) => targets.iter().map(read).collect(),
            Err(gaps) => vec![(None, gaps)],
        };
        self.import_rule(parts, targets);
    }

    /// SAM makes a rule of each such event, with the function or state machine as its target.
    fn sam_events(&mut self, resolver: &mut Resolver<'_>, owner: &str, resource: &Node) {
        let events = resource.get("Properties").get("Events");
        let members = match function_of(events) {
            Some((function, _)) => {
                Err(Gap::invalid(events.line, format!("Events cannot be {function}")))
            }
            None => events.members(),
        };
        for (key, event) in self.needed(members).unwrap_or_default() {
            if !matches!(event.get("Type").scalar(), Ok("EventBridgeRule" | "CloudWatchEvent")) {
                continue;
            }
            let id = format!("{owner}{key}");
            let Some((properties, bus)) = self.resolved(resolver, &id, resource, event) else {
                continue;
            };
            let label = self.config.label(&id, self.path);
            let parts = Parts {
                name: name_or(properties.get("RuleName"), &label),
                label: &id,
                pattern: properties.get("Pattern"),
                schedule: &NULL,
                bus: bus.as_ref().map(Option::as_deref).map_err(Vec::clone),
                state: properties.get("State"),
                is_enabled: properties.get("Enabled"),
                line: event.line,
            };
            if let Some(rule) = self.imported_rule(parts) {
                self.add_imported(rule, vec![sam_target(resolver, owner, &id, properties)]);
            }
        }
    }

    /// AWS adds properties, so an unknown one is no fault, unless it misspells one that is read here.
    fn check_spelling(&mut self, id: &str, properties: &Node) {
        for (key, value) in properties.members().unwrap_or_default() {
            let is_near = |known: &&str| {
                let (key, known) = (key.trim().to_lowercase(), known.to_lowercase());
                key.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(&key, &known) <= 1
            };
            if !PROPERTIES.contains(&&**key)
                && let Some(meant) = PROPERTIES.into_iter().find(is_near)
            {
                self.rule = Some(id.into());
                let message = format!("unknown key {key:?}; did you mean {meant:?}?");
                self.note_at(value.line, Cause::Document(message));
                self.rule = None;
            }
        }
    }

    /// The properties of `holder` and the bus that they name, unless a condition leaves `resource` out.
    fn resolved(
        &mut self,
        resolver: &mut Resolver<'_>,
        id: &str,
        resource: &Node,
        holder: &Node,
    ) -> Option<(Node, Outcome<Option<Box<str>>>)> {
        let written = holder.get("Properties");
        self.check_spelling(id, written);
        let properties = resolver.resolve(written);
        let mut exists = None;
        self.one_rule(
            [properties.get("EventPattern"), properties.get("ScheduleExpression")],
            |reader| {
                reader.rule = Some(id.into());
                exists = reader.needed(resolver.exists(resource));
                reader.rule = None;
            },
        );
        let bus = match resolver.bus_resource(written.get("EventBusName")) {
            Some(bus) => resolver.bus(bus).map(Some),
            None => properties.get("EventBusName").text().map(|name| name.map(Box::from)),
        };
        exists?.then_some((properties, bus))
    }
}

/// A name that is absent, or made at deployment, gives way to `label`.
pub(super) fn name_or<'n>(name: &'n Node, label: &'n str) -> Outcome<&'n str> {
    match name.text() {
        Err(gaps) if gaps.iter().any(|gap| matches!(gap.kind, GapKind::Deployed(_))) => Ok(label),
        name => Ok(name?.unwrap_or(label)),
    }
}

fn sam_target(
    resolver: &mut Resolver<'_>,
    owner: &str,
    rule: &str,
    mut properties: Node,
) -> target::Imported {
    let line = properties.line;
    // With a type and no ARN, SAM makes the queue.
    let queue = properties.get("DeadLetterConfig");
    if !queue.get("Type").is_null() && queue.get("Arn").is_null() {
        let made = format!("{rule}Queue");
        let arn = match name_or(queue.get("QueueLogicalId"), &made) {
            Ok(queue) => resolver.deployed(line, &format!("{queue}.Arn")),
            Err(gaps) => return (None, gaps),
        };
        let queue = Node { line, value: Value::Map(vec![("Arn".into(), arn)]) };
        if let Value::Map(members) = &mut properties.value {
            members.insert(0, ("DeadLetterConfig".into(), queue));
        }
    }
    let arn = resolver.deployed(line, &format!("{owner}.Arn"));
    target::read(arn.scalar(), properties.get("Target").get("Id"), &properties)
}
