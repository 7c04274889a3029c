//! An EventBridge bus on AWS: `PutEvents`.

use aws_config::SdkConfig;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::primitives::DateTime;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use jiff::Timestamp;
use shiwake_scanner::{Kind, Scanner, Value};

use super::{Api, Arn, MIB, Verdicts, failure};
use crate::{BatchLimits, ErrorCode, Failure, Message};

const MAX_RESOURCE: usize = 2048;

pub(super) struct Bus {
    arn: String,
}

impl Bus {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { arn: arn.text.into() }
    }
}

impl Api for Bus {
    type Client = Client;
    type Entry = PutEventsRequestEntry;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        // AWS counts fewer bytes for an entry than its event has.
        BatchLimits { messages: 10, bytes: MIB, message_bytes: MIB, concurrency: 16, rate: None }
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<Self::Entry, Failure> {
        if message.event.forwarded {
            let why = "the event came from another bus, and cannot be forwarded again";
            return Err(Failure::permanent(ErrorCode::ThirdAccountHopDetected, why));
        }
        let mut scanner = Scanner::new();
        let event = scanner.scan(message.payload()).map_err(failure::invalid)?;
        let member = |key| event.root().get(key);
        let lacks = |what| failure::invalid(format_args!("a bus on AWS needs {what} in the event"));

        let source = member("source").and_then(Value::as_str);
        let detail_type = member("detail-type").and_then(Value::as_str);
        let detail = member("detail").filter(|detail| detail.kind() == Kind::Object);
        let detail = detail.map(|detail| String::from_utf8_lossy(detail.raw()));
        let time = member("time").and_then(|time| time.as_str()?.parse::<Timestamp>().ok());
        let resources = member("resources").into_iter().flat_map(Value::elements).map(|resource| {
            let resource = resource.as_str().filter(|text| text.chars().count() <= MAX_RESOURCE);
            resource.map(String::from).ok_or_else(|| {
                failure::invalid(format_args!(
                    "a resource is a string of up to {MAX_RESOURCE} characters"
                ))
            })
        });
        Ok(PutEventsRequestEntry::builder()
            .event_bus_name(&self.arn)
            .source(source.ok_or_else(|| lacks("a string \"source\""))?)
            .detail_type(detail_type.ok_or_else(|| lacks("a string \"detail-type\""))?)
            .detail(detail.ok_or_else(|| lacks("an object \"detail\""))?)
            .time(DateTime::from_secs(time.unwrap_or(message.event.arrival).as_second()))
            .set_resources(Some(resources.collect::<Result<_, _>>()?))
            .build())
    }

    async fn call(&self, client: &Client, entries: Vec<Self::Entry>) -> Result<Verdicts, Failure> {
        let call = client.put_events().set_entries(Some(entries));
        let reply = call.send().await.map_err(failure::of_call)?;
        let entries = reply.entries().iter();
        Ok(entries
            .map(|it| failure::by_position(it.error_code(), it.error_message(), false))
            .collect())
    }
}
