//! The part of a target that belongs to its slot: what to make of each event.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use shiwake_config::{HttpSettings, Input, Options};
use shiwake_scanner::Value;

use super::{Address, Service, SettingsError, http};
use crate::transform::{Context, Parameter, Transform};
use crate::{Event, Failure, Parameters, Prepare, Prepared, SlotName};

/// EventBridge's limit for a group id in a target's settings.
const MAX_GROUP_SETTING: usize = 100;

#[derive(Default)]
struct Recipe {
    transform: Transform,
    key: Option<Parameter>,
    path: Box<[Parameter]>,
    headers: Named,
    query: Named,
}

type Named = Box<[(String, Parameter)]>;

/// Checks a target of any kind, and compiles its transform and parameters. `None` means that it
/// takes the event as it is.
///
/// # Errors
///
/// A bad address, path or template, or a setting that is missing or does not fit the target.
pub fn compile(to: &str, options: &Options) -> Result<Option<Arc<dyn Prepare>>, SettingsError> {
    let address = Address::parse(to)?;
    check_sections(address, options)?;
    let mut recipe =
        Recipe { transform: transform(options)?, key: key(address, options)?, ..Recipe::default() };
    if let Address::Http(url) = address {
        recipe.add_http(url, options.http.as_ref().unwrap_or(&HttpSettings::default()))?;
    }
    let Recipe { transform, key, path, headers, query } = &recipe;
    let is_plain = transform.is_identity()
        && key.is_none()
        && path.is_empty()
        && headers.is_empty()
        && query.is_empty();
    Ok((!is_plain).then(|| Arc::new(recipe) as _))
}

fn check_sections(address: Address<'_>, options: &Options) -> Result<(), SettingsError> {
    let is = |service| matches!(address, Address::Aws(arn) if arn.service == service);
    if options.input.is_some() && (is(Service::Bus) || matches!(address, Address::LocalBus)) {
        return Err(SettingsError::new("input", "a bus takes the whole event, with no transform"));
    }
    let sections = [
        ("http", options.http.is_some(), matches!(address, Address::Http(_))),
        ("kafka", options.kafka.is_some(), matches!(address, Address::Kafka { .. })),
        ("sqs", options.sqs.is_some(), is(Service::Sqs)),
        ("sns", options.sns.is_some(), is(Service::Sns)),
        ("kinesis", options.kinesis.is_some(), is(Service::Kinesis)),
        ("logs", options.logs.is_some(), is(Service::Logs)),
    ];
    match sections.into_iter().find(|&(_, is_given, fits)| is_given && !fits) {
        Some((name, ..)) => Err(SettingsError::new(name, "\"to\" names another kind of target")),
        None => Ok(()),
    }
}

/// Compiles a target's input settings alone.
///
/// # Errors
///
/// A bad path or template.
pub fn transform(options: &Options) -> Result<Transform, SettingsError> {
    let (key, compiled) = match &options.input {
        None => return Ok(Transform::default()),
        Some(Input::Constant(json)) => ("input", Transform::constant(json)),
        Some(Input::Path(path)) => ("input_path", Transform::path(path)),
        Some(Input::Transformer(transformer)) => {
            let paths = transformer.paths.iter().map(|(name, path)| (&**name, &**path));
            (
                "input_transformer",
                Transform::template(&transformer.template, &Vec::from_iter(paths)),
            )
        }
    };
    compiled.map_err(|error| SettingsError::new(key, error))
}

/// The message group, partition key or record key.
fn key(address: Address<'_>, options: &Options) -> Result<Option<Parameter>, SettingsError> {
    let arn = match address {
        Address::Aws(arn) => arn,
        _ => {
            let key = options.kafka.as_ref().and_then(|kafka| kafka.key.as_deref());
            return key.map(|key| parameter("kafka.key", key)).transpose();
        }
    };
    let (name, group) = match arn.service {
        Service::Sqs => ("sqs.message_group_id", &options.sqs),
        Service::Sns => ("sns.message_group_id", &options.sns),
        Service::Kinesis => {
            let key = options.kinesis.as_ref().and_then(|kinesis| kinesis.partition_key.as_deref());
            return parameter("kinesis.partition_key", key.unwrap_or("$.id")).map(Some);
        }
        _ => return Ok(None),
    };
    match group.as_ref().and_then(|group| group.message_group_id.as_deref()) {
        Some(group) if is_group_id(group, MAX_GROUP_SETTING) => parameter(name, group).map(Some),
        Some(_) => Err(SettingsError::new(
            name,
            format_args!("expected 1 to {MAX_GROUP_SETTING} ASCII letters, digits or punctuation"),
        )),
        None if arn.is_fifo() => Err(SettingsError::new(name, "a FIFO target needs one")),
        None => Ok(None),
    }
}

/// The most characters that SQS and SNS take in a message group's id.
pub const MAX_GROUP_ID: usize = 128;

/// Whether `text` can be the id of a message group.
pub fn is_group_id(text: &str, max_len: usize) -> bool {
    (1..=max_len).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn parameter(key: impl Display, text: &str) -> Result<Parameter, SettingsError> {
    text.parse().map_err(|error| SettingsError::new(key, error))
}

fn named(section: &str, values: &BTreeMap<String, String>) -> Result<Named, SettingsError> {
    let compile = |(name, value): (&String, &String)| {
        Ok((name.clone(), parameter(format_args!("{section}.{}", name.escape_debug()), value)?))
    };
    values.iter().map(compile).collect()
}

impl Recipe {
    fn add_http(&mut self, url: &str, settings: &HttpSettings) -> Result<(), SettingsError> {
        http::check_parameters(url, settings)?;
        let path = settings.path.iter().map(|value| parameter("http.path", value));
        self.path = path.collect::<Result<_, _>>()?;
        self.headers = named("http.headers", &settings.headers)?;
        self.query = named("http.query", &settings.query)?;
        Ok(())
    }
}

impl Prepare for Recipe {
    fn prepare(
        &self,
        root: Value<'_>,
        event: Event<'_>,
        slot: SlotName<'_>,
        rule_arn: &str,
    ) -> Result<Prepared, Failure> {
        let context = Context { rule_arn, rule_name: slot.rule, ingestion_time: event.arrival };
        let payload = self.transform.apply(root, &context)?;
        let resolve = |parameter: &Parameter| parameter.resolve(root).map(String::from);
        let present = |named: &Named| {
            named.iter().filter_map(|(name, value)| Some((name.clone(), resolve(value)?))).collect()
        };
        let parameters = Parameters {
            key: self.key.as_ref().and_then(resolve),
            path: self.path.iter().map(|value| resolve(value).unwrap_or_default()).collect(),
            headers: present(&self.headers),
            query: present(&self.query),
            deduplication_id: None,
        };
        Ok(Prepared { payload, parameters })
    }
}
