//! A pipe as its user wrote it.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU8, NonZeroU16};

use serde::Deserialize;

use crate::{Cause, Options, Origin, Problem, Secret};

/// Joins one source to one target. Its addresses, filters and templates have not been checked yet.
#[derive(Clone, PartialEq, Eq)]
pub struct Pipe {
    /// Unique among pipes. Checkpoints follow it.
    pub name: Box<str>,
    /// The ARN of an SQS queue, a Kinesis stream or a DynamoDB stream, `kafka://BROKERS/TOPIC`, or
    /// `file:PATH`.
    pub from: Box<str>,
    /// How to read it.
    pub source: SourceSettings,
    /// The JSON text of patterns. A record passes if any matches it, or if there is none.
    pub filters: Vec<Box<str>>,
    /// What is called with each batch, and whose reply takes the batch's place.
    pub enrichment: Option<Stage>,
    /// Where the records go.
    pub target: Stage,
    /// A disabled pipe is checked, and starts out stopped.
    pub enabled: bool,
    /// What Kinesis records give as their `invokeIdentityArn`. It is never assumed.
    pub role_arn: String,
    /// Where the pipe was written.
    pub origin: Origin,
}

impl Pipe {
    /// An enabled pipe that passes every record on as it is.
    pub fn new(name: &str, from: &str, to: &str) -> Self {
        Self {
            name: name.into(),
            from: from.into(),
            source: SourceSettings::default(),
            filters: Vec::new(),
            enrichment: None,
            target: Stage::new(to),
            enabled: true,
            role_arn: String::new(),
            origin: Origin::Program,
        }
    }

    /// A fault of this pipe.
    pub fn problem(&self, cause: Cause) -> Problem {
        let cause = Cause::InPipe(self.name.clone(), cause.into());
        Problem { origin: self.origin.clone(), rule: None, target: None, cause }
    }
}

/// Leaves out the addresses, which may be secrets.
impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipe").field("name", &self.name).finish_non_exhaustive()
    }
}

/// How a pipe reads, batches and retries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// Where to begin without a checkpoint: `earliest`, which is the default, or `latest`. For
    /// Kinesis it can be a time, as in `2027-01-05T09:00:00Z`.
    pub start: Option<String>,
    /// The most records in a batch.
    pub batch_size: Option<NonZeroU16>,
    /// How long a batch may wait to fill.
    pub batch_window_seconds: Option<u16>,
    /// Batches in flight for each shard. Records with one key keep their order.
    pub parallelism: Option<NonZeroU8>,
    /// Attempts after the first. There is no limit by default.
    pub max_retries: Option<u16>,
    /// The age at which a record becomes a dead letter. There is no limit by default.
    pub max_age_seconds: Option<u32>,
    /// Halves a failed batch until the bad record stands alone.
    pub bisect: bool,
    /// The ARN of the standard SQS queue or SNS topic that is told of a stream's dead letters.
    pub dead_letter_queue: Option<String>,
    /// For a Kafka topic.
    pub kafka: Option<ConsumerSettings>,
}

/// How to read a Kafka topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsumerSettings {
    /// The consumer group. A pipe's is `shiwake-pipe-NAME` by default.
    pub group: Option<String>,
    /// Properties of librdkafka's consumer.
    pub properties: BTreeMap<String, Secret>,
}

/// A pipe's enrichment or target.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Stage {
    /// An address, as a rule's [`Target`](crate::Target) has. A URL may hold secrets.
    pub to: Box<str>,
    /// The ARN that stands for `to`, if it has one, as an API destination does.
    pub arn: Option<String>,
    /// What it receives in place of each record, with paths inline: `{"id":<$.body.id>}`.
    pub template: Option<String>,
    /// Starts a function or state machine, and does not wait for its result.
    pub fire_and_forget: bool,
    /// For a FIFO queue or topic. Takes a path. By default it is made from the record's own id.
    pub deduplication_id: Option<String>,
    /// The time of the event on a bus, or in a log group. Takes a path.
    pub time: Option<String>,
    /// For a bus.
    pub event: Option<EventSettings>,
    /// The rate limit, and the settings for its kind of address.
    pub options: Options,
}

impl Stage {
    /// A stage with default settings.
    pub fn new(to: &str) -> Self {
        Self { to: to.into(), ..Self::default() }
    }
}

/// The envelope that a record gets on a bus. Each value takes a path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventSettings {
    /// `Pipe NAME` by default.
    pub source: Option<String>,
    /// By default `Event from aws:sqs`, and so on for each source.
    pub detail_type: Option<String>,
    /// None by default.
    pub resources: Vec<String>,
}
