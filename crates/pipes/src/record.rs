//! What a source hands out.

use bytes::Bytes;
use jiff::Timestamp;
use shiwake_fanout::{EventId, Failure};
use xxhash_rust::xxh3::Xxh3Default;

#[derive(Default)]
pub(crate) struct Record {
    /// An object of AWS's shape for the source, with its data still encoded.
    pub(crate) json: Bytes,
    /// What a reply's `batchItemFailures` calls it.
    pub(crate) name: String,
    /// The same each time that it is read. Deduplication ids come from it.
    pub(crate) id: EventId,
    /// What acknowledges it: a receipt handle, sequence number or offset.
    pub(crate) position: String,
    /// The position of the last of the filtered records that follow it.
    pub(crate) covers: Option<String>,
    /// A hash of its message group, partition key or item key.
    pub(crate) key: u64,
    /// When it entered the source.
    pub(crate) time: Timestamp,
    /// Why it is not a record at all. `json` is then whatever was read.
    pub(crate) flaw: Option<Failure>,
}

/// What came of a record in one attempt.
#[derive(Clone)]
pub(crate) enum Verdict {
    Done,
    Failed(Failure),
    /// Not tried, as it would have overtaken a record that failed.
    Held,
}

impl Verdict {
    pub(crate) fn is_done(&self) -> bool {
        matches!(self, Self::Done)
    }

    pub(crate) fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Done | Self::Held => None,
        }
    }
}

pub(crate) fn id_of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> EventId {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(part.as_ref());
        hasher.update(&part.as_ref().len().to_le_bytes());
    }
    EventId(hasher.digest128())
}
