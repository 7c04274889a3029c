//! The targets of rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_config::{
    GroupSettings, HttpSettings, Input, InputTransformer, KinesisSettings, MAX_TARGETS, Options,
    Retry,
};
use shiwake_fanout::Slot;
use shiwake_fanout::transform::{Transform, TransformError};

use super::{Listing, buses, rules};
use crate::Server;
use crate::wire::{ApiError, Code, Result, check, parse_arn};

/// A target as the API spells it, which is also how it is stored and returned.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Target {
    #[serde(deserialize_with = "or_empty")]
    id: String,
    #[serde(deserialize_with = "or_empty")]
    pub(super) arn: String,
    #[serde(flatten)]
    settings: Settings,
}

fn or_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    input: Option<String>,
    input_path: Option<String>,
    input_transformer: Option<Transformer>,
    retry_policy: Option<RetryPolicy>,
    dead_letter_config: Option<DeadLetterConfig>,
    sqs_parameters: Option<SqsParameters>,
    kinesis_parameters: Option<KinesisParameters>,
    http_parameters: Option<HttpParameters>,
    // The rest is only stored.
    role_arn: Option<String>,
    run_command_parameters: Option<Value>,
    ecs_parameters: Option<Value>,
    batch_parameters: Option<Value>,
    redshift_data_parameters: Option<Value>,
    sage_maker_pipeline_parameters: Option<Value>,
    app_sync_parameters: Option<Value>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Transformer {
    input_paths_map: Option<BTreeMap<String, String>>,
    input_template: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct RetryPolicy {
    maximum_retry_attempts: Option<i64>,
    maximum_event_age_in_seconds: Option<i64>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct DeadLetterConfig {
    arn: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct SqsParameters {
    message_group_id: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct KinesisParameters {
    partition_key_path: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct HttpParameters {
    path_parameter_values: Option<Vec<String>>,
    header_parameters: Option<BTreeMap<String, String>>,
    query_string_parameters: Option<BTreeMap<String, String>>,
}

impl Settings {
    fn options(self) -> Options {
        let transformer = self.input_transformer.map(|transformer| InputTransformer {
            paths: transformer.input_paths_map.unwrap_or_default(),
            template: transformer.input_template.unwrap_or_default(),
        });
        let input = self.input.map(Input::Constant).or(self.input_path.map(Input::Path));
        Options {
            input: input.or(transformer.map(Input::Transformer)),
            retry: self.retry_policy.map(|policy| Retry {
                max_retries: policy.maximum_retry_attempts.map(|retries| retries as u16),
                max_age_seconds: policy.maximum_event_age_in_seconds.map(|age| age as u32),
            }),
            dead_letter_queue: self.dead_letter_config.and_then(|config| config.arn),
            sqs: self
                .sqs_parameters
                .map(|sqs| GroupSettings { message_group_id: sqs.message_group_id }),
            kinesis: self
                .kinesis_parameters
                .map(|kinesis| KinesisSettings { partition_key: kinesis.partition_key_path }),
            http: self.http_parameters.map(|http| HttpSettings {
                path: http.path_parameter_values.unwrap_or_default(),
                headers: http.header_parameters.unwrap_or_default(),
                query: http.query_string_parameters.unwrap_or_default(),
                ..HttpSettings::default()
            }),
            ..Options::default()
        }
    }

    /// `at` gives a member's path.
    fn check(&self, id: &str, at: impl Fn(&str) -> String) -> Result<()> {
        check::length(at("roleArn"), self.role_arn.as_deref(), 1..=1600)?;
        check::length(at("input"), self.input.as_deref(), 0..=8192)?;
        check::length(at("inputPath"), self.input_path.as_deref(), 0..=256)?;
        if let Some(RetryPolicy { maximum_retry_attempts, maximum_event_age_in_seconds }) =
            self.retry_policy
        {
            check::range(at("retryPolicy.maximumRetryAttempts"), maximum_retry_attempts, 0..=185)?;
            let member = at("retryPolicy.maximumEventAgeInSeconds");
            check::range(member, maximum_event_age_in_seconds, 60..=86_400)?;
        }
        let inputs =
            [self.input.is_some(), self.input_path.is_some(), self.input_transformer.is_some()];
        if inputs.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(ApiError::invalid(format!(
                "Only one of Input, InputPath, or InputTransformer must be provided for target {id}."
            )));
        }
        let Some(Transformer { input_paths_map, input_template }) = &self.input_transformer else {
            return Ok(());
        };
        let member = at("inputTransformer.inputTemplate");
        let template = check::required(&member, input_template.as_deref())?;
        check::length(&member, template, 1..=8192)?;
        let paths = input_paths_map.iter().flatten().map(|(name, path)| (&**name, &**path));
        // Clients match this message. Other faults are found when the slot is made.
        match Transform::template(template, &Vec::from_iter(paths)) {
            Err(TransformError::Undeclared(name)) => Err(ApiError::invalid(format!(
                "InputTemplate for target {id} contains invalid placeholder {name}."
            ))),
            _ => Ok(()),
        }
    }
}

impl Target {
    pub(super) fn new(id: &str, arn: &str) -> Self {
        Self { id: id.into(), arn: arn.into(), settings: Settings::default() }
    }

    fn options(&self) -> Options {
        self.settings.clone().options()
    }

    pub(super) fn stored_slot(&self, server: &Server) -> Slot {
        server.targets.stored_slot(&self.id, &self.arn, &self.options())
    }

    /// `place` counts from 1.
    fn check(&self, place: usize) -> Result<()> {
        let at = |member: &str| format!("targets.{place}.member.{member}");
        check::name(at("id"), &*self.id, 64)?;
        check::length(at("arn"), &*self.arn, 1..=1600)?;
        parse_arn(&self.arn)?;
        self.settings.check(&self.id, at)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    rule: Option<String>,
    event_bus_name: Option<String>,
    targets: Option<Vec<Target>>,
    ids: Option<Vec<String>>,
}

fn no_failures() -> Value {
    json!({"FailedEntryCount": 0, "FailedEntries": []})
}

pub(super) fn put(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("rule", request.rule)?;
    let targets = check::required("targets", request.targets)?;
    check::count("targets", targets.len(), 1..=100)?;
    targets.iter().zip(1..).try_for_each(|(target, place)| target.check(place))?;
    rules::change(server, request.event_bus_name.as_deref(), &name, |rule| {
        for target in &targets {
            rule.targets.retain(|old| old.id != target.id);
            rule.targets.push(target.clone());
        }
        if rule.targets.len() > MAX_TARGETS {
            let message = "The requested resource exceeds the maximum number allowed.";
            return Err(ApiError::new(Code::LimitExceeded, message));
        }
        rule.targets.sort_by(|a, b| a.id.cmp(&b.id));
        let slot =
            |target: &Target| server.targets.slot(&target.id, &target.arn, &target.options());
        targets.iter().try_for_each(|target| slot(target).map(drop))
    })?;
    Ok(no_failures())
}

pub(super) fn remove(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("rule", request.rule)?;
    let ids = check::required("ids", request.ids)?;
    check::count("ids", ids.len(), 1..=100)?;
    rules::change(server, request.event_bus_name.as_deref(), &name, |rule| {
        rule.targets.retain(|target| !ids.contains(&target.id));
        Ok(())
    })?;
    Ok(no_failures())
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let name = check::required("rule", request.parent.as_deref())?;
    let catalog = server.events.catalog.read();
    let rule = catalog.rule(buses::name(server, request.event_bus_name.as_deref()), name)?;
    let by_id = rule.targets.iter().map(|target| (target.id.clone(), target)).collect();
    request.reply("Targets", &by_id, |_, target| Some(json!(target)))
}

pub(super) fn list_rules(server: &Server, mut request: Listing) -> Result<Value> {
    let arn = check::required("targetArn", request.arn.take())?;
    rules::reply(server, request, "RuleNames", |rule| {
        rule.targets.iter().any(|target| target.arn == arn).then(|| json!(rule.name))
    })
}
