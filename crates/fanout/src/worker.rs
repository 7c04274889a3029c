//! Takes batches from a destination's queue and makes one attempt at each.

use std::iter;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use jiff::Timestamp;
use shiwake_scanner::{Isa, Limits, Scanner};

use crate::fanout::Shared;
use crate::feeder::STORAGE_PAUSE;
use crate::health::PROBE_INTERVAL;
use crate::setback::{Setback, Setbacks};
use crate::shipment::{Item, Parcel};
use crate::{Destination, ErrorCode, Failure, Message, Outcomes, Prepared};

/// Deliveries that get fewer retries than this are not held back when the destination is down: their
/// policy asks for a quick end.
const FEW_RETRIES: u16 = 10;
/// A batch that will not be sent is not bound by the target's limits.
const HOPELESS_BATCH: usize = 1024;

struct Worker {
    destination: Arc<Destination>,
    shared: Arc<Shared>,
    scanner: Option<Box<Scanner>>,
}

pub(crate) async fn run(destination: Arc<Destination>, shared: Arc<Shared>) {
    let mut worker = Worker { destination, shared, scanner: None };
    let mut batch = Vec::new();
    loop {
        let Worker { destination, shared, .. } = &worker;
        let now = shared.clock.now();
        let is_hopeless = shared
            .give_up_after
            .is_some_and(|patience| destination.health.lock().is_hopeless(patience, now));
        let wanted = if is_hopeless { HOPELESS_BATCH } else { destination.limits.messages };
        destination.next_batch(wanted, &mut batch, shared);
        if batch.is_empty() {
            return;
        }
        let setbacks = worker.attempt(&batch, now, is_hopeless).await;
        if setbacks.is_empty() {
            batch.drain(..).for_each(Parcel::settle);
        } else {
            // Boxed, so that the common path's task stays small.
            Box::pin(worker.recover(&batch, setbacks)).await;
            batch.clear();
        }
        // A target that never waits must not keep the thread.
        tokio::task::coop::consume_budget().await;
    }
}

impl Worker {
    /// Returns the deliveries that did not arrive, by their place in `batch`.
    async fn attempt(&mut self, batch: &[Parcel], now: Timestamp, is_hopeless: bool) -> Setbacks {
        let mut setbacks = Setbacks::new();
        let count = batch.iter().map(Parcel::len).sum();
        let (mut messages, mut places) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut prepared = Vec::new();
        let mut is_patient = true;
        let mut place = 0;
        for parcel in batch {
            for item in parcel.items() {
                let policy = item.slot.retry.unwrap_or_default();
                is_patient &= policy.max_retries >= FEW_RETRIES;
                let is_too_old = now > item.event.arrival
                    && now.duration_since(item.event.arrival).unsigned_abs() >= policy.max_age;
                if is_too_old || is_hopeless && item.slot.retry.is_none() {
                    setbacks.push((place, Setback::Expired));
                } else {
                    match self.prepare(&item) {
                        Ok(made) => {
                            prepared.extend(made.map(|made| (messages.len(), made)));
                            messages.push(parcel.cargo.message(&item));
                            places.push(place);
                        }
                        Err(failure) => setbacks.push((place, Setback::Refused(failure))),
                    }
                }
                place += 1;
            }
        }
        for (index, made) in &prepared {
            messages[*index].prepared = Some(made);
        }

        let mut done = 0;
        while done < messages.len() {
            let (messages, places) = (&messages[done..], &places[done..]);
            let count = match self.destination.cut(messages) {
                Ok(count) => count,
                Err(failure) => {
                    setbacks.push((places[0], Setback::Refused(failure)));
                    done += 1;
                    continue;
                }
            };
            match self.send(&messages[..count], is_patient).await {
                Some(outcomes) => self.judge(outcomes, &places[..count], &mut setbacks),
                None => setbacks.extend(places[..count].iter().map(|&at| (at, Setback::Unsent))),
            }
            done += count;
        }
        setbacks
    }

    #[inline]
    fn prepare(&mut self, item: &Item<'_>) -> Result<Option<Prepared>, Failure> {
        let Some(prepare) = &item.slot.prepare else { return Ok(None) };
        // The bus has applied its own limits already.
        let limits = Limits { max_bytes: usize::MAX, max_depth: usize::MAX };
        let scanner = self.scanner.get_or_insert_with(|| Scanner::with(limits, Isa::best()).into());
        let document = scanner
            .scan(item.event.bytes)
            .map_err(|error| Failure::permanent(ErrorCode::InvalidJson, error))?;
        let name = item.route.name(item.slot);
        let mut made = prepare.prepare(document.root(), item.event, name, &item.route.rule_arn)?;
        prepare.stamp(&mut made, item.event, item.attempts.saturating_add(1));
        Ok(Some(made))
    }

    /// `None` if the process is stopping.
    async fn send(&self, messages: &[Message<'_>], is_patient: bool) -> Option<Outcomes> {
        let Self { destination, shared, .. } = self;
        while is_patient
            && !shared.is_stepped.load(Relaxed)
            && !destination.health.lock().may_probe()
        {
            shared.stopping.run_until_cancelled(tokio::time::sleep(PROBE_INTERVAL)).await?;
        }
        if let Some(turn) = destination.turn_for(messages.len()) {
            shared.stopping.run_until_cancelled(tokio::time::sleep_until(turn)).await?;
        }
        let outcomes = shared.halted.run_until_cancelled(destination.call(messages)).await?;
        if let Some(observer) = &shared.observer {
            observer.attempted(destination, messages, &outcomes, shared.clock.now());
        }
        Some(outcomes)
    }

    fn judge(&self, outcomes: Outcomes, places: &[usize], setbacks: &mut Setbacks) {
        let before = setbacks.len();
        let failures = outcomes.into_failures(places.len());
        setbacks.extend(failures.map(|(index, failure)| (places[index], Setback::Failed(failure))));
        let failed = &setbacks[before..];
        let delivered = places.len() - failed.len();

        let destination = &self.destination;
        if delivered > 0 {
            destination.counters.delivered.fetch_add(delivered as u64, Relaxed);
            destination.needs_sync.store(true, Relaxed);
            destination.health.lock().note_success();
        } else if failed.iter().any(|(_, setback)| setback.is_transient()) {
            destination.health.lock().note_transient_failure(self.shared.clock.now());
            destination.drained.notify_waiters();
        }
    }

    async fn recover(&self, batch: &[Parcel], setbacks: Setbacks) {
        let Self { destination, shared, .. } = self;
        let stranded = crate::setback::resolve(batch, setbacks, destination, shared).await;
        if !stranded.is_empty() {
            shared.stopping.run_until_cancelled(tokio::time::sleep(STORAGE_PAUSE)).await;
            destination.requeue(stranded);
        }
    }
}

impl Destination {
    /// How many of the first messages fit in one call, or why the very first is too large for any.
    pub fn cut(&self, messages: &[Message<'_>]) -> Result<usize, Failure> {
        let limits = &self.limits;
        let messages = &messages[..messages.len().min(limits.messages)];
        let mut total = 0usize;
        for (index, message) in messages.iter().enumerate() {
            let (size, most) = (self.target.size(message), limits.message_bytes);
            total = total.saturating_add(size);
            if index == 0 && size > most {
                let cause = format!("the message has {size} bytes, and the target takes {most}");
                return Err(Failure::permanent(ErrorCode::InvalidParameter, cause));
            }
            if index > 0 && (size > most || total > limits.bytes) {
                return Ok(index);
            }
        }
        Ok(messages.len())
    }

    /// Makes one attempt at messages that [`cut`](Self::cut) allows, within the rate limit. It passes
    /// the queue by, for a caller that keeps order and retries by itself.
    pub async fn send_directly(&self, messages: &[Message<'_>]) -> Outcomes {
        if let Some(turn) = self.turn_for(messages.len()) {
            tokio::time::sleep_until(turn).await;
        }
        self.call(messages).await
    }

    /// Makes what [`send_directly`](Self::send_directly) has delivered survive a power cut.
    pub async fn sync(&self) -> std::io::Result<()> {
        self.target.sync().await
    }

    /// When the rate limit lets `count` more messages go, unless that is now.
    fn turn_for(&self, count: usize) -> Option<tokio::time::Instant> {
        let rate = self.limits.rate?;
        Some(self.health.lock().book(count, rate))
            .filter(|turn| *turn > tokio::time::Instant::now())
    }

    /// Sends, and turns a target's panic into a failure.
    pub(crate) async fn call(&self, messages: &[Message<'_>]) -> Outcomes {
        AssertUnwindSafe(self.target.send(messages)).catch_unwind().await.unwrap_or_else(|_| {
            Outcomes::Failed(Failure::permanent(ErrorCode::InternalError, "the target panicked"))
        })
    }
}

impl Outcomes {
    /// What came of the message at `index`.
    ///
    /// # Errors
    ///
    /// Its failure, or `None` if the target gave it no outcome.
    pub fn of(&self, index: usize) -> Result<(), Option<&Failure>> {
        match self {
            Self::Delivered => Ok(()),
            Self::Failed(failure) => Err(Some(failure)),
            Self::Each(listed) => listed.get(index).ok_or(None)?.as_ref().map(drop).map_err(Some),
        }
    }

    /// The failures in a batch of `count`, each with its index.
    pub fn into_failures(self, count: usize) -> impl Iterator<Item = (usize, Failure)> {
        let (listed, rest) = match self {
            Self::Delivered => (Vec::new(), None),
            Self::Failed(failure) => (Vec::new(), Some(failure)),
            Self::Each(listed) if listed.len() >= count => (listed, None),
            Self::Each(listed) => {
                let cause = "the target gave no outcome for this message";
                (listed, Some(Failure::transient(ErrorCode::InternalError, cause)))
            }
        };
        let rest = rest.into_iter().flat_map(iter::repeat).map(Err);
        let outcomes = listed.into_iter().chain(rest).take(count).enumerate();
        outcomes.filter_map(|(index, outcome)| Some((index, outcome.err()?)))
    }
}
