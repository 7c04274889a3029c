//! An accepted event, and what travels beside it.

use std::fmt;

use jiff::Timestamp;

/// Our own id for an accepted event, or for one delivery of it. It displays as 8-4-4-4-12 hex.
///
/// The `id` in an event's text may be absent or repeat, so deduplication never relies on that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub u128);

impl EventId {
    /// The displayed form, without an allocation.
    pub fn to_ascii(self) -> [u8; 36] {
        let mut text = [b'-'; 36];
        let places = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
        for (byte, at) in self.0.to_be_bytes().into_iter().zip(places) {
            text[at] = b"0123456789abcdef"[usize::from(byte >> 4)];
            text[at + 1] = b"0123456789abcdef"[usize::from(byte & 15)];
        }
        text
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_ascii()))
    }
}

/// An accepted event.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// One valid JSON object, as it was accepted. It may span lines.
    pub bytes: &'a [u8],
    /// The same for all of its deliveries and their retries.
    pub id: EventId,
    /// When it was accepted. Its age counts from here.
    pub arrival: Timestamp,
    /// Whether it came through a bus target. Such an event is never forwarded to another bus.
    pub forwarded: bool,
}

impl<'a> Event<'a> {
    /// An event that has not been forwarded.
    pub fn new(bytes: &'a [u8], id: EventId, arrival: Timestamp) -> Self {
        Self { bytes, id, arrival, forwarded: false }
    }
}
