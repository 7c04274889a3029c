//! CloudWatch Logs: `PutLogEvents`.

use aws_config::SdkConfig;
use aws_sdk_cloudwatchlogs::Client;
use aws_sdk_cloudwatchlogs::operation::create_log_stream::CreateLogStreamError;
use aws_sdk_cloudwatchlogs::types::{InputLogEvent, RejectedLogEventsInfo};
use jiff::Timestamp;
use shiwake_config::LogsSettings;
use shiwake_scanner::Scanner;

use super::{Api, Arn, MIB, SettingsError, Verdicts, failure};
use crate::{BatchLimits, ErrorCode, Failure, Message};

const DEFAULT_STREAM: &str = "shiwake";
const MAX_STREAM: usize = 512;
/// The longest time between the events of one call.
const MAX_SPAN_MILLIS: i64 = 24 * 60 * 60 * 1000;

pub(super) struct Group {
    name: String,
    stream: String,
}

impl Group {
    pub(super) fn new(
        arn: Arn<'_>,
        settings: Option<&LogsSettings>,
    ) -> Result<Self, SettingsError> {
        let stream = settings.and_then(|logs| logs.stream.as_deref()).unwrap_or(DEFAULT_STREAM);
        if !(1..=MAX_STREAM).contains(&stream.chars().count()) || stream.contains([':', '*']) {
            let cause =
                format_args!("expected 1 to {MAX_STREAM} characters, with no \":\" or \"*\"");
            return Err(SettingsError::new("logs.stream", cause));
        }
        Ok(Self { name: arn.name.into(), stream: stream.into() })
    }

    /// Sends events that are in order of time, and makes the stream if it is missing.
    async fn put(
        &self,
        client: &Client,
        events: Vec<InputLogEvent>,
    ) -> Result<Option<RejectedLogEventsInfo>, Failure> {
        let call = client.put_log_events().log_group_name(&self.name).log_stream_name(&self.stream);
        let call = call.set_log_events(Some(events));
        let reply = match call.clone().send().await.map_err(failure::of_call) {
            Err(missing) if missing.code == ErrorCode::NoResource => {
                self.create_stream(client).await?;
                call.send().await.map_err(failure::of_call)?
            }
            reply => reply?,
        };
        Ok(reply.rejected_log_events_info)
    }

    async fn create_stream(&self, client: &Client) -> Result<(), Failure> {
        let call = client.create_log_stream().log_group_name(&self.name);
        let exists = CreateLogStreamError::is_resource_already_exists_exception;
        match call.log_stream_name(&self.stream).send().await {
            Err(error) if !error.as_service_error().is_some_and(exists) => {
                Err(failure::of_call(error))
            }
            _ => Ok(()),
        }
    }
}

impl Api for Group {
    type Client = Client;
    type Entry = InputLogEvent;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: 10_000, bytes: MIB, message_bytes: MIB, concurrency: 4, rate: None }
    }

    fn overhead(_: &Message<'_>) -> usize {
        26
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<InputLogEvent, Failure> {
        let transformed = message.prepared.and_then(|prepared| prepared.payload.as_deref());
        let (time, text) = match transformed.and_then(timed_message) {
            Some((time, text)) => (time.unwrap_or(message.event.arrival), text),
            None => (message.event.arrival, super::text(message)?),
        };
        // Either would fail the whole call.
        if text.is_empty() || time < Timestamp::UNIX_EPOCH {
            return Err(failure::invalid("a log event needs a message, and a time after 1970"));
        }
        let event = InputLogEvent::builder().timestamp(time.as_millisecond()).message(text);
        event.build().map_err(failure::invalid)
    }

    async fn call(
        &self,
        client: &Client,
        entries: Vec<InputLogEvent>,
    ) -> Result<Verdicts, Failure> {
        let mut verdicts = vec![Ok(()); entries.len()];
        let mut rest = Vec::from_iter(entries.into_iter().enumerate());
        rest.sort_by_key(|(_, event)| event.timestamp);
        while let Some((_, first)) = rest.first() {
            let end = first.timestamp + MAX_SPAN_MILLIS;
            let count = rest.partition_point(|(_, event)| event.timestamp < end);
            let (positions, events): (Vec<_>, Vec<_>) = rest.drain(..count).unzip();
            let answer = self.put(client, events).await;
            // The calls that are left could each take as long to fail.
            let unsent = answer.is_err().then(|| rest.drain(..).map(|(position, _)| position));
            for (position, index) in
                positions.into_iter().chain(unsent.into_iter().flatten()).zip(0..)
            {
                verdicts[position] = match &answer {
                    Ok(Some(rejected)) => check_time(rejected, index),
                    Ok(None) => Ok(()),
                    Err(failure) => Err(failure.clone()),
                };
            }
        }
        Ok(verdicts)
    }
}

/// Reads EventBridge's form for a log event, `{"timestamp":…,"message":…}`.
fn timed_message(payload: &[u8]) -> Option<(Option<Timestamp>, String)> {
    let mut scanner = Scanner::new();
    let document = scanner.scan(payload).ok()?;
    let root = Some(document.root()).filter(|root| root.members().count() == 2)?;
    let (time, message) = (root.get("timestamp")?, root.get("message")?);
    let [time, message] = [time, message]
        .map(|value| value.as_str().unwrap_or_else(|| String::from_utf8_lossy(value.raw())));
    let time = time.parse().map_or_else(|_| time.parse(), Timestamp::from_millisecond);
    Some((time.ok(), message.into()))
}

fn check_time(rejected: &RejectedLogEventsInfo, index: i32) -> Result<(), Failure> {
    let old_end = rejected.too_old_log_event_end_index.max(rejected.expired_log_event_end_index);
    if old_end.is_some_and(|end| index < end) {
        Err(failure::invalid("the log event is older than 14 days, or than the group keeps events"))
    } else if rejected.too_new_log_event_start_index.is_some_and(|start| index >= start) {
        Err(failure::invalid("the log event is more than 2 hours in the future"))
    } else {
        Ok(())
    }
}
