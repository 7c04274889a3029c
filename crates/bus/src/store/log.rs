//! One lane on disk: records in append-only segments.
//!
//! ```text
//! record   size u64, checksum of the body u64, checksum of those two u64, body
//!
//!          forgotten          settled           read              end
//! ─────────────┼─────────────────┼────────────────┼────────────────┤
//!   deleted      may be deleted    being delivered     waiting
//! ```
//!
//! A position counts bytes from the lane's start, and a segment is named for its first. Files are
//! opened for each call, so a thousand lanes hold no descriptors.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use bytes::Bytes;
use shiwake_fanout::{Receipt, write_pieces};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::folder::{absent_if_missing, check_name, make_folder, private, sync_file, sync_folder};
use crate::error::At;

const SEGMENT_BYTES: u64 = 32 << 20;
/// A lane that takes a gigabyte a second gets here in a hundred years.
const LAST_POSITION: u64 = 1 << 62;
pub(super) const HEAD_BYTES: usize = 24;

pub(super) type Head = [[u8; 8]; 3];

/// The head for a record. Made before the lane is locked.
pub(super) fn head(body: &[IoSlice<'_>]) -> Head {
    let mut hasher = Xxh3Default::new();
    body.iter().for_each(|piece| hasher.update(piece));
    let size: usize = body.iter().map(|piece| piece.len()).sum();
    let [size, sum] = [size as u64, hasher.digest()].map(u64::to_le_bytes);
    [size, sum, xxh3_64([size, sum].as_flattened()).to_le_bytes()]
}

pub(super) struct Log {
    folder: PathBuf,
    segments: VecDeque<Range<u64>>,
    /// Whether the last segment may grow. One from an earlier run may end in half a record.
    is_open: bool,
    forgotten: u64,
    settled: u64,
    read: u64,
    end: u64,
    /// The end of each record that is being delivered.
    taken: VecDeque<(u64, Receipt)>,
    /// A sync has been tried up to here.
    synced: u64,
    /// What lies before this may have been lost to a failed sync.
    doubtful: u64,
}

/// What one sync covers.
pub(super) struct Unsynced {
    end: u64,
    segments: Vec<PathBuf>,
    /// The lane's folder, if it has new segments.
    folder: Option<PathBuf>,
}

impl Unsynced {
    pub(super) fn sync(&self) -> io::Result<()> {
        self.segments.iter().try_for_each(|path| sync_file(path))?;
        self.folder.iter().flat_map(|folder| folder.ancestors().take(2)).try_for_each(sync_folder)
    }
}

impl Log {
    /// Reads what `folder` holds, if it exists.
    pub(super) fn open(folder: PathBuf) -> io::Result<Self> {
        let mut segments = Vec::new();
        for entry in absent_if_missing(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten() {
            let entry = entry.at(&folder)?;
            let name = entry.file_name();
            let digits = name.to_str().and_then(|name| name.strip_suffix(".log"));
            if let Some(start) = digits.and_then(|digits| digits.parse::<u64>().ok()) {
                check_name(start, LAST_POSITION, &entry.path())?;
                segments.push(start..start + entry.metadata().at(&folder)?.len());
            }
        }
        segments.sort_unstable_by_key(|segment| segment.start);
        for next in 1..segments.len() {
            // A failed write may have left bytes past where the next segment took over.
            segments[next - 1].end = segments[next - 1].end.min(segments[next].start);
        }
        // With no readable cursor, all that is there is delivered again.
        let cursor = fs::read(folder.join("cursor")).ok().and_then(|bytes| {
            let ([position, sum], []) = bytes.as_chunks::<8>() else { return None };
            (xxh3_64(position).to_le_bytes() == *sum).then(|| u64::from_le_bytes(*position))
        });
        let cursor = cursor.filter(|&position| position <= LAST_POSITION).unwrap_or(0);
        let end = segments.last().map_or(0, |last| last.end).max(cursor);
        Ok(Self {
            folder,
            segments: segments.into(),
            is_open: false,
            forgotten: 0,
            settled: cursor,
            read: cursor,
            end,
            taken: VecDeque::new(),
            synced: end,
            doubtful: 0,
        })
    }

    pub(super) fn bytes(&self) -> u64 {
        self.segments.front().map_or(0, |first| self.end - first.start)
    }

    pub(super) fn has_unread(&self) -> bool {
        self.read < self.end
    }

    pub(super) fn append(&mut self, head: &Head, body: &[IoSlice<'_>]) -> io::Result<Range<u64>> {
        let growing = self
            .segments
            .back()
            .filter(|last| self.is_open && last.end - last.start < SEGMENT_BYTES);
        let (start, is_new) = growing.map_or((self.end, true), |last| (last.start, false));
        if is_new {
            make_folder(&self.folder)?;
        }
        let path = self.path(start);
        let file = private().append(true).create(is_new).open(&path).at(&path)?;
        if is_new && file.metadata().at(&path)?.len() > 0 {
            file.set_len(0).at(&path)?;
        }
        let mut pieces = [&[IoSlice::new(head.as_flattened())], body].concat();
        if let Err(error) = write_pieces(&file, &mut pieces) {
            // Half a record at the end of a closed segment is passed over, so this may fail too.
            self.is_open &= !is_new;
            self.is_open &= file.set_len(self.end - start).is_ok();
            return Err(error).at(&path);
        }
        let span = self.end..self.end + HEAD_BYTES as u64 + u64::from_le_bytes(head[0]);
        if self.segments.back().is_some_and(|last| last.start == start) {
            self.segments.pop_back();
        }
        self.segments.push_back(start..span.end);
        (self.end, self.is_open) = (span.end, true);
        Ok(span)
    }

    /// Counts all records as taken, for a writer that still has the last one in memory.
    pub(super) fn skip_to_end(&mut self) -> Receipt {
        self.advance(self.end)
    }

    pub(super) fn take(&mut self) -> io::Result<Option<(Bytes, Receipt)>> {
        loop {
            let next = self.segments.partition_point(|segment| segment.end <= self.read);
            let Some(segment) = self.segments.get(next).cloned() else { return Ok(None) };
            let (start, path) = (self.read.max(segment.start), self.path(segment.start));
            let found =
                absent_if_missing(read_record(&path, start - segment.start, segment.end - start));
            match found.at(&path)?.unwrap_or(Found::Damage(None)) {
                Found::Record(body) => {
                    let receipt = self.advance(start + (HEAD_BYTES + body.len()) as u64);
                    return Ok(Some((body.into(), receipt)));
                }
                // A write that a crash cut short. Nobody was told that it had succeeded.
                Found::Stump => self.advance(segment.end).settle(),
                Found::Damage(size) => {
                    let copy = path.with_extension("damaged");
                    let kept = match copy.exists() || fs::hard_link(&path, &copy).is_ok() {
                        true => format!("; the file is kept as {}", copy.display()),
                        false => String::new(),
                    };
                    let end = size.map_or(segment.end, |size| start + size);
                    self.advance(end).settle();
                    let (from, to) = (start - segment.start, end - segment.start);
                    let cause =
                        format!("bytes {from} to {to} are damaged, and were passed over{kept}");
                    return Err(io::Error::new(ErrorKind::InvalidData, cause)).at(&path);
                }
            }
        }
    }

    fn advance(&mut self, to: u64) -> Receipt {
        self.read = to;
        self.taken.push_back_mut((to, Receipt::default())).1.clone()
    }

    /// The position up to which all is settled, if there is something to forget.
    pub(super) fn settled(&mut self) -> Option<u64> {
        while let Some((end, _)) = self.taken.pop_front_if(|(_, receipt)| receipt.is_settled()) {
            self.settled = end;
        }
        let has_spent_segment =
            self.segments.front().is_some_and(|first| first.end <= self.settled);
        (has_spent_segment || self.settled > self.forgotten).then_some(self.settled)
    }

    /// Deletes the segments that end by `position`, and notes it for the next run.
    pub(super) fn forget(&mut self, position: u64) -> io::Result<()> {
        while let Some(first) = self.segments.front().filter(|first| first.end <= position) {
            let path = self.path(first.start);
            absent_if_missing(fs::remove_file(&path)).at(&path)?;
            self.segments.pop_front();
        }
        let cursor = self.folder.join("cursor");
        if self.segments.is_empty() {
            absent_if_missing(fs::remove_file(&cursor)).at(&cursor)?;
            // It stays if a damaged segment is kept in it.
            drop(fs::remove_dir(&self.folder));
        } else {
            // Not synced: an old cursor only means that some events are delivered again.
            let position = position.to_le_bytes();
            let bytes = [position, xxh3_64(&position).to_le_bytes()];
            let mut file = private().write(true).create(true).open(&cursor).at(&cursor)?;
            file.write_all(bytes.as_flattened()).at(&cursor)?;
        }
        self.forgotten = position;
        Ok(())
    }

    /// What has been written since the last sync. It is synced with the lane unlocked.
    pub(super) fn unsynced(&self) -> Option<Unsynced> {
        let segments = self.segments.iter().rev().take_while(|segment| segment.end > self.synced);
        let has_new = segments.clone().any(|segment| segment.start >= self.synced);
        (self.end > self.synced).then(|| Unsynced {
            end: self.end,
            segments: segments.map(|segment| self.path(segment.start)).collect(),
            folder: has_new.then(|| self.folder.clone()),
        })
    }

    /// After a failed sync the system may drop the data and let the next sync succeed, so a second
    /// try proves nothing.
    pub(super) fn note_sync(&mut self, unsynced: &Unsynced, succeeded: bool) {
        self.synced = self.synced.max(unsynced.end);
        if !succeeded {
            (self.doubtful, self.is_open) = (self.end, false);
        }
    }

    /// Whether `span` is safe, or `None` if no sync has covered it yet.
    pub(super) fn is_safe(&self, span: &Range<u64>) -> Option<bool> {
        if span.start < self.doubtful {
            Some(false)
        } else {
            (span.end <= self.synced).then_some(true)
        }
    }

    fn path(&self, start: u64) -> PathBuf {
        self.folder.join(format!("{start:020}.log"))
    }
}

pub(super) enum Found {
    Record(Vec<u8>),
    Stump,
    /// With the record's size, if its head is sound.
    Damage(Option<u64>),
}

pub(super) fn read_record(
    path: &std::path::Path,
    offset: u64,
    available: u64,
) -> io::Result<Found> {
    let Some(room) = available.checked_sub(HEAD_BYTES as u64) else { return Ok(Found::Stump) };
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut head = Head::default();
    match file.read_exact(head.as_flattened_mut()) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Found::Damage(None)),
        result => result?,
    }
    let [size, sum, check] = head.map(u64::from_le_bytes);
    if xxh3_64(head[..2].as_flattened()) != check {
        return Ok(Found::Damage(None));
    }
    if size > room {
        return Ok(Found::Stump);
    }
    let mut body = vec![0; size as usize];
    match file.read_exact(&mut body) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Found::Damage(None)),
        result => result?,
    }
    Ok(if xxh3_64(&body) == sum {
        Found::Record(body)
    } else {
        Found::Damage(Some(HEAD_BYTES as u64 + size))
    })
}
