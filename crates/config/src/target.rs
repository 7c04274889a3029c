//! A rule's target as its user wrote it.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    GroupSettings, HttpSettings, InputTransformer, KafkaSettings, KinesisSettings, LogsSettings,
};

/// The most targets that one rule can have.
pub const MAX_TARGETS: usize = 5;

/// Where a rule sends its events, and how.
#[derive(Clone, PartialEq, Eq)]
pub struct Target {
    /// Unique within the rule. Pending deliveries follow it.
    pub id: Box<str>,
    /// An ARN, an `http(s)` URL, `file:PATH`, `stdout:`, `bus:NAME`, `kafka://BROKERS/TOPIC` or
    /// `app:NAME`. A URL may hold secrets.
    pub to: Box<str>,
    /// `None` for the defaults, which most targets have.
    pub options: Option<Arc<Options>>,
    /// Its line in the rule's file, if it has one.
    pub line: Option<u32>,
}

impl Target {
    /// A target with default options.
    pub fn new(to: &str) -> Self {
        Self::with_options(to, Options::default())
    }

    /// A target whose id is a hash of `to` and the input settings.
    pub fn with_options(to: &str, options: Options) -> Self {
        let id = default_id(to, options.input.as_ref());
        let options = (options != *Options::DEFAULT).then(|| Arc::new(options));
        Self { id, to: to.into(), options, line: None }
    }

    /// Whether a template or plan leaves its ARN open. `to` then only names what it waits for.
    pub fn is_unresolved(&self) -> bool {
        self.to.starts_with('<')
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        self.options.as_deref().unwrap_or(Options::DEFAULT)
    }
}

/// Leaves out the address, which may be a secret.
impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("id", &self.id).finish_non_exhaustive()
    }
}

/// Ids are stored, so this must not depend on `Hash`, which may change with the compiler.
fn default_id(to: &str, input: Option<&Input>) -> Box<str> {
    let mut hasher = Xxh3Default::new();
    let mut add = |parts: &[&str]| {
        for part in parts {
            hasher.update(part.as_bytes());
            hasher.update(&[0xff]);
        }
    };
    add(&[to]);
    match input {
        None => {}
        Some(Input::Constant(json)) => add(&["input", json]),
        Some(Input::Path(path)) => add(&["input_path", path]),
        Some(Input::Transformer(InputTransformer { paths, template })) => {
            add(&["input_transformer", template]);
            paths.iter().for_each(|(name, path)| add(&[name, path]));
        }
    }
    format!("{:012x}", hasher.digest() >> 16).into()
}

/// All that can be set for a target besides its address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// What it receives in place of the event.
    pub input: Option<Input>,
    /// Its own retry policy.
    pub retry: Option<Retry>,
    /// The ARN of the standard SQS queue for its final failures.
    pub dead_letter_queue: Option<String>,
    /// Messages a second.
    pub rate_limit: Option<NonZeroU32>,
    /// For a URL.
    pub http: Option<HttpSettings>,
    /// For an SQS queue.
    pub sqs: Option<GroupSettings>,
    /// For an SNS topic.
    pub sns: Option<GroupSettings>,
    /// For a Kinesis stream.
    pub kinesis: Option<KinesisSettings>,
    /// For a Kafka topic.
    pub kafka: Option<KafkaSettings>,
    /// For a CloudWatch Logs group.
    pub logs: Option<LogsSettings>,
    /// Waits for the result of a function, state machine or URL, and returns it. Pipes set this.
    pub wants_reply: bool,
}

impl Options {
    /// Nothing set.
    pub const DEFAULT: &Self = &Self {
        input: None,
        retry: None,
        dead_letter_queue: None,
        rate_limit: None,
        http: None,
        sqs: None,
        sns: None,
        kinesis: None,
        kafka: None,
        logs: None,
        wants_reply: false,
    };
}

/// What a target receives in place of the event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// JSON text.
    Constant(String),
    /// The part of the event at a path.
    Path(String),
    /// A filled-in template.
    Transformer(InputTransformer),
}

/// When retries end. What is not set has EventBridge's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Attempts after the first.
    pub max_retries: Option<u16>,
    /// Time since the event's arrival.
    pub max_age_seconds: Option<u32>,
}

impl Retry {
    /// What `max_retries` can be.
    pub(crate) const RETRIES: RangeInclusive<u16> = 0..=185;
    /// What `max_age_seconds` can be.
    pub(crate) const AGES: RangeInclusive<u32> = 60..=86_400;
}
