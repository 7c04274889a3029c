//! Kinesis Data Streams: `PutRecords`.

use aws_config::SdkConfig;
use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::primitives::Blob;
use aws_sdk_kinesis::types::PutRecordsRequestEntry;

use super::{Api, Arn, MIB, Verdicts, failure};
use crate::{BatchLimits, Failure, Message};

const MAX_KEY: usize = 256;

pub(super) struct Stream {
    arn: String,
}

impl Stream {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { arn: arn.text.into() }
    }
}

/// The start of a long key still sends equal keys to one shard.
fn partition_key(message: &Message<'_>) -> String {
    match message.parameters().key.as_deref() {
        None | Some("") => message.event.id.to_string(),
        Some(key) => key[..key.floor_char_boundary(MAX_KEY)].into(),
    }
}

impl Api for Stream {
    type Client = Client;
    type Entry = PutRecordsRequestEntry;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        // A call may hold 10 MiB, but a record over 1 MiB fails all of it unless the stream is set
        // to take such records. So those go alone.
        let message_bytes = 10 * MIB;
        BatchLimits { messages: 500, bytes: MIB, message_bytes, concurrency: 4, rate: None }
    }

    fn overhead(message: &Message<'_>) -> usize {
        partition_key(message).len()
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<Self::Entry, Failure> {
        let entry = PutRecordsRequestEntry::builder().data(Blob::new(message.payload()));
        entry.partition_key(partition_key(message)).build().map_err(failure::invalid)
    }

    async fn call(&self, client: &Client, entries: Vec<Self::Entry>) -> Result<Verdicts, Failure> {
        let call = client.put_records().stream_arn(&self.arn).set_records(Some(entries));
        let reply = call.send().await.map_err(failure::of_call)?;
        let records = reply.records().iter();
        Ok(records
            .map(|it| failure::by_position(it.error_code(), it.error_message(), true))
            .collect())
    }
}
