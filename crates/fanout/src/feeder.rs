//! Moves a destination's backlog back into memory, as there is room and as retries fall due.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::fanout::Shared;
use crate::queue::Feeding;
use crate::shipment::{Cargo, Entry, Manifest};
use crate::{DeadLetter, Destination, ErrorCode, Event, EventId, Failure, Lane, Receipt};
use crate::{SlotName, record};

/// The pause after the store has failed.
pub(crate) const STORAGE_PAUSE: Duration = Duration::from_secs(1);

struct Feeder {
    destination: Arc<Destination>,
    shared: Arc<Shared>,
    /// For each lane, a record that has been taken and is not due yet.
    heads: [Option<(Bytes, Receipt)>; Lane::LEVELS as usize],
}

pub(crate) async fn run(destination: Arc<Destination>, shared: Arc<Shared>) {
    let mut feeder = Feeder {
        destination: Arc::clone(&destination),
        shared: Arc::clone(&shared),
        heads: Default::default(),
    };
    loop {
        destination.queue.lock().feeder = Some(Feeding::Reading { _awake: shared.awake.token() });
        let pass = tokio::task::spawn_blocking(move || (feeder.refill(), feeder));
        let Ok((outcome, returned)) = pass.await else { return };
        feeder = returned;
        {
            let mut queue = destination.queue.lock();
            let heads = feeder.heads.iter().flatten();
            queue.oldest_postponed =
                heads.filter_map(|(head, _)| record::first_arrival(head)).min();
            if queue.stocked == 0 || shared.stopping.is_cancelled() {
                queue.feeder = None;
                return;
            }
            if let Some(Feeding::Reading { .. }) = queue.feeder {
                queue.feeder = Some(Feeding::Asleep(*outcome.as_ref().unwrap_or(&Timestamp::MAX)));
            }
        }
        let next_pass = async {
            match shared.watch_for_fault(outcome) {
                Ok(next_due) => shared.clock.sleep_until(next_due).await,
                Err(_) => tokio::time::sleep(STORAGE_PAUSE).await,
            }
        };
        tokio::select! {
            () = next_pass => {}
            () = destination.wake_feeder.notified() => {}
            () = shared.stopping.cancelled() => {}
        }
    }
}

impl Feeder {
    /// Loads what is due and fits, and returns when more will be due.
    fn refill(&mut self) -> io::Result<Timestamp> {
        let mut next_due = Timestamp::MAX;
        // The longest waits first: those events are the oldest.
        for level in (0..Lane::LEVELS).rev() {
            while self.wants(level)
                && let Some((record, receipt)) = self.head(level)?
            {
                // A restart is often the cure, so what an earlier run postponed is due at once.
                if let Some((written, due)) = record::times(&record)
                    && written.as_millisecond() >= self.shared.started.as_millisecond()
                    && due > self.shared.clock.now()
                {
                    next_due = next_due.min(due);
                    break;
                }
                self.load(level, record, receipt)?;
                self.heads[usize::from(level)] = None;
            }
        }
        Ok(next_due)
    }

    fn wants(&self, level: u8) -> bool {
        let queue = self.destination.queue.lock();
        let part = if level == Lane::OVERFLOW { &queue.reloaded } else { &queue.retries };
        queue.stocked & 1 << level != 0
            && part.weight() < self.shared.queue_bytes()
            && !self.shared.stopping.is_cancelled()
    }

    fn head(&mut self, level: u8) -> io::Result<Option<(Bytes, Receipt)>> {
        if self.heads[usize::from(level)].is_none() {
            self.heads[usize::from(level)] = match self.take(level)? {
                None => self.take_or_close(level)?,
                found => found,
            };
        }
        Ok(self.heads[usize::from(level)].clone())
    }

    /// Marks a lane as empty, unless a record has just come.
    fn take_or_close(&self, level: u8) -> io::Result<Option<(Bytes, Receipt)>> {
        let destination = &self.destination;
        let _intake = destination.intake.lock();
        // Cleared first: a worker that stores a retry after the read below sets it again.
        destination.queue.lock().stocked &= !(1 << level);
        let found = self.take(level);
        let mut queue = destination.queue.lock();
        match found {
            Ok(None) => queue.overflowing &= level != Lane::OVERFLOW,
            _ => queue.stocked |= 1 << level,
        }
        found
    }

    fn take(&self, level: u8) -> io::Result<Option<(Bytes, Receipt)>> {
        loop {
            match self.shared.backlog.take(self.destination.lane(level)) {
                Err(error) if error.kind() == ErrorKind::InvalidData => self.report(&[], error)?,
                taken => return taken,
            }
        }
    }

    /// Leaves a dead letter where stored deliveries could not be read.
    fn report(&self, bytes: &[u8], cause: impl std::fmt::Display) -> io::Result<()> {
        let now = self.shared.clock.now();
        let event = Event::new(bytes, EventId::default(), now);
        let failure = Failure::permanent(ErrorCode::InternalError, cause);
        self.shared.bury(&[DeadLetter::new(event, SlotName::default(), failure, now)])
    }

    /// Hands each of a record's deliveries to the destination that its slot has now.
    fn load(&self, level: u8, record: Bytes, receipt: Receipt) -> io::Result<()> {
        let Self { destination, shared, .. } = self;
        let Some(decoded) = record::decode(&record) else {
            self.report(&record, "a record of the backlog is not in a known format")?;
            receipt.settle();
            return Ok(());
        };
        let mut manifest = Manifest { events: decoded.events, ..Manifest::default() };
        let mut orphans = Vec::new();
        let routes = shared.routes.read();
        for (index, name, attempts) in decoded.deliveries {
            if let Some((route, slot)) = routes.find_slot(name) {
                manifest.add(index, &route, slot..slot + 1, attempts);
                continue;
            }
            let Entry { ref text, id, arrival, forwarded } = manifest.events[index];
            let event = Event { bytes: &record[text.clone()], id, arrival, forwarded };
            let failure = Failure::permanent(ErrorCode::NoResource, "the target has been removed");
            let letter = DeadLetter::new(event, name, failure, shared.clock.now());
            orphans.push(DeadLetter { retries: attempts.saturating_sub(1), ..letter });
        }
        drop(routes);
        shared.bury(&orphans)?;
        if manifest.deliveries.is_empty() {
            receipt.settle();
        }

        let now = Instant::now();
        for (owner, parcel) in Cargo::new(record.len(), record, manifest, Some(receipt)).parcels() {
            if !Arc::ptr_eq(owner, destination) {
                owner.accept(parcel, now, shared);
                continue;
            }
            let mut queue = destination.queue.lock();
            let part =
                if level == Lane::OVERFLOW { &mut queue.reloaded } else { &mut queue.retries };
            part.push(parcel, now);
            destination.start_worker(&mut queue, shared);
        }
        Ok(())
    }
}
