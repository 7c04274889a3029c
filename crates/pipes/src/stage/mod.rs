//! An enrichment or a target: makes calls out of records, and judges each record.

mod recipe;
mod sink;

use std::collections::HashSet;

use bytes::Bytes;
use shiwake_bus::Router;
use shiwake_fanout::remote::{self, Address, Service};
use shiwake_fanout::{EventId, Failure};

use crate::flow::Flow;
use crate::policy::MAX_BATCH;
use crate::record::Verdict;
use crate::reply::Payload;
use crate::source::Kind;
use crate::{Connect, SettingsError};
use recipe::Recipe;
use sink::Sink;

pub(crate) struct Stage {
    /// Its address, without secrets.
    pub(crate) label: String,
    pub(crate) largest_batch: usize,
    recipe: Recipe,
    sink: Sink,
}

/// A record, or what an enrichment made in place of records.
pub(crate) struct Item {
    pub(crate) payload: Payload,
    /// Whether it is the source's own, with data to decode.
    pub(crate) is_record: bool,
    pub(crate) id: EventId,
    /// Items of one group keep their order.
    pub(crate) group: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Enrichment,
    Target,
}

impl Stage {
    pub(crate) fn new(
        settings: &shiwake_config::Stage,
        role: Role,
        (pipe, kind): (&str, Kind),
        router: &Router,
        connect: Connect<'_>,
    ) -> Result<Self, SettingsError> {
        let address = Address::parse(&settings.to)?;
        let service = match address {
            Address::Aws(arn) => Some(arn.service),
            _ => None,
        };
        let is_url = matches!(address, Address::Http(_));
        let runs = matches!(service, Some(Service::Lambda | Service::StepFunctions));
        if role == Role::Enrichment && !(runs || is_url) {
            return Err(SettingsError::new("to", "expected a function, a state machine or a URL"));
        }
        if settings.fire_and_forget && !(runs && role == Role::Target) {
            let cause = "only a target that is a function or a state machine has this";
            return Err(SettingsError::new("fire_and_forget", cause));
        }
        let mut options = settings.options.clone();
        options.wants_reply = is_url || runs && !settings.fire_and_forget;
        let recipe = Recipe::new(settings, address, pipe, kind)?;
        let label = settings.arn.clone().unwrap_or_else(|| remote::label(&settings.to));
        let connect =
            || connect(&label, &settings.to, &options).map_err(|it| SettingsError::new("to", it));
        Ok(Self {
            sink: match router.local_bus(&settings.to) {
                Some(bus) => Sink::Bus(bus.into()),
                None if runs => Sink::Array(connect()?),
                None => Sink::Entries(connect()?),
            },
            largest_batch: match service {
                Some(Service::Sqs | Service::Sns | Service::Bus) => 10,
                Some(Service::Kinesis | Service::Firehose) => 500,
                _ if is_url => 1,
                _ => MAX_BATCH,
            },
            recipe,
            label,
        })
    }

    /// Whether it gets a batch as one array, so that a failure says nothing of any one record.
    pub(crate) fn takes_arrays(&self) -> bool {
        matches!(self.sink, Sink::Array(_))
    }

    /// Sends `items` in as few calls as their sizes allow, one after another. `on_reply` can fail
    /// the items of a call.
    pub(crate) async fn send(
        &self,
        items: &[Item],
        flow: &Flow,
        mut on_reply: impl FnMut(&Bytes) -> Result<(), Failure>,
    ) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Held; items.len()];
        let mut judge = |index: usize, result: Result<(), Failure>, blocked: &mut HashSet<u64>| {
            if result.as_ref().is_err_and(|failure| !flow.policy.is_hopeless(failure)) {
                blocked.extend(items[index].group);
            }
            verdicts[index] = result.map_or_else(Verdict::Failed, |()| Verdict::Done);
        };
        let is_blocked = |index: usize, blocked: &HashSet<u64>| {
            items[index].group.is_some_and(|group| blocked.contains(&group))
        };

        let (mut parcels, mut blocked) = (Vec::with_capacity(items.len()), HashSet::new());
        let mut kitchen = self.recipe.kitchen(flow);
        for (index, item) in items.iter().enumerate() {
            if !is_blocked(index, &blocked) {
                match kitchen.prepare(index, item) {
                    Ok(parcel) => parcels.push(parcel),
                    Err(failure) => judge(index, Err(failure), &mut blocked),
                }
            }
        }
        drop(kitchen);

        // What is left came before those failures.
        blocked.clear();
        while !parcels.is_empty() {
            let results = self.sink.call(&mut parcels, flow, &mut on_reply).await;
            for (parcel, result) in parcels.drain(..results.len()).zip(results) {
                judge(parcel.index, result, &mut blocked);
            }
            if !blocked.is_empty() {
                parcels.retain(|parcel| !is_blocked(parcel.index, &blocked));
            }
        }
        verdicts
    }

    /// Makes what it has taken survive a power cut.
    pub(crate) async fn sync(&self) -> std::io::Result<()> {
        match &self.sink {
            Sink::Entries(destination) => destination.sync().await,
            Sink::Array(_) | Sink::Bus(_) => Ok(()),
        }
    }
}
