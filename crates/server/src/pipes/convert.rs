//! From the API's words to a pipe that can run, under the operator's [`Reach`](crate::Reach).

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shiwake_config::{
    ArnParts, ConsumerSettings, EventSettings, GroupSettings, HttpSettings, KinesisSettings,
    LogsSettings, Options, Pipe, SourceSettings, Stage,
};
use shiwake_pipes::SettingsError;

use super::definition::{Block, Definition};
use crate::Server;
use crate::wire::{ApiError, Epoch, Result, check, parse_arn};

/// The members of every kind of source's block.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Source {
    batch_size: Option<i64>,
    maximum_batching_window_in_seconds: Option<i64>,
    starting_position: Option<String>,
    starting_position_timestamp: Option<Epoch>,
    parallelization_factor: Option<i64>,
    maximum_retry_attempts: Option<i64>,
    maximum_record_age_in_seconds: Option<i64>,
    on_partial_batch_item_failure: Option<String>,
    dead_letter_config: DeadLetterConfig,
    topic_name: Option<String>,
    #[serde(rename = "ConsumerGroupID")]
    consumer_group_id: Option<String>,
    additional_bootstrap_servers: Vec<String>,
    credentials: Option<Value>,
    server_root_ca_certificate: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct DeadLetterConfig {
    arn: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct FilterCriteria {
    filters: Vec<Filter>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Filter {
    pattern: Option<String>,
}

/// The members of every kind of target's block.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Target {
    invocation_type: Option<String>,
    message_group_id: Option<String>,
    message_deduplication_id: Option<String>,
    partition_key: Option<String>,
    log_stream_name: Option<String>,
    timestamp: Option<String>,
    time: Option<String>,
    source: Option<String>,
    detail_type: Option<String>,
    resources: Vec<String>,
    path_parameter_values: Vec<String>,
    header_parameters: BTreeMap<String, String>,
    query_string_parameters: BTreeMap<String, String>,
}

/// Where the API has each setting that [`shiwake_pipes`] may refuse. The first that fits counts.
const MEMBERS: [(&str, &str); 14] = [
    ("from", "Source"),
    ("filters", "FilterCriteria.Filters"),
    ("source.batch_size", "BatchSize"),
    ("source.dead_letter_queue", "DeadLetterConfig.Arn"),
    ("source.start", "StartingPosition"),
    ("source", "SourceParameters"),
    ("enrichment.to", "Enrichment"),
    ("enrichment.template", "EnrichmentParameters.InputTemplate"),
    ("enrichment", "EnrichmentParameters"),
    ("target.to", "Target"),
    ("target.template", "TargetParameters.InputTemplate"),
    ("target.sqs.message_group_id", "SqsQueueParameters.MessageGroupId"),
    ("target.deduplication_id", "SqsQueueParameters.MessageDeduplicationId"),
    ("target", "TargetParameters"),
];

pub(super) fn compile(server: &Server, settings: &Pipe) -> Result<shiwake_pipes::Pipe> {
    let connect = |arn: &str, to: &str, options: &Options| {
        server.targets.destination(arn, to, options).map_err(|error| error.message)
    };
    let refuse = |error: SettingsError| {
        let renamed = |(key, member): &(&str, &str)| {
            Some(format!("{member}{}", error.key().strip_prefix(key)?))
        };
        invalid(&MEMBERS.iter().find_map(renamed).unwrap_or(error.key().into()), error.cause())
    };
    shiwake_pipes::Pipe::connected_by(settings, &server.router, &connect).map_err(refuse)
}

pub(super) fn settings(server: &Server, name: &str, definition: &Definition) -> Result<Pipe> {
    let text = |member: &Option<String>| member.clone().unwrap_or_default();
    let (from, source) = source(server, &text(&definition.source), &definition.source_parameters)?;
    let FilterCriteria { filters } = member(&definition.source_parameters, "FilterCriteria")?;
    let enrichment = definition.enrichment.as_ref();
    let enrichment = enrichment.map(|arn| stage(server, arn, &definition.enrichment_parameters));
    Ok(Pipe {
        filters: filters.into_iter().filter_map(|filter| Some(filter.pattern?.into())).collect(),
        enrichment: enrichment.transpose()?,
        target: stage(server, &text(&definition.target), &definition.target_parameters)?,
        role_arn: text(&definition.role_arn),
        source,
        ..Pipe::new(name, &from, "")
    })
}

fn source(server: &Server, from: &str, blocks: &Option<Block>) -> Result<(String, SourceSettings)> {
    let broker = from.strip_prefix("smk://");
    let service = if broker.is_some() { "smk" } else { parse_arn(from)?.service };
    let (name, starts): (_, &[_]) = match service {
        "sqs" => ("SqsQueueParameters", &[]),
        "kinesis" => ("KinesisStreamParameters", &["TRIM_HORIZON", "LATEST", "AT_TIMESTAMP"]),
        "dynamodb" => ("DynamoDBStreamParameters", &["TRIM_HORIZON", "LATEST"]),
        "smk" => ("SelfManagedKafkaParameters", &["TRIM_HORIZON", "LATEST"]),
        _ => {
            let cause =
                "a source is an SQS queue, a Kinesis or DynamoDB stream, or smk://HOST:PORT";
            return Err(invalid("Source", cause));
        }
    };
    let mut given = blocks.iter().flat_map(Block::keys);
    if let Some(other) = given.find(|other| other.ends_with("Parameters") && *other != name) {
        return Err(invalid(other, "it is for another kind of source"));
    }
    let block: Source = member(blocks, name)?;
    let path = |member: &str| format!("sourceParameters.{name}.{member}");
    let start = block.starting_position.as_deref().filter(|_| !starts.is_empty());
    check::one_of(path("startingPosition"), start, starts)?;
    if matches!(service, "kinesis" | "dynamodb") {
        check::required(path("startingPosition"), start)?;
    }
    let bisect = block.on_partial_batch_item_failure.as_deref();
    check::one_of(path("onPartialBatchItemFailure"), bisect, &["AUTOMATIC_BISECT"])?;
    // -1 means no limit.
    let number = |member, value: Option<i64>, range| {
        check::range(path(member), value, range)
            .map(|()| value.and_then(|it| u32::try_from(it).ok()))
    };
    let short =
        |member, value, range| number(member, value, range).map(|it| it.map(|it| it as u16));
    let mut settings = SourceSettings {
        start: match start {
            Some("AT_TIMESTAMP") => {
                let time = block.starting_position_timestamp;
                Some(check::required(path("startingPositionTimestamp"), time)?.0.to_string())
            }
            Some("LATEST") => Some("latest".into()),
            _ => None,
        },
        batch_size: short("batchSize", block.batch_size, 1..=10_000)?
            .and_then(|it| it.try_into().ok()),
        batch_window_seconds: short(
            "maximumBatchingWindowInSeconds",
            block.maximum_batching_window_in_seconds,
            0..=300,
        )?,
        parallelism: number("parallelizationFactor", block.parallelization_factor, 1..=10)?
            .and_then(|it| (it as u8).try_into().ok()),
        max_retries: short("maximumRetryAttempts", block.maximum_retry_attempts, -1..=10_000)?,
        max_age_seconds: number(
            "maximumRecordAgeInSeconds",
            block.maximum_record_age_in_seconds,
            -1..=604_800,
        )?
        .filter(|seconds| *seconds > 0),
        bisect: bisect.is_some(),
        dead_letter_queue: block.dead_letter_config.arn.clone(),
        kafka: None,
    };
    let Some(broker) = broker else {
        return server.targets.check_aws(service).map(|()| (from.into(), settings));
    };
    let topic = check::required(path("topicName"), block.topic_name.as_deref())?;
    let from = kafka_url(server, broker, topic, &block)?;
    settings.kafka =
        Some(ConsumerSettings { group: block.consumer_group_id, ..Default::default() });
    Ok((from, settings))
}

fn kafka_url(server: &Server, broker: &str, topic: &str, block: &Source) -> Result<String> {
    // A broker names the other brokers, so no check of this address would bound what is called.
    if !server.settings.reach.allow_private {
        let cause = "start the server with --allow-private-targets to let the API name a broker";
        return Err(invalid("Source", cause));
    }
    if block.credentials.is_some() || block.server_root_ca_certificate.is_some() {
        let cause =
            "Secrets Manager is not read. Give a pipe that needs TLS or SASL in a rules file";
        return Err(invalid("SelfManagedKafkaParameters", cause));
    }
    let brokers =
        [broker].into_iter().chain(block.additional_bootstrap_servers.iter().map(|it| &**it));
    Ok(format!("kafka://{}/{topic}", Vec::from_iter(brokers).join(",")))
}

fn stage(server: &Server, arn: &str, blocks: &Option<Block>) -> Result<Stage> {
    let ArnParts { service, resource, .. } = parse_arn(arn)?;
    let name = match service {
        "lambda" => "LambdaFunctionParameters",
        "states" => "StepFunctionStateMachineParameters",
        "sqs" => "SqsQueueParameters",
        "kinesis" => "KinesisStreamParameters",
        "logs" => "CloudWatchLogsParameters",
        "events" if resource.starts_with("event-bus/") => "EventBridgeEventBusParameters",
        _ => "HttpParameters",
    };
    let block: Target = member(blocks, name)?;
    let invocation = block.invocation_type.as_deref();
    let types = ["REQUEST_RESPONSE", "FIRE_AND_FORGET"];
    check::one_of(format_args!("targetParameters.{name}.invocationType"), invocation, &types)?;

    let (mut options, mut event) = (Options::default(), None);
    match (service, name) {
        ("sqs", _) => {
            options.sqs = Some(GroupSettings { message_group_id: block.message_group_id })
        }
        ("kinesis", _) => {
            options.kinesis = Some(KinesisSettings { partition_key: block.partition_key })
        }
        ("logs", _) => options.logs = Some(LogsSettings { stream: block.log_stream_name }),
        ("events", "HttpParameters") => {
            options.http = Some(HttpSettings {
                path: block.path_parameter_values,
                headers: block.header_parameters,
                query: block.query_string_parameters,
                ..HttpSettings::default()
            });
        }
        ("events", _) => {
            let Target { source, detail_type, resources, .. } = block;
            event = Some(EventSettings { source, detail_type, resources });
        }
        _ => {}
    }
    let (to, options) = server.targets.address(arn, &options)?;
    Ok(Stage {
        to: to.into(),
        arn: Some(arn.into()),
        template: member(blocks, "InputTemplate")?,
        fire_and_forget: invocation == Some("FIRE_AND_FORGET"),
        deduplication_id: block.message_deduplication_id,
        time: block.time.or(block.timestamp),
        event,
        options,
    })
}

fn member<T: DeserializeOwned + Default>(blocks: &Option<Block>, name: &str) -> Result<T> {
    let Some(value) = blocks.as_ref().and_then(|blocks| blocks.get(name)) else {
        return Ok(T::default());
    };
    serde_path_to_error::deserialize(value).map_err(|error| invalid(name, error))
}

fn invalid(member: &str, cause: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("Parameter {member} is not valid. Reason: {cause}"))
}
