//! Delivering records in order: retries, bisecting, and giving up.

use futures_util::future::join_all;
use shiwake_fanout::{ErrorCode, Exhausted, Failure};

use crate::flow::Flow;
use crate::letters::Loss;
use crate::meter::{Side, age};
use crate::policy::is_own_fault;
use crate::record::{Record, Verdict};
use crate::source::Lane;

impl Flow {
    /// Returns how many of the first records are delivered or dead-lettered. That is all of them,
    /// unless the lane is told to stop.
    pub(crate) async fn deliver_in_order(&self, records: &[Record], lane: &Lane) -> usize {
        let mut by_key = vec![Vec::new(); self.policy.parallelism];
        for record in records {
            by_key[(record.key % self.policy.parallelism as u64) as usize].push(record);
        }
        let runs = by_key.iter().map(async |records| {
            let mut done = 0;
            for batch in records.chunks(self.policy.batch_size) {
                if self.deliver_batch(batch, lane, &mut done).await.is_none() {
                    break;
                }
            }
            done
        });
        let mut done = join_all(Vec::from_iter(runs)).await;
        self.meter.recover(&lane.name, Side::Target);
        let is_done = |record: &&Record| {
            let left = &mut done[(record.key % self.policy.parallelism as u64) as usize];
            left.checked_sub(1).map(|rest| *left = rest).is_some()
        };
        records.iter().take_while(is_done).count()
    }

    /// Adds to `done` as it goes. `None` if the lane was told to stop.
    async fn deliver_batch(&self, batch: &[&Record], lane: &Lane, done: &mut usize) -> Option<()> {
        // The halves that wait their turn, the next one last.
        let mut parts = vec![batch];
        while let Some(mut part) = parts.pop() {
            let (mut retries, mut failures, mut last_failure) = (0, 0, None);
            while !part.is_empty() {
                (!lane.stop.is_cancelled()).then_some(())?;
                let expired = self.expire(part, lane, retries, last_failure.as_ref()).await?;
                (part, *done) = (&part[expired..], *done + expired);
                if part.is_empty() {
                    break;
                }

                let verdicts = self.attempt(part).await;
                let delivered = verdicts.iter().take_while(|verdict| verdict.is_done()).count();
                let first_failure = verdicts.get(delivered).and_then(Verdict::failure);
                let splits = part.len() - delivered > 1
                    && first_failure.is_some_and(|it| self.splits_on(it));
                let settled = if splits { &verdicts[..delivered] } else { &verdicts };
                let settled = self.settle(part, settled, lane, retries).await?;
                (part, *done) = (&part[settled..], *done + settled);

                if splits {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.push(second);
                    part = first;
                } else if let Some(failure) = verdicts.get(settled).and_then(Verdict::failure) {
                    retries += u32::from(!is_own_fault(failure));
                    failures += 1;
                    self.meter.complain(&lane.name, Side::Target, failure);
                    self.back_off(failures, failure, &lane.stop).await?;
                    last_failure = Some(failure.clone());
                } else {
                    // What was held back has not been tried yet.
                    (retries, failures, last_failure) = (0, 0, None);
                }
            }
        }
        Some(())
    }

    fn splits_on(&self, failure: &Failure) -> bool {
        self.policy.bisect && !is_own_fault(failure)
            || self.policy.is_hopeless(failure) && self.fails_as_one()
    }

    /// Takes the first records that need no further attempt, makes dead letters of those that
    /// failed, and returns their number.
    async fn settle(
        &self,
        records: &[&Record],
        verdicts: &[Verdict],
        lane: &Lane,
        retries: u32,
    ) -> Option<usize> {
        let is_last = self.policy.max_retries.is_some_and(|most| retries >= most);
        let is_settled = |verdict: &&Verdict| match verdict {
            Verdict::Done => true,
            Verdict::Failed(it) => self.policy.is_hopeless(it) || is_last && !is_own_fault(it),
            Verdict::Held => false,
        };
        let count = verdicts.iter().take_while(is_settled).count();
        let settled = records.iter().zip(&verdicts[..count]);
        let failed =
            Vec::from_iter(settled.filter_map(|(it, verdict)| Some((*it, verdict.failure()?))));
        let exhausted = is_last.then_some(Exhausted::Retries);
        self.give_up(Loss { records: &failed, retries, exhausted }, lane).await?;
        self.meter.count(|counts| counts.delivered += (count - failed.len()) as u64);
        Some(count)
    }

    /// Gives up on the first records that are too old, and returns their number. With no limit of
    /// its own, a record that fails holds up its shard until the stream would drop it.
    async fn expire(
        &self,
        records: &[&Record],
        lane: &Lane,
        retries: u32,
        last_failure: Option<&Failure>,
    ) -> Option<usize> {
        let limit = self.policy.max_age.or(last_failure.and(lane.retention));
        let Some(limit) = limit else { return Some(0) };
        let now = self.router.fanout().clock().now();
        let untried = Failure::permanent(ErrorCode::Timeout, "it was too old when it was read");
        let old = records.iter().take_while(|record| age(record.time, now) > limit);
        let old = Vec::from_iter(old.map(|record| (*record, last_failure.unwrap_or(&untried))));
        let retries = retries.saturating_sub(1);
        self.give_up(Loss { records: &old, retries, exhausted: Some(Exhausted::Age) }, lane)
            .await?;
        Some(old.len())
    }
}
