//! A bus as a schedule's target. It gets a new event, as from `PutEvents`, which its rules may forward.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use shiwake_bus::{Entry, Error, Publisher, Router, Staged};
use shiwake_config::EventKind;
use shiwake_fanout::{
    BatchLimits, Destination, Endpoint, ErrorCode, Failure, Message, Outcomes, Target, async_trait,
};

use crate::Fault;

pub(crate) fn check(EventKind { source, detail_type }: &EventKind) -> Result<(), Fault> {
    if !(1..=256).contains(&source.chars().count()) || source.starts_with("aws.") {
        return Err(Fault::of(
            "source",
            r#"expected 1 to 256 characters, not starting with "aws.""#,
        ));
    }
    if !(1..=128).contains(&detail_type.chars().count()) {
        return Err(Fault::of("detail_type", "expected 1 to 128 characters"));
    }
    Ok(())
}

/// The members of an event that a bus reads, here or on AWS.
pub(crate) fn payload(kind: &EventKind, input: Option<&str>) -> String {
    let (source, detail_type) = (json!(kind.source), json!(kind.detail_type));
    let detail = input.unwrap_or("{}");
    format!(r#"{{"source":{source},"detail-type":{detail_type},"detail":{detail}}}"#)
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Payload<'a> {
    #[serde(borrow)]
    pub(crate) source: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) detail_type: Cow<'a, str>,
    pub(crate) detail: &'a RawValue,
}

/// The bus need not exist yet.
pub(crate) fn destination(
    router: &Router,
    bus: &str,
    rate_limit: Option<NonZeroU32>,
) -> Arc<Destination> {
    let make = || {
        let target = Publish { router: router.clone(), bus: bus.into(), publisher: None.into() };
        Ok::<_, !>(Endpoint { rate_limit, ..Endpoint::new(format!("bus:{bus}"), target) })
    };
    let Ok(destination) = router.fanout().destination(("publish", bus, rate_limit), make);
    destination
}

struct Publish {
    router: Router,
    bus: Box<str>,
    publisher: Mutex<Option<Publisher>>,
}

impl Publish {
    fn stage(&self, batch: &[Message<'_>]) -> Result<Staged, Failure> {
        let entries = batch.iter().map(|message| {
            let Payload { source, detail_type, detail } = serde_json::from_slice(message.payload())
                .map_err(|error| Failure::permanent(ErrorCode::InvalidJson, error))?;
            Ok(Entry::new(source, detail_type, detail.get()))
        });
        let entries = entries.collect::<Result<Vec<_>, Failure>>()?;
        let mut publisher = self.publisher.lock();
        let publisher = match &mut *publisher {
            Some(publisher) => publisher,
            none => none.insert(self.router.publisher(&self.bus).map_err(judge)?),
        };
        publisher.stage(&entries).map_err(judge)
    }
}

fn judge(error: Error) -> Failure {
    match error {
        Error::Bus(_) => Failure::permanent(ErrorCode::NoResource, error),
        Error::Full { .. } => Failure::transient(ErrorCode::Throttling, error),
        _ => Failure::transient(ErrorCode::InternalError, error),
    }
}

#[async_trait]
impl Target for Publish {
    fn limits(&self) -> BatchLimits {
        BatchLimits { bytes: 256 << 10, ..BatchLimits::default() }
    }

    /// The journal is not synced here: that happens before the fires' own entry is forgotten.
    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let results = match self.stage(batch) {
            Ok(staged) => staged.written().await,
            Err(failure) => return Outcomes::Failed(failure),
        };
        let refused = |error| Failure::permanent(ErrorCode::InvalidParameter, error);
        Outcomes::Each(results.into_iter().map(|id| id.map(|_| None).map_err(refused)).collect())
    }
}
