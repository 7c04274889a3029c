//! A fan-out over stores in memory, and a target that follows a script.

use std::io::{self, ErrorKind, IoSlice};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use shiwake_fanout::*;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Letter {
    pub(crate) event: u128,
    pub(crate) code: ErrorCode,
    pub(crate) message: String,
    pub(crate) retries: u16,
    pub(crate) exhausted: Option<Exhausted>,
    pub(crate) time: Duration,
}

#[derive(Default)]
pub(crate) struct Stores {
    pub(crate) backlog: MemoryBacklog,
    pub(crate) letters: Mutex<Vec<Letter>>,
    pub(crate) is_full: AtomicBool,
}

impl Stores {
    fn check_room(&self) -> io::Result<()> {
        if self.is_full.load(Relaxed) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Backlog for Stores {
    fn lanes(&self) -> Vec<Lane> {
        self.backlog.lanes()
    }

    fn push(&self, lane: Lane, record: &[IoSlice<'_>]) -> io::Result<()> {
        self.check_room()?;
        self.backlog.push(lane, record)
    }

    fn take(&self, lane: Lane) -> io::Result<Option<(Bytes, Receipt)>> {
        self.backlog.take(lane)
    }
}

impl DeadLetterStore for Stores {
    fn put(&self, letters: &[DeadLetter<'_>]) -> io::Result<()> {
        self.check_room()?;
        self.letters.lock().extend(letters.iter().map(|letter| Letter {
            event: letter.event.id.0,
            code: letter.failure.code,
            message: letter.failure.message.to_string(),
            retries: letter.retries,
            exhausted: letter.exhausted,
            time: since_start(letter.time),
        }));
        Ok(())
    }
}

fn since_start(time: Timestamp) -> Duration {
    time.as_duration().unsigned_abs()
}

/// One message that a [`Script`] saw.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) event: u128,
    pub(crate) batch: usize,
    pub(crate) time: Duration,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) succeeded: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Vec<Call>>>);

impl Calls {
    pub(crate) fn all(&self) -> Vec<Call> {
        self.0.lock().clone()
    }

    pub(crate) fn delivered(&self) -> Vec<u128> {
        self.0.lock().iter().filter(|call| call.succeeded).map(|call| call.event).collect()
    }
}

/// Answers by event and time.
struct Script<F> {
    answer: F,
    limits: BatchLimits,
    latency: Duration,
    clock: Clock,
    calls: Calls,
}

#[async_trait]
impl<F: Fn(u128, Duration) -> Result<(), Failure> + Send + Sync + 'static> Target for Script<F> {
    fn limits(&self) -> BatchLimits {
        self.limits
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        let time = since_start(self.clock.now());
        let answer = |message: &Message<'_>| {
            let event = message.event.id.0;
            assert!(message.payload().starts_with(format!(r#"{{"n":{event},"#).as_bytes()));
            let result = (self.answer)(event, time);
            let headers = message.parameters().headers.clone();
            let call = Call { event, batch: batch.len(), time, headers, succeeded: result.is_ok() };
            self.calls.0.lock().push(call);
            result.map(|()| None)
        };
        Outcomes::Each(batch.iter().map(answer).collect())
    }
}

pub(crate) fn busy() -> Result<(), Failure> {
    Err(Failure::transient(ErrorCode::Throttling, "busy"))
}

pub(crate) struct Rig {
    pub(crate) fanout: Fanout,
    pub(crate) stores: Arc<Stores>,
    pub(crate) limits: BatchLimits,
    pub(crate) latency: Duration,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::with(Arc::default(), None)
    }

    /// The clock follows tokio's, which the tests pause.
    pub(crate) fn with(stores: Arc<Stores>, give_up_after: Option<Duration>) -> Self {
        let clock = Clock::manual(Timestamp::UNIX_EPOCH);
        let fanout = Fanout::builder(stores.clone(), stores.clone())
            .clock(clock.clone())
            .give_up_after(give_up_after)
            .build(tokio::runtime::Handle::current());
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                clock.advance(TICK);
            }
        });
        Self { fanout, stores, limits: BatchLimits::default(), latency: Duration::ZERO }
    }

    pub(crate) fn slot(
        &self,
        name: &str,
        answer: impl Fn(u128, Duration) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> (Slot, Calls) {
        let (clock, calls) = (self.fanout.clock().clone(), Calls::default());
        let Self { limits, latency, .. } = *self;
        let script = Script { answer, limits, latency, clock, calls: calls.clone() };
        (self.slot_for(name, script), calls)
    }

    pub(crate) fn slot_for(&self, name: &str, target: impl Target) -> Slot {
        let Ok(destination) =
            self.fanout.destination(name, || Ok::<_, !>(Endpoint::new(name, target)));
        Slot::new(name, destination)
    }

    pub(crate) fn route(&self, slots: impl Into<Box<[Slot]>>) -> Arc<Route> {
        let (bus, rule, rule_arn) = ("default".into(), "rule".into(), "arn:rule".into());
        let route = Arc::new(Route { bus, rule, rule_arn, slots: slots.into() });
        self.fanout.put_route(route.clone());
        route
    }

    /// Sends events of about 1 kB in shipments of 100, and returns their receipts.
    pub(crate) async fn send(&self, route: &Arc<Route>, events: Range<u128>) -> Vec<Receipt> {
        let (mut shipment, mut receipts) = (Shipment::default(), Vec::new());
        for number in events.clone() {
            let text = format!(r#"{{"n":{number},"pad":"{}"}}"#, "x".repeat(1000));
            let event = Event::new(text.as_bytes(), EventId(number), self.fanout.clock().now());
            shipment.push(event, [route]);
            if number % 100 == 99 || number + 1 == events.end {
                let receipt = receipts.push_mut(Receipt::default()).clone();
                self.fanout.dispatch(shipment.take(), Some(receipt)).pause(&self.fanout).await;
            }
        }
        receipts
    }

    pub(crate) fn letters(&self) -> Vec<Letter> {
        self.stores.letters.lock().clone()
    }

    pub(crate) fn elapsed(&self) -> Duration {
        since_start(self.fanout.clock().now())
    }
}

pub(crate) fn sorted(mut events: Vec<u128>) -> Vec<u128> {
    events.sort_unstable();
    events
}
