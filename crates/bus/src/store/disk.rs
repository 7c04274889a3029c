//! The journal and the backlog in a data folder.
//!
//! The journal is one more lane, under a new name for each run, whose records are never read by the
//! run that wrote them. The next run finds a lane that no destination owns, and delivers what is
//! left in it. So recovery needs no code of its own.

use std::collections::HashMap;
use std::fs;
use std::io::{self, IoSlice};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use shiwake_fanout::{Backlog, Lane, Receipt};

use super::folder;
use super::log::{self, Log};
use crate::EventIds;
use crate::error::At;

pub(crate) struct Disk {
    pub(crate) folder: PathBuf,
    journal: Lane,
    state: Mutex<State>,
    bytes: AtomicU64,
    /// Publishers queue here, and most find that the sync before theirs has covered them.
    turn_to_sync: Arc<tokio::sync::Mutex<()>>,
}

enum State {
    Unmade,
    Open { _lock: folder::Lock, lanes: HashMap<Lane, Arc<Shared>> },
    Closed,
}

struct Shared {
    log: Mutex<Log>,
    /// The system reports a failed write to only one of two syncs that overlap.
    syncing: Mutex<()>,
}

impl Disk {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            journal: Lane { destination: EventIds::random().nth(0).0, level: 0 },
            state: Mutex::new(State::Unmade),
            bytes: AtomicU64::new(0),
            turn_to_sync: Arc::default(),
        }
    }

    pub(super) fn open(&self, is_lazy: bool) -> io::Result<()> {
        if !is_lazy || folder::has_format(&self.folder)? {
            *self.state.lock() = self.load()?;
        }
        Ok(())
    }

    pub(super) fn close(&self) {
        *self.state.lock() = State::Closed;
    }

    fn load(&self) -> io::Result<State> {
        folder::prepare(&self.folder)?;
        let _lock = folder::lock(&self.folder)?;
        let all = self.folder.join("lanes");
        if !all.exists() {
            folder::make_folder(&all)?;
            folder::sync_folder(&self.folder)?;
        }
        let mut lanes = HashMap::new();
        for entry in fs::read_dir(&all).at(&all)? {
            if let Some(lane) = entry.at(&all)?.file_name().to_str().and_then(parse_name) {
                lanes.insert(lane, self.open_lane(lane)?);
            }
        }
        Ok(State::Open { _lock, lanes })
    }

    fn open_lane(&self, lane: Lane) -> io::Result<Arc<Shared>> {
        let log =
            Log::open(self.folder.join(format!("lanes/{:032x}-{}", lane.destination, lane.level)))?;
        self.bytes.fetch_add(log.bytes(), Relaxed);
        Ok(Arc::new(Shared { log: Mutex::new(log), syncing: Mutex::default() }))
    }

    fn lane(&self, lane: Lane) -> io::Result<Arc<Shared>> {
        let mut state = self.state.lock();
        if let State::Unmade = *state {
            *state = self.load()?;
        }
        let State::Open { lanes, .. } = &mut *state else {
            return Err(io::Error::other("the router is closed")).at(&self.folder);
        };
        if let Some(known) = lanes.get(&lane) {
            return Ok(Arc::clone(known));
        }
        let new = self.open_lane(lane)?;
        lanes.insert(lane, Arc::clone(&new));
        Ok(new)
    }

    fn all_lanes(&self) -> Vec<(Lane, Arc<Shared>)> {
        let State::Open { lanes, .. } = &*self.state.lock() else { return Vec::new() };
        lanes.iter().map(|(lane, shared)| (*lane, Arc::clone(shared))).collect()
    }

    /// Runs `change` on a lane, and keeps the total size right.
    fn change<T>(
        &self,
        lane: Lane,
        change: impl FnOnce(&mut Log) -> io::Result<T>,
    ) -> io::Result<T> {
        let lane = self.lane(lane)?;
        let mut log = lane.log.lock();
        let before = log.bytes();
        let result = change(&mut log);
        self.bytes.fetch_add(log.bytes().wrapping_sub(before), Relaxed);
        result
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub(super) fn sizes(&self) -> Vec<(Lane, u64)> {
        self.all_lanes()
            .into_iter()
            .map(|(lane, shared)| (lane, shared.log.lock().bytes()))
            .collect()
    }

    pub(super) fn journal(&self, record: &[IoSlice<'_>]) -> io::Result<(Receipt, Range<u64>)> {
        let head = log::head(record);
        self.change(self.journal, |log| {
            log.append(&head, record).map(|span| (log.skip_to_end(), span))
        })
    }

    /// Begins a sync unless one is under way. If it fails, `sync_journal` says so.
    pub(crate) fn start_journal_sync(&self) {
        if let Ok(turn) = Arc::clone(&self.turn_to_sync).try_lock_owned()
            && let Ok(journal) = self.lane(self.journal)
        {
            tokio::task::spawn_blocking(move || drop((journal.sync(), turn)));
        }
    }

    pub(super) async fn sync_journal(&self, span: Range<u64>) -> io::Result<()> {
        let journal = self.lane(self.journal)?;
        let _turn = self.turn_to_sync.lock().await;
        if journal.log.lock().is_safe(&span).is_none() {
            let journal = Arc::clone(&journal);
            tokio::task::spawn_blocking(move || journal.sync()).await??;
        }
        match journal.log.lock().is_safe(&span) {
            Some(true) => Ok(()),
            _ => Err(io::Error::other("the journal could not be synced")).at(&self.folder),
        }
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        self.all_lanes().iter().try_for_each(|(_, lane)| lane.sync())
    }

    /// For each lane that has something to forget, up to where.
    pub(crate) fn settled(&self) -> Vec<(Lane, u64)> {
        let lanes = self.all_lanes().into_iter();
        lanes.filter_map(|(lane, shared)| Some((lane, shared.log.lock().settled()?))).collect()
    }

    pub(crate) fn forget(&self, settled: &[(Lane, u64)]) -> io::Result<()> {
        let results =
            settled.iter().map(|&(lane, position)| self.change(lane, |log| log.forget(position)));
        // One lane's failure must not keep the others from freeing space.
        results.collect::<Vec<_>>().into_iter().collect()
    }
}

impl Shared {
    fn sync(&self) -> io::Result<()> {
        let _syncing = self.syncing.lock();
        let Some(unsynced) = self.log.lock().unsynced() else { return Ok(()) };
        let result = unsynced.sync();
        self.log.lock().note_sync(&unsynced, result.is_ok());
        result
    }
}

impl Backlog for Disk {
    fn lanes(&self) -> Vec<Lane> {
        let lanes = self.all_lanes().into_iter();
        lanes.filter(|(_, shared)| shared.log.lock().has_unread()).map(|(lane, _)| lane).collect()
    }

    fn push(&self, lane: Lane, record: &[IoSlice<'_>]) -> io::Result<()> {
        let head = log::head(record);
        self.change(lane, |log| log.append(&head, record)).map(drop)
    }

    fn take(&self, lane: Lane) -> io::Result<Option<(Bytes, Receipt)>> {
        self.change(lane, Log::take)
    }
}

fn parse_name(name: &str) -> Option<Lane> {
    let (destination, level) = name.split_once('-')?;
    Some(Lane {
        destination: u128::from_str_radix(destination, 16).ok()?,
        level: level.parse().ok()?,
    })
}
