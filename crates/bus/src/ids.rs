//! Ids for accepted events.

use shiwake_fanout::EventId;

/// Being odd, its multiples repeat only after 2^128 steps. It changes every digit, so ids spread
/// evenly where they serve as partition keys.
const STEP: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

/// A series of distinct ids from a random start, at the cost of one multiplication each.
#[derive(Clone, Copy, Debug)]
pub struct EventIds {
    start: u128,
}

impl EventIds {
    /// A new series.
    ///
    /// # Panics
    ///
    /// If the system has no source of random numbers.
    pub fn random() -> Self {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the system has random numbers");
        Self { start: u128::from_le_bytes(bytes) }
    }

    /// The id at a place in the series.
    #[inline]
    pub fn nth(self, place: u64) -> EventId {
        EventId(self.start.wrapping_add(STEP.wrapping_mul(place.into())))
    }
}
