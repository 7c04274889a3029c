//! DynamoDB Streams.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodbstreams::Client;
use aws_sdk_dynamodbstreams::primitives::Blob;
use aws_sdk_dynamodbstreams::types::{self, AttributeValue, ShardIteratorType, StreamRecord};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::shards::{Fault, Page, Position, Shard, Shards, timestamp};
use crate::flow::Flow;
use crate::record::{Record, id_of};

/// `DescribeStream` takes ten calls a second.
const PAGE_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Api {
    client: Client,
    region: String,
    flow: Arc<Flow>,
}

impl Shards for Api {
    const PAUSES: (Duration, Duration) = (Duration::ZERO, Duration::from_millis(250));

    async fn connect(flow: Arc<Flow>, region: &str) -> Self {
        let client = Client::new(&flow.router.remotes().aws_config_for("dynamodb", region).await);
        Self { client, region: region.into(), flow }
    }

    async fn list(&self) -> Result<Vec<Shard>, Fault> {
        let (mut shards, mut after) = (Vec::new(), None);
        loop {
            let call = self.client.describe_stream().stream_arn(&*self.flow.from);
            let reply = call.set_exclusive_start_shard_id(after).send().await?;
            let Some(stream) = reply.stream_description else { return Ok(shards) };
            shards.extend(stream.shards.into_iter().flatten().map(|shard| {
                Shard {
                    id: shard.shard_id.unwrap_or_default(),
                    parents: shard.parent_shard_id.into_iter().collect(),
                    is_closed: shard
                        .sequence_number_range
                        .is_some_and(|it| it.ending_sequence_number.is_some()),
                }
            }));
            after = stream.last_evaluated_shard_id;
            if after.is_none() {
                return Ok(shards);
            }
            tokio::time::sleep(PAGE_PAUSE).await;
        }
    }

    async fn iterator(&self, shard: &str, position: &Position) -> Result<Option<String>, Fault> {
        let call = self.client.get_shard_iterator().stream_arn(&*self.flow.from).shard_id(shard);
        let call = match position {
            Position::Oldest | Position::At(_) => {
                call.shard_iterator_type(ShardIteratorType::TrimHorizon)
            }
            Position::End => call.shard_iterator_type(ShardIteratorType::Latest),
            Position::After(number) => call
                .shard_iterator_type(ShardIteratorType::AfterSequenceNumber)
                .sequence_number(number),
        };
        Ok(call.send().await?.shard_iterator)
    }

    async fn page(&self, _: &str, iterator: &str) -> Result<Page, Fault> {
        let reply = self.client.get_records().shard_iterator(iterator).send().await?;
        let records = reply.records.into_iter().flatten().map(|record| self.record(record));
        Ok(Page { records: records.collect(), next: reply.next_shard_iterator, is_behind: false })
    }
}

impl Api {
    fn record(&self, record: types::Record) -> Record {
        let change = record.dynamodb.unwrap_or_else(|| StreamRecord::builder().build());
        let time = timestamp(change.approximate_creation_date_time);
        let keys = change.keys.as_ref().map(item);
        let key = xxh3_64(json!(keys).to_string().as_bytes());
        let user = record.user_identity;
        let json = present(json!({
            "eventID": record.event_id,
            "eventName": record.event_name.as_ref().map(|name| name.as_str()),
            "eventVersion": record.event_version,
            "eventSource": self.flow.kind.name(),
            "awsRegion": record.aws_region.as_ref().unwrap_or(&self.region),
            "dynamodb": present(json!({
                "ApproximateCreationDateTime": time.as_second(),
                "Keys": keys,
                "NewImage": change.new_image.as_ref().map(item),
                "OldImage": change.old_image.as_ref().map(item),
                "SequenceNumber": change.sequence_number,
                "SizeBytes": change.size_bytes,
                "StreamViewType": change.stream_view_type.as_ref().map(|view| view.as_str()),
            })),
            "eventSourceARN": self.flow.from,
            "userIdentity": user.map(|it| json!({"type": it.r#type, "principalId": it.principal_id})),
        }));
        let (name, position) =
            (record.event_id.unwrap_or_default(), change.sequence_number.unwrap_or_default());
        Record {
            json: json.to_string().into(),
            id: id_of([&*self.flow.from, &name, &position]),
            name,
            position,
            key,
            time,
            ..Record::default()
        }
    }
}

/// An object without its members that are `null`.
fn present(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
    object
}

fn item(attributes: &HashMap<String, AttributeValue>) -> Value {
    attributes.iter().map(|(name, value)| (name.as_str(), typed(value))).collect()
}

fn typed(value: &AttributeValue) -> Value {
    let encode = |blob: &Blob| BASE64_STANDARD.encode(blob);
    match value {
        AttributeValue::S(text) => json!({"S": text}),
        AttributeValue::N(number) => json!({"N": number}),
        AttributeValue::B(blob) => json!({"B": encode(blob)}),
        AttributeValue::Bool(truth) => json!({"BOOL": truth}),
        AttributeValue::Null(truth) => json!({"NULL": truth}),
        AttributeValue::Ss(texts) => json!({"SS": texts}),
        AttributeValue::Ns(numbers) => json!({"NS": numbers}),
        AttributeValue::Bs(blobs) => json!({"BS": Value::from_iter(blobs.iter().map(encode))}),
        AttributeValue::L(list) => {
            Value::from_iter([("L", Value::from_iter(list.iter().map(typed)))])
        }
        AttributeValue::M(map) => Value::from_iter([("M", item(map))]),
        // A type that is newer than the SDK.
        _ => json!({}),
    }
}
