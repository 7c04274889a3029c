//! Events in bulk: the unit that is journalled, queued and accounted for.
//!
//! ```text
//! Shipment   text       {"a":1}⏎{"a":2}⏎               each event once, however many slots take it
//!            deliveries (event, route, slot, attempts)…
//! Cargo      a dispatched shipment: shared, with its deliveries grouped by destination
//! Parcel     a range of a cargo's deliveries, in one destination's queue
//! ```
//!
//! So allocations, locks and wake-ups are paid for each shipment and destination, not for each event.
//!
//! An event on one line is followed by a newline, and any other by a zero. That is found out once,
//! while the event is in the cache, and lets a file target write lines straight from here.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use jiff::Timestamp;
use memchr::memchr2;

use crate::{Destination, Event, EventId, Message, Receipt, Route, Slot};

/// Matched events, collected for one [`Fanout::dispatch`](crate::Fanout::dispatch).
#[derive(Debug, Default)]
pub struct Shipment {
    text: Vec<u8>,
    pub(crate) manifest: Manifest,
}

#[derive(Debug, Default)]
pub(crate) struct Manifest {
    pub(crate) events: Vec<Entry>,
    pub(crate) routes: Vec<Arc<Route>>,
    pub(crate) deliveries: Vec<Delivery>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) text: Range<usize>,
    pub(crate) id: EventId,
    pub(crate) arrival: Timestamp,
    pub(crate) forwarded: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Delivery {
    /// The destination's number, kept here so that grouping follows no pointer.
    destination: u32,
    event: u32,
    route: u32,
    slot: u16,
    attempts: u16,
}

impl Shipment {
    /// Adds `event` for every slot of `routes`. An event with no slot is not copied.
    pub fn push<'a>(&mut self, event: Event<'_>, routes: impl IntoIterator<Item = &'a Arc<Route>>) {
        let manifest = &mut self.manifest;
        let before = manifest.deliveries.len();
        for route in routes {
            manifest.add(manifest.events.len(), route, 0..route.slots.len(), 0);
        }
        if manifest.deliveries.len() > before {
            self.copy(event);
        }
    }

    pub(crate) fn push_for_slot(&mut self, event: Event<'_>, route: &Arc<Route>, slot: usize) {
        self.manifest.add(self.manifest.events.len(), route, slot..slot + 1, 0);
        self.copy(event);
    }

    #[inline]
    fn copy(&mut self, Event { bytes, id, arrival, forwarded }: Event<'_>) {
        let text = self.text.len()..self.text.len() + bytes.len();
        self.text.extend_from_slice(bytes);
        self.text.push(if memchr2(b'\n', b'\r', bytes).is_none() { b'\n' } else { 0 });
        self.manifest.events.push(Entry { text, id, arrival, forwarded });
    }

    /// The number of deliveries.
    pub fn len(&self) -> usize {
        self.manifest.deliveries.len()
    }

    /// Whether there is nothing to deliver.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of its events.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Moves the contents out, and leaves room for as much again.
    pub fn take(&mut self) -> Self {
        let Manifest { events, routes, deliveries } = &self.manifest;
        let roomy = |len: usize| len + len / 4;
        let manifest = Manifest {
            events: Vec::with_capacity(roomy(events.len())),
            routes: Vec::with_capacity(roomy(routes.len())),
            deliveries: Vec::with_capacity(roomy(deliveries.len())),
        };
        mem::replace(self, Self { text: Vec::with_capacity(roomy(self.text.len())), manifest })
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.manifest.deliveries.iter().map(|delivery| self.manifest.item(&self.text, delivery))
    }

    pub(crate) fn into_cargo(self, receipt: Option<Receipt>) -> Arc<Cargo> {
        Cargo::new(self.text.capacity(), self.text.into(), self.manifest, receipt)
    }
}

impl Manifest {
    #[inline]
    pub(crate) fn add(
        &mut self,
        event: usize,
        route: &Arc<Route>,
        slots: Range<usize>,
        attempts: u16,
    ) {
        if slots.is_empty() {
            return;
        }
        if !self.routes.last().is_some_and(|last| Arc::ptr_eq(last, route)) {
            self.routes.push(Arc::clone(route));
        }
        let index = self.routes.len() as u32 - 1;
        self.deliveries.extend(slots.map(|slot| Delivery {
            destination: route.slots[slot].destination.number,
            event: event as u32,
            route: index,
            slot: slot as u16,
            attempts,
        }));
    }

    #[inline]
    fn item<'a>(&'a self, text: &'a [u8], delivery: &Delivery) -> Item<'a> {
        let Entry { text: ref range, id, arrival, forwarded } =
            self.events[delivery.event as usize];
        let route = &self.routes[delivery.route as usize];
        Item {
            event: Event { bytes: &text[range.clone()], id, arrival, forwarded },
            buffer: text,
            route,
            slot: &route.slots[usize::from(delivery.slot)],
            attempts: delivery.attempts,
        }
    }
}

/// One delivery, with its indexes followed.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) event: Event<'a>,
    /// What the event's text lies in.
    pub(crate) buffer: &'a [u8],
    pub(crate) route: &'a Route,
    pub(crate) slot: &'a Slot,
    /// Those made so far.
    pub(crate) attempts: u16,
}

pub(crate) struct Cargo {
    text: Bytes,
    manifest: Manifest,
    /// The memory that any parcel of it keeps alive.
    weight: usize,
    unsettled: AtomicUsize,
    /// For the stored record that it came from or went to.
    receipt: Option<Receipt>,
}

impl Cargo {
    pub(crate) fn new(
        text_capacity: usize,
        text: Bytes,
        mut manifest: Manifest,
        receipt: Option<Receipt>,
    ) -> Arc<Self> {
        group(&mut manifest.deliveries);
        let Manifest { events, routes, deliveries } = &manifest;
        let lists =
            size_of_val(&events[..]) + size_of_val(&routes[..]) + size_of_val(&deliveries[..]);
        let weight = size_of::<Self>() + text_capacity + lists;
        let unsettled = AtomicUsize::new(deliveries.len());
        Arc::new(Self { text, manifest, weight, unsettled, receipt })
    }

    /// One parcel for each destination.
    pub(crate) fn parcels(self: &Arc<Self>) -> impl Iterator<Item = (&Arc<Destination>, Parcel)> {
        let mut end = 0;
        let groups = self.manifest.deliveries.chunk_by(|a, b| a.destination == b.destination);
        groups.map(move |group| {
            end += group.len();
            let parcel = Parcel { cargo: Arc::clone(self), range: end - group.len()..end };
            (&self.item(parcel.range.start).slot.destination, parcel)
        })
    }

    #[inline]
    pub(crate) fn item(&self, index: usize) -> Item<'_> {
        self.manifest.item(&self.text, &self.manifest.deliveries[index])
    }

    #[inline]
    pub(crate) fn message<'a>(&'a self, item: &Item<'a>) -> Message<'a> {
        let slot = item.route.name(item.slot);
        Message { event: item.event, slot, prepared: None, buffer: Some(&self.text) }
    }

    /// Notes that `count` deliveries are done, dead-lettered or stored elsewhere. Dropping a cargo
    /// settles nothing, so a task that is cancelled or panics cannot lose an event.
    pub(crate) fn settle(&self, count: usize) {
        if let Some(receipt) = &self.receipt
            && self.unsettled.fetch_sub(count, Ordering::AcqRel) == count
        {
            receipt.settle();
        }
    }
}

/// Sorts by destination, keeping the order within each.
fn group(deliveries: &mut Vec<Delivery>) {
    if deliveries.is_sorted_by_key(|delivery| delivery.destination) {
        return;
    }
    let highest =
        deliveries.iter().map(|delivery| delivery.destination).max().unwrap_or(0) as usize;
    if highest > 4 * deliveries.len() {
        return deliveries.sort_by_key(|delivery| delivery.destination);
    }
    // There are few destinations, so counting beats comparing.
    let mut next = vec![0; highest + 1];
    for delivery in &*deliveries {
        next[delivery.destination as usize] += 1;
    }
    let mut start = 0;
    for place in &mut next {
        start += mem::replace(place, start);
    }
    for delivery in deliveries.clone() {
        let place = &mut next[delivery.destination as usize];
        deliveries[*place] = delivery;
        *place += 1;
    }
}

#[derive(Clone)]
pub(crate) struct Parcel {
    pub(crate) cargo: Arc<Cargo>,
    pub(crate) range: Range<usize>,
}

impl Parcel {
    pub(crate) fn len(&self) -> usize {
        self.range.len()
    }

    pub(crate) fn weight(&self) -> usize {
        self.cargo.weight
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.range.clone().map(|index| self.cargo.item(index))
    }

    pub(crate) fn split_front(&mut self, count: usize) -> Self {
        let start = self.range.start;
        self.range.start += count;
        Self { cargo: Arc::clone(&self.cargo), range: start..start + count }
    }

    pub(crate) fn settle(self) {
        self.cargo.settle(self.len());
    }
}
