//! Rules.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_bus::{Pattern, RuleChange};
use shiwake_config::DEFAULT_BUS;

use super::catalog::{Catalog, Owner};
use super::table::Row;
use super::targets::Target;
use super::{Listing, buses, done};
use crate::wire::{ApiError, Code, Result, Tag, Tags, check};
use crate::{Server, scheduler};

pub(super) const ENABLED: &str = "ENABLED";
pub(super) const DISABLED: &str = "DISABLED";
const STATES: [&str; 3] = [ENABLED, DISABLED, "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"];

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Rule {
    pub(super) bus: String,
    pub(super) name: String,
    pub(super) pattern: Option<String>,
    pub(super) schedule: Option<String>,
    pub(super) state: String,
    pub(super) description: Option<String>,
    pub(super) role_arn: Option<String>,
    pub(super) tags: Tags,
    pub(super) targets: Vec<Target>,
    #[serde(skip)]
    pub(super) owner: Owner,
}

impl Row for Rule {
    const TABLE: &str = "events.rules.1";
    const KIND: &str = "Rule";
}

impl Rule {
    pub(super) fn new(bus: &str, name: &str, owner: Owner) -> Self {
        Self { bus: bus.into(), name: name.into(), state: ENABLED.into(), owner, ..Self::default() }
    }

    /// No bus has a space in its name, so the rules of each lie together.
    pub(super) fn key(bus: &str, name: &str) -> String {
        format!("{bus} {name}")
    }

    /// What the router needs, to run one of the API's rules as it is now.
    pub(super) fn change(&self, server: &Server) -> Result<RuleChange> {
        let pattern = self.pattern.as_deref().map(|text| pattern(server, text)).transpose()?;
        let slots = self.targets.iter().map(|target| target.stored_slot(server)).collect();
        let route = server.router.route(&self.bus, &self.name, slots);
        Ok(RuleChange::Put(route, pattern.filter(|_| self.state != DISABLED)))
    }

    pub(super) fn set_schedule(&self, server: &Server) -> io::Result<()> {
        let expression = self.schedule.as_deref().filter(|_| self.state != DISABLED);
        scheduler::set_rule_schedule(server, &self.name, expression)
    }

    fn describe(&self, server: &Server) -> Value {
        json!({
            "Name": self.name,
            "Arn": server.router.rule_arn(&self.bus, &self.name),
            "EventBusName": self.bus,
            "EventPattern": self.pattern,
            "ScheduleExpression": self.schedule,
            "State": self.state,
            "Description": self.description,
            "RoleArn": self.role_arn,
            "ManagedBy": self.owner.managed_by(),
        })
    }
}

impl Catalog {
    pub(super) fn rule(&self, bus: &str, name: &str) -> Result<&Rule> {
        self.buses.get(bus)?;
        let missing =
            || ApiError::not_found(format!("Rule {name} does not exist on EventBus {bus}."));
        self.rules.rows.get(&Rule::key(bus, name)).ok_or_else(missing)
    }

    pub(super) fn has_rules(&self, bus: &str) -> bool {
        let first = Rule::key(bus, "");
        self.rules.rows.range(first..).next().is_some_and(|(_, rule)| rule.bus == bus)
    }

    /// Stores a rule and puts it to work.
    fn put_rule(&mut self, server: &Server, rule: Rule) -> Result<()> {
        let (key, change) = (Rule::key(&rule.bus, &rule.name), rule.change(server)?);
        let had_schedule = self.rules.rows.get(&key).is_some_and(|old| old.schedule.is_some());
        self.rules.put(server, &key, rule)?;
        server.router.apply([change])?;
        let rule = &self.rules.rows[&key];
        if had_schedule || rule.schedule.is_some() {
            rule.set_schedule(server)?;
        }
        Ok(())
    }
}

/// Changes a rule through the API.
pub(super) fn change(
    server: &Server,
    bus: Option<&str>,
    name: &str,
    change: impl FnOnce(&mut Rule) -> Result<()>,
) -> Result<()> {
    let mut catalog = server.events.catalog.write();
    let mut rule = catalog.rule(buses::name(server, bus), name)?.clone();
    rule.owner.check_is_writable(Rule::KIND, name)?;
    change(&mut rule)?;
    catalog.put_rule(server, rule)
}

fn invalid_pattern(cause: impl std::fmt::Display) -> ApiError {
    let message = format!("Event pattern is not valid. Reason: {cause}");
    ApiError::new(Code::Other("InvalidEventPatternException"), message)
}

pub(super) fn pattern(server: &Server, text: &str) -> Result<Pattern> {
    server.router.check_pattern(text).map_err(invalid_pattern)
}

/// The engine's own limit does not count whitespace, so that is bounded here.
pub(super) fn check_pattern_length(text: Option<&str>) -> Result<()> {
    check::length("eventPattern", text, 0..=64 << 10)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: Option<String>,
    event_bus_name: Option<String>,
    event_pattern: Option<String>,
    schedule_expression: Option<String>,
    state: Option<String>,
    description: Option<String>,
    role_arn: Option<String>,
    tags: Option<Vec<Tag>>,
}

pub(super) fn put(server: &Server, request: Request) -> Result<Value> {
    let name = check::required_name("name", request.name, 64)?;
    let bus = buses::name(server, request.event_bus_name.as_deref());
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let mut rule = Rule {
        pattern: given(request.event_pattern),
        schedule: given(request.schedule_expression),
        state: request.state.unwrap_or_else(|| ENABLED.into()),
        description: request.description,
        role_arn: request.role_arn,
        tags: Tags::from_list(request.tags.unwrap_or_default())?,
        ..Rule::new(bus, &name, Owner::Api)
    };
    check::one_of("state", &*rule.state, &STATES)?;
    check::length("description", rule.description.as_deref(), 0..=512)?;
    check::length("roleArn", rule.role_arn.as_deref(), 1..=1600)?;
    check::length("scheduleExpression", rule.schedule.as_deref(), 0..=256)?;
    check_pattern_length(rule.pattern.as_deref())?;
    match (&rule.pattern, &rule.schedule) {
        (None, None) => {
            let message = "Parameter(s) EventPattern or ScheduleExpression must be specified.";
            return Err(ApiError::invalid(message));
        }
        (_, Some(_)) if bus != DEFAULT_BUS => {
            let message = "ScheduleExpression is supported only on the default event bus.";
            return Err(ApiError::invalid(message));
        }
        (_, Some(expression)) => scheduler::check_rule_schedule(expression)?,
        (Some(_), None) => {}
    }

    let mut catalog = server.events.catalog.write();
    catalog.buses.get(bus)?;
    if let Ok(old) = catalog.rule(bus, &name) {
        old.owner.check_is_writable(Rule::KIND, &name)?;
        (rule.tags, rule.targets) = (old.tags.clone(), old.targets.clone());
    }
    catalog.put_rule(server, rule)?;
    Ok(json!({"RuleArn": server.router.rule_arn(bus, &name)}))
}

pub(super) fn describe(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let bus = buses::name(server, request.event_bus_name.as_deref());
    let mut reply = server.events.catalog.read().rule(bus, &name)?.describe(server);
    reply["CreatedBy"] = server.router.account().into();
    Ok(reply)
}

pub(super) fn delete(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let bus = buses::name(server, request.event_bus_name.as_deref());
    let mut catalog = server.events.catalog.write();
    catalog.buses.get(bus)?;
    let Ok(rule) = catalog.rule(bus, &name) else { return done() };
    rule.owner.check_is_writable(Rule::KIND, &name)?;
    if !rule.targets.is_empty() {
        return Err(ApiError::invalid("Rule can't be deleted since it has targets."));
    }
    let had_schedule = rule.schedule.is_some();
    catalog.rules.delete(server, &Rule::key(bus, &name))?;
    server.router.remove_rule(bus, &name)?;
    server.metrics.forget_rule(bus, &name);
    if had_schedule {
        scheduler::set_rule_schedule(server, &name, None)?;
    }
    done()
}

/// A list reply, from the rules of the bus that `request` names.
pub(super) fn reply(
    server: &Server,
    request: Listing,
    member: &str,
    show: impl Fn(&Rule) -> Option<Value>,
) -> Result<Value> {
    let bus = buses::name(server, request.event_bus_name.as_deref());
    let catalog = server.events.catalog.read();
    catalog.buses.get(bus)?;
    let name_prefix = Some(Rule::key(bus, request.name_prefix.as_deref().unwrap_or_default()));
    Listing { name_prefix, ..request }.reply(member, &catalog.rules.rows, |_, rule| show(rule))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    reply(server, request, "Rules", |rule| Some(rule.describe(server)))
}

fn set_state(server: &Server, request: Request, state: &str) -> Result<Value> {
    let name = check::required("name", request.name)?;
    change(server, request.event_bus_name.as_deref(), &name, |rule| {
        rule.state = state.into();
        Ok(())
    })?;
    done()
}

pub(super) fn enable(server: &Server, request: Request) -> Result<Value> {
    set_state(server, request, ENABLED)
}

pub(super) fn disable(server: &Server, request: Request) -> Result<Value> {
    set_state(server, request, DISABLED)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Test {
    event_pattern: Option<String>,
    event: Option<String>,
}

pub(super) fn test_pattern(server: &Server, request: Test) -> Result<Value> {
    const MEMBERS: [&str; 7] =
        ["id", "account", "source", "time", "region", "resources", "detail-type"];
    let text = check::required("eventPattern", request.event_pattern)?;
    let event = check::required("event", request.event)?;
    check_pattern_length(Some(&text))?;
    pattern(server, &text)?;
    let mut matcher =
        server.settings.rules.compile([("", text)]).map_err(invalid_pattern)?.matcher();
    let invalid =
        |cause| ApiError::invalid(format!("Parameter Event is not valid. Reason: {cause}"));
    let found = matcher.evaluate(event.as_bytes()).map_err(|error| invalid(error.to_string()))?;
    match MEMBERS.into_iter().find(|member| found.field(member).is_none()) {
        Some(member) => Err(invalid(format!("it has no {member:?}"))),
        None => Ok(json!({"Result": !found.rules().is_empty()})),
    }
}
