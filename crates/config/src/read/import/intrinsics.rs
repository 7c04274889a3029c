//! CloudFormation's parameters, conditions and intrinsic functions.

use std::collections::HashMap;

use super::node::{Gap, GapKind, NULL, Node, Outcome, Value, all};
use super::template::{BUS, name_or};
use crate::parameters::Parameters;

// References can go in a circle, or double a text at each step.
const MOST_LEVELS: usize = 200;
const MOST_BYTES: usize = 64 << 20;

pub(super) struct Resolver<'t> {
    /// The template's sections, by name.
    parameters: HashMap<&'t str, &'t Node>,
    resources: HashMap<&'t str, &'t Node>,
    conditions: HashMap<&'t str, &'t Node>,
    mappings: &'t Node,
    given: Parameters,
    level: usize,
    /// The size of all that has been made so far.
    bytes: usize,
}

/// The name and the argument of a function call.
pub(super) fn function_of(node: &Node) -> Option<(&str, &Node)> {
    match node.members().ok()? {
        // In a pattern, `Ref` with a list or an object is a field.
        [(name, argument)] if &**name == "Ref" => (argument.scalar().is_ok()
            || function_of(argument).is_some())
        .then_some((name, argument)),
        [(name, argument)] if name.starts_with("Fn::") => Some((name, argument)),
        _ => None,
    }
}

impl<'t> Resolver<'t> {
    pub(super) fn new(template: &'t Node, given: &mut Parameters) -> Self {
        let section = |key| {
            let members = template.get(key).members().unwrap_or_default();
            members.iter().map(|(name, node)| (&**name, node)).collect::<HashMap<_, _>>()
        };
        let (parameters, resources) = (section("Parameters"), section("Resources"));
        given.accept(|name| {
            let resource = name.split_once('.').map_or(name, |(resource, _)| resource);
            parameters.contains_key(name) || resources.contains_key(resource)
        });
        Self {
            parameters,
            resources,
            conditions: section("Conditions"),
            mappings: template.get("Mappings"),
            given: std::mem::take(given),
            level: 0,
            bytes: 0,
        }
    }

    /// Gives the parameters back, with a note of those that were used.
    pub(super) fn finish(self, given: &mut Parameters) {
        *given = self.given;
    }

    /// `node` with each function replaced by its value, or by why it has none.
    pub(super) fn resolve(&mut self, node: &Node) -> Node {
        let value = self.nested(node.line, |this| match (function_of(node), &node.value) {
            (Some((name, argument)), _) => this.call(name, argument),
            (_, Value::List(elements)) => {
                let resolved = elements.iter().map(|element| this.resolve(element));
                Ok(Value::List(
                    resolved.filter(|node| !matches!(node.value, Value::Absent)).collect(),
                ))
            }
            (_, Value::Map(members)) => this.resolve_members(members),
            (_, Value::Text(text)) => this.text(node.line, text),
            (_, other) => Ok(other.clone()),
        });
        Node { line: node.line, value: value.unwrap_or_else(Value::Unknown) }
    }

    /// Whether the condition of a resource holds.
    pub(super) fn exists(&mut self, resource: &Node) -> Outcome<bool> {
        let condition = resource.get("Condition");
        if condition.is_null() { Ok(true) } else { self.condition(condition) }
    }

    /// The id of the template's own bus that `node` refers to.
    pub(super) fn bus_resource<'n>(&self, node: &'n Node) -> Option<&'n str> {
        let ("Ref" | "Fn::GetAtt", argument) = function_of(node)? else { return None };
        let name = argument.elements().map_or(Some(argument), <[Node]>::first)?.scalar().ok()?;
        name.split('.').next().filter(|id| self.is_bus(id))
    }

    /// The name of the template's own bus, or its id if the name is made at deployment.
    pub(super) fn bus(&mut self, id: &str) -> Outcome<Box<str>> {
        let name = self.reference(0, id).unwrap_or_else(Value::Unknown);
        name_or(&Node { line: 0, value: name }, id).map(Box::from)
    }

    /// A value that only deployment gives, unless it is a parameter.
    pub(super) fn deployed(&mut self, line: u64, name: &str) -> Node {
        Node { line, value: self.given_or_gap(line, name).unwrap_or_else(Value::Unknown) }
    }

    fn is_bus(&self, id: &str) -> bool {
        self.resources.get(id).is_some_and(|resource| resource.get("Type").scalar() == Ok(BUS))
    }

    fn nested<T>(&mut self, line: u64, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.bytes += size_of::<Node>();
        if self.level >= MOST_LEVELS || self.bytes > MOST_BYTES {
            return Err(Gap::invalid(line, "this refers to itself, or expands past 64 MiB"));
        }
        self.level += 1;
        let outcome = work(self);
        self.level -= 1;
        outcome
    }

    fn resolve_members(&mut self, members: &[(Box<str>, Node)]) -> Outcome<Value> {
        let mut resolved = Vec::new();
        for (key, member) in members {
            if key.starts_with("Fn::") {
                return Err(Gap::invalid(member.line, format!("{key} is not expanded here")));
            }
            let member = self.resolve(member);
            if !matches!(member.value, Value::Absent) {
                resolved.push((key.clone(), member));
            }
        }
        Ok(Value::Map(resolved))
    }

    /// Fills in dynamic references, such as `{{resolve:ssm:name}}`.
    fn text(&mut self, line: u64, mut rest: &str) -> Outcome<Value> {
        self.bytes += rest.len();
        let mut text = String::new();
        while let Some(start) = rest.find("{{resolve:")
            && let Some(len) = rest[start..].find("}}")
        {
            let (name, after) = rest[start..].split_at(len + 2);
            text += &rest[..start];
            text += self.deployed(line, name).scalar()?;
            rest = after;
        }
        Ok(Value::Text((text + rest).into()))
    }

    fn call(&mut self, function: &str, argument: &Node) -> Outcome<Value> {
        let line = argument.line;
        let misused = |arguments| Gap::invalid(line, format!("{function} takes {arguments}"));
        // These two must not resolve all of their arguments.
        match (function, argument.elements().unwrap_or(std::slice::from_ref(argument))) {
            ("Fn::If", [condition, yes, no]) => {
                let branch = if self.condition(condition)? { yes } else { no };
                return Ok(self.resolve(branch).value);
            }
            ("Fn::If", _) => return Err(misused("a condition and two values")),
            ("Fn::Sub", [text]) => return self.substitute(text, &NULL),
            ("Fn::Sub", [text, variables]) => return self.substitute(text, variables),
            ("Fn::Sub", _) => return Err(misused("a string, and perhaps its variables")),
            ("Fn::Join", [separator, Node { value: Value::List(parts), .. }]) => {
                // A dynamic reference may be split among the parts.
                let parts: Vec<_> = parts.iter().map(|part| self.resolve_call(part)).collect();
                return self.join(separator, &parts);
            }
            _ => {}
        }
        let argument = self.resolve(argument);
        let arguments = argument.elements().unwrap_or(std::slice::from_ref(&argument));
        match (function, arguments) {
            ("Ref", [name]) => self.reference(line, name.scalar()?),
            ("Fn::GetAtt", [_] | [_, _]) => {
                self.reference(line, &all(arguments.iter().map(Node::scalar))?.join("."))
            }
            ("Fn::ImportValue", [name]) => self.given_or_gap(line, name.scalar()?),
            ("Fn::Join", [separator, parts]) => self.join(separator, parts.elements()?),
            ("Fn::Join", _) => Err(misused("a separator and a list")),
            ("Fn::Split", [separator, text]) => {
                Ok(self.list(line, text.scalar()?.split(separator.scalar()?)))
            }
            ("Fn::Select", [index, list]) => {
                let (index, list) = (index.scalar()?.parse::<usize>().ok(), list.elements()?);
                let found = index.and_then(|index| list.get(index));
                Ok(found.ok_or_else(|| misused("an index that is in its list"))?.value.clone())
            }
            ("Fn::FindInMap", [_, _, _, options @ ..]) => {
                let keys = all(arguments[..3].iter().map(Node::scalar))?;
                let found = keys.iter().fold(self.mappings, |node, key| node.get(key));
                let default = options.first().map_or(&NULL, |options| options.get("DefaultValue"));
                match [found, default].into_iter().find(|node| !node.is_null()) {
                    Some(node) => Ok(self.resolve(node).value),
                    None => Err(Gap::invalid(line, format!("Mappings has no {}", keys.join(".")))),
                }
            }
            ("Fn::ToJsonString", _) => self.text(line, &argument.to_json(false)?),
            _ => Err(Gap::invalid(line, format!("this use of {function} is not supported"))),
        }
    }

    /// As `resolve`, but plain text stays as it is.
    fn resolve_call(&mut self, node: &Node) -> Node {
        if matches!(node.value, Value::Text(_)) { node.clone() } else { self.resolve(node) }
    }

    fn join(&mut self, separator: &Node, parts: &[Node]) -> Outcome<Value> {
        let (line, separator) = (separator.line, separator.scalar()?);
        let parts = parts.iter().filter(|part| !matches!(part.value, Value::Absent));
        let parts = all(parts.map(Node::scalar))?;
        self.bytes += separator.len().saturating_mul(parts.len());
        self.nested(line, |this| this.text(line, &parts.join(separator)))
    }

    fn list<'p>(&mut self, line: u64, parts: impl Iterator<Item = &'p str>) -> Value {
        let part = |part: &str| {
            self.bytes += size_of::<Node>() + part.len();
            Node { line, value: Value::Text(part.into()) }
        };
        Value::List(parts.map(part).collect())
    }

    fn substitute(&mut self, template: &Node, variables: &Node) -> Outcome<Value> {
        let (line, mut rest) = (template.line, template.scalar()?);
        let mut parts = Vec::new();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((name, after)) = after.split_once('}')
        {
            let value = match (name.strip_prefix('!'), variables.get(name.trim())) {
                (Some(literal), _) => Value::Text(format!("${{{literal}}}").into()),
                (None, own) if !own.is_null() => self.resolve(own).value,
                _ => self.reference(line, name.trim()).unwrap_or_else(Value::Unknown),
            };
            parts.extend([Node { line, value: Value::Text(before.into()) }, Node { line, value }]);
            rest = after;
        }
        parts.push(Node { line, value: Value::Text(rest.into()) });
        self.join(&Node { line, value: Value::Text("".into()) }, &parts)
    }

    /// A parameter, a resource, or `Resource.Attribute`.
    fn reference(&mut self, line: u64, name: &str) -> Outcome<Value> {
        if let Some(declaration) = self.parameters.get(name) {
            return self.nested(line, |this| this.parameter(line, name, declaration));
        }
        let gaps = match self.given_or_gap(line, name) {
            Ok(value) => return Ok(value),
            Err(gaps) => gaps,
        };
        let (id, attribute) = name.split_once('.').unwrap_or((name, ""));
        if let Some(resource) = self.resources.get(id).copied() {
            let property = match (resource.get("Type").scalar().unwrap_or_default(), attribute) {
                (BUS, "" | "Name") => "Name",
                ("AWS::S3::Bucket", "") => "BucketName",
                ("AWS::DynamoDB::Table", "") => "TableName",
                ("AWS::Lambda::Function" | "AWS::Serverless::Function", "") => "FunctionName",
                _ => return Err(gaps),
            };
            let own_name = self.resolve(resource.get("Properties").get(property));
            return if own_name.is_null() { Err(gaps) } else { Ok(own_name.value) };
        }
        match (name, self.given.look_up("AWS::Region")) {
            ("AWS::NoValue", _) => Ok(Value::Absent),
            ("AWS::Partition", Some(region)) if let Some(partition) = partition_of(&region) => {
                Ok(Value::Text(partition.into()))
            }
            _ => Err(gaps),
        }
    }

    fn parameter(&mut self, line: u64, name: &str, declaration: &Node) -> Outcome<Value> {
        let kind = declaration.get("Type").scalar().unwrap_or_default();
        let default = declaration.get("Default");
        let text = match self.given.look_up(name) {
            Some(given) => given,
            // Its default is the name of a value in Parameter Store, not the value.
            None if kind.starts_with("AWS::SSM::Parameter::Value<") => {
                return Err(Gap::deployed(line, name));
            }
            None if default.is_null() => {
                return Err(vec![Gap { line, kind: GapKind::Parameter(name.into()) }]);
            }
            None => default.scalar()?.into(),
        };
        let allowed = declaration.get("AllowedValues").elements()?;
        let allowed = all(allowed.iter().map(Node::scalar))?;
        let is_list = kind.contains("List");
        let parts = || text.split(|letter| is_list && letter == ',').map(str::trim);
        if !allowed.is_empty() && !parts().all(|part| allowed.contains(&part)) {
            return Err(Gap::invalid(line, format!("parameter {name} must be one of {allowed:?}")));
        }
        match kind {
            _ if is_list => Ok(self.list(line, parts())),
            "Number" if serde_json::from_str::<f64>(&text).is_ok() => Ok(Value::Digits(text)),
            _ => self.text(line, &text),
        }
    }

    fn given_or_gap(&mut self, line: u64, name: &str) -> Outcome<Value> {
        let given = self.given.look_up(name).ok_or_else(|| Gap::deployed(line, name))?;
        self.bytes += given.len();
        Ok(Value::Text(given))
    }

    /// The condition that `name` names.
    fn condition(&mut self, name: &Node) -> Outcome<bool> {
        let (line, name) = (name.line, name.scalar()?);
        let missing = || Gap::invalid(line, format!("Conditions has no {name}"));
        let test = self.conditions.get(name).copied().ok_or_else(missing)?;
        self.test(test)
    }

    fn test(&mut self, test: &Node) -> Outcome<bool> {
        let not_a_test = || test.must_be("Fn::Equals, Fn::Not, Fn::And, Fn::Or or Condition");
        let [(function, argument)] = test.members().map_err(|_| not_a_test())? else {
            return Err(not_a_test());
        };
        self.nested(test.line, |this| {
            match (&**function, argument.elements().unwrap_or_default()) {
                ("Condition", _) => this.condition(argument),
                ("Fn::Not", [inner]) => Ok(!this.test(inner)?),
                ("Fn::Equals", [left, right]) => {
                    let sides = [this.resolve(left), this.resolve(right)];
                    let sides = all(sides.iter().map(Node::scalar))?;
                    Ok(sides[0] == sides[1])
                }
                ("Fn::And" | "Fn::Or", tests @ [_, ..]) => {
                    // One answer may settle it, though others are unknown.
                    let decisive = &**function == "Fn::Or";
                    let answers: Vec<_> = tests.iter().map(|test| this.test(test)).collect();
                    if answers.contains(&Ok(decisive)) {
                        Ok(decisive)
                    } else {
                        all(answers).map(|_| !decisive)
                    }
                }
                _ => Err(not_a_test()),
            }
        })
    }
}

/// `None` for the isolated and sovereign partitions.
fn partition_of(region: &str) -> Option<&'static str> {
    match region.split('-').collect::<Vec<_>>()[..] {
        ["cn", ..] => Some("aws-cn"),
        ["us", "gov", ..] => Some("aws-us-gov"),
        [area, _, _] if area.len() == 2 => Some("aws"),
        _ => None,
    }
}
