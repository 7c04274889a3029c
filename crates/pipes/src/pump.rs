//! One lane's task: read, filter, batch, deliver, acknowledge.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use shiwake_fanout::{ErrorCode, Failure};
use tokio::time::{Instant, sleep};

use crate::checkpoints::own_fault;
use crate::filter::{Choice, Sieve};
use crate::flow::Flow;
use crate::letters::Loss;
use crate::meter::{Lag, Side, WHOLE, age};
use crate::policy::is_about_target;
use crate::record::{Record, Verdict};
use crate::source::{Feed, Kind, LONGEST_READ, Lane};

const MAX_BATCH_BYTES: usize = 6 << 20;
/// While records are at hand, an ordered lane checkpoints this often and not for each batch.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(250);
const ACKNOWLEDGE_ATTEMPTS: u32 = 3;

struct Pump {
    flow: Arc<Flow>,
    lane: Lane,
    feed: Box<dyn Feed>,
    sieve: Sieve,
    is_queue: bool,
    /// Records that have passed the filter.
    waiting: VecDeque<Record>,
    waiting_bytes: usize,
    /// When the first of them was read, and when the last was.
    read_at: (Instant, Instant),
    /// The positions to acknowledge.
    done: Vec<String>,
    acknowledged_at: Instant,
    /// Batches of a queue that have failed in a row, through no fault of their records.
    failures: u32,
}

/// Runs until the feed ends or the lane is told to stop.
pub(crate) async fn run(flow: Arc<Flow>, lane: Lane, feed: Box<dyn Feed>) {
    let now = Instant::now();
    let mut pump = Pump {
        sieve: flow.filter.sieve(),
        is_queue: matches!(flow.kind, Kind::Queue { .. }),
        waiting: VecDeque::new(),
        waiting_bytes: 0,
        read_at: (now, now),
        done: Vec::new(),
        acknowledged_at: now,
        failures: 0,
        flow,
        lane,
        feed,
    };
    let has_ended = pump.work().await.is_some();
    // A queue's messages would stay hidden until their visibility timeout.
    if pump.is_queue && !pump.waiting.is_empty() {
        pump.deliver_unordered().await;
    }
    if pump.acknowledge().await && has_ended {
        let finished = pump.feed.finish().await;
        finished.unwrap_or_else(|cause| tracing::warn!(pipe = pump.flow.name, "{cause}"));
    }
    pump.flow.meter.forget(&pump.lane.name);
}

impl Pump {
    /// `None` if it was told to stop.
    async fn work(&mut self) -> Option<()> {
        let mut is_open = true;
        while is_open || !self.waiting.is_empty() {
            (!self.lane.stop.is_cancelled()).then_some(())?;
            if is_open && let Some(patience) = self.time_to_fill() {
                self.acknowledge().await;
                is_open = self.read(patience).await?;
            } else if self.is_queue {
                self.deliver_unordered().await;
            } else {
                self.deliver_in_order().await;
            }
        }
        Some(())
    }

    /// How long a read may wait for more records. `None` if the batch is closed.
    fn time_to_fill(&self) -> Option<Duration> {
        if self.waiting.is_empty() {
            return Some(LONGEST_READ);
        }
        let policy = &self.flow.policy;
        let is_full = self.waiting.len() >= policy.batch_size * policy.parallelism
            || self.waiting_bytes >= MAX_BATCH_BYTES;
        let left = policy.window.saturating_sub(self.read_at.0.elapsed());
        (!is_full && !left.is_zero()).then(|| left.min(LONGEST_READ))
    }

    /// Returns whether there may be more, or `None` if it was told to stop.
    async fn read(&mut self, patience: Duration) -> Option<bool> {
        let Self { flow, lane, feed, .. } = self;
        let wanted = flow.policy.batch_size.saturating_sub(self.waiting.len());
        // Messages that an abandoned call takes from a queue stay hidden for a while.
        let grace = if self.is_queue { LONGEST_READ * 2 } else { Duration::ZERO };
        let mut failures = 0;
        let page = loop {
            let stopped = async {
                lane.stop.cancelled().await;
                sleep(grace).await;
            };
            let failure = tokio::select! {
                read = feed.read(wanted, patience) => match read {
                    Ok(page) => break page,
                    Err(failure) => failure,
                },
                () = stopped => return None,
            };
            failures += 1;
            flow.meter.complain(&lane.name, Side::Source, &failure);
            flow.back_off(failures, &failure, &lane.stop).await?;
            if !self.waiting.is_empty() {
                return Some(true);
            }
        };
        flow.meter.recover(&lane.name, Side::Source);
        let Some(page) = page else { return Some(false) };
        self.admit(page).await.map(|()| true)
    }

    async fn admit(&mut self, mut page: Vec<Record>) -> Option<()> {
        let Self { flow, lane, sieve, .. } = self;
        let mut choices = Vec::with_capacity(page.len());
        for record in &mut page {
            let choice = record.flaw.is_none().then(|| sieve.choose(&record.json));
            choices.push(choice.transpose().unwrap_or_else(|cause| {
                record.flaw = Some(Failure::permanent(ErrorCode::InvalidJson, cause));
                None
            }));
        }
        let flawed = Vec::from_iter(page.iter().filter_map(|it| Some((it, it.flaw.as_ref()?))));
        flow.give_up(Loss { records: &flawed, retries: 0, exhausted: None }, lane).await?;
        flow.meter.count(|counts| {
            counts.received += page.len() as u64;
            for choice in choices.iter().flatten() {
                counts.filtered += u64::from(!matches!(choice, Choice::Passes));
                counts.misfits += u64::from(matches!(choice, Choice::Misfits));
            }
        });

        let now = Instant::now();
        self.read_at = (if self.waiting.is_empty() { now } else { self.read_at.0 }, now);
        let newest = page.last().map(|record| record.time);
        for (record, choice) in page.into_iter().zip(choices) {
            match (choice, self.waiting.back_mut()) {
                (Some(Choice::Passes), _) => {
                    self.waiting_bytes += record.json.len();
                    self.waiting.push_back(record);
                }
                (_, Some(before)) if !self.is_queue => before.covers = Some(record.position),
                _ => self.done.push(record.position),
            }
        }
        self.show_lag(newest);
        Some(())
    }

    async fn deliver_in_order(&mut self) {
        let policy = &self.flow.policy;
        let (most, mut bytes) = (policy.batch_size * policy.parallelism, 0);
        let records = self.waiting.make_contiguous();
        let fits = |record: &&Record| {
            bytes += record.json.len();
            bytes <= MAX_BATCH_BYTES * policy.parallelism
        };
        let count = records.iter().take(most).take_while(fits).count().max(1);
        let count = self.flow.deliver_in_order(&records[..count], &self.lane).await;

        self.waiting_bytes -= records[..count].iter().map(|it| it.json.len()).sum::<usize>();
        let Some(last) = self.waiting.drain(..count).next_back() else { return };
        self.done = vec![last.covers.unwrap_or(last.position)];
        self.read_at.0 = self.read_at.1;
        self.show_lag(Some(last.time));
        if self.acknowledged_at.elapsed() >= CHECKPOINT_INTERVAL {
            self.acknowledge().await;
        }
    }

    /// One attempt. The queue hands out again what is not acknowledged.
    async fn deliver_unordered(&mut self) {
        let (flow, records) = (Arc::clone(&self.flow), mem::take(&mut self.waiting));
        self.waiting_bytes = 0;
        let verdicts = flow.attempt(&Vec::from_iter(&records)).await;
        let (newest, mut blocked) = (records.back().map(|record| record.time), HashSet::new());
        let before = self.done.len();
        for (record, verdict) in records.into_iter().zip(&verdicts) {
            if verdict.is_done() && !blocked.contains(&record.key) {
                self.done.push(record.position);
            } else if flow.kind == (Kind::Queue { is_fifo: true }) {
                blocked.insert(record.key);
            }
        }
        let delivered = self.done.len() - before;
        flow.meter.count(|counts| counts.delivered += delivered as u64);
        self.acknowledge().await;
        self.show_lag(newest);

        // Pollers take turns, so the one that sees a recovery may not be the one that complained.
        let failure = verdicts.iter().find_map(Verdict::failure);
        match failure {
            Some(failure) => flow.meter.complain(WHOLE, Side::Target, failure),
            None => flow.meter.recover(WHOLE, Side::Target),
        }
        match failure.filter(|failure| delivered == 0 && is_about_target(failure)) {
            Some(failure) => {
                self.failures += 1;
                flow.back_off(self.failures, failure, &self.lane.stop).await;
            }
            None => self.failures = 0,
        }
    }

    /// Returns whether it could. If not, the records come again or a later checkpoint covers them.
    async fn acknowledge(&mut self) -> bool {
        let Self { flow, lane, feed, done, .. } = self;
        let mut failures = 0;
        while !done.is_empty() {
            let synced = flow.target.sync().await.map_err(own_fault);
            let acknowledged = async {
                synced?;
                feed.acknowledge(done).await
            };
            let Err(failure) = acknowledged.await else { break };
            failures += 1;
            tracing::warn!(pipe = flow.name, lane = lane.name, "cannot acknowledge: {failure}");
            if failures == ACKNOWLEDGE_ATTEMPTS
                || flow.back_off(failures, &failure, &lane.stop).await.is_none()
            {
                done.clear();
                return false;
            }
        }
        done.clear();
        self.acknowledged_at = Instant::now();
        true
    }

    /// `newest` is the time of the last record that has been dealt with.
    fn show_lag(&self, newest: Option<jiff::Timestamp>) {
        let lag = match (self.waiting.front(), newest) {
            (Some(oldest), _) => Lag::Since(oldest.time),
            (None, Some(time)) => Lag::Was(age(time, self.flow.router.fanout().clock().now())),
            (None, None) => Lag::None,
        };
        self.flow.meter.set_lag(&self.lane.name, lag);
    }
}
