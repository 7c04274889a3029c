//! What a pipe's `from` names.

use std::path::{self, PathBuf};

use jiff::Timestamp;
use shiwake_config::{ArnParts, Pipe};
use shiwake_fanout::remote::{Address, Service};

use super::{Setup, Source};
use crate::SettingsError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Queue { is_fifo: bool },
    Kinesis,
    DynamoDb,
    Kafka,
    File,
}

/// Where to begin without a checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Earliest,
    Latest,
    At(Timestamp),
}

/// A source that has been checked.
pub(crate) struct Plan {
    kind: Kind,
    start: Start,
    place: Place,
}

enum Place {
    File(PathBuf),
    #[cfg(feature = "aws")]
    Aws {
        region: String,
        /// A queue's URL, or a stream's ARN.
        name: String,
    },
    #[cfg(feature = "kafka")]
    Kafka(crate::kafka::Topic),
}

impl Kind {
    /// The `eventSource` of its records.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Queue { .. } => "aws:sqs",
            Self::Kinesis => "aws:kinesis",
            Self::DynamoDb => "aws:dynamodb",
            Self::Kafka => "aws:kafka",
            Self::File => "file",
        }
    }

    /// The members of a record that hold encoded data.
    pub(crate) fn data_fields(self) -> &'static [&'static str] {
        match self {
            Self::Queue { .. } => &["body"],
            Self::Kinesis => &["data"],
            Self::Kafka => &["key", "value"],
            Self::DynamoDb | Self::File => &[],
        }
    }

    /// The member that filters cannot match as plain text.
    pub(crate) fn json_only_field(self) -> Option<&'static str> {
        match self {
            Self::Kinesis => Some("data"),
            Self::DynamoDb => Some("dynamodb"),
            _ => None,
        }
    }

    pub(crate) fn is_stream(self) -> bool {
        matches!(self, Self::Kinesis | Self::DynamoDb)
    }

    pub(crate) fn default_batch_size(self) -> usize {
        match self {
            Self::Queue { .. } => 10,
            Self::File => 1000,
            _ => 100,
        }
    }
}

impl Plan {
    pub(crate) fn new(pipe: &Pipe) -> Result<Self, SettingsError> {
        let (kind, place) = locate(pipe)?;
        let start = match pipe.source.start.as_deref() {
            None | Some("earliest") => Start::Earliest,
            Some("latest") => Start::Latest,
            Some(time)
                if kind == Kind::Kinesis
                    && let Ok(time) = time.parse() =>
            {
                Start::At(time)
            }
            Some(_) => {
                let cause = "expected earliest, latest, or for Kinesis a time in RFC 3339";
                return Err(SettingsError::new("source.start", cause));
            }
        };
        Ok(Self { kind, start, place })
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether what is sent `to` would be read again, without end.
    pub(crate) fn is_fed_by(&self, from: &str, to: &str) -> bool {
        let written = Address::file(to).and_then(|path| path::absolute(path).ok());
        from == to || matches!(&self.place, Place::File(read) if Some(read) == written.as_ref())
    }

    pub(crate) fn open(&self, setup: Setup) -> Box<dyn Source> {
        match &self.place {
            Place::File(path) => Box::new(super::file::Tail::new(path, self.start, setup)),
            #[cfg(feature = "aws")]
            Place::Aws { region, name } => {
                use super::{dynamodb, kinesis, shards::Stream, sqs::Queue};
                match self.kind {
                    Kind::Kinesis => {
                        Box::new(Stream::<kinesis::Api>::new(region, self.start, setup))
                    }
                    Kind::DynamoDb => {
                        Box::new(Stream::<dynamodb::Api>::new(region, self.start, setup))
                    }
                    _ => Box::new(Queue::new(region, name, setup)),
                }
            }
            #[cfg(feature = "kafka")]
            Place::Kafka(topic) => {
                Box::new(super::kafka::Partitions::new(topic, self.start, setup))
            }
        }
    }
}

fn locate(pipe: &Pipe) -> Result<(Kind, Place), SettingsError> {
    let from = &*pipe.from;
    if let Some(path) = Address::file(from) {
        return Ok((Kind::File, Place::File(path::absolute(path).map_err(refuse)?)));
    }
    if let Some(region) = region_of_table_stream(from) {
        return Ok((Kind::DynamoDb, on_aws(region, from)?));
    }
    match Address::parse(from) {
        Ok(Address::Aws(arn)) if arn.service == Service::Sqs => {
            Ok((Kind::Queue { is_fifo: arn.is_fifo() }, on_aws(arn.region, &arn.queue_url())?))
        }
        Ok(Address::Aws(arn)) if arn.service == Service::Kinesis => {
            Ok((Kind::Kinesis, on_aws(arn.region, from)?))
        }
        Ok(Address::Kafka { .. }) => Ok((Kind::Kafka, on_kafka(pipe)?)),
        Err(malformed) if Address::is_kafka(from) => Err(refuse(malformed.cause())),
        _ => Err(refuse(
            "expected the ARN of an SQS queue, a Kinesis stream or a DynamoDB table's stream, \
             kafka://BROKERS/TOPIC or file:PATH",
        )),
    }
}

/// From `arn:aws:dynamodb:REGION:ACCOUNT:table/NAME/stream/LABEL`.
fn region_of_table_stream(arn: &str) -> Option<&str> {
    let ArnParts { service: "dynamodb", region, resource, .. } = ArnParts::of(arn)? else {
        return None;
    };
    // The region becomes part of a host's name.
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let is_stream = resource.starts_with("table/") && resource.contains("/stream/");
    (is_stream && !region.is_empty() && region.bytes().all(is_legal)).then_some(region)
}

#[cfg(feature = "aws")]
fn on_aws(region: &str, name: &str) -> Result<Place, SettingsError> {
    Ok(Place::Aws { region: region.into(), name: name.into() })
}

#[cfg(not(feature = "aws"))]
fn on_aws(_region: &str, _name: &str) -> Result<Place, SettingsError> {
    Err(refuse("this build has no AWS sources: build it with `--features aws`"))
}

#[cfg(feature = "kafka")]
fn on_kafka(pipe: &Pipe) -> Result<Place, SettingsError> {
    let mut settings = pipe.source.kafka.clone().unwrap_or_default();
    let group = settings.group.take().unwrap_or_else(|| format!("shiwake-pipe-{}", pipe.name));
    let topic = crate::kafka::Topic::new(&pipe.from, &group, &settings.properties);
    let refuse =
        |it: SettingsError| SettingsError::new(format!("source.kafka.{}", it.key()), it.cause());
    topic.map(Place::Kafka).map_err(refuse)
}

#[cfg(not(feature = "kafka"))]
fn on_kafka(_: &Pipe) -> Result<Place, SettingsError> {
    Err(refuse("this build has no Kafka sources: build it with `--features kafka`"))
}

fn refuse(cause: impl std::fmt::Display) -> SettingsError {
    SettingsError::new("from", cause)
}
