//! Records that a pipe gives up on, and sending them through it again.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use serde_json::json;
use shiwake_fanout::{
    BatchLimits, DeadLetter, Endpoint, Event, Exhausted, Failure, Message, Outcomes, Route, Slot,
    SlotName, Target, async_trait,
};

use crate::checkpoints::own_fault;
use crate::flow::Flow;
use crate::meter::Side;
use crate::record::{Record, Verdict};
use crate::source::{Kind, Lane};

#[derive(Clone, Copy)]
pub(crate) struct Loss<'a> {
    pub(crate) records: &'a [(&'a Record, &'a Failure)],
    pub(crate) retries: u32,
    pub(crate) exhausted: Option<Exhausted>,
}

impl Flow {
    /// Returns once the dead letters are safe, or with `None` if the lane is told to stop first.
    pub(crate) async fn give_up(&self, loss: Loss<'_>, lane: &Lane) -> Option<()> {
        let Some((_, cause)) = loss.records.first() else { return Some(()) };
        if loss.exhausted.is_none() || !self.send_pointer(loss, lane).await {
            let mut failures = 0;
            while let Err(failure) = self.bury(loss).await {
                failures += 1;
                self.meter.complain(&lane.name, Side::Target, &failure);
                self.back_off(failures, &failure, &lane.stop).await?;
            }
        }
        let count = loss.records.len();
        self.meter.count(|counts| counts.dead_lettered += count as u64);
        tracing::warn!(pipe = self.name, lane = lane.name, count, "dead-lettered: {cause}");
        Some(())
    }

    /// Tells the dead-letter queue where in the stream the records are, and returns whether it could.
    async fn send_pointer(&self, Loss { records, exhausted, .. }: Loss<'_>, lane: &Lane) -> bool {
        let Some(queue) = &self.dead_letter_queue else { return false };
        let (first, last) = (records[0].0, records[records.len() - 1].0);
        let now = self.router.fanout().clock().now();
        let info =
            if self.kind == Kind::Kinesis { "KinesisBatchInfo" } else { "DDBStreamBatchInfo" };
        let condition = match exhausted {
            Some(Exhausted::Age) => "RecordAgeExceeded",
            _ => "RetryAttemptsExhausted",
        };
        let pointer = json!({
            "context": {"partnerResourceArn": self.arn, "condition": condition},
            "version": "1.0",
            "timestamp": format!("{now:.3}"),
            info: {
                "shardId": lane.name,
                "startSequenceNumber": first.position,
                "endSequenceNumber": last.position,
                "approximateArrivalOfFirstRecord": format!("{:.3}", first.time),
                "approximateArrivalOfLastRecord": format!("{:.3}", last.time),
                "batchSize": records.len(),
                "streamArn": self.from,
            },
        })
        .to_string();
        let message =
            Message::new(Event::new(pointer.as_bytes(), first.id, now), self.slot(), None);
        let failure = queue.send_directly(&[message]).await.into_failures(1).next();
        if let Some((_, failure)) = &failure {
            tracing::warn!(pipe = self.name, "the dead-letter queue cannot be used: {failure}");
        }
        failure.is_none()
    }

    async fn bury(&self, Loss { records, retries, exhausted }: Loss<'_>) -> Result<(), Failure> {
        self.router.check_room().map_err(own_fault)?;
        let now = self.router.fanout().clock().now();
        let letters = records.iter().map(|&(record, failure)| {
            // A letter with no rule holds any bytes, and is not redriven.
            let rule = if record.flaw.is_some() { "" } else { self.slot().rule };
            let (event, slot) = (Event::new(&record.json, record.id, now), self.slot());
            DeadLetter {
                destination: &self.target.label,
                retries: retries.try_into().unwrap_or(u16::MAX),
                exhausted,
                ..DeadLetter::new(event, SlotName { rule, ..slot }, failure.clone(), now)
            }
        });
        self.router.fanout().bury(&Vec::from_iter(letters)).map_err(own_fault)?;
        self.router.sync().await.map_err(own_fault)
    }
}

/// While this lives, the pipe's redriven dead letters have a route: into the pipe, after its filter.
pub struct Redrive {
    flow: Arc<Flow>,
    route: Arc<Route>,
}

struct Entrance(Weak<Flow>);

impl Redrive {
    pub(crate) fn open(flow: &Arc<Flow>) -> Self {
        let (fanout, SlotName { bus, rule, target }) = (flow.router.fanout(), flow.slot());
        let endpoint = || Ok::<_, !>(Endpoint::new(rule, Entrance(Arc::downgrade(flow))));
        // The weak pointer keeps the address from being used again.
        let Ok(destination) = fanout.destination((rule, Arc::as_ptr(flow).addr()), endpoint);
        let (rule_arn, slots) = (flow.arn.as_str().into(), [Slot::new(target, destination)].into());
        let route = Arc::new(Route { bus: bus.into(), rule: rule.into(), rule_arn, slots });
        fanout.put_route(Arc::clone(&route));
        Self { flow: Arc::clone(flow), route }
    }
}

impl Drop for Redrive {
    fn drop(&mut self) {
        let (fanout, Route { bus, rule, .. }) = (self.flow.router.fanout(), &*self.route);
        if fanout.route(bus, rule).is_some_and(|route| Arc::ptr_eq(&route, &self.route)) {
            fanout.remove_route(bus, rule);
        }
    }
}

#[async_trait]
impl Target for Entrance {
    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: 1, ..BatchLimits::default() }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let Some(flow) = self.0.upgrade() else {
            return Outcomes::Failed(own_fault("the pipe has changed"));
        };
        let Event { bytes, id, .. } = batch[0].event;
        let record = Record { json: Bytes::copy_from_slice(bytes), id, ..Record::default() };
        match flow.attempt(&[&record]).await.remove(0) {
            Verdict::Failed(failure) => Outcomes::Failed(failure),
            Verdict::Done | Verdict::Held => flow.target.sync().await.map_err(own_fault).into(),
        }
    }
}
