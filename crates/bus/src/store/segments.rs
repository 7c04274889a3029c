//! The blocks of one archive, in files or in memory.
//!
//! ```text
//! N.open                                  the segment that is growing
//! N_EVENTS_WRITTEN_EARLIEST_LATEST.log    a sealed one
//! block    a record as in a lane: written i64, minute i64, events u32, then for each event
//!          its time i64, size u32 and text. Times are in milliseconds
//! ```
//!
//! A sealed segment's name says all that a start, a count and retention need, and lets a replay pass
//! over those that lie outside its time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Seek, SeekFrom, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bytes::{Buf, BufMut, Bytes};

use super::folder::{absent_if_missing, check_name, make_folder, private, sync_file, sync_folder};
use super::log::{self, Found, HEAD_BYTES};
use crate::error::At;

const SEGMENT_BYTES: u64 = 8 << 20;
/// A segment takes the events of this long at most, so retention is late by no more.
const SEGMENT_MILLISECONDS: i64 = 3_600_000;
const BLOCK_HEAD_BYTES: usize = 20;

/// Events whose times lie in one minute.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) minute: i64,
    written: i64,
    count: u32,
    bytes: Bytes,
}

impl Block {
    pub(crate) fn new(written: i64, minute: i64, events: &[(i64, &[u8])]) -> Self {
        let size: usize = events.iter().map(|(_, text)| 12 + text.len()).sum();
        let (mut bytes, count) = (Vec::with_capacity(BLOCK_HEAD_BYTES + size), events.len() as u32);
        bytes.put_i64_le(written);
        bytes.put_i64_le(minute);
        bytes.put_u32_le(count);
        for (time, text) in events {
            bytes.put_i64_le(*time);
            bytes.put_u32_le(text.len() as u32);
            bytes.put_slice(text);
        }
        Self { minute, written, count, bytes: bytes.into() }
    }

    fn decode(bytes: Bytes) -> Option<Self> {
        let mut head = bytes.get(..BLOCK_HEAD_BYTES)?;
        let (written, minute, count) = (head.get_i64_le(), head.get_i64_le(), head.get_u32_le());
        Some(Self { minute, written, count, bytes })
    }

    /// Each one's time and text.
    pub(crate) fn events(&self) -> impl Iterator<Item = (i64, Bytes)> {
        let mut rest = self.bytes.slice(BLOCK_HEAD_BYTES..);
        std::iter::from_fn(move || {
            let (time, size) = (rest.try_get_i64_le().ok()?, rest.try_get_u32_le().ok()? as usize);
            (size <= rest.len()).then(|| (time, rest.split_to(size)))
        })
    }

    pub(crate) fn size(&self) -> u64 {
        (HEAD_BYTES + self.bytes.len()) as u64
    }
}

#[derive(Default)]
struct Segment {
    events: u64,
    bytes: u64,
    /// When its last block was written.
    written: i64,
    /// The earliest and the latest.
    minutes: Option<(i64, i64)>,
    /// When its first block was written, unless it is sealed.
    open_since: Option<i64>,
    /// By offset, for an archive in memory.
    blocks: BTreeMap<u64, Block>,
}

impl Segment {
    fn note(&mut self, block: &Block) {
        let (earliest, latest) = self.minutes.unwrap_or((block.minute, block.minute));
        self.minutes = Some((earliest.min(block.minute), latest.max(block.minute)));
        self.events += u64::from(block.count);
        self.bytes += block.size();
        self.written = self.written.max(block.written);
    }

    fn name(&self, number: u64) -> String {
        let (Self { events, written, .. }, (earliest, latest)) =
            (self, self.minutes.unwrap_or((0, 0)));
        match self.open_since {
            Some(_) => format!("{number}.open"),
            None => format!("{number}_{events}_{written}_{earliest}_{latest}.log"),
        }
    }

    fn parse_name(name: &str, bytes: u64) -> Option<(u64, Self)> {
        if let Some(number) = name.strip_suffix(".open") {
            return Some((number.parse().ok()?, Self { open_since: Some(0), ..Self::default() }));
        }
        let parts = name.strip_suffix(".log")?.split('_').map(|part| part.parse().ok());
        let [number, events, written, earliest, latest] = parts.collect::<Option<Vec<i64>>>()?[..]
        else {
            return None;
        };
        let (events, minutes) = (events as u64, Some((earliest, latest)));
        Some((number as u64, Self { events, bytes, written, minutes, ..Self::default() }))
    }
}

pub(crate) struct Segments {
    folder: Option<PathBuf>,
    all: BTreeMap<u64, Segment>,
    next: u64,
}

impl Segments {
    /// Reads what `folder` holds, if it exists.
    pub(crate) fn open(folder: Option<PathBuf>) -> io::Result<Self> {
        let mut segments = Self { folder: folder.clone(), all: BTreeMap::new(), next: 0 };
        let Some(folder) = &folder else { return Ok(segments) };
        for entry in absent_if_missing(fs::read_dir(folder)).at(folder)?.into_iter().flatten() {
            let entry = entry.at(folder)?;
            let (name, bytes) = (entry.file_name(), entry.metadata().at(folder)?.len());
            let Some((number, mut segment)) = Segment::parse_name(&name.to_string_lossy(), bytes)
            else {
                continue;
            };
            check_name(number.max(segment.events), u32::MAX.into(), &entry.path())?;
            // What follows the last whole block was never synced, so the journal still has it.
            while segment.open_since.is_some()
                && let Some(block) = read_block(&entry.path(), segment.bytes, bytes)?
            {
                segment.note(&block);
            }
            segments.next = segments.next.max(number + 1);
            segments.all.insert(number, segment);
        }
        segments.seal().map(|()| segments)
    }

    pub(crate) fn events(&self) -> u64 {
        self.all.values().map(|segment| segment.events).sum()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.all.values().map(|segment| segment.bytes).sum()
    }

    pub(crate) fn append(&mut self, block: &Block) -> io::Result<()> {
        let has_room = |(_, last): (_, &Segment)| {
            let is_recent = |since| block.written - since < SEGMENT_MILLISECONDS;
            last.bytes < SEGMENT_BYTES && last.open_since.is_some_and(is_recent)
        };
        if !self.all.last_key_value().is_some_and(has_room) {
            self.seal()?;
            self.folder.as_deref().map_or(Ok(()), make_folder)?;
            self.all.insert(
                self.next,
                Segment { open_since: Some(block.written), ..Segment::default() },
            );
            self.next += 1;
        }
        let (number, segment) = self.all.iter_mut().next_back().expect("one is open");
        if let Some(folder) = &self.folder {
            let path = folder.join(segment.name(*number));
            let head = log::head(&[IoSlice::new(&block.bytes)]);
            // By position, so that what a failed write has left is overwritten.
            let mut file = private().write(true).create(true).open(&path).at(&path)?;
            file.seek(SeekFrom::Start(segment.bytes)).at(&path)?;
            file.write_all(head.as_flattened())
                .and_then(|()| file.write_all(&block.bytes))
                .at(&path)?;
        } else {
            segment.blocks.insert(segment.bytes, block.clone());
        }
        segment.note(block);
        Ok(())
    }

    fn seal(&mut self) -> io::Result<()> {
        for (number, segment) in &mut self.all {
            let open = segment.name(*number);
            if let (Some(since), Some(folder)) = (segment.open_since.take(), &self.folder) {
                let (open, sealed) = (folder.join(open), folder.join(segment.name(*number)));
                let finish =
                    |file: File| file.set_len(segment.bytes).and_then(|()| file.sync_data());
                let finished = private().write(true).create(true).open(&open).and_then(finish);
                let renamed = finished.and_then(|()| fs::rename(&open, sealed)).at(&open);
                renamed.inspect_err(|_| segment.open_since = Some(since))?;
            }
        }
        Ok(())
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        let (Some(folder), Some((number, last))) = (&self.folder, self.all.last_key_value()) else {
            return Ok(());
        };
        sync_file(&folder.join(last.name(*number)))?;
        folder.ancestors().take(3).try_for_each(sync_folder)
    }

    /// Deletes the segments that were last written before `time`.
    pub(crate) fn expire(&mut self, time: i64) -> io::Result<()> {
        while let Some(first) = self.all.first_entry().filter(|first| first.get().written < time) {
            if let Some(folder) = &self.folder {
                let path = folder.join(first.get().name(*first.key()));
                absent_if_missing(fs::remove_file(&path)).at(&path)?;
            }
            first.remove();
        }
        if let Some(folder) = self.folder.as_ref().filter(|_| self.all.is_empty()) {
            // It is made again when it is needed.
            drop(fs::remove_dir(folder));
        }
        Ok(())
    }

    /// The number and size of each segment that may hold one of `minutes`.
    pub(crate) fn overlapping(&self, minutes: &RangeInclusive<i64>) -> Vec<(u64, u64)> {
        let overlaps =
            |(earliest, latest)| earliest <= *minutes.end() && latest >= *minutes.start();
        let found = self.all.iter().filter(|(_, segment)| segment.minutes.is_some_and(overlaps));
        found.map(|(number, segment)| (*number, segment.bytes)).collect()
    }

    /// `None` if the segment has expired.
    pub(crate) fn read(&self, number: u64, offset: u64) -> io::Result<Option<Block>> {
        let Some(segment) = self.all.get(&number) else { return Ok(None) };
        let Some(folder) = &self.folder else { return Ok(segment.blocks.get(&offset).cloned()) };
        let path = folder.join(segment.name(number));
        let damaged =
            || io::Error::new(ErrorKind::InvalidData, format!("byte {offset} is damaged"));
        read_block(&path, offset, segment.bytes)?.ok_or_else(damaged).at(&path).map(Some)
    }
}

fn read_block(path: &Path, offset: u64, end: u64) -> io::Result<Option<Block>> {
    match log::read_record(path, offset, end - offset).at(path)? {
        Found::Record(bytes) => Ok(Block::decode(bytes.into())),
        Found::Stump | Found::Damage(_) => Ok(None),
    }
}
