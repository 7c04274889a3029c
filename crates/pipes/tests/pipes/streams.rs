//! Kinesis and DynamoDB Streams, scripted: what no emulator does on demand.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Answer, Call, Rig, each, ok, until, until_done, until_trouble};

const KINESIS: &str = "from: 'ARN(kinesis):stream/s'";
const DYNAMODB: &str = "from: 'ARN(dynamodb):table/t/stream/2027'";
const FUNCTION: &str = "target: {to: 'ARN(lambda):function:f'}";
/// Too long for 128 bits.
const SEQUENCE: &str = "4959033827149025660855969253836157109592157598913";

/// A stream that answers as either service.
#[derive(Clone, Default)]
struct Stream(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    shards: BTreeMap<String, Shard>,
    count: usize,
    /// What the next calls of `GetRecords` give: an error's name, or an empty page for "".
    faults: VecDeque<&'static str>,
    is_missing: bool,
    /// Zero if it may not be asked for.
    retention_hours: i64,
}

#[derive(Default)]
struct Shard {
    parents: Vec<&'static str>,
    records: Vec<Value>,
    trimmed: usize,
    is_closed: bool,
}

fn error(name: &str) -> Answer {
    (400, json!({"__type": name, "message": "scripted"}).to_string())
}

impl Stream {
    fn with(shard: &str) -> Self {
        let stream = Self::default();
        stream.branch(shard, &[]);
        stream
    }

    fn branch(&self, id: &str, parents: &[&'static str]) {
        let shards = &mut self.0.lock().shards;
        shards.insert(id.into(), Shard { parents: parents.into(), ..Shard::default() });
        for parent in parents {
            shards.entry((*parent).into()).and_modify(|parent| parent.is_closed = true);
        }
    }

    /// Its data is its own number, counted from 1 across all shards, unless some is given.
    fn put(&self, shard: &str, key: &str, data: Option<&[u8]>, age_seconds: i64) {
        let state = &mut *self.0.lock();
        state.count += 1;
        let (n, time) = (state.count, Timestamp::now().as_second() - age_seconds);
        let (number, numbered) = (format!("{SEQUENCE}{n:04}"), json!({"n": n}).to_string());
        state.shards.get_mut(shard).unwrap().records.push(json!({
            "SequenceNumber": number,
            "PartitionKey": key,
            "Data": BASE64_STANDARD.encode(data.unwrap_or(numbered.as_bytes())),
            "ApproximateArrivalTimestamp": time as f64 + 0.25,
            "eventID": format!("e{n}"),
            "dynamodb": {"SequenceNumber": number, "Keys": {"k": {"S": key}}, "ApproximateCreationDateTime": time},
        }));
    }

    fn add(&self, shard: &str, count: usize) {
        (0..count).for_each(|_| self.put(shard, "k", None, 0));
    }

    async fn rig(&self, mut function: impl FnMut(&Call) -> Answer + Send + 'static) -> Rig {
        let stream = self.clone();
        Rig::new(move |call| stream.0.lock().answer(call).unwrap_or_else(|| function(call))).await
    }
}

impl State {
    fn answer(&mut self, Call { name, json: request, .. }: &Call) -> Option<Answer> {
        let text = |member: &str| request[member].as_str();
        Some(match &**name {
            "ListShards" | "DescribeStream" if self.is_missing => {
                error("ResourceNotFoundException")
            }
            "ListShards" | "DescribeStream" => {
                self.list(text("NextToken").or(text("ExclusiveStartShardId")))
            }
            "DescribeStreamSummary" if self.retention_hours == 0 => error("AccessDeniedException"),
            "DescribeStreamSummary" => ok(json!({"StreamDescriptionSummary": {
                "StreamName": "s", "StreamARN": "s", "StreamStatus": "ACTIVE", "OpenShardCount": 1,
                "RetentionPeriodHours": self.retention_hours, "StreamCreationTimestamp": 0,
                "EnhancedMonitoring": [],
            }})),
            "GetShardIterator" => {
                let (id, shard) = self.shards.get_key_value(text("ShardId")?)?;
                let after = text("StartingSequenceNumber").or(text("SequenceNumber"));
                let before = |it: &&Value| {
                    it["ApproximateArrivalTimestamp"].as_f64() < request["Timestamp"].as_f64()
                };
                let place = match text("ShardIteratorType")? {
                    "TRIM_HORIZON" => shard.trimmed,
                    "LATEST" => shard.records.len(),
                    "AT_TIMESTAMP" => shard.records.iter().take_while(before).count(),
                    _ => {
                        shard
                            .records
                            .iter()
                            .position(|it| it["SequenceNumber"].as_str() == after)?
                            + 1
                    }
                };
                match place < shard.trimmed {
                    true => error("TrimmedDataAccessException"),
                    false => ok(json!({"ShardIterator": format!("{id}/{place}")})),
                }
            }
            "GetRecords" => self.page(text("ShardIterator")?),
            _ => return None,
        })
    }

    /// Two to a page.
    fn list(&self, after: Option<&str>) -> Answer {
        let rest = self.shards.iter().filter(|(id, _)| Some(id.as_str()) > after);
        let shards = Vec::from_iter(rest.take(2).map(|(id, Shard { parents, is_closed, .. })| {
            json!({"ShardId": id, "ParentShardId": parents.first(), "AdjacentParentShardId": parents.get(1),
                   "SequenceNumberRange": {"EndingSequenceNumber": is_closed.then_some("9")}})
        }));
        let token = shards.get(1).map(|last| &last["ShardId"]);
        let description = json!({"Shards": shards, "LastEvaluatedShardId": token});
        ok(json!({"Shards": shards, "NextToken": token, "StreamDescription": description}))
    }

    /// Eight to a page.
    fn page(&mut self, iterator: &str) -> Answer {
        let (id, place) = iterator.split_once('/').unwrap();
        let (shard, place) = (&self.shards[id], place.parse::<usize>().unwrap());
        match self.faults.pop_front() {
            Some("") => ok(json!({"Records": [], "NextShardIterator": iterator})),
            Some(name) => error(name),
            None => {
                let end = shard.records.len().min(place + 8);
                let next =
                    (!shard.is_closed || end < shard.records.len()).then(|| format!("{id}/{end}"));
                ok(json!({"Records": shard.records[place..end], "NextShardIterator": next}))
            }
        }
    }
}

fn number(record: &Value) -> usize {
    let sequence =
        record["sequenceNumber"].as_str().or(record["dynamodb"]["SequenceNumber"].as_str());
    sequence.unwrap()[SEQUENCE.len()..].parse().unwrap()
}

fn batches(rig: &Rig) -> Vec<Vec<usize>> {
    rig.bodies("f")
        .iter()
        .map(|batch| batch.as_array().unwrap().iter().map(number).collect())
        .collect()
}

async fn on_both<F: Future<Output = ()>>(test: impl Fn(&'static str) -> F) {
    tokio::join!(test(KINESIS), test(DYNAMODB));
}

#[tokio::test]
async fn parents_are_finished_before_their_children() {
    // The names run against the order of descent, and the merge's second parent is the slower.
    let stream = Stream::with("z");
    stream.add("z", 9);
    stream.branch("x", &["z"]);
    stream.branch("y", &["z"]);
    stream.add("x", 1);
    stream.add("y", 17);
    stream.branch("a", &["x", "y"]);
    stream.branch("orphan", &["expired"]);
    stream.add("a", 2);
    let (rig, keys) = (stream.rig(|_| ok("")).await, format!("{KINESIS}, {FUNCTION}"));
    rig.run(&keys, 29).await;
    let order = batches(&rig).concat();
    assert_eq!((&order[..9], &order[27..]), (&Vec::from_iter(1..=9)[..], &[28, 29][..]));
    assert!(order.iter().filter(|n| **n != 10).is_sorted());

    stream.add("orphan", 1);
    assert_eq!(rig.run(&keys, 1).await.received, 1);
}

#[tokio::test]
async fn latest_skips_only_what_came_before_the_first_start() {
    on_both(async |from| {
        let stream = Stream::with("old");
        stream.put("old", "k", None, 60);
        stream.branch("open", &["old"]);
        stream.put("open", "k", None, 60);
        let (rig, keys) = (
            stream.rig(|_| ok("")).await,
            format!("{from}, source: {{start: latest}}, {FUNCTION}"),
        );
        rig.run(&keys, 0).await;

        // The rig's clock runs ahead.
        stream.put("open", "k", None, -86_400);
        stream.branch("child", &["open"]);
        stream.add("child", 1);
        rig.run(&keys, 2).await;
        assert_eq!(batches(&rig), [[3], [4]], "{from}");
    })
    .await;
}

#[tokio::test]
async fn empty_pages_expired_iterators_and_throttling_lose_nothing() {
    on_both(async |from| {
        let stream = Stream::with("s");
        let rig = stream.rig(|_| ok("")).await;
        let (pipe, _running) =
            rig.start(&format!("{from}, source: {{start: latest}}, {FUNCTION}")).await;
        stream.add("s", 2);
        until_done(&pipe, 2).await;
        let throttled = if from == KINESIS {
            "ProvisionedThroughputExceededException"
        } else {
            "LimitExceededException"
        };
        stream.0.lock().faults.extend(["", "ExpiredIteratorException", throttled]);
        stream.add("s", 2);
        until_done(&pipe, 4).await;
        assert_eq!(batches(&rig).concat(), [1, 2, 3, 4]);
        let types = each(&rig.bodies("GetShardIterator"), "/ShardIteratorType");
        assert_eq!(
            (types, pipe.meter().trouble()),
            (json!(["LATEST", "AFTER_SEQUENCE_NUMBER"]), None)
        );
    })
    .await;
}

#[tokio::test]
async fn trimmed_data_is_reported_and_reading_goes_on() {
    let stream = Stream::with("s");
    let (rig, keys) = (stream.rig(|_| ok("")).await, format!("{DYNAMODB}, {FUNCTION}"));
    stream.add("s", 1);
    rig.run(&keys, 1).await;
    stream.add("s", 3);
    stream.0.lock().shards.get_mut("s").unwrap().trimmed = 3;
    assert_eq!(rig.run(&keys, 1).await.gaps, 1);
    assert_eq!(batches(&rig), [[1], [4]]);
}

#[tokio::test]
async fn a_missing_stream_is_named_and_tried_again() {
    on_both(async |from| {
        let stream = Stream::with("s");
        stream.add("s", 1);
        stream.0.lock().is_missing = true;
        let rig = stream.rig(|_| ok("")).await;
        let (pipe, _running) = rig.start(&format!("{from}, {FUNCTION}")).await;
        until_trouble(&pipe, "cannot read the source: NO_RESOURCE: ResourceNotFoundException")
            .await;
        stream.0.lock().is_missing = false;
        until_done(&pipe, 1).await;
        assert_eq!(pipe.meter().trouble(), None);
    })
    .await;
}

#[tokio::test]
async fn data_is_decoded_for_filters_and_templates_only() {
    let stream = Stream::with("s");
    for data in [&br#"{"a":1}"#[..], b"plain", b"\xff\x00", br#"{"a":2}"#] {
        stream.put("s", "k", Some(data), 0);
    }
    let rig = stream.rig(|_| ok("")).await;
    let counts =
        rig.run(&format!("{KINESIS}, filters: [{{data: {{a: [1]}}}}], {FUNCTION}"), 4).await;
    assert_eq!((counts.filtered, counts.misfits), (3, 2));
    let (mut record, sequence) = (rig.bodies("f")[0][0].clone(), format!("{SEQUENCE}0001"));
    assert_eq!(record["approximateArrivalTimestamp"].take().as_f64().unwrap().fract(), 0.25);
    let expected = json!({
        "kinesisSchemaVersion": "1.0",
        "partitionKey": "k",
        "sequenceNumber": sequence,
        "data": "eyJhIjoxfQ==",
        "approximateArrivalTimestamp": null,
        "eventSource": "aws:kinesis",
        "eventVersion": "1.0",
        "eventID": format!("s:{sequence}"),
        "eventName": "aws:kinesis:record",
        "invokeIdentityArn": "",
        "awsRegion": "us-east-1",
        "eventSourceARN": "arn:aws:kinesis:us-east-1:111122223333:stream/s",
    });
    assert_eq!(record, expected);

    let rig = stream.rig(|_| ok("")).await;
    rig.run(&format!("{KINESIS}, target: {{to: 'app:out', template: '[<$.data>]'}}"), 4).await;
    assert_eq!(each(&rig.received(4).await, "/0"), json!([{"a": 1}, "cGxhaW4=", "/wA=", {"a": 2}]));
}

#[tokio::test]
async fn a_partial_failure_resumes_there_and_ends_in_a_pointer() {
    on_both(async |from| {
        let stream = Stream::with("s");
        stream.add("s", 4);
        let rig = stream
            .rig(|call| match call.json.as_array() {
                Some(records) => {
                    let bad = records.iter().filter(|record| number(record) == 2);
                    let bad = bad.map(|record| json!({"itemIdentifier": record["eventID"]}));
                    ok(json!({"batchItemFailures": Value::from_iter(bad)}))
                }
                None => ok(json!({"Successful": [{"Id": "0"}]})),
            })
            .await;
        let source = "source: {max_retries: 1, dead_letter_queue: 'ARN(sqs):dead'}";
        assert_eq!(rig.run(&format!("{from}, {source}, {FUNCTION}"), 4).await.dead_lettered, 1);
        assert_eq!(batches(&rig), [vec![1, 2, 3, 4], vec![2, 3, 4]]);
        assert!(rig.dead_letters().is_empty());

        let body = &rig.bodies("SendMessageBatch")[0]["Entries"][0]["MessageBody"];
        let pointer: Value = serde_json::from_str(body.as_str().unwrap()).unwrap();
        let arn = "arn:aws:pipes:us-east-1:000000000000:pipe/p";
        assert_eq!(
            pointer["context"],
            json!({"partnerResourceArn": arn, "condition": "RetryAttemptsExhausted"})
        );
        let info =
            &pointer[if from == KINESIS { "KinesisBatchInfo" } else { "DDBStreamBatchInfo" }];
        let found = json!([info["shardId"], info["startSequenceNumber"], info["batchSize"]]);
        assert_eq!(found, json!(["s", format!("{SEQUENCE}0002"), 1]));
    })
    .await;
}

#[tokio::test]
async fn old_records_go_to_the_local_store_if_the_queue_fails() {
    let stream = Stream::with("s");
    stream.put("s", "k", None, 700_000);
    stream.add("s", 1);
    let rig =
        stream.rig(|call| if call.name == "f" { ok("") } else { error("QueueDoesNotExist") }).await;
    let source = "source: {max_age_seconds: 604800, dead_letter_queue: 'ARN(sqs):dead'}";
    rig.run(&format!("{DYNAMODB}, {source}, {FUNCTION}"), 2).await;
    assert!(rig.calls("SendMessageBatch")[0].text.contains("RecordAgeExceeded"));
    assert_eq!(
        (batches(&rig), each(&rig.dead_letters(), "/event/eventID")),
        (vec![vec![2]], json!(["e1"]))
    );
}

#[tokio::test]
async fn a_bad_record_blocks_its_shard_until_the_stream_would_drop_it() {
    for (from, hours) in [(KINESIS, 48), (KINESIS, 0), (DYNAMODB, 0)] {
        let (stream, start) = (Stream::with("s"), Timestamp::now());
        stream.0.lock().retention_hours = hours;
        stream.put("s", "k", None, hours.max(24) * 3600 - 30);
        stream.add("s", 1);
        let rig = stream
            .rig(|call| (if number(&call.json) == 1 { 400 } else { 200 }, String::new()))
            .await;
        let counts = rig.run(&format!("{from}, target: {{to: 'URL/t'}}"), 2).await;
        assert_eq!((counts.delivered, counts.dead_lettered), (1, 1));
        assert_eq!(rig.dead_letters()[0]["exhausted_retry_condition"], "MaximumEventAgeInSeconds");
        let letter = &rig.dead_letters()[0];
        let buried: Timestamp = letter["time"].as_str().unwrap().parse().unwrap();
        assert!(buried.duration_since(start).as_secs() >= 29, "it was given up on too soon");
    }
}

#[tokio::test]
async fn each_key_keeps_its_order_through_splits_failures_and_restarts() {
    let one_run = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let stream = Stream::with("3");
        for (shard, parent) in [("3", None), ("2", Some("3")), ("1", Some("2"))] {
            parent.inspect(|parent| stream.branch(shard, &[parent]));
            (0..20).for_each(|_| stream.put(shard, &random.u8(..5).to_string(), None, 0));
        }
        let taken = Arc::new(Mutex::new(Vec::new()));
        let (log, mut luck) = (Arc::clone(&taken), random.fork());
        let function = move |call: &Call| {
            let records = call.json.as_array().unwrap();
            let (good, bad) = records.split_at(luck.usize(..records.len() * 2).min(records.len()));
            log.lock()
                .extend(good.iter().map(|it| (it["dynamodb"]["Keys"].to_string(), number(it))));
            let bad = bad.first().map(|record| json!({"itemIdentifier": record["eventID"]}));
            ok(json!({"batchItemFailures": Vec::from_iter(bad)}))
        };
        let rig = stream.rig(function).await;
        let (size, parallelism, bisect) = (random.u8(1..6), random.u8(1..4), random.bool());
        let source =
            format!("source: {{batch_size: {size}, parallelism: {parallelism}, bisect: {bisect}}}");
        let firsts = || {
            let mut firsts = Vec::new();
            taken
                .lock()
                .iter()
                .for_each(|it| firsts.extend((!firsts.contains(it)).then(|| it.clone())));
            firsts
        };
        for goal in [random.usize(1..30), random.usize(30..60), 60] {
            let (_, running) = rig.start(&format!("{DYNAMODB}, {source}, {FUNCTION}")).await;
            until(|| firsts().len() >= goal).await;
            running.stop().await;
        }
        let mut by_key = firsts();
        by_key.sort_by(|a, b| a.0.cmp(&b.0));
        assert!(by_key.is_sorted(), "seed {seed}: {by_key:?}");
    };
    futures_util::future::join_all((0..6).map(one_run)).await;
}
