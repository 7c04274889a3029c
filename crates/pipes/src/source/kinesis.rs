//! Kinesis Data Streams.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::primitives::DateTime;
use aws_sdk_kinesis::types::{self, ShardIteratorType};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::shards::{Fault, Page, Position, Shard, Shards, timestamp};
use crate::flow::Flow;
use crate::record::{Record, id_of};

pub(super) struct Api {
    client: Client,
    region: String,
    flow: Arc<Flow>,
}

impl Shards for Api {
    /// A shard takes five reads a second, from all of its readers together.
    const PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_millis(500));

    async fn connect(flow: Arc<Flow>, region: &str) -> Self {
        let client = Client::new(&flow.router.remotes().aws_config_for("kinesis", region).await);
        Self { client, region: region.into(), flow }
    }

    async fn retention(&self) -> Option<Duration> {
        let reply = self.client.describe_stream_summary().stream_arn(&*self.flow.from).send().await;
        let hours = reply.ok()?.stream_description_summary?.retention_period_hours;
        hours.try_into().ok().filter(|hours| *hours > 0).map(Duration::from_hours)
    }

    async fn list(&self) -> Result<Vec<Shard>, Fault> {
        let (mut shards, mut token) = (Vec::new(), None);
        loop {
            let call = self.client.list_shards().stream_arn(&*self.flow.from);
            let reply = call.set_next_token(token).send().await?;
            shards.extend(reply.shards.into_iter().flatten().map(|shard| {
                Shard {
                    id: shard.shard_id,
                    parents: shard
                        .parent_shard_id
                        .into_iter()
                        .chain(shard.adjacent_parent_shard_id)
                        .collect(),
                    is_closed: shard
                        .sequence_number_range
                        .is_some_and(|it| it.ending_sequence_number.is_some()),
                }
            }));
            token = reply.next_token;
            if token.is_none() {
                return Ok(shards);
            }
        }
    }

    async fn iterator(&self, shard: &str, position: &Position) -> Result<Option<String>, Fault> {
        let call = self.client.get_shard_iterator().stream_arn(&*self.flow.from).shard_id(shard);
        let call = match position {
            Position::Oldest => call.shard_iterator_type(ShardIteratorType::TrimHorizon),
            Position::End => call.shard_iterator_type(ShardIteratorType::Latest),
            Position::At(time) => (call.shard_iterator_type(ShardIteratorType::AtTimestamp))
                .timestamp(DateTime::from_millis(time.as_millisecond())),
            Position::After(number) => call
                .shard_iterator_type(ShardIteratorType::AfterSequenceNumber)
                .starting_sequence_number(number),
        };
        Ok(call.send().await?.shard_iterator)
    }

    async fn page(&self, shard: &str, iterator: &str) -> Result<Page, Fault> {
        let call = self.client.get_records().stream_arn(&*self.flow.from);
        let reply = call.shard_iterator(iterator).send().await?;
        Ok(Page {
            records: reply.records.into_iter().map(|record| self.record(shard, record)).collect(),
            next: reply.next_shard_iterator,
            is_behind: reply.millis_behind_latest.is_some_and(|millis| millis > 0),
        })
    }
}

impl Api {
    fn record(&self, shard: &str, record: types::Record) -> Record {
        let name = format!("{shard}:{}", record.sequence_number);
        let time = timestamp(record.approximate_arrival_timestamp);
        let json = json!({
            "kinesisSchemaVersion": "1.0",
            "partitionKey": record.partition_key,
            "sequenceNumber": record.sequence_number,
            "data": BASE64_STANDARD.encode(&record.data),
            "approximateArrivalTimestamp": time.as_millisecond() as f64 / 1e3,
            "eventSource": self.flow.kind.name(),
            "eventVersion": "1.0",
            "eventID": name,
            "eventName": "aws:kinesis:record",
            "invokeIdentityArn": self.flow.role_arn,
            "awsRegion": self.region,
            "eventSourceARN": self.flow.from,
        });
        Record {
            json: json.to_string().into(),
            id: id_of([&*self.flow.from, &name]),
            key: xxh3_64(record.partition_key.unwrap_or_default().as_bytes()),
            position: record.sequence_number,
            name,
            time,
            ..Record::default()
        }
    }
}
