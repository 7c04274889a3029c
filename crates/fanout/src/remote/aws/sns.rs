//! SNS: `PublishBatch`.

use aws_config::SdkConfig;
use aws_sdk_sns::Client;
use aws_sdk_sns::types::PublishBatchRequestEntry;

use super::{Api, Arn, Verdicts, failure, messaging};
use crate::{BatchLimits, Failure, Message};

/// What every topic takes. A larger message goes alone, as its topic may be set to take it.
const BATCH_BYTES: usize = 256 << 10;

pub(super) struct Topic {
    arn: String,
    is_fifo: bool,
}

impl Topic {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { arn: arn.text.into(), is_fifo: arn.is_fifo() }
    }
}

impl Api for Topic {
    type Client = Client;
    type Entry = PublishBatchRequestEntry;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        messaging::limits(self.is_fifo, BATCH_BYTES)
    }

    fn entry(&self, position: usize, message: &Message<'_>) -> Result<Self::Entry, Failure> {
        PublishBatchRequestEntry::builder()
            .id(position.to_string())
            .message(messaging::body(message)?)
            .set_message_group_id(messaging::group_id(message, self.is_fifo)?)
            .set_message_deduplication_id(messaging::deduplication_id(message, self.is_fifo)?)
            .build()
            .map_err(failure::invalid)
    }

    async fn call(&self, client: &Client, entries: Vec<Self::Entry>) -> Result<Verdicts, Failure> {
        let count = entries.len();
        let call = client.publish_batch().topic_arn(&self.arn);
        let call = call.set_publish_batch_request_entries(Some(entries));
        let reply = call.send().await.map_err(failure::of_call)?;
        let sent = reply.successful().iter().filter_map(|entry| entry.id());
        let failed = reply.failed().iter().map(|entry| {
            (entry.id(), failure::of_entry(entry.code(), entry.message(), !entry.sender_fault()))
        });
        Ok(messaging::verdicts(count, sent, failed))
    }
}
