//! One configured target, called with no queue or retries in between.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use shiwake_config::{Input, Options};
use shiwake_fanout::remote::{Remotes, SettingsError, compile};
use shiwake_fanout::{
    ErrorCode, Event, EventId, Failure, Message, Outcomes, Prepare, SlotName, Target,
};
use shiwake_scanner::Scanner;

pub(crate) const NAME: SlotName<'_> = SlotName { bus: "default", rule: "rule", target: "target" };

pub(crate) struct Slot {
    pub(crate) target: Arc<dyn Target>,
    prepare: Option<Arc<dyn Prepare>>,
}

/// What came of a message, without the words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Delivered,
    Retry(ErrorCode),
    Dead(ErrorCode),
}

impl Slot {
    pub(crate) fn new(remotes: &Remotes, to: &str, settings: Value) -> Result<Self, SettingsError> {
        let options = options(&settings);
        Ok(Self { prepare: compile(to, &options)?, target: remotes.connect(to, &options)? })
    }

    /// Sends one batch. Each event's id is its position.
    pub(crate) async fn send(&self, events: &[impl ToString]) -> Vec<Result<(), Failure>> {
        let texts = Vec::from_iter(events.iter().map(ToString::to_string));
        let (mut scanner, mut prepared) = (Scanner::new(), Vec::new());
        for (text, id) in texts.iter().zip(0..) {
            let event = Event::new(text.as_bytes(), EventId(id), Timestamp::now());
            let document = scanner.scan(event.bytes).unwrap();
            let prepare = self.prepare.as_ref();
            let made =
                prepare.map(|slot| slot.prepare(document.root(), event, NAME, "arn").unwrap());
            prepared.push((event, made));
        }
        let batch = prepared.iter().map(|(event, made)| Message::new(*event, NAME, made.as_ref()));
        assert!(events.len() <= self.target.limits().messages);
        match self.target.send(&Vec::from_iter(batch)).await {
            Outcomes::Delivered => vec![Ok(()); events.len()],
            Outcomes::Failed(failure) => vec![Err(failure); events.len()],
            Outcomes::Each(each) => each.into_iter().map(|outcome| outcome.map(drop)).collect(),
        }
    }

    pub(crate) async fn fates(&self, events: &[impl ToString]) -> Vec<Fate> {
        let fate = |outcome: Result<(), Failure>| match outcome {
            Ok(()) => Fate::Delivered,
            Err(failure) if failure.is_transient => Fate::Retry(failure.code),
            Err(failure) => Fate::Dead(failure.code),
        };
        self.send(events).await.into_iter().map(fate).collect()
    }

    pub(crate) async fn fate(&self, event: impl ToString) -> Fate {
        self.fates(&[event]).await[0]
    }

    pub(crate) async fn failure(&self, event: impl ToString) -> Failure {
        self.send(&[event]).await.remove(0).unwrap_err()
    }
}

pub(crate) fn options(settings: &Value) -> Options {
    fn section<T: serde::de::DeserializeOwned>(settings: &Value, key: &str) -> Option<T> {
        settings.get(key).map(|section| serde_json::from_str(&section.to_string()).unwrap())
    }
    let path = section(settings, "input_path").map(Input::Path);
    Options {
        input: path.or(section(settings, "input_transformer").map(Input::Transformer)),
        http: section(settings, "http"),
        sqs: section(settings, "sqs"),
        sns: section(settings, "sns"),
        kinesis: section(settings, "kinesis"),
        logs: section(settings, "logs"),
        kafka: section(settings, "kafka"),
        ..Options::default()
    }
}
