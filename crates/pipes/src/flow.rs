//! One run of a batch through the enrichment and the target.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use shiwake_bus::Router;
use shiwake_fanout::transform::PipeContext;
use shiwake_fanout::{Destination, ErrorCode, Failure, SlotName};
use tokio_util::sync::CancellationToken;

use crate::filter::Filter;
use crate::meter::Meter;
use crate::policy::{Policy, is_about_target, pause_after};
use crate::record::{Record, Verdict, id_of};
use crate::reply::{self, Payload};
use crate::source::Kind;
use crate::stage::{Item, Stage};

const LONGEST_RUN: Duration = Duration::from_mins(5);

/// All that a pipe's lanes share.
pub(crate) struct Flow {
    pub(crate) name: Box<str>,
    /// `pipe/NAME`, which stands for both rule and target in dead letters.
    pub(crate) label: String,
    pub(crate) arn: String,
    #[cfg(feature = "aws")]
    pub(crate) role_arn: String,
    pub(crate) from: Box<str>,
    pub(crate) kind: Kind,
    pub(crate) policy: Policy,
    pub(crate) filter: Filter,
    pub(crate) enrichment: Option<Stage>,
    pub(crate) target: Stage,
    pub(crate) dead_letter_queue: Option<Arc<Destination>>,
    pub(crate) router: Router,
    pub(crate) meter: Meter,
}

impl Flow {
    /// A verdict for each record.
    pub(crate) async fn attempt(&self, records: &[&Record]) -> Vec<Verdict> {
        let late = |_| Failure::transient(ErrorCode::Timeout, "the run took more than 5 minutes");
        let run = tokio::time::timeout(LONGEST_RUN, self.run(records)).await.map_err(late);
        let verdicts =
            run.flatten().unwrap_or_else(|all| vec![Verdict::Failed(all); records.len()]);
        let failed = verdicts.iter().filter_map(Verdict::failure).count();
        self.meter.count(|counts| counts.failed += failed as u64);
        verdicts
    }

    /// Whether records fail together, whichever of them is at fault.
    pub(crate) fn fails_as_one(&self) -> bool {
        self.enrichment.is_some() || self.target.takes_arrays()
    }

    async fn run(&self, records: &[&Record]) -> Result<Vec<Verdict>, Failure> {
        let item = |record: &&Record| Item {
            payload: Payload { bytes: record.json.clone(), is_json: true },
            is_record: true,
            id: record.id,
            group: match self.kind {
                Kind::Queue { is_fifo } => is_fifo.then_some(record.key),
                _ => Some(0),
            },
        };
        let mut items = Vec::from_iter(records.iter().map(item));
        if let Some(enrichment) = &self.enrichment {
            items = self.enrich(enrichment, items).await.map_err(|failure| Failure {
                message: format!("in the enrichment: {}", failure.message).into(),
                ..failure
            })?;
        }

        let (mut places, mut reported) = (None, Vec::new());
        let mut verdicts = (self.target.send(&items, self, |reply| {
            for name in reply::failed_items(reply, self.target.takes_arrays())? {
                let places: &HashMap<&str, usize> = places.get_or_insert_with(|| {
                    records.iter().enumerate().map(|(at, it)| (&*it.name, at)).collect()
                });
                let place = places.get(&*name).filter(|_| !name.is_empty());
                reported.push(*place.ok_or_else(|| reply::reported("an unknown itemIdentifier"))?);
            }
            Ok(())
        }))
        .await;
        if self.enrichment.is_some() {
            all_done(&verdicts)?;
            verdicts = vec![Verdict::Done; records.len()];
        }
        for place in reported {
            verdicts[place] = Verdict::Failed(reply::reported("this record in batchItemFailures"));
        }
        Ok(verdicts)
    }

    async fn enrich(&self, enrichment: &Stage, items: Vec<Item>) -> Result<Vec<Item>, Failure> {
        let mut payloads = None::<Vec<_>>;
        let gather = |reply: &_| {
            reply::enriched(reply).map(|more| payloads.get_or_insert_default().extend(more))
        };
        all_done(&enrichment.send(&items, self, gather).await)?;
        // A destination that only records its calls gives no reply, not even an empty one.
        let Some(payloads) = payloads else { return Ok(items) };
        let batch = id_of(items.iter().map(|item| item.id.0.to_le_bytes())).0.to_le_bytes();
        let item = |(place, payload): (usize, Payload)| Item {
            // A second run may give other items, which must not pass for the first run's.
            id: id_of([&batch[..], &place.to_le_bytes(), &payload.bytes]),
            is_record: false,
            group: Some(0),
            payload,
        };
        Ok(payloads.into_iter().enumerate().map(item).collect())
    }

    pub(crate) fn slot(&self) -> SlotName<'_> {
        SlotName { bus: "", rule: &self.label, target: &self.label }
    }

    pub(crate) fn context(&self) -> PipeContext<'_> {
        PipeContext {
            pipe_arn: &self.arn,
            pipe_name: &self.name,
            source_arn: &self.from,
            enrichment_arn: self.enrichment.as_ref().map_or("", |stage| &stage.label),
            target_arn: &self.target.label,
            ingestion_time: self.router.fanout().clock().now(),
            record: None,
        }
    }

    /// Waits after `count` failures in a row. `None` if `stop` came first.
    pub(crate) async fn back_off(
        &self,
        count: u32,
        failure: &Failure,
        stop: &CancellationToken,
    ) -> Option<()> {
        let clock = self.router.fanout().clock();
        let end = clock.now().checked_add(pause_after(count, failure)).ok()?;
        stop.run_until_cancelled(clock.sleep_until(end)).await
    }
}

/// Of several failures, one that another attempt may mend decides: the rest is not given up on.
fn all_done(verdicts: &[Verdict]) -> Result<(), Failure> {
    let failures = verdicts.iter().filter_map(Verdict::failure);
    let failure = failures.min_by_key(|it| !it.is_transient && !is_about_target(it));
    failure.cloned().map_or(Ok(()), Err)
}
