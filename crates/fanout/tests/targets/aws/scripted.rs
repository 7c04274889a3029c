//! What no emulator does on request: throttling, timeouts, and failures under status 200.

use std::time::Duration;

use aws_config::timeout::TimeoutConfig;
use hyper::Request;
use jiff::Timestamp;
use serde_json::{Value, json};
use shiwake_fanout::ErrorCode::*;
use shiwake_fanout::remote::Remotes;
use shiwake_fanout::{Event, EventId, Message, Outcomes, Parameters, Prepared};

use super::{arn, config};
use crate::script::{Answer, Script, answer, closed_port, status};
use crate::slot::Fate::*;
use crate::slot::{NAME, Slot};

fn slot(script: &Script, to: &str, settings: Value) -> Slot {
    Slot::new(&Remotes::default().aws_config(config(&script.url)), to, settings).unwrap()
}

fn ok(body: Value) -> Answer {
    answer(200, &[], body)
}

fn error(status: u16, name: &str) -> Answer {
    answer(status, &[], json!({"__type": name, "message": "scripted"}))
}

/// One member of each entry of the list in a request.
fn column(request: &Request<String>, list: &str, member: &str) -> Value {
    let body: Value = request.body().parse().unwrap();
    body[list].as_array().unwrap().iter().map(|entry| entry[member].clone()).collect()
}

fn sent(id: &str) -> Value {
    json!({"Id": id, "MessageId": "m", "MD5OfMessageBody": "d"})
}

#[tokio::test]
async fn a_failed_call_is_judged_and_made_only_once() {
    let (queue, function) = (arn("sqs", "jobs"), arn("lambda", "function:f"));
    let (machine, stream) = (arn("states", "stateMachine:m"), arn("kinesis", "stream/s"));
    for (to, reply, fate) in [
        (&queue, error(400, "com.amazonaws.sqs#RequestThrottled"), Retry(Throttling)),
        (&queue, error(400, "com.amazonaws.sqs#QueueDoesNotExist"), Dead(NoResource)),
        (&queue, error(400, "AccessDeniedException"), Dead(NoPermissions)),
        (&queue, error(403, "ExpiredTokenException"), Retry(NoPermissions)),
        (&queue, error(400, "SomethingNew"), Dead(ErrorFromTarget)),
        (&queue, answer(502, &[], "<html>"), Retry(ErrorFromTarget)),
        (&queue, answer(200, &[], "<html>"), Retry(SdkClientError)),
        (&function, status(202), Delivered),
        (&function, error(429, "TooManyRequestsException"), Retry(Throttling)),
        (&function, error(409, "ResourceConflictException"), Retry(ErrorFromTarget)),
        (&function, error(400, "SnapStartNotReadyException"), Retry(ErrorFromTarget)),
        (&function, error(409, "CodeArtifactUserPendingException"), Retry(ErrorFromTarget)),
        (&function, error(409, "CodeArtifactUserFailedException"), Dead(ErrorFromTarget)),
        (&function, error(413, "RequestTooLargeException"), Dead(InvalidParameter)),
        (&machine, error(400, "ExecutionAlreadyExists"), Delivered),
        (&machine, error(400, "ExecutionLimitExceeded"), Retry(Throttling)),
        (&machine, error(400, "InvalidExecutionInput"), Dead(InvalidJson)),
        (&stream, error(400, "ProvisionedThroughputExceededException"), Retry(Throttling)),
        (&stream, error(500, "InternalFailureException"), Retry(ErrorFromTarget)),
    ] {
        let case = format!("{to}: {reply:?}");
        let script = Script::start([reply]).await;
        assert_eq!(slot(&script, to, json!({})).fate("{}").await, fate, "{case}");
        let [_only] = script.take();
    }
}

#[tokio::test]
async fn no_answer_is_retried() {
    let (silent, (_socket, closed)) = (Script::start([]).await, closed_port());
    for (url, seconds, code) in
        [(silent.url, 1, Timeout), (format!("http://{closed}"), 60, SdkClientError)]
    {
        let timeouts = TimeoutConfig::builder().operation_timeout(Duration::from_secs(seconds));
        let config = config(&url).into_builder().timeout_config(timeouts.build()).build();
        let slot =
            Slot::new(&Remotes::default().aws_config(config), &arn("sqs", "jobs"), json!({}));
        assert_eq!(slot.unwrap().fate("{}").await, Retry(code));
    }
}

#[tokio::test]
async fn a_call_is_signed_for_the_region_of_its_arn() {
    let script = Script::start([status(202)]).await;
    let to = "arn:aws:lambda:eu-west-3:000000000000:function:f:live";
    assert_eq!(slot(&script, to, json!({})).fate("{}").await, Delivered);
    let [request] = script.take();
    assert!(request.headers()["authorization"].to_str().unwrap().contains("/eu-west-3/lambda/"));
    assert_eq!(request.headers()["x-amz-invocation-type"], "Event");
}

#[tokio::test]
async fn sqs_entries_are_matched_by_id() {
    let failed = |id, code, ours| json!({"Id": id, "Code": code, "SenderFault": ours});
    let failed = [failed("3", "Refused", true), failed("0", "Busy", false)];
    let script =
        Script::start([ok(json!({"Successful": [sent("1"), sent("9")], "Failed": failed}))]).await;
    let events = [json!({}), json!({"illegal": "\u{ffff}"}), json!({}), json!({}), json!({})];
    assert_eq!(
        slot(&script, &arn("sqs", "jobs"), json!({})).fates(&events).await,
        [
            Retry(ErrorFromTarget),
            Dead(InvalidParameter),
            Delivered,
            Retry(ErrorFromTarget),
            Dead(ErrorFromTarget)
        ]
    );
    let [request] = script.take();
    assert_eq!(column(&request, "Entries", "MessageBody"), json!(["{}", "{}", "{}", "{}"]));
}

#[tokio::test]
async fn a_fifo_queue_can_tell_a_retry_from_an_equal_event() {
    let script =
        Script::start([status(500), ok(json!({"Successful": [sent("0"), sent("1")]}))]).await;
    let slot = slot(&script, &arn("sqs", "jobs.fifo"), json!({"sqs": {"message_group_id": "$.g"}}));
    let events = [json!({"g": "a"}), json!({"g": "a"}), json!({"g": "a b"}), json!({})];
    let bad = Dead(InvalidParameter);
    assert_eq!(
        slot.fates(&events).await,
        [Retry(ErrorFromTarget), Retry(ErrorFromTarget), bad, bad]
    );
    assert_eq!(slot.fates(&events).await, [Delivered, Delivered, bad, bad]);
    let [first, second] =
        script.take().map(|call| column(&call, "Entries", "MessageDeduplicationId"));
    assert_eq!(first, second);
    assert_ne!(first[0], first[1]);
}

#[tokio::test]
async fn headers_become_message_attributes() {
    let script = Script::start([ok(json!({"Successful": [sent("0")]}))]).await;
    let headers = vec![("ERROR_CODE".into(), "TIMEOUT".into()), ("EMPTY".into(), String::new())];
    let prepared =
        Prepared { payload: None, parameters: Parameters { headers, ..Parameters::default() } };
    let message =
        Message::new(Event::new(b"{}", EventId(0), Timestamp::now()), NAME, Some(&prepared));
    let queue = slot(&script, &arn("sqs", "dead"), json!({})).target;
    assert_eq!(queue.send(&[message]).await, Outcomes::Each(vec![Ok(None)]));
    let [request] = script.take();
    let expected = json!([{"ERROR_CODE": {"DataType": "String", "StringValue": "TIMEOUT"}}]);
    assert_eq!(column(&request, "Entries", "MessageAttributes"), expected);
}

#[tokio::test]
async fn sns_entries_are_matched_by_id() {
    let reply = "<PublishBatchResponse><PublishBatchResult>
        <Successful><member><Id>1</Id></member></Successful>
        <Failed>
          <member><Id>2</Id><Code>InvalidParameter</Code><SenderFault>true</SenderFault></member>
          <member><Id>0</Id><Code>Throttled</Code><SenderFault>false</SenderFault></member>
        </Failed></PublishBatchResult></PublishBatchResponse>";
    let script = Script::start([answer(200, &[], reply)]).await;
    let fates = slot(&script, &arn("sns", "news"), json!({})).fates(&["{}"; 3]).await;
    assert_eq!(fates, [Retry(Throttling), Delivered, Dead(InvalidParameter)]);
}

#[tokio::test]
async fn other_entries_are_matched_by_position() {
    let event = json!({"source": "s", "detail-type": "t", "detail": {}});
    for (to, list, code, fate) in [
        (
            arn("kinesis", "stream/s"),
            "Records",
            "ProvisionedThroughputExceededException",
            Retry(Throttling),
        ),
        (
            arn("firehose", "deliverystream/s"),
            "RequestResponses",
            "InternalFailure",
            Retry(ErrorFromTarget),
        ),
        (arn("events", "event-bus/b"), "Entries", "ThrottlingException", Retry(Throttling)),
        (arn("events", "event-bus/b"), "Entries", "RedactionFailure", Dead(ErrorFromTarget)),
        (
            arn("events", "event-bus/b"),
            "Entries",
            "NotAuthorizedForSourceException",
            Dead(NoPermissions),
        ),
    ] {
        let script = Script::start([ok(json!({list: [{}, {"ErrorCode": code}, {}]}))]).await;
        let fates = slot(&script, &to, json!({})).fates(&[&event; 4]).await;
        assert_eq!(fates, [Delivered, fate, Delivered, Retry(ErrorFromTarget)], "{code}");
    }
}

#[tokio::test]
async fn a_bus_takes_only_envelopes_that_were_not_forwarded() {
    let script = Script::start([]).await;
    let slot = slot(&script, &arn("events", "event-bus/b"), json!({}));
    assert_eq!(slot.fate(json!({"source": "s", "detail-type": "t"})).await, Dead(InvalidParameter));
    let event = Event::new(
        br#"{"source":"s","detail-type":"t","detail":{}}"#,
        EventId(0),
        Timestamp::now(),
    );
    let message = Message::new(Event { forwarded: true, ..event }, NAME, None);
    let Outcomes::Each(each) = slot.target.send(&[message]).await else { panic!() };
    assert_eq!(each[0].as_ref().unwrap_err().code, ThirdAccountHopDetected);
    let [] = script.take();
}

#[tokio::test]
async fn a_bus_keeps_the_events_time() {
    let script = Script::start([ok(json!({"Entries": [{}]}))]).await;
    let event =
        json!({"source": "s", "detail-type": "t", "detail": {}, "time": "1970-01-01T00:01:00Z"});
    assert_eq!(
        slot(&script, &arn("events", "event-bus/b"), json!({})).fate(event).await,
        Delivered
    );
    let [request] = script.take();
    assert_eq!(column(&request, "Entries", "Time")[0].as_f64(), Some(60.0));
}

#[tokio::test]
async fn log_events_go_in_order_of_time_and_a_day_at_most_to_a_call() {
    let rejected = json!({"tooOldLogEventEndIndex": 1, "tooNewLogEventStartIndex": 2});
    let script =
        Script::start([ok(json!({"rejectedLogEventsInfo": rejected})), ok(json!({}))]).await;
    let slot = slot(&script, &arn("logs", "log-group:/app:*"), json!({"input_path": "$"}));
    let times = [json!("1970-01-03T00:00:00Z"), json!(30), json!(10), json!(20)];
    let events = times.map(|time| json!({"timestamp": time, "message": "m"}));
    let bad = Dead(InvalidParameter);
    assert_eq!(slot.fates(&events).await, [Delivered, bad, bad, Delivered]);
    let calls = script.take().map(|call| column(&call, "logEvents", "timestamp"));
    assert_eq!(calls, [json!([10, 20, 30]), json!([172_800_000])]);
}
