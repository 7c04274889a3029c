//! Kafka, on librdkafka's mock cluster.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, TopicPartitionList};
use serde_json::json;
use shiwake_bus::Router;
use shiwake_config::{ALL_EVENTS, Config, Rule};
use shiwake_fanout::{BatchLimits, Message, Outcomes, Target, async_trait};
use shiwake_pipes::kafka::{Intake, Tally, Topic};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::rig::{Rig, each, ok, until, until_done, until_trouble};

const PATIENCE: Duration = Duration::from_mins(1);

/// The topic `t`, of two partitions.
struct Broker {
    producer: BaseProducer,
    cluster: MockCluster<'static, DefaultProducerContext>,
}

impl Broker {
    fn new() -> Self {
        let mut config = shiwake_fanout::remote::kafka_config();
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("t", 2, 1).unwrap();
        config
            .set("bootstrap.servers", cluster.bootstrap_servers())
            .set("compression.type", "zstd");
        Self { producer: config.create().unwrap(), cluster }
    }

    fn url(&self) -> String {
        format!("kafka://{}/t", self.cluster.bootstrap_servers())
    }

    fn send<'a>(&self, records: impl IntoIterator<Item = BaseRecord<'a, [u8], [u8]>>) {
        records
            .into_iter()
            .for_each(|record| self.producer.send(record).map_err(|it| it.0).unwrap());
        self.producer.flush(PATIENCE).unwrap();
    }

    fn put(&self, partition: i32, values: &[impl AsRef<[u8]>]) {
        self.send(
            values.iter().map(|it| BaseRecord::to("t").partition(partition).payload(it.as_ref())),
        );
    }

    fn committed(&self, group: &str) -> [Option<i64>; 2] {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.cluster.bootstrap_servers()).set("group.id", group);
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range("t", 0, 1);
        let found = config
            .create::<BaseConsumer>()
            .unwrap()
            .committed_offsets(partitions, PATIENCE)
            .unwrap();
        [0, 1].map(|at| found.elements()[at].offset().to_raw().filter(|offset| *offset >= 0))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn records_have_awss_shape_and_filtered_ones_are_committed_too() {
    let (broker, rig) = (Broker::new(), Rig::quiet().await);
    let headers = OwnedHeaders::new().insert(Header { key: "h", value: Some("hi") });
    let record = BaseRecord::to("t").partition(1).timestamp(1_700_000_000_000).headers(headers);
    broker.send([record.key(&b"k"[..]).payload(&br#"{"a":1}"#[..])]);
    broker.put(1, &[&b"plain"[..], b"\xff", b"other", br#"{"a":2}"#]);
    broker.send([BaseRecord::to("t").partition(0).key(&b"gone"[..])]);

    let filters = "filters: [{key: [k], value: {a: [1]}}, {value: [plain, '/w==']}]";
    let counts = rig
        .run(&format!("from: '{}', {filters}, target: {{to: 'app:out'}}", broker.url()), 6)
        .await;
    let records = rig.received(2).await;
    let expected = json!({
        "eventSource": "aws:kafka",
        "eventSourceArn": broker.url(),
        "eventSourceKey": "t-1",
        "topic": "t",
        "partition": "1",
        "offset": 0,
        "timestamp": 1_700_000_000_000_u64,
        "timestampType": "CREATE_TIME",
        "key": "aw==",
        "value": "eyJhIjoxfQ==",
        "headers": [{"h": [104, 105]}],
    });
    assert_eq!((&records[0], &records[1]["value"]), (&expected, &json!("cGxhaW4=")));
    assert_eq!((counts.filtered, broker.committed("shiwake-pipe-p")), (4, [Some(1), Some(5)]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_partition_that_waits_holds_up_no_other_and_is_not_committed() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = Arc::clone(&is_down);
    let script =
        move |call: &crate::rig::Call| match call.json == json!(["0", 1]) && down.load(Relaxed) {
            true => (503, String::new()),
            false => ok(""),
        };
    let (broker, rig) = (Broker::new(), Rig::new(script).await);
    // Enough to fill the partition's buffer, so that it is paused and resumed.
    broker.put(0, &vec![vec![b'x'; 500 << 10]; 40]);
    let target = "target: {to: 'URL/t', template: '[<$.partition>,<$.offset>]'}";
    let (pipe, running) = rig.start(&format!("from: '{}', {target}", broker.url())).await;
    until_trouble(&pipe, "cannot deliver from partition 0").await;
    broker.put(1, &["a", "b"]);
    until(|| broker.committed("shiwake-pipe-p")[1] == Some(2)).await;
    assert!(broker.committed("shiwake-pipe-p")[0] <= Some(1));

    is_down.store(false, Relaxed);
    until_done(&pipe, 42).await;
    running.stop().await;
    let mut offsets = Vec::from_iter(rig.bodies("/t").into_iter().filter(|it| it[0] == "0"));
    offsets.dedup();
    assert_eq!(each(&offsets, "/1"), json!(Vec::from_iter(0..40)));
    assert_eq!(broker.committed("shiwake-pipe-p"), [Some(40), Some(2)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn latest_is_committed_at_once_and_an_outage_is_named() {
    let (broker, rig) = (Broker::new(), Rig::quiet().await);
    broker.put(0, &["old"]);
    broker.cluster.broker_down(1).unwrap();
    let keys =
        format!("from: '{}', source: {{start: latest}}, target: {{to: 'app:out'}}", broker.url());
    let (pipe, running) = rig.start(&keys).await;
    until_trouble(&pipe, "Connection refused").await;
    broker.cluster.broker_up(1).unwrap();
    until(|| pipe.meter().trouble().is_none()).await;
    assert_eq!(broker.committed("shiwake-pipe-p"), [Some(1), Some(0)]);
    broker.put(0, &["new"]);
    assert_eq!(each(&rig.received(1).await, "/offset"), json!([1]));

    broker.cluster.broker_down(1).unwrap();
    until_trouble(&pipe, "cannot read the source").await;
    broker.cluster.broker_up(1).unwrap();
    until(|| pipe.meter().trouble().is_none()).await;
    running.stop().await;
}

/// Takes a batch for each permit.
struct Gate(Arc<Semaphore>);

#[async_trait]
impl Target for Gate {
    fn limits(&self) -> BatchLimits {
        BatchLimits::default()
    }

    async fn send(&self, _: &[Message<'_>]) -> Outcomes {
        self.0.acquire().await.unwrap().forget();
        Outcomes::Delivered
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bus_commits_only_behind_its_deliveries_and_reports_what_it_cannot_route() {
    let (broker, permits) = (Broker::new(), Arc::new(Semaphore::new(1)));
    let mut config = Config::default();
    config.push(Rule::new("all", ALL_EVENTS).to("app:gate"));
    let router =
        Router::in_memory().target("gate", Gate(Arc::clone(&permits))).open(config).unwrap();
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&notices);
    let topic = Topic::new(&broker.url(), "g", &Default::default()).unwrap();
    let intake = Intake::new(&router, topic, move |notice| heard.lock().push(notice.to_string()));
    broker.put(0, &[&b"\xff"[..], b"{}"]);
    let (member, matcher) = (intake.clone(), router.rules("default").unwrap().matcher());
    let member = spawn_blocking(move || member.run(matcher));
    until(|| broker.committed("g")[0] == Some(2)).await;

    broker.put(0, &["{}"]);
    until(|| intake.tally().matched == 2).await;
    // Long enough for a sync and a commit, had they been due.
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_eq!(broker.committed("g")[0], Some(2));
    intake.stop();
    permits.add_permits(1);
    member.await.unwrap().unwrap();

    assert_eq!(broker.committed("g")[0], Some(3));
    assert_eq!(
        (intake.tally(), router.fanout().buried()),
        (Tally { matched: 2, unmatched: 0, invalid: 1 }, 1)
    );
    let notices = notices.lock();
    assert_eq!(notices[0], "reading partitions [0, 1]");
    assert!(notices[1].starts_with("t, partition 0, offset 0, byte 1: "), "{notices:?}");
}
