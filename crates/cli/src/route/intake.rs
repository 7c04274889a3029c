//! From the matching threads to the router.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, mem, thread};

use anyhow::Result;
use jiff::Timestamp;
use shiwake_bus::{Error, EventIds, Router, Rules, Source};
use shiwake_fanout::{DeadLetter, ErrorCode, Event, Failure, Route, Shipment, SlotName};
use shiwake_runtime::stream;
use tokio::runtime::Handle;

use crate::console::Console;
use crate::events::Events;
use crate::report::describe_invalid;

/// How often a full data folder is looked at again.
const FULL_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Intake<'a> {
    router: &'a Router,
    rules: Rules,
    source: Source,
    ids: EventIds,
    runtime: &'a Handle,
    is_stopping: &'a AtomicBool,
    console: &'a Console,
    counts: Mutex<Counts>,
    /// Batches that are begun, and not yet with the router.
    in_hand: AtomicUsize,
    has_been_full: AtomicBool,
    has_failed: AtomicBool,
}

/// Events that the router has taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(super) matched: u64,
    pub(super) unmatched: u64,
    pub(super) invalid: u64,
}

impl Counts {
    pub(super) fn total(&self) -> u64 {
        self.matched + self.unmatched + self.invalid
    }
}

#[derive(Default)]
struct Batch {
    shipment: Shipment,
    /// The clock is read once for a batch, which is what one read of the input brought.
    arrival: Option<Timestamp>,
    counts: Counts,
    /// Each with its number and message.
    invalid: Vec<(u64, Vec<u8>, String)>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(
        router: &'a Router,
        bus: &str,
        source: Source,
        runtime: &'a Handle,
        is_stopping: &'a AtomicBool,
        console: &'a Console,
    ) -> Result<Self> {
        Ok(Self {
            rules: router.rules(bus)?,
            ids: EventIds::random(),
            counts: Mutex::default(),
            in_hand: 0.into(),
            has_been_full: false.into(),
            has_failed: false.into(),
            router,
            source,
            runtime,
            is_stopping,
            console,
        })
    }

    pub(super) fn counts(&self) -> Counts {
        *self.counts.lock().expect("nothing panics while it counts")
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Whether events that have been read are still on their way to the router.
    pub(super) fn is_busy(&self) -> bool {
        self.in_hand.load(Relaxed) > 0 && !self.has_failed()
    }

    pub(super) fn run(&self, events: &mut Events<'_>) {
        let record = |event: stream::Event<'_, _>, file: &str, batch: &mut Batch| {
            self.record(event, file, batch)
        };
        // A failure is reported at once, as the run may not end while a thread waits for input.
        let deliver = |batch: &mut Batch| {
            let is_begun = batch.counts.total() > 0;
            self.deliver(batch).map_err(|error| self.fail(error))?;
            self.in_hand.fetch_sub(is_begun.into(), Relaxed);
            Ok(())
        };
        drop(events.run(&self.rules, record, deliver));
    }

    fn fail(&self, error: Error) -> io::Error {
        let first = self.counts().total() + 1;
        self.console.fail([format!("{error}; event {first} and those after it were not accepted")]);
        self.has_failed.store(true, Relaxed);
        io::Error::other(error)
    }

    #[inline]
    fn record(&self, event: stream::Event<'_, Arc<Route>>, file: &str, batch: &mut Batch) {
        let (number, as_read, json) =
            (event.number(), event.bytes(), event.json().unwrap_or_default());
        if batch.counts.total() == 0 {
            self.in_hand.fetch_add(1, Relaxed);
        }
        match event.evaluate() {
            Ok(found) if found.rules().is_empty() => batch.counts.unmatched += 1,
            Ok(found) => {
                batch.counts.matched += 1;
                let arrival = *batch.arrival.get_or_insert_with(Timestamp::now);
                batch
                    .shipment
                    .push(Event::new(json, self.ids.nth(number), arrival), found.values());
            }
            Err(invalid) => {
                batch.counts.invalid += 1;
                batch.invalid.push((
                    number,
                    as_read.into(),
                    describe_invalid(number, &invalid, file),
                ));
            }
        }
    }

    fn deliver(&self, batch: &mut Batch) -> Result<(), Error> {
        if !batch.shipment.is_empty() || !batch.invalid.is_empty() {
            self.wait_for_room()?;
        }
        if !batch.invalid.is_empty() {
            self.console.fail(batch.invalid.iter().map(|(_, _, message)| message));
            let now = Timestamp::now();
            let letters = batch.invalid.iter().map(|(number, bytes, message)| {
                let event = Event::new(bytes, self.ids.nth(*number), now);
                let failure = Failure::permanent(ErrorCode::InvalidJson, message);
                DeadLetter::new(event, SlotName::default(), failure, now)
            });
            self.router.fanout().bury(&letters.collect::<Vec<_>>())?;
            batch.invalid.clear();
        }
        batch.arrival = None;
        let dispatched = self.router.submit(batch.shipment.take(), self.source)?;
        {
            let Counts { matched, unmatched, invalid } = mem::take(&mut batch.counts);
            let mut counts = self.counts.lock().expect("nothing panics while it counts");
            counts.matched += matched;
            counts.unmatched += unmatched;
            counts.invalid += invalid;
        }
        if !dispatched.has_room() {
            self.runtime.block_on(dispatched.pause(self.router.fanout()));
        }
        Ok(())
    }

    /// What has been read when a signal comes is stored even past the bound.
    fn wait_for_room(&self) -> Result<(), Error> {
        loop {
            match self.router.check_room() {
                Err(Error::Full { .. }) if self.is_stopping.load(Relaxed) => return Ok(()),
                Err(full @ Error::Full { .. }) => {
                    if !self.has_been_full.swap(true, Relaxed) {
                        self.console
                            .note(format!("{full}; reading waits for room (see --max-data)"));
                    }
                    thread::sleep(FULL_PAUSE);
                }
                other => return other,
            }
        }
    }
}
