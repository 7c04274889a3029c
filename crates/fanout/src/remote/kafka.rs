//! Kafka, through librdkafka's idempotent producer.
//!
//! The producer resends within one attempt, with no duplicates and in order. Only when
//! `message.timeout.ms` has run out does the retry policy take over.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, ClientContext};
use shiwake_config::KafkaSettings;

use super::SettingsError;
use crate::{BatchLimits, ErrorCode, Failure, Message, Outcomes, Target};

const TIMEOUT: &str = "message.timeout.ms";

const DEFAULTS: [(&str, &str); 5] = [
    ("client.id", "shiwake"),
    ("enable.idempotence", "true"),
    // Puts a key in the same partition as Java's producers do.
    ("partitioner", "murmur2_random"),
    (TIMEOUT, "15000"),
    // Shorter than the timeout, so that a missing topic is reported as missing.
    ("topic.metadata.propagation.max.ms", "10000"),
];

/// Properties that would send elsewhere, or leave a send without an answer.
const RESERVED: [&str; 4] =
    ["bootstrap.servers", "metadata.broker.list", "delivery.report.only.error", "transactional.id"];

struct Kafka {
    config: ClientConfig,
    topic: String,
    producer: Mutex<Option<FutureProducer<LastError>>>,
    last_error: LastError,
}

/// What the client last complained of. A message that timed out does not say why.
#[derive(Clone, Default)]
struct LastError(Arc<Mutex<Option<String>>>);

impl LastError {
    fn replace(&self, reason: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.0.lock().expect("no holder panics"), reason)
    }
}

impl ClientContext for LastError {
    fn error(&self, error: KafkaError, reason: &str) {
        // That all brokers are down follows from a more telling error.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            self.replace(Some(reason.into()));
        }
    }
}

/// The start of every Kafka client's configuration.
pub fn blank_config() -> ClientConfig {
    // Left to librdkafka, OpenSSL frees its state at exit, while a client's threads may still use it.
    openssl_sys::init();
    ClientConfig::new()
}

pub(super) fn connect(
    brokers: &str,
    topic: &str,
    settings: Option<&KafkaSettings>,
) -> Result<Arc<dyn Target>, SettingsError> {
    let refuse = |cause| SettingsError::new("kafka.properties", cause);
    let mut config = blank_config();
    for (name, value) in DEFAULTS {
        config.set(name, value);
    }
    if let Some(settings) = settings.filter(|settings| !settings.properties.is_empty()) {
        for (name, value) in &settings.properties {
            if RESERVED.contains(&name.as_str()) {
                return Err(refuse(format!("{name:?} cannot be set")));
            }
            config.set(if name == "delivery.timeout.ms" { TIMEOUT } else { name }, value.expose());
        }
        if config.get(TIMEOUT).is_some_and(|millis| millis.trim().parse() == Ok(0)) {
            return Err(refuse(format!("{TIMEOUT:?} cannot be 0: an attempt must end")));
        }
        // Only making a producer finds properties that conflict. With no brokers it calls nobody.
        drop(config.create::<FutureProducer>().map_err(|error| refuse(describe(error)))?);
    }
    config.set("bootstrap.servers", brokers);
    let (producer, last_error) = Default::default();
    Ok(Arc::new(Kafka { config, topic: topic.into(), producer, last_error }))
}

/// A Kafka client's error in words. Its own text would quote a property's value, which may be a secret.
pub fn describe(error: KafkaError) -> String {
    match error {
        KafkaError::ClientConfig(_, why, _, value) => why.replace(&format!(" \"{value}\""), ""),
        KafkaError::ClientCreation(why) => why,
        other => other.to_string(),
    }
}

impl Kafka {
    /// An idempotent producer stops for good when it loses track of its sequence, so it is replaced.
    fn producer(&self) -> Result<FutureProducer<LastError>, KafkaError> {
        let mut current = self.producer.lock().expect("no holder panics");
        match &*current {
            Some(producer) if producer.client().fatal_error().is_none() => Ok(producer.clone()),
            _ => Ok(current
                .insert(self.config.create_with_context(self.last_error.clone())?)
                .clone()),
        }
    }
}

#[async_trait]
impl Target for Kafka {
    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: 10_000, bytes: 4 << 20, ..BatchLimits::default() }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let producer = match self.producer() {
            Ok(producer) => producer,
            Err(error) => {
                return Outcomes::Failed(Failure::transient(
                    ErrorCode::SdkClientError,
                    describe(error),
                ));
            }
        };
        let enqueue = |message: &Message<'_>| {
            let mut record = FutureRecord::<str, _>::to(&self.topic).payload(message.payload());
            record.key = message.parameters().key.as_deref();
            producer.send_result(record).map_err(|(error, _)| error)
        };
        let mut results = Vec::with_capacity(batch.len());
        for queued in Vec::from_iter(batch.iter().map(enqueue)) {
            results.push(match queued {
                Ok(report) => match report.await {
                    Ok(delivery) => delivery.map(|_| None).map_err(|(error, _)| error),
                    Err(_) => Err(KafkaError::Canceled),
                },
                Err(error) => Err(error),
            });
        }
        let complaint = self.last_error.replace(None);
        let judged =
            |result: Result<_, _>| result.map_err(|error| judge(&error, complaint.as_deref()));
        Outcomes::Each(results.into_iter().map(judged).collect())
    }
}

fn judge(error: &KafkaError, complaint: Option<&str>) -> Failure {
    use RDKafkaErrorCode as Code;
    match error.rdkafka_error_code() {
        Some(code @ (Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::InvalidTopic)) => {
            Failure::permanent(ErrorCode::NoResource, code)
        }
        Some(code @ (Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed)) => {
            Failure::permanent(ErrorCode::NoPermissions, code)
        }
        Some(
            code @ (Code::MessageSizeTooLarge
            | Code::MessageBatchTooLarge
            | Code::InvalidRecord
            | Code::InvalidTimestamp),
        ) => Failure::permanent(ErrorCode::InvalidParameter, code),
        Some(code @ (Code::QueueFull | Code::ThrottlingQuotaExceeded)) => {
            Failure::transient(ErrorCode::Throttling, code)
        }
        Some(Code::MessageTimedOut | Code::RequestTimedOut) => {
            Failure::transient(ErrorCode::Timeout, complaint.unwrap_or("no answer in time"))
        }
        _ => Failure::transient(ErrorCode::ErrorFromTarget, error),
    }
}
