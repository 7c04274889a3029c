//! Unit tests for rules.

mod same_json;
mod suite;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use shiwake_config::{Rule, Target, rule_arn};
use shiwake_fanout::remote;
use shiwake_fanout::transform::Context;
use shiwake_runtime::{Builder, CompileError, Dialect, Matcher, RuleSet, Value};

use crate::{Explanation, Home, explain};
use same_json::is_same_json;
pub use suite::{Case, Payload, Suite};

/// One expectation that was not met.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// What went wrong.
    pub message: String,
    /// The rule's verdict, if that is what went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// The payload that the case has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// The payload that the target would get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, explanation: None, expected: None, got: None }
    }
}

/// Runs cases against rules. It delivers nothing.
#[derive(Debug)]
pub struct Tester<'a> {
    buses: HashMap<&'a str, Bus<'a>>,
    home: Home,
}

#[derive(Debug)]
struct Bus<'a> {
    /// The disabled ones too.
    rules: HashMap<&'a str, &'a Rule>,
    matcher: Matcher,
}

impl<'a> Tester<'a> {
    /// # Errors
    /// The invalid patterns and repeated names of one bus.
    pub fn new(rules: &'a [Rule], builder: &Builder, home: Home) -> Result<Self, CompileError> {
        let mut by_bus = HashMap::<_, Vec<_>>::new();
        rules.iter().for_each(|rule| by_bus.entry(rule.bus()).or_default().push(rule));
        let buses = by_bus.into_iter().map(|(name, rules)| {
            let enabled = rules.iter().filter(|rule| rule.enabled);
            let compiled: RuleSet =
                builder.compile(enabled.map(|rule| (&rule.name, &rule.pattern)))?;
            let rules = rules.into_iter().map(|rule| (&*rule.name, rule)).collect();
            Ok((name, Bus { rules, matcher: compiled.matcher() }))
        });
        Ok(Self { buses: buses.collect::<Result<_, _>>()?, home })
    }

    /// What is wrong in a case, whose event enters `usual_bus` unless it names another.
    pub fn run(&mut self, case: &Case, usual_bus: &str) -> Vec<Failure> {
        let name = case.bus.as_deref().unwrap_or(usual_bus);
        let Some(Bus { rules, matcher }) = self.buses.get_mut(name) else {
            return vec![format!("no rule is on bus {name:?}").into()];
        };
        let event = case.event.as_ref().map_or("", |event| event.get()).as_bytes();
        let found = match matcher.evaluate(event) {
            Ok(found) => found,
            Err(error) => return vec![format!("the event is invalid: {error}").into()],
        };
        let hits: HashSet<_> = found.names().collect();
        let with_payload = case.payloads.iter().map(|payload| &payload.rule);
        let wanted = case.matches.iter().chain(with_payload).map(|rule| (&**rule, true));
        let refused = case.misses.iter().map(|rule| (&**rule, false));
        let mut seen = HashSet::new();
        let mut expected: Vec<_> = wanted.chain(refused).filter(|&one| seen.insert(one)).collect();
        let is_named = |rule| seen.contains(&(rule, true)) || seen.contains(&(rule, false));
        expected.extend(
            found.names().filter(|&rule| case.only && !is_named(rule)).map(|rule| (rule, false)),
        );

        let verdicts =
            expected.into_iter().filter_map(|(rule, should_match)| match rules.get(rule) {
                None => Some(format!("bus {name:?} has no rule {rule:?}").into()),
                Some(_) if hits.contains(rule) == should_match => None,
                Some(rule) => Some(wrong_verdict(rule, event, should_match)),
            });
        let payloads = case.payloads.iter().filter(|payload| hits.contains(&*payload.rule));
        let payloads = payloads.filter_map(|payload| {
            let rule = rules[&*payload.rule];
            let rule_arn = &rule_arn(&self.home.account, &self.home.region, name, &rule.name);
            let context =
                Context { rule_arn, rule_name: &rule.name, ingestion_time: case.ingestion_time };
            check_payload(payload, rule, found.root(), &context)
                .unwrap_or_else(|cause| Some(format!("rule {:?}: {cause}", rule.name).into()))
        });
        verdicts.chain(payloads).collect()
    }
}

fn wrong_verdict(rule: &Rule, event: &[u8], should_match: bool) -> Failure {
    let (name, not) = (&rule.name, if should_match { "" } else { "not " });
    if !rule.enabled {
        return format!("rule {name:?} should match, but is disabled").into();
    }
    let explanation = explain(&rule.pattern, event, Dialect::Extended).ok();
    Failure { explanation, ..format!("rule {name:?} should {not}match").into() }
}

/// An error says why there is no payload to compare.
fn check_payload(
    payload: &Payload,
    rule: &Rule,
    event: Value<'_>,
    context: &Context<'_>,
) -> Result<Option<Failure>, String> {
    let target = find_target(rule, payload.target.as_deref())?;
    let of_target = |cause: &dyn std::fmt::Display| format!("target {:?}: {cause}", target.id);
    let transform = remote::transform(target.options()).map_err(|error| of_target(&error))?;
    let mut got = Vec::new();
    transform.render(event, context, &mut got).map_err(|error| of_target(&error))?;
    let (is_right, expected) = match (&payload.json, payload.text.as_deref().unwrap_or_default()) {
        (Some(json), _) => {
            (is_same_json(json.get(), &got), crate::raw_json(json.get().as_bytes()).get().into())
        }
        (None, text) => (text.as_bytes() == got, text.into()),
    };
    Ok((!is_right).then(|| Failure {
        expected: Some(expected),
        got: Some(String::from_utf8_lossy(&got).into()),
        ..format!("rule {:?}: {}", rule.name, of_target(&"it would get another payload")).into()
    }))
}

fn find_target<'a>(rule: &'a Rule, name: Option<&str>) -> Result<&'a Target, String> {
    let is_meant =
        |target: &&Target| name.is_none_or(|name| *target.id == *name || *target.to == *name);
    let ids = || Vec::from_iter(rule.targets.iter().map(|target| &target.id));
    match Vec::from_iter(rule.targets.iter().filter(is_meant))[..] {
        [target] => Ok(target),
        _ if rule.targets.is_empty() => Err("it has no target".into()),
        _ => Err(format!(r#"give "target" as one of {:?}"#, ids())),
    }
}
