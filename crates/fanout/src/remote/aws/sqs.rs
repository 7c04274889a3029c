//! SQS: `SendMessageBatch`.

use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{MessageAttributeValue, SendMessageBatchRequestEntry};

use super::{Api, Arn, MIB, Verdicts, failure, messaging};
use crate::{BatchLimits, Failure, Message};

const ATTRIBUTE_TYPE: &str = "String";

pub(super) struct Queue {
    url: String,
    is_fifo: bool,
}

impl Queue {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { url: arn.queue_url(), is_fifo: arn.is_fifo() }
    }
}

impl Api for Queue {
    type Client = Client;
    type Entry = SendMessageBatchRequestEntry;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        messaging::limits(self.is_fifo, MIB)
    }

    fn overhead(message: &Message<'_>) -> usize {
        let attributes = message.parameters().headers.iter();
        attributes.map(|(name, value)| name.len() + ATTRIBUTE_TYPE.len() + value.len()).sum()
    }

    fn entry(&self, position: usize, message: &Message<'_>) -> Result<Self::Entry, Failure> {
        let mut entry = SendMessageBatchRequestEntry::builder()
            .id(position.to_string())
            .message_body(messaging::body(message)?)
            .set_message_group_id(messaging::group_id(message, self.is_fifo)?)
            .set_message_deduplication_id(messaging::deduplication_id(message, self.is_fifo)?);
        // SQS refuses an empty attribute.
        for (name, value) in message.parameters().headers.iter().filter(|pair| !pair.1.is_empty()) {
            let value =
                MessageAttributeValue::builder().data_type(ATTRIBUTE_TYPE).string_value(value);
            entry = entry.message_attributes(name, value.build().map_err(failure::invalid)?);
        }
        entry.build().map_err(failure::invalid)
    }

    async fn call(&self, client: &Client, entries: Vec<Self::Entry>) -> Result<Verdicts, Failure> {
        let count = entries.len();
        let call = client.send_message_batch().queue_url(&self.url).set_entries(Some(entries));
        let reply = call.send().await.map_err(failure::of_call)?;
        let failed = reply.failed().iter().map(|entry| {
            (entry.id(), failure::of_entry(entry.code(), entry.message(), !entry.sender_fault()))
        });
        Ok(messaging::verdicts(count, reply.successful().iter().map(|entry| entry.id()), failed))
    }
}
