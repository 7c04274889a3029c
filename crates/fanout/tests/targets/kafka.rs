//! Kafka targets, against tansu and librdkafka's mock cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::{Value, json};
use shiwake_fanout::ErrorCode::*;
use shiwake_fanout::remote::Remotes;

use crate::script::closed_port;
use crate::slot::Fate::*;
use crate::slot::Slot;

const PARTITIONS: i32 = 3;

fn slot(brokers: &str, topic: &str, properties: Value) -> Slot {
    let settings = json!({"kafka": {"key": "$.key", "properties": properties}});
    Slot::new(&Remotes::default(), &format!("kafka://{brokers}/{topic}"), settings).unwrap()
}

fn config(brokers: &str) -> ClientConfig {
    ClientConfig::new().set("bootstrap.servers", brokers).clone()
}

/// The values of a topic's first `count` records, by key and partition.
fn read(brokers: &str, topic: &str, count: usize) -> BTreeMap<(Option<String>, i32), Vec<String>> {
    let consumer: BaseConsumer = config(brokers).set("group.id", topic).create().unwrap();
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(topic, 0, PARTITIONS - 1);
    partitions.set_all_offsets(Offset::Beginning).unwrap();
    consumer.assign(&partitions).unwrap();
    let mut records = BTreeMap::<_, Vec<_>>::new();
    for _ in 0..count {
        let record = consumer.poll(Duration::from_mins(1)).expect("a record").unwrap();
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        let place = (record.key().map(text), record.partition());
        records.entry(place).or_default().push(text(record.payload().unwrap()));
    }
    records
}

/// Checks that each key keeps to one partition, and to its order.
async fn assert_keyed_delivery(slot: &Slot, brokers: &str, topic: &str) {
    let event = |n| json!({"key": format!("k{}", n % 5), "n": n}).to_string();
    let events = Vec::from_iter((0..100).map(event).chain(["{}".into()]));
    assert_eq!(slot.fates(&events).await, [Delivered; 101]);
    let got = read(brokers, topic, 101).into_iter().map(|((key, _), values)| (key, values));
    let keyed = (0..5).map(|k| (Some(format!("k{k}")), (k..100).step_by(5).map(event).collect()));
    let expected = [(None, vec!["{}".to_owned()])].into_iter().chain(keyed);
    assert_eq!(Vec::from_iter(got), Vec::from_iter(expected));
}

#[tokio::test]
#[ignore = "needs tansu: source .ci/services"]
async fn a_real_broker_gets_keyed_records() {
    let brokers = std::env::var("SHIWAKE_TEST_KAFKA").expect("source .ci/services");
    let topic = format!("keyed-{}", fastrand::u64(..));
    let admin: AdminClient<_> = config(&brokers).create().unwrap();
    let new = NewTopic::new(&topic, PARTITIONS, TopicReplication::Fixed(1));
    admin.create_topics([&new], &AdminOptions::new()).await.unwrap().remove(0).unwrap();
    assert_keyed_delivery(&slot(&brokers, &topic, json!({})), &brokers, &topic).await;
}

#[tokio::test]
async fn a_brokers_passing_errors_cost_no_record_and_no_order() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("jobs", PARTITIONS, 1).unwrap();
    let errors = [RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 2];
    cluster.request_errors(RDKafkaApiKey::Produce, &errors);
    let brokers = cluster.bootstrap_servers();
    assert_keyed_delivery(&slot(&brokers, "jobs", json!({})), &brokers, "jobs").await;
}

#[tokio::test]
async fn what_a_broker_will_never_take_is_not_retried() {
    let cluster = MockCluster::new(1).unwrap();
    let slot = |topic| {
        let properties = json!({"topic.metadata.propagation.max.ms": "1"});
        slot(&cluster.bootstrap_servers(), topic, properties)
    };
    let events = [json!({}), json!({"big": "x".repeat(1 << 20)}), json!({})];
    assert_eq!(slot("open").fates(&events).await, [Delivered, Dead(InvalidParameter), Delivered]);
    for (topic, error, code) in [
        ("locked", RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, NoPermissions),
        ("missing", RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, NoResource),
    ] {
        cluster.topic_error(topic, error).unwrap();
        assert_eq!(slot(topic).fate("{}").await, Dead(code));
    }
}

#[tokio::test]
async fn a_producer_that_fails_for_good_is_replaced() {
    let cluster = MockCluster::new(1).unwrap();
    // The broker may have the record, and then forgets the producer: a resend could duplicate it.
    let errors = [
        RDKafkaRespErr::RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
        RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID,
    ];
    cluster.request_errors(RDKafkaApiKey::Produce, &errors);
    let slot = slot(&cluster.bootstrap_servers(), "jobs", json!({}));
    assert_eq!(slot.fate("{}").await, Retry(ErrorFromTarget));
    assert_eq!(slot.fate("{}").await, Delivered);
}

#[tokio::test]
async fn a_broker_that_is_down_is_retried_and_named() {
    let (_socket, closed) = closed_port();
    let slot = slot(&closed.to_string(), "jobs", json!({"message.timeout.ms": "500"}));
    let failure = slot.failure("{}").await;
    assert_eq!((failure.code, failure.is_transient), (Timeout, true));
    assert!(failure.message.contains("Connection refused"), "{failure}");
}
