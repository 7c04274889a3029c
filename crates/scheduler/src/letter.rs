//! What a dead-letter queue gets for a schedule: the request that failed, with Scheduler's attributes.

use serde_json::json;
use shiwake_fanout::remote::Address;
use shiwake_fanout::{DeadLetter, Prepare, Prepared};
use shiwake_runtime::Scanner;

use crate::call::{Outlet, execution_id, service};
use crate::publish::Payload;

/// SQS takes 1 MiB, attributes included. Only an input that is mostly escapes comes near it.
const MAX_BODY_BYTES: usize = 1000 << 10;

pub(crate) fn message(outlet: &Outlet, letter: &DeadLetter<'_>, arn: &str) -> Option<Prepared> {
    let DeadLetter { event, slot, failure, retries, .. } = letter;
    let mut scanner = Scanner::new();
    let document = scanner.scan(event.bytes).ok()?;
    let mut sent = outlet.prepare(document.root(), *event, *slot, arn).ok()?;
    outlet.stamp(&mut sent, *event, retries + 1);
    let payload = str::from_utf8(sent.payload.as_deref().unwrap_or(event.bytes)).ok()?;
    let mut body = request(&outlet.label, payload, sent.parameters.key.as_deref());
    let is_truncated = body.len() > MAX_BODY_BYTES;
    body.truncate(body.floor_char_boundary(MAX_BODY_BYTES));

    let mut parameters = letter.attributes(arn);
    for (name, value) in &mut parameters.headers {
        match (&**name, &failure.own_code) {
            ("RULE_ARN", _) => *name = "SCHEDULE_ARN".into(),
            ("TARGET_ARN", _) => value.clone_from(&outlet.label),
            ("ERROR_CODE", Some(code)) => *value = code.to_string(),
            _ => {}
        }
    }
    parameters.headers.extend([
        ("SCHEDULED_TIME".into(), document.root().get("time")?.as_str()?.into()),
        ("EXECUTION_ID".into(), execution_id(event.id, retries + 1).to_string()),
        ("IS_PAYLOAD_TRUNCATED".into(), is_truncated.to_string()),
    ]);
    Some(Prepared { payload: Some(body.into()), parameters })
}

/// A target that is not one of AWS's APIs has only its payload.
fn request(to: &str, payload: &str, key: Option<&str>) -> String {
    let mut request = match service(to) {
        "sqs" if let Ok(Address::Aws(arn)) = Address::parse(to) => {
            json!({"MessageBody": payload, "QueueUrl": arn.queue_url()})
        }
        "sns" => json!({"Message": payload, "TopicArn": to}),
        "lambda" => json!({"FunctionName": to, "InvocationType": "Event", "Payload": payload}),
        "states" => json!({"Input": payload, "StateMachineArn": to}),
        "kinesis" => json!({"Data": payload, "StreamARN": to}),
        "firehose" => {
            json!({"DeliveryStreamName": to.rsplit('/').next(), "Record": {"Data": payload}})
        }
        "events"
            if let Ok(Payload { source, detail_type, detail }) = serde_json::from_str(payload) =>
        {
            json!({"Entries": [{
                "Detail": detail.get(), "DetailType": detail_type, "EventBusName": to, "Source": source,
            }]})
        }
        _ => return payload.into(),
    };
    if let Some(key) = key {
        request[if service(to) == "kinesis" { "PartitionKey" } else { "MessageGroupId" }] =
            key.into();
    }
    request.to_string()
}
