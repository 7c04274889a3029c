//! Data Firehose: `PutRecordBatch`.

use aws_config::SdkConfig;
use aws_sdk_firehose::Client;
use aws_sdk_firehose::primitives::Blob;
use aws_sdk_firehose::types::Record;

use super::{Api, Arn, Verdicts, failure};
use crate::{BatchLimits, Failure, Message};

pub(super) struct Stream {
    name: String,
}

impl Stream {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { name: arn.name.into() }
    }
}

impl Api for Stream {
    type Client = Client;
    type Entry = Record;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        let (bytes, message_bytes) = (4_000_000, 1000 << 10);
        BatchLimits { messages: 500, bytes, message_bytes, concurrency: 4, rate: None }
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<Record, Failure> {
        Record::builder().data(Blob::new(message.payload())).build().map_err(failure::invalid)
    }

    async fn call(&self, client: &Client, entries: Vec<Record>) -> Result<Verdicts, Failure> {
        let call = client.put_record_batch().delivery_stream_name(&self.name);
        let reply = call.set_records(Some(entries)).send().await.map_err(failure::of_call)?;
        let records = reply.request_responses().iter();
        Ok(records
            .map(|it| failure::by_position(it.error_code(), it.error_message(), true))
            .collect())
    }
}
