//! SQS, scripted: what is deleted, and what is left to come again.

use serde_json::{Value, json};

use crate::rig::{Rig, each, ok, until};

/// A queue that hands `bodies` out once, as `m0`, `m1`, … in the groups `a` and `b` by turns.
async fn rig(bodies: &[&str], reply: Value) -> Rig {
    let message = |(n, body): (usize, &&str)| {
        let attributes =
            json!({"SentTimestamp": "1700000000000", "MessageGroupId": (["a", "b"][n % 2])});
        let own = json!({"size": {"DataType": "Number", "StringValue": "6"}});
        json!({"MessageId": format!("m{n}"), "ReceiptHandle": format!("m{n}"), "Body": body,
               "MD5OfBody": "5", "Attributes": attributes, "MessageAttributes": own})
    };
    let mut messages = Some(Value::from_iter(bodies.iter().enumerate().map(message)));
    Rig::new(move |call| match &*call.name {
        "ReceiveMessage" => ok(messages.take().map_or(json!({}), |all| json!({"Messages": all}))),
        "DeleteMessageBatch" => ok(json!({"Successful": [], "Failed": []})),
        _ => ok(reply.as_str().map_or(reply.to_string(), String::from)),
    })
    .await
}

/// Runs one batch through the function `f`, and returns the messages that were deleted.
async fn deleted(rig: &Rig, keys: &str) -> Value {
    let (pipe, running) =
        rig.start(&format!("{keys}, target: {{to: 'ARN(lambda):function:f'}}")).await;
    until(|| pipe.meter().counts().received > 0).await;
    running.stop().await;
    let calls = rig.bodies("DeleteMessageBatch");
    let entries = calls.iter().flat_map(|call| call["Entries"].as_array().unwrap().clone());
    each(&Vec::from_iter(entries), "/ReceiptHandle")
}

#[tokio::test]
async fn a_record_has_awss_shape() {
    let rig = rig(&[r#"{"a":1}"#], Value::Null).await;
    deleted(&rig, "from: 'ARN(sqs):q', filters: [{body: {a: [1]}}]").await;
    let expected = json!([{
        "messageId": "m0",
        "receiptHandle": "m0",
        "body": r#"{"a":1}"#,
        "attributes": {"SentTimestamp": "1700000000000", "MessageGroupId": "a"},
        "messageAttributes": {
            "size": {"stringValue": "6", "stringListValues": [], "binaryListValues": [], "dataType": "Number"},
        },
        "md5OfBody": "5",
        "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:us-east-1:111122223333:q",
        "awsRegion": "us-east-1",
    }]);
    assert_eq!(rig.bodies("f"), [expected]);
}

#[tokio::test]
async fn filters_see_json_bodies_nested_and_plain_ones_whole() {
    let deep = "[".repeat(2000) + &"]".repeat(2000);
    let bodies = [r#"{"kind":"a"}"#, "x", r#"["x"]"#, "{}", "7", r#"[1],"kind":["a"]"#, &deep];
    let cases = [
        ("{body: {kind: [a]}}", json!(["m0"])),
        ("{body.kind: [a]}", json!(["m0"])),
        ("{body: [x, '7']}", json!(["m1", "m4"])),
        ("{body: {kind: [{exists: false}]}}", json!(["m2", "m3"])),
        ("{body: [{exists: false}]}, {messageId: [m6]}", json!(["m6"])),
        ("{$or: [{body: {kind: [a]}}, {messageId: [m1]}]}", json!(["m0", "m1"])),
    ];
    for (filters, expected) in cases {
        let rig = rig(&bodies, Value::Null).await;
        let deleted = deleted(&rig, &format!("from: 'ARN(sqs):q', filters: [{filters}]")).await;
        assert_eq!(
            each(rig.bodies("f")[0].as_array().unwrap(), "/messageId"),
            expected,
            "{filters}"
        );
        assert_eq!(deleted.as_array().unwrap().len(), bodies.len());
    }
}

#[tokio::test]
async fn only_what_the_target_took_is_deleted() {
    let failed = |id: Value| json!({"batchItemFailures": [{"itemIdentifier": id}]});
    let (all, none) = (json!(["m0", "m1", "m2", "m3"]), json!([]));
    let cases = [
        ("q", json!(""), all.clone()),
        ("q", json!({"batchItemFailures": null}), all.clone()),
        ("q", json!({"batchItemFailures": []}), all),
        ("q", failed(json!("m1")), json!(["m0", "m2", "m3"])),
        ("q.fifo", failed(json!("m1")), json!(["m0", "m2"])),
        ("q", failed(json!("")), none.clone()),
        ("q", failed(json!(null)), none.clone()),
        ("q", failed(json!("m9")), none.clone()),
        ("q", json!({"batchItemFailures": [{"id": "m1"}]}), none.clone()),
        ("q", json!("not JSON"), none.clone()),
        ("q", json!({"errorMessage": "boom"}), none),
    ];
    for (queue, reply, expected) in cases {
        let rig = rig(&["0", "1", "2", "3"], reply.clone()).await;
        assert_eq!(deleted(&rig, &format!("from: 'ARN(sqs):{queue}'")).await, expected, "{reply}");
    }
}
