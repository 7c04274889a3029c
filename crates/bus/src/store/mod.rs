//! Where a router keeps what it has accepted and not yet delivered.
//!
//! ```text
//! format                  the version of all this
//! lock                    held by the process that delivers
//! lanes/ID-LEVEL/         the journal of one run, or one queue of one destination's backlog
//!     POSITION.log        a segment: records, appended and never changed
//!     cursor              the position up to which all is settled
//! dead-letters.jsonl      with its own lock, so that other processes can read, purge and redrive
//! archives/ID/            the segments of one archive
//! resources/              tables of rules, schedules and the like, for a program that stores them
//! ```
//!
//! Events are written once, read in order if at all, and deleted in bulk. Plain segment files do just
//! that; a key-value store would also index, sort and compact them.

mod dead_letters;
mod disk;
mod folder;
mod letter;
mod log;
mod resources;
mod segments;

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use shiwake_fanout::{Backlog, Fanout, Lane, MemoryBacklog, Receipt, Shipment};

pub use dead_letters::DeadLetters;
use disk::Disk;
pub use letter::{Filter, Letter};
pub use resources::{Batch, Durability, Resources};
pub(crate) use segments::{Block, Segments};

pub(crate) struct Store {
    lanes: Lanes,
    pub(crate) dead_letters: Arc<DeadLetters>,
    /// The size of all archives.
    pub(crate) archived: Arc<AtomicU64>,
}

enum Lanes {
    Disk(Arc<Disk>),
    Memory(Arc<MemoryBacklog>),
}

impl Store {
    /// Touches no file yet.
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        let dead_letters = Arc::new(DeadLetters::new(folder.clone()));
        let lanes = match folder {
            Some(folder) => Lanes::Disk(Arc::new(Disk::new(folder))),
            None => Lanes::Memory(Arc::default()),
        };
        Self { lanes, dead_letters, archived: Arc::default() }
    }

    pub(crate) fn open(&self, is_lazy: bool) -> io::Result<()> {
        self.disk().map_or(Ok(()), |disk| disk.open(is_lazy))?;
        self.dead_letters.sync()
    }

    pub(crate) fn close(&self) {
        self.disk().inspect(|disk| disk.close());
    }

    pub(crate) fn disk(&self) -> Option<Arc<Disk>> {
        match &self.lanes {
            Lanes::Disk(disk) => Some(Arc::clone(disk)),
            Lanes::Memory(_) => None,
        }
    }

    pub(crate) fn backlog(&self) -> Arc<dyn Backlog> {
        match &self.lanes {
            Lanes::Disk(disk) => disk.clone(),
            Lanes::Memory(memory) => memory.clone(),
        }
    }

    /// Writes a shipment to the journal, if there is one, and returns its receipt and place.
    pub(crate) fn journal(&self, shipment: &Shipment) -> io::Result<Option<(Receipt, Range<u64>)>> {
        let Lanes::Disk(disk) = &self.lanes else { return Ok(None) };
        disk.journal(&shipment.record().pieces()).map(Some)
    }

    pub(crate) async fn sync_journal(&self, span: Range<u64>) -> io::Result<()> {
        let Lanes::Disk(disk) = &self.lanes else { return Ok(()) };
        disk.sync_journal(span).await
    }

    pub(crate) fn bytes(&self) -> u64 {
        let lanes = match &self.lanes {
            Lanes::Disk(disk) => disk.bytes(),
            Lanes::Memory(memory) => memory.bytes(),
        };
        lanes.saturating_add(self.dead_letters.bytes() + self.archived.load(Relaxed))
    }

    pub(crate) fn sizes(&self) -> Vec<(Lane, u64)> {
        match &self.lanes {
            Lanes::Disk(disk) => disk.sizes(),
            Lanes::Memory(memory) => memory.sizes(),
        }
    }

    /// Names what takes the most room.
    pub(crate) fn largest(&self, fanout: &Fanout) -> String {
        let (letters, archived) = (self.dead_letters.bytes(), self.archived.load(Relaxed));
        match self.sizes().into_iter().max_by_key(|(_, bytes)| *bytes) {
            Some((lane, bytes)) if bytes > letters.max(archived) => {
                match fanout.owner(lane).filter(|owner| !owner.label().is_empty()) {
                    Some(destination) => format!("the backlog of {}", destination.label()),
                    None => "the journal".into(),
                }
            }
            _ if archived > letters => "the archives".into(),
            _ => "the dead letters".into(),
        }
    }
}
