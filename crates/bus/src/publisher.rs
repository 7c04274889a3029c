//! Putting events on a bus.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use shiwake_config::BusKind;
use shiwake_fanout::transform::compact;
use shiwake_fanout::{Event, EventId, Route, Shipment};
use shiwake_runtime::EventError;
use tokio::task::JoinHandle;

use crate::archive::write_replayed;
use crate::bus::Sorter;
use crate::router::Submitted;
use crate::{Entry, EntryError, Envelopes, EventIds, Result, Router};

/// A call's events are journalled and dispatched in pieces of this size.
const SHIPMENT_BYTES: usize = 256 << 10;

/// Puts events on one bus. It owns a matcher and buffers, so keep one for each task.
///
/// Calls from many publishers at once share their syncs.
pub struct Publisher {
    router: Router,
    kind: BusKind,
    sorter: Sorter,
    envelopes: Envelopes,
    ids: EventIds,
    count: u64,
    draft: Vec<u8>,
    envelope: Vec<u8>,
    shipment: Shipment,
}

impl Router {
    /// A publisher for a bus.
    ///
    /// # Errors
    ///
    /// If there is no such bus.
    pub fn publisher(&self, bus: &str) -> Result<Publisher> {
        Ok(Publisher {
            sorter: Sorter::new(self.0.bus(bus)?),
            router: self.clone(),
            kind: BusKind::of(bus).unwrap_or(BusKind::Custom),
            envelopes: Envelopes::new(&self.0.identity.account, &self.0.identity.region),
            ids: EventIds::random(),
            count: 0,
            draft: Vec::new(),
            envelope: Vec::new(),
            shipment: Shipment::default(),
        })
    }
}

impl Publisher {
    /// Wraps each entry in EventBridge's envelope and routes it. Returns an id or a refusal for each,
    /// once the accepted ones are safe on disk. An event that matches no rule is accepted too.
    ///
    /// # Errors
    ///
    /// If the events could not be stored. Then none counts as accepted, though some may be delivered.
    pub async fn publish(
        &mut self,
        entries: &[Entry<'_>],
    ) -> Result<Vec<Result<EventId, EntryError>>> {
        self.accept(entries, Self::add_entry).await
    }

    /// As [`publish`](Self::publish), for few entries, in two steps. The publisher is free again while
    /// the sync is awaited, so a few publishers can serve many callers.
    ///
    /// # Errors
    ///
    /// As for `publish`.
    pub fn stage(&mut self, entries: &[Entry<'_>]) -> Result<Staged> {
        self.sorter.refresh(&self.router.0)?;
        let arrival = self.router.fanout().clock().now();
        let add = |entry| {
            let event = self.next_event(arrival);
            self.add_entry(entry, event).map(|()| event.id)
        };
        let results = entries.iter().map(add).collect();
        let submitted = self.router.0.submit(self.shipment.take());
        self.sorter.report();
        Ok(Staged { router: self.router.clone(), submitted: submitted?, results })
    }

    /// As [`publish`](Self::publish), for events that are whole already. Any JSON object will do, and
    /// it is not changed.
    ///
    /// # Errors
    ///
    /// As for `publish`.
    pub async fn ingest(
        &mut self,
        events: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Result<EventId, EventError>>> {
        self.accept(events, |publisher, bytes, event| {
            let Self { router, sorter, shipment, .. } = publisher;
            sorter.sort(&router.0, Event { bytes: bytes.as_ref(), ..event }, shipment)
        })
        .await
    }

    /// As [`ingest`](Self::ingest), for events from an [`Archive`](crate::Archive). Each gets a new `id`
    /// and this `replay-name`, and meets only the rules with these ARNs, if any are given.
    ///
    /// # Errors
    ///
    /// As for `publish`.
    pub async fn replay(
        &mut self,
        events: &[impl AsRef<[u8]>],
        name: &str,
        rule_arns: &[String],
    ) -> Result<Vec<Result<EventId, EventError>>> {
        let is_wanted = |route: &Route| {
            rule_arns.is_empty() || rule_arns.iter().any(|arn| **arn == *route.rule_arn)
        };
        self.accept(events, |publisher, bytes, event| {
            let Self { router, sorter, envelopes, envelope, shipment, .. } = publisher;
            envelope.clear();
            write_replayed(&mut envelopes.scanner, bytes.as_ref(), event.id, name, envelope)?;
            sorter.sort_among(&router.0, Event { bytes: envelope, ..event }, shipment, is_wanted)
        })
        .await
    }

    fn next_event(&mut self, arrival: Timestamp) -> Event<'static> {
        self.count += 1;
        Event::new(&[], self.ids.nth(self.count), arrival)
    }

    fn add_entry(&mut self, entry: &Entry<'_>, event: Event<'static>) -> Result<(), EntryError> {
        self.check(entry)?;
        let Self { router, sorter, envelopes, draft, envelope, shipment, .. } = self;
        // Matching validates the envelope, so the detail needs no scan of its own.
        if envelopes.write_draft(entry, event.id, event.arrival, draft) {
            envelope.clear();
            compact(draft, envelope);
            let event = Event { bytes: envelope, ..event };
            let is_whole = Envelopes::is_whole;
            if sorter.sort_draft(&router.0, draft, is_whole, event, shipment, |_| true) == Ok(true)
            {
                return Ok(());
            }
        }
        envelope.clear();
        envelopes.write(entry, event.id, event.arrival, envelope)?;
        let event = Event { bytes: envelope, ..event };
        sorter.sort(&router.0, event, shipment).map_err(EntryError::PastLimits)
    }

    fn check(&self, entry: &Entry<'_>) -> Result<(), EntryError> {
        let Self { router: Router(router), sorter, kind, .. } = self;
        let bus = &sorter.bus.name;
        if entry
            .bus
            .as_deref()
            .is_some_and(|named| router.local_bus(named).unwrap_or(named) != &**bus)
        {
            Err(EntryError::OtherBus)
        } else if *kind == BusKind::Partner {
            if *entry.source == **bus { Ok(()) } else { Err(EntryError::NotThePartner) }
        } else if entry.source.starts_with("aws.") && !router.identity.allow_aws_sources {
            Err(EntryError::ReservedSource)
        } else {
            Ok(())
        }
    }

    async fn accept<T, E>(
        &mut self,
        inputs: &[T],
        add: impl Fn(&mut Self, &T, Event<'static>) -> Result<(), E>,
    ) -> Result<Vec<Result<EventId, E>>> {
        self.sorter.refresh(&self.router.0)?;
        let arrival = self.router.fanout().clock().now();
        let mut results = Vec::with_capacity(inputs.len());
        let mut call = Call { router: self.router.clone(), writing: None, journalled: None };
        for input in inputs {
            if self.shipment.bytes() >= SHIPMENT_BYTES {
                call.hand_over(self.shipment.take()).await?;
            }
            let event = self.next_event(arrival);
            results.push(add(self, input, event).map(|()| event.id));
        }
        self.sorter.report();
        call.finish(self.shipment.take()).await?;
        Ok(results)
    }
}

/// Entries that are written and on their way, but may not be safe on disk yet.
#[must_use = "the events count as accepted only once they are synced"]
pub struct Staged {
    router: Router,
    submitted: Submitted,
    results: Vec<Result<EventId, EntryError>>,
}

impl Staged {
    /// An id or a refusal for each entry, once the accepted ones are safe on disk.
    ///
    /// # Errors
    ///
    /// As for [`Publisher::publish`].
    pub async fn synced(self) -> Result<Vec<Result<EventId, EntryError>>> {
        let Self { router: Router(router), submitted: (dispatched, span), results } = self;
        dispatched.pause(&router.fanout).await;
        if let Some(span) = span {
            router.store.sync_journal(span).await?;
        }
        Ok(results)
    }

    /// The same without the sync, for entries that are made from what is in the journal already.
    pub async fn written(self) -> Vec<Result<EventId, EntryError>> {
        self.submitted.0.pause(self.router.fanout()).await;
        self.results
    }
}

/// The pieces of one call, on their way to the journal.
struct Call {
    router: Router,
    writing: Option<JoinHandle<Result<Submitted>>>,
    journalled: Option<Range<u64>>,
}

impl Call {
    /// Has another thread write and sync a piece, while this one matches the next.
    async fn hand_over(&mut self, shipment: Shipment) -> Result<()> {
        self.wait_for_writer().await?;
        let router = Arc::clone(&self.router.0);
        let Some(disk) = router.store.disk() else {
            self.note(router.submit(shipment)?).await;
            return Ok(());
        };
        let write = move || router.submit(shipment).inspect(|_| disk.start_journal_sync());
        self.writing = Some(self.router.0.runtime.spawn_blocking(write));
        Ok(())
    }

    async fn finish(mut self, last: Shipment) -> Result<()> {
        self.wait_for_writer().await?;
        self.note(self.router.0.submit(last)?).await;
        if let Some(span) = self.journalled {
            self.router.0.store.sync_journal(span).await?;
        }
        Ok(())
    }

    async fn wait_for_writer(&mut self) -> Result<()> {
        if let Some(writing) = self.writing.take() {
            self.note(writing.await.map_err(io::Error::from)??).await;
        }
        Ok(())
    }

    async fn note(&mut self, (dispatched, span): Submitted) {
        if let Some(span) = span {
            self.journalled.get_or_insert(span.clone()).end = span.end;
        }
        dispatched.pause(self.router.fanout()).await;
    }
}
