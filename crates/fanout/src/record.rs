//! Deliveries as bytes, for the journal and the backlog. Numbers are little-endian.
//!
//! ```text
//! record    version u8, written i64, due i64, size of the list u64, list, the events' text as in a shipment
//! list      any number of: NEW_EVENT or NEW_FORWARDED_EVENT, id u128, arrival i64, size u32
//!                          NEW_RULE, bus, rule
//!                          DELIVERY, attempts u16, target         (of the last event and rule)
//! name      size u32, UTF-8                                       times are in milliseconds
//! ```
//!
//! Slots are stored by name, so what has waited goes where its slot points now.

use std::io::IoSlice;
use std::ptr;

use bytes::{Buf, BufMut, Bytes};
use jiff::Timestamp;

use crate::pieces::{add_piece, with_next_byte};
use crate::shipment::{Entry, Item};
use crate::{EventId, Route, Shipment, SlotName};

const VERSION: u8 = 1;
const HEAD_BYTES: usize = 25;

const NEW_EVENT: u8 = 0;
const NEW_FORWARDED_EVENT: u8 = 1;
const NEW_RULE: u8 = 2;
const DELIVERY: u8 = 3;

/// Deliveries, encoded for a [`Backlog`](crate::Backlog). It borrows the events' text.
pub struct Record<'a> {
    list: Vec<u8>,
    text: Vec<&'a [u8]>,
}

impl Shipment {
    /// The record for a journal. Found in any lane at the next start, it is delivered.
    pub fn record(&self) -> Record<'_> {
        Record::new(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH, self.items())
    }
}

impl<'a> Record<'a> {
    pub(crate) fn new(
        written: Timestamp,
        due: Timestamp,
        items: impl Iterator<Item = Item<'a>>,
    ) -> Self {
        let expected = items.size_hint().0;
        let mut list = Vec::with_capacity(HEAD_BYTES + 96 * expected);
        let mut text = Vec::new();
        list.put_u8(VERSION);
        list.put_i64_le(written.as_millisecond());
        // Rounded up, so that nothing is tried early.
        list.put_i64_le(due.as_millisecond() + i64::from(due.subsec_nanosecond() % 1_000_000 > 0));
        list.put_u64_le(0);

        let (mut last_event, mut last_route) = (None::<&[u8]>, None::<&Route>);
        for Item { event, buffer, route, slot, attempts } in items {
            if !last_event.replace(event.bytes).is_some_and(|last| ptr::eq(last, event.bytes)) {
                let stored =
                    with_next_byte(event.bytes, buffer).expect("each event has a byte after it");
                add_piece(&mut text, stored, buffer);
                list.put_u8(if event.forwarded { NEW_FORWARDED_EVENT } else { NEW_EVENT });
                list.put_u128_le(event.id.0);
                list.put_i64_le(event.arrival.as_millisecond());
                list.put_u32_le(event.bytes.len() as u32);
            }
            if !last_route.replace(route).is_some_and(|last| ptr::eq(last, route)) {
                list.put_u8(NEW_RULE);
                put_name(&mut list, &route.bus);
                put_name(&mut list, &route.rule);
            }
            list.put_u8(DELIVERY);
            list.put_u16_le(attempts);
            put_name(&mut list, &slot.id);
        }
        let size = (list.len() - HEAD_BYTES) as u64;
        list[HEAD_BYTES - 8..HEAD_BYTES].copy_from_slice(&size.to_le_bytes());
        Self { list, text }
    }

    /// The record's bytes, in order.
    pub fn pieces(&self) -> Vec<IoSlice<'_>> {
        [&self.list[..]].into_iter().chain(self.text.iter().copied()).map(IoSlice::new).collect()
    }
}

fn put_name(list: &mut Vec<u8>, name: &str) {
    list.put_u32_le(name.len() as u32);
    list.extend_from_slice(name.as_bytes());
}

/// When a record was written, and when it is due. `None` if it is not one.
pub(crate) fn times(mut record: &[u8]) -> Option<(Timestamp, Timestamp)> {
    (record.try_get_u8().ok()? == VERSION).then_some(())?;
    Some((get_time(&mut record)?, get_time(&mut record)?))
}

/// When the first event of a record arrived.
pub(crate) fn first_arrival(record: &[u8]) -> Option<Timestamp> {
    get_time(&mut record.get(HEAD_BYTES + 1 + size_of::<EventId>()..)?)
}

/// What a record holds.
pub(crate) struct Decoded<'a> {
    /// Their ranges are of the whole record.
    pub(crate) events: Vec<Entry>,
    /// The event's index, the slot, and the attempts so far.
    pub(crate) deliveries: Vec<(usize, SlotName<'a>, u16)>,
}

pub(crate) fn decode(record: &Bytes) -> Option<Decoded<'_>> {
    times(record)?;
    let mut rest = record.get(HEAD_BYTES - 8..)?;
    let size = usize::try_from(rest.try_get_u64_le().ok()?).ok()?;
    let mut list = rest.get(..size)?;
    let mut end = HEAD_BYTES + size;
    let (mut events, mut deliveries) = (Vec::new(), Vec::new());
    let mut slot = SlotName::default();
    while let Ok(tag) = list.try_get_u8() {
        match tag {
            NEW_EVENT | NEW_FORWARDED_EVENT => {
                let id = EventId(list.try_get_u128_le().ok()?);
                let arrival = get_time(&mut list)?;
                let text = end..end + list.try_get_u32_le().ok()? as usize;
                end = text.end + 1;
                events.push(Entry { text, id, arrival, forwarded: tag == NEW_FORWARDED_EVENT });
            }
            NEW_RULE => (slot.bus, slot.rule) = (get_name(&mut list)?, get_name(&mut list)?),
            DELIVERY => {
                let attempts = list.try_get_u16_le().ok()?;
                slot.target = get_name(&mut list)?;
                deliveries.push((events.len().checked_sub(1)?, slot, attempts));
            }
            _ => return None,
        }
    }
    (end == record.len()).then_some(Decoded { events, deliveries })
}

fn get_time(bytes: &mut &[u8]) -> Option<Timestamp> {
    Timestamp::from_millisecond(bytes.try_get_i64_le().ok()?).ok()
}

fn get_name<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let size = bytes.try_get_u32_le().ok()? as usize;
    str::from_utf8(bytes.split_off(..size)?).ok()
}
