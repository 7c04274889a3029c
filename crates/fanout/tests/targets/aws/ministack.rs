//! Each AWS target against ministack. What arrived is read back through the service's own API.

use std::fs;
use std::process::Command;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::{Value, json};
use shiwake_fanout::ErrorCode::NoResource;
use shiwake_fanout::remote::Remotes;

use super::{arn, config};
use crate::slot::Fate::*;
use crate::slot::Slot;

const ROLE: &str = "arn:aws:iam::000000000000:role/test";
const EVENTS: [&str; 2] = [r#"{"id":"a","user":"é & <b>"}"#, r#"{"user":"ada","n":1.50}"#];

fn sdk() -> SdkConfig {
    config(&std::env::var("SHIWAKE_TEST_AWS").expect("source .ci/services"))
}

fn slot(to: &str, settings: Value) -> Slot {
    Slot::new(&Remotes::default().aws_config(sdk()), to, settings).unwrap()
}

/// The server may outlive one run of the tests.
fn fresh_name() -> String {
    format!("test-{}", fastrand::u64(..))
}

/// Calls `look` until it has found `count` things in all, and sorts them.
async fn gather(count: usize, mut look: impl AsyncFnMut() -> Vec<String>) -> Vec<String> {
    let mut found = Vec::new();
    for _ in 0..600 {
        found.extend(look().await);
        if found.len() >= count {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    found.sort();
    found
}

struct Queue {
    arn: String,
    url: String,
}

impl Queue {
    async fn create(suffix: &str) -> Self {
        let name = fresh_name() + suffix;
        let mut call = aws_sdk_sqs::Client::new(&sdk()).create_queue().queue_name(&name);
        if suffix == ".fifo" {
            call = call.attributes(QueueAttributeName::FifoQueue, "true");
        }
        Self { arn: arn("sqs", &name), url: call.send().await.unwrap().queue_url.unwrap() }
    }

    async fn bodies(&self, count: usize) -> Vec<String> {
        let call = aws_sdk_sqs::Client::new(&sdk()).receive_message().queue_url(&self.url);
        gather(count, async || {
            let reply = call.clone().max_number_of_messages(10).send().await.unwrap();
            reply.messages().iter().map(|message| message.body().unwrap().into()).collect()
        })
        .await
    }
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn sqs() {
    let queue = Queue::create("").await;
    assert_eq!(slot(&queue.arn, json!({})).fates(&EVENTS).await, [Delivered; 2]);
    assert_eq!(queue.bodies(2).await, EVENTS);
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn sqs_fifo_keeps_equal_events_and_collapses_retries() {
    let queue = Queue::create(".fifo").await;
    let slot = slot(&queue.arn, json!({"sqs": {"message_group_id": "$.user"}}));
    for _attempt in 0..2 {
        assert_eq!(slot.fates(&[EVENTS[1]; 3]).await, [Delivered; 3]);
    }
    assert_eq!(queue.bodies(3).await, [EVENTS[1]; 3]);
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn sns_standard_and_fifo() {
    let sns = aws_sdk_sns::Client::new(&sdk());
    for (suffix, settings) in
        [("", json!({})), (".fifo", json!({"sns": {"message_group_id": "all"}}))]
    {
        let queue = Queue::create(suffix).await;
        let mut create = sns.create_topic().name(fresh_name() + suffix);
        if suffix == ".fifo" {
            create = create.attributes("FifoTopic", "true");
        }
        let topic = create.send().await.unwrap().topic_arn.unwrap();
        let subscribe = sns.subscribe().topic_arn(&topic).protocol("sqs").endpoint(&queue.arn);
        subscribe.attributes("RawMessageDelivery", "true").send().await.unwrap();

        assert_eq!(slot(&topic, settings).fates(&EVENTS).await, [Delivered; 2]);
        assert_eq!(queue.bodies(2).await, EVENTS);
    }
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn lambda_runs_the_handler() {
    use aws_sdk_lambda::types::{FunctionCode, Runtime};
    let folder = tempfile::tempdir().unwrap();
    let (out, zip) = (folder.path().join("out"), folder.path().join("code.zip"));
    let source = format!("import json\ndef handle(event, _): json.dump(event, open({out:?}, 'w'))");
    fs::write(folder.path().join("handler.py"), source).unwrap();
    let args = ["-m", "zipfile", "-c", "code.zip", "handler.py"];
    assert!(Command::new("python3").args(args).current_dir(&folder).status().unwrap().success());
    let code = FunctionCode::builder().zip_file(fs::read(zip).unwrap().into()).build();
    let create = aws_sdk_lambda::Client::new(&sdk()).create_function().function_name(fresh_name());
    let create = create.runtime(Runtime::Python313).handler("handler.handle").role(ROLE).code(code);
    let function = create.timeout(60).send().await.unwrap().function_arn.unwrap();

    let slot = slot(&function, json!({"input_path": "$.user"}));
    // A new function is pending for a moment.
    let accepted =
        async || Vec::from_iter((slot.fate(EVENTS[1]).await == Delivered).then(String::new));
    assert_eq!(gather(1, accepted).await.len(), 1);
    let written =
        async || Vec::from_iter(fs::read_to_string(&out).ok().filter(|text| !text.is_empty()));
    assert_eq!(gather(1, written).await, [r#""ada""#]);
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn step_functions_start_once_for_a_delivery() {
    let sfn = aws_sdk_sfn::Client::new(&sdk());
    let definition = json!({"StartAt": "a", "States": {"a": {"Type": "Succeed"}}});
    let create = sfn.create_state_machine().name(fresh_name()).role_arn(ROLE);
    let machine = create.definition(definition.to_string()).send().await.unwrap().state_machine_arn;

    let slot = slot(&machine, json!({}));
    assert_eq!([slot.fate(EVENTS[0]).await, slot.fate(EVENTS[0]).await], [Delivered; 2]);
    let listed = sfn.list_executions().state_machine_arn(&machine).send().await.unwrap();
    let [execution] = listed.executions() else { panic!("{listed:?}") };
    let described = sfn.describe_execution().execution_arn(execution.execution_arn()).send().await;
    assert_eq!(described.unwrap().input(), Some(EVENTS[0]));
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn kinesis_is_keyed_by_a_path_or_an_id() {
    use aws_sdk_kinesis::types::ShardIteratorType::TrimHorizon;
    let (kinesis, name) = (aws_sdk_kinesis::Client::new(&sdk()), fresh_name());
    kinesis.create_stream().stream_name(&name).shard_count(1).send().await.unwrap();
    for settings in [json!({"kinesis": {"partition_key": "$.user"}}), json!({})] {
        let slot = slot(&arn("kinesis", &format!("stream/{name}")), settings);
        assert_eq!(slot.fates(&EVENTS).await, [Delivered; 2]);
    }

    let start = kinesis.get_shard_iterator().stream_name(&name).shard_id("shardId-000000000000");
    let start = start.shard_iterator_type(TrimHorizon).send().await.unwrap().shard_iterator;
    let read = kinesis.get_records().set_shard_iterator(start).send().await.unwrap();
    let got = read.records().iter().map(|it| (it.partition_key().unwrap(), it.data().as_ref()));
    let keys = ["é & <b>", "ada", "a", "00000000-0000-0000-0000-000000000001"];
    let expected = keys.into_iter().zip(EVENTS.map(str::as_bytes).into_iter().cycle());
    assert_eq!(Vec::from_iter(got), Vec::from_iter(expected));
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn firehose_reaches_its_bucket() {
    use aws_sdk_firehose::types::ExtendedS3DestinationConfiguration;
    let name = fresh_name();
    let curl = |method, url: &str| {
        let output = Command::new("curl").args(["-sf", "-X", method, url]).output().unwrap();
        assert!(output.status.success(), "{method} {url}");
        String::from_utf8(output.stdout).unwrap()
    };
    let bucket = format!("{}/{name}", sdk().endpoint_url().unwrap());
    curl("PUT", &bucket);
    let s3 = ExtendedS3DestinationConfiguration::builder().role_arn(ROLE);
    let s3 = s3.bucket_arn(format!("arn:aws:s3:::{name}")).build().unwrap();
    let create = aws_sdk_firehose::Client::new(&sdk()).create_delivery_stream();
    create
        .delivery_stream_name(&name)
        .extended_s3_destination_configuration(s3)
        .send()
        .await
        .unwrap();

    let slot = slot(&arn("firehose", &format!("deliverystream/{name}")), json!({}));
    assert_eq!(slot.fates(&EVENTS).await, [Delivered; 2]);
    let objects = gather(2, async || {
        let mut objects = Vec::new();
        for entry in curl("GET", &bucket).split("<Key>").skip(1) {
            let url = format!("{bucket}/{}", entry.split_once('<').unwrap().0);
            objects.push(curl("GET", &url));
            curl("DELETE", &url);
        }
        objects
    });
    assert_eq!(objects.await, EVENTS);
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn logs_get_a_stream_of_their_own() {
    let (logs, name) = (aws_sdk_cloudwatchlogs::Client::new(&sdk()), fresh_name());
    logs.create_log_group().log_group_name(&name).send().await.unwrap();
    let to = arn("logs", &format!("log-group:{name}"));
    let template = r#"{"timestamp":<aws.events.event.ingestion-time>,"message":<user>}"#;
    let transformer = json!({"paths": {"user": "$.user"}, "template": template});
    for (stream, settings, expected) in [
        ("shiwake", json!({}), EVENTS),
        (
            "users",
            json!({"logs": {"stream": "users"}, "input_transformer": transformer}),
            ["é & <b>", "ada"],
        ),
    ] {
        assert_eq!(slot(&to, settings).fates(&EVENTS).await, [Delivered; 2]);
        let read = logs.get_log_events().log_group_name(&name).log_stream_name(stream).send().await;
        assert_eq!(
            Vec::from_iter(read.unwrap().events().iter().map(|it| it.message().unwrap())),
            expected
        );
    }
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn a_bus_on_aws_routes_the_event_on() {
    use aws_sdk_eventbridge::types::Target;
    let (events, name) = (aws_sdk_eventbridge::Client::new(&sdk()), fresh_name());
    let queue = Queue::create("").await;
    let bus = events.create_event_bus().name(&name).send().await.unwrap().event_bus_arn.unwrap();
    let rule = events.put_rule().event_bus_name(&name).name("all");
    rule.event_pattern(r#"{"source":["shop"]}"#).send().await.unwrap();
    let target = Target::builder().id("queue").arn(&queue.arn).build().unwrap();
    events.put_targets().event_bus_name(&name).rule("all").targets(target).send().await.unwrap();

    let event = json!({
        "source": "shop",
        "detail-type": "order \"placed\"",
        "resources": ["a", "b"],
        "detail": {"total": 7},
    });
    assert_eq!(slot(&bus, json!({})).fate(&event).await, Delivered);
    let got: Value = queue.bodies(1).await[0].parse().unwrap();
    for (key, value) in event.as_object().unwrap() {
        assert_eq!(&got[key], value, "{key}");
    }
}

#[tokio::test]
#[ignore = "needs ministack: source .ci/services"]
async fn a_missing_resource_is_not_retried() {
    for (service, resource) in [
        ("sqs", "missing"),
        ("sns", "missing"),
        ("lambda", "function:missing"),
        ("states", "stateMachine:missing"),
        ("kinesis", "stream/missing"),
        ("firehose", "deliverystream/missing"),
        ("logs", "log-group:missing"),
    ] {
        assert_eq!(
            slot(&arn(service, resource), json!({})).fate("{}").await,
            Dead(NoResource),
            "{service}"
        );
    }
}
