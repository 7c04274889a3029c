//! An SQS queue, standard or FIFO.
//!
//! One poller is always at work, and the others join it while messages keep coming. SQS hides the
//! rest of a FIFO group while some of it is in flight, so they cannot overtake each other.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_sqs::Client;
use aws_sdk_sqs::primitives::Blob;
use aws_sdk_sqs::types::{
    DeleteMessageBatchRequestEntry, Message, MessageAttributeValue, MessageSystemAttributeName,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use shiwake_fanout::remote::judge_aws_error;
use shiwake_fanout::{ErrorCode, Failure, async_trait};
use tokio::sync::watch;
use xxhash_rust::xxh3::xxh3_64;

use super::{Feed, Lane, Setup, Source};
use crate::checkpoints::own_fault;
use crate::flow::Flow;
use crate::record::{Record, id_of};

const POLLERS: usize = 8;
const MAX_CALL: usize = 10;

pub(super) struct Queue {
    region: String,
    url: String,
    setup: Setup,
    has_messages: watch::Sender<bool>,
}

struct Poller {
    client: Client,
    region: String,
    url: String,
    flow: Arc<Flow>,
    is_first: bool,
    has_messages: watch::Sender<bool>,
}

impl Queue {
    pub(super) fn new(region: &str, url: &str, setup: Setup) -> Self {
        Self { region: region.into(), url: url.into(), setup, has_messages: Default::default() }
    }
}

#[async_trait]
impl Source for Queue {
    async fn open(&mut self, busy: &HashSet<&str>) -> Result<Vec<(Lane, Box<dyn Feed>)>, Failure> {
        let Self { region, url, setup, has_messages } = self;
        let client = Client::new(&setup.flow.router.remotes().aws_config_for("sqs", region).await);
        // Several would each fill a batch of their own, and all be late.
        let count = if setup.flow.policy.window.is_zero() { POLLERS } else { 1 };
        let poller = |number: usize| {
            let poller = Poller {
                client: client.clone(),
                region: region.clone(),
                url: url.clone(),
                flow: Arc::clone(&setup.flow),
                is_first: number == 1,
                has_messages: has_messages.clone(),
            };
            (setup.lane(format!("the queue (poller {number})")), Box::new(poller) as Box<dyn Feed>)
        };
        Ok((1..=count).map(poller).filter(|(lane, _)| !busy.contains(&*lane.name)).collect())
    }
}

#[async_trait]
impl Feed for Poller {
    async fn read(
        &mut self,
        wanted: usize,
        patience: Duration,
    ) -> Result<Option<Vec<Record>>, Failure> {
        if !self.is_first && !*self.has_messages.borrow() {
            let mut has_messages = self.has_messages.subscribe();
            drop(tokio::time::timeout(patience / 8, has_messages.wait_for(|it| *it)).await);
            return Ok(Some(Vec::new()));
        }
        let call = (self.client.receive_message().queue_url(&self.url))
            .max_number_of_messages(wanted.clamp(1, MAX_CALL) as i32)
            .wait_time_seconds(patience.as_secs_f32().ceil() as i32)
            .message_system_attribute_names(MessageSystemAttributeName::All)
            .message_attribute_names("All");
        let messages = call.send().await.map(|reply| reply.messages.unwrap_or_default());
        self.has_messages.send_replace(messages.as_ref().is_ok_and(|it| !it.is_empty()));
        Ok(Some(messages.map_err(judge_aws_error)?.iter().map(|it| self.record(it)).collect()))
    }

    async fn acknowledge(&mut self, handles: &[String]) -> Result<(), Failure> {
        for handles in handles.chunks(MAX_CALL * POLLERS) {
            try_join_all(handles.chunks(MAX_CALL).map(|handles| self.delete(handles))).await?;
        }
        Ok(())
    }
}

impl Poller {
    async fn delete(&self, handles: &[String]) -> Result<(), Failure> {
        let entry = |(id, handle): (usize, &String)| {
            DeleteMessageBatchRequestEntry::builder()
                .id(id.to_string())
                .receipt_handle(handle)
                .build()
        };
        let entries = handles.iter().enumerate().map(entry).collect::<Result<_, _>>();
        let call = self.client.delete_message_batch().queue_url(&self.url);
        let reply = call.set_entries(Some(entries.map_err(own_fault)?)).send().await;
        // A handle that has expired is the sender's fault. Its message comes again.
        match reply.map_err(judge_aws_error)?.failed.iter().find(|entry| !entry.sender_fault) {
            Some(entry) => Err(Failure::transient(ErrorCode::ErrorFromTarget, &entry.code)),
            None => Ok(()),
        }
    }

    fn record(&self, message: &Message) -> Record {
        let attributes = message.attributes.iter().flatten();
        let attributes = BTreeMap::from_iter(attributes.map(|(name, it)| (name.as_str(), &**it)));
        let own = message.message_attributes.iter().flatten();
        let own = BTreeMap::from_iter(own.map(|(name, value)| (name, attribute(value))));
        let json = json!({
            "messageId": message.message_id,
            "receiptHandle": message.receipt_handle,
            "body": message.body,
            "attributes": attributes,
            "messageAttributes": own,
            "md5OfBody": message.md5_of_body,
            "eventSource": self.flow.kind.name(),
            "eventSourceARN": self.flow.from,
            "awsRegion": self.region,
        });
        let sent = attributes.get("SentTimestamp").and_then(|millis| millis.parse().ok());
        let sent = sent.and_then(|millis| Timestamp::from_millisecond(millis).ok());
        let name = message.message_id().unwrap_or_default();
        Record {
            json: json.to_string().into(),
            id: id_of([&*self.flow.from, name]),
            name: name.into(),
            position: message.receipt_handle().unwrap_or_default().into(),
            key: attributes.get("MessageGroupId").map_or(0, |group| xxh3_64(group.as_bytes())),
            time: sent.unwrap_or_else(Timestamp::now),
            ..Record::default()
        }
    }
}

fn attribute(value: &MessageAttributeValue) -> Value {
    let encode = |blob: &Blob| BASE64_STANDARD.encode(blob);
    let mut json = json!({
        "stringListValues": value.string_list_values(),
        "binaryListValues": Vec::from_iter(value.binary_list_values().iter().map(encode)),
        "dataType": value.data_type,
    });
    if let Some(text) = value.string_value() {
        json["stringValue"] = text.into();
    }
    if let Some(blob) = value.binary_value() {
        json["binaryValue"] = encode(blob).into();
    }
    json
}
