//! Reading a Kafka topic as a member of a consumer group, for a pipe or for a whole bus.

mod intake;
pub(crate) mod member;

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::BaseConsumer;
use shiwake_config::Secret;
use shiwake_fanout::remote::{Address, describe_kafka_error, kafka_config};

use crate::SettingsError;
pub use intake::{Intake, Notice, Tally};

const STRATEGY: &str = "partition.assignment.strategy";

const DEFAULTS: [(&str, &str); 6] = [
    ("client.id", "shiwake"),
    // librdkafka would start a new group at the end, and count a record as done once it is read.
    ("auto.offset.reset", "earliest"),
    ("enable.auto.offset.store", "false"),
    ("auto.commit.interval.ms", "500"),
    // A member that comes or goes moves only the partitions that it must.
    (STRATEGY, "cooperative-sticky"),
    // By default, fetching rests for a second each time that the local queue is full.
    ("fetch.queue.backoff.ms", "10"),
];

/// Properties that would read from elsewhere, lose records, or never commit.
const RESERVED: [&str; 5] = [
    "bootstrap.servers",
    "metadata.broker.list",
    "group.id",
    "enable.auto.offset.store",
    "enable.auto.commit",
];

/// A topic, and how to read it.
#[derive(Clone)]
pub struct Topic {
    pub(crate) name: String,
    config: ClientConfig,
}

impl Topic {
    /// Checks `kafka://BROKERS/TOPIC`, and librdkafka's properties. It makes no connection.
    ///
    /// # Errors
    ///
    /// A malformed URL, or a property that is unknown, reserved or wrong.
    pub fn new(
        url: &str,
        group: &str,
        properties: &BTreeMap<String, Secret>,
    ) -> Result<Self, SettingsError> {
        let (brokers, topic) = match Address::parse(url) {
            Ok(Address::Kafka { brokers, topic }) => (brokers, topic),
            Err(error) if Address::is_kafka(url) => {
                return Err(SettingsError::new("from", error.cause()));
            }
            _ => return Err(SettingsError::new("from", "expected kafka://BROKERS/TOPIC")),
        };
        if group.is_empty() || group.contains('\0') {
            return Err(SettingsError::new("group", "expected a name"));
        }
        let mut config = kafka_config();
        config.set_log_level(RDKafkaLogLevel::Warning);
        config.extend(DEFAULTS.map(|(name, value)| (name.into(), value.into())));
        // With Kafka 4's protocol the broker assigns, and a strategy is refused.
        if properties.get("group.protocol").is_some_and(|it| it.expose() == "consumer") {
            config.remove(STRATEGY);
        }
        for (name, value) in properties {
            if RESERVED.contains(&name.as_str()) {
                return Err(SettingsError::new("properties", format!("{name:?} cannot be set")));
            }
            config.set(name, value.expose());
        }
        if !properties.is_empty() {
            // Only making a client finds properties that conflict. With no brokers it calls nobody.
            let made = config.create::<BaseConsumer>();
            made.map_err(|error| SettingsError::new("properties", describe_kafka_error(error)))?;
        }
        config.set("bootstrap.servers", brokers).set("group.id", group);
        Ok(Self { name: topic.into(), config })
    }
}
