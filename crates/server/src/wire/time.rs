//! Times on the wire.

use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A time as seconds since 1970 in a JSON number, to the millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(pub(crate) Timestamp);

impl Epoch {
    /// `None` unless the year has four digits and no sign.
    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        const YEAR_ZERO: f64 = -62_167_219_200.0;
        let time = Timestamp::from_millisecond((seconds * 1000.0).round() as i64).ok()?;
        (seconds >= YEAR_ZERO).then_some(Self(time))
    }
}

impl Serialize for Epoch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_millisecond() as f64 / 1000.0)
    }
}

impl<'de> Deserialize<'de> for Epoch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_seconds(f64::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("expected seconds since 1970, in the years 0 to 9999"))
    }
}
