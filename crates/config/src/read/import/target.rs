//! A target, under CloudFormation's names or Terraform's.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::node::{Gap, NULL, Node, Outcome, Value, all};
use crate::{
    GroupSettings, HttpSettings, Input, InputTransformer, KinesisSettings, Options, Retry, Target,
};

/// A target, unless too little of it is known; and what keeps it from being delivered to.
pub(super) type Imported = (Option<Target>, Vec<Gap>);

/// `settings` holds all but the address and the id. An address that is left open becomes the names
/// that it waits for, as in `<Queue.Arn>`, for tools that deliver nothing.
pub(super) fn read(address: Outcome<&str>, id: &Node, settings: &Node) -> Imported {
    let (address, mut gaps) = match address {
        Ok(address) => (address.to_owned(), Vec::new()),
        Err(gaps) => {
            (format!("<{}>", Vec::from_iter(gaps.iter().filter_map(Gap::name)).join(", ")), gaps)
        }
    };
    let Ok(options) = options(settings).map_err(|more| gaps.extend(more)) else {
        return (None, gaps);
    };
    let mut target = Target::with_options(&address, options);
    // An id that is made at deployment is no better than our own.
    if let Ok(Some(id)) = id.text() {
        target.id = id.into();
    }
    target.line = settings.line.try_into().ok();
    (Some(target), gaps)
}

pub(super) fn address(target: &Node) -> Outcome<&str> {
    let arn = field(target, "Arn", "arn").text()?;
    arn.ok_or_else(|| Gap::invalid(target.line, "the target has no ARN"))
}

fn options(target: &Node) -> Outcome<Options> {
    let retry = block(target, "RetryPolicy", "retry_policy").map(|policy| {
        let age = field(policy, "MaximumEventAgeInSeconds", "maximum_event_age_in_seconds");
        Outcome::Ok(Retry {
            max_retries: number(field(policy, "MaximumRetryAttempts", "maximum_retry_attempts"))?,
            // Terraform's state has 0 for an age that is not set.
            max_age_seconds: number(age)?.filter(|&age| age != 0),
        })
    });
    let http = block(target, "HttpParameters", "http_target").map(|http| {
        let path = field(http, "PathParameterValues", "path_parameter_values").elements()?;
        Outcome::Ok(HttpSettings {
            path: all(path.iter().map(|value| value.scalar().map(String::from)))?,
            headers: texts(field(http, "HeaderParameters", "header_parameters"))?,
            query: texts(field(http, "QueryStringParameters", "query_string_parameters"))?,
            ..HttpSettings::default()
        })
    });
    let inner = |[template, terraform]: [[&str; 2]; 2]| {
        let block = block(target, template[0], terraform[0]).unwrap_or(&NULL);
        Outcome::Ok(field(block, template[1], terraform[1]).text()?.map(String::from))
    };
    let queue = inner([["DeadLetterConfig", "Arn"], ["dead_letter_config", "arn"]])?;
    let group = inner([["SqsParameters", "MessageGroupId"], ["sqs_target", "message_group_id"]])?;
    let key = inner([
        ["KinesisParameters", "PartitionKeyPath"],
        ["kinesis_target", "partition_key_path"],
    ])?;
    Ok(Options {
        input: input(target)?,
        retry: retry.transpose()?,
        dead_letter_queue: queue,
        http: http.transpose()?,
        sqs: group.map(|id| GroupSettings { message_group_id: Some(id) }),
        kinesis: key.map(|key| KinesisSettings { partition_key: Some(key) }),
        ..Options::default()
    })
}

fn input(target: &Node) -> Outcome<Option<Input>> {
    let constant = field(target, "Input", "input").text()?;
    let path = field(target, "InputPath", "input_path").text()?;
    Ok(match (constant, path, block(target, "InputTransformer", "input_transformer")) {
        (None, None, None) => None,
        (Some(json), None, None) => Some(Input::Constant(json.into())),
        (None, Some(path), None) => Some(Input::Path(path.into())),
        (None, None, Some(transformer)) => {
            let template = field(transformer, "InputTemplate", "input_template").text()?;
            let missing =
                || Gap::invalid(transformer.line, "the input transformer has no template");
            Some(Input::Transformer(InputTransformer {
                paths: texts(field(transformer, "InputPathsMap", "input_paths"))?,
                template: template.ok_or_else(missing)?.into(),
            }))
        }
        _ => {
            let message = "give only one of an input, an input path and an input transformer";
            return Err(Gap::invalid(target.line, message));
        }
    })
}

fn field<'n>(object: &'n Node, in_template: &str, in_terraform: &str) -> &'n Node {
    Some(object.get(in_template)).filter(|node| !node.is_null()).unwrap_or(object.get(in_terraform))
}

/// Terraform writes a block as a list of one or none.
fn block<'n>(object: &'n Node, in_template: &str, in_terraform: &str) -> Option<&'n Node> {
    let node = field(object, in_template, in_terraform);
    match &node.value {
        Value::List(blocks) => blocks.first(),
        _ => Some(node).filter(|node| !node.is_null()),
    }
}

fn number<N: FromStr>(node: &Node) -> Outcome<Option<N>> {
    let parse =
        |text: &str| text.parse().map_err(|_| node.must_be("a whole number within its limits"));
    node.text()?.map(parse).transpose()
}

fn texts(object: &Node) -> Outcome<BTreeMap<String, String>> {
    let pair = |(key, value): &(Box<str>, Node)| Ok((key.to_string(), value.scalar()?.into()));
    Ok(all(object.members()?.iter().map(pair))?.into_iter().collect())
}
