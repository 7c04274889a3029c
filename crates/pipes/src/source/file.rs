//! A file that is being appended to. Each line is a record, and must be a JSON object.
//!
//! A file is known by its inode and its first bytes. When the path comes to name another, or the
//! file is cut short, the lane ends and a new one starts at the beginning.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shiwake_bus::Durability;
use shiwake_fanout::{ErrorCode, EventId, Failure, async_trait};
use shiwake_runtime::Scanner;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::{Feed, Lane, Setup, Source, Start};
use crate::checkpoints::{blocking, own_fault};
use crate::record::Record;

const LANE: &str = "the file";
const PAGE_BYTES: u64 = 1 << 20;
const MAX_LINE: usize = 16 << 20;
/// As much of a longer line as its dead letter keeps.
const SAMPLE_BYTES: usize = 1 << 10;
const HEAD_BYTES: usize = 256;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Tail {
    path: PathBuf,
    start: Start,
    setup: Setup,
}

/// The default stands for the beginning of any file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Checkpoint {
    inode: u64,
    /// A hash of the bytes before `offset`, or of the first [`HEAD_BYTES`].
    head: u64,
    offset: u64,
}

struct Lines {
    reader: Arc<Mutex<Reader>>,
    setup: Setup,
}

struct Reader {
    path: PathBuf,
    file: File,
    inode: u64,
    head: Vec<u8>,
    /// How far the file has been read.
    offset: u64,
    /// The line that has not ended yet, and where it starts.
    line: (Vec<u8>, u64),
    is_at_end: bool,
    scanner: Scanner,
}

impl Tail {
    pub(super) fn new(path: &Path, start: Start, setup: Setup) -> Self {
        Self { path: path.into(), start, setup }
    }
}

#[async_trait]
impl Source for Tail {
    async fn open(&mut self, busy: &HashSet<&str>) -> Result<Vec<(Lane, Box<dyn Feed>)>, Failure> {
        if !busy.is_empty() {
            return Ok(Vec::new());
        }
        let Self { path, setup, .. } = self;
        let checkpoint = match setup.checkpoints.load().await?.pop() {
            Some((_, checkpoint)) => checkpoint,
            None if self.start == Start::Latest => {
                let path = path.clone();
                let end = blocking(move || end_of(&path)).await?;
                setup.checkpoints.save(&[(LANE, Some(end))], Durability::Synced).await?;
                end
            }
            None => Checkpoint::default(),
        };
        let (path, meter) = (path.clone(), setup.flow.meter.clone());
        let reader = blocking(move || match Reader::resume(&path, checkpoint)? {
            Some(reader) => Ok(reader),
            None => Reader::new(&path, &path, 0).inspect(|_| {
                meter.note_gap("the file was replaced, and its end may not have been read");
            }),
        });
        let reader = reader.await.map_err(|failure| {
            let cause = format_args!("{}: {}", self.path.display(), failure.message);
            Failure::transient(ErrorCode::NoResource, cause)
        })?;
        let feed = Lines { reader: Arc::new(reader.into()), setup: setup.clone() };
        Ok(vec![(setup.lane(LANE), Box::new(feed))])
    }
}

#[async_trait]
impl Feed for Lines {
    async fn read(&mut self, _: usize, _: Duration) -> Result<Option<Vec<Record>>, Failure> {
        if self.reader.lock().is_at_end {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let (reader, now) =
            (Arc::clone(&self.reader), self.setup.flow.router.fanout().clock().now());
        let mut page = blocking(move || reader.lock().page()).await?;
        page.iter_mut().flatten().for_each(|record| record.time = now);
        Ok(page)
    }

    async fn acknowledge(&mut self, positions: &[String]) -> Result<(), Failure> {
        let offset = positions[positions.len() - 1].parse().map_err(own_fault)?;
        let checkpoint = self.reader.lock().checkpoint(offset);
        self.setup.checkpoints.save(&[(LANE, Some(checkpoint))], Durability::Written).await
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.setup
            .checkpoints
            .save(&[(LANE, Some(Checkpoint::default()))], Durability::Written)
            .await
    }
}

impl Reader {
    /// Reads `file`, which is or was at `path`.
    fn new(path: &Path, file: &Path, offset: u64) -> io::Result<Self> {
        // Opening a named pipe would block.
        if !fs::metadata(file)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut file = File::open(file)?;
        Ok(Self {
            path: path.into(),
            inode: inode(&file.metadata()?),
            head: read_at(&mut file, 0, offset.min(HEAD_BYTES as u64))?,
            line: (Vec::new(), offset),
            is_at_end: false,
            scanner: Scanner::new(),
            offset,
            file,
        })
    }

    /// Finds the checkpoint's file, which may have been renamed. `None` if it is gone or cut short.
    fn resume(path: &Path, checkpoint: Checkpoint) -> io::Result<Option<Self>> {
        if checkpoint.offset == 0 {
            return Self::new(path, path, 0).map(Some);
        }
        let beside = fs::read_dir(path.parent().unwrap_or(path)).into_iter().flatten().flatten();
        for file in [path.to_owned()].into_iter().chain(beside.map(|entry| entry.path())) {
            let fits =
                |it: Metadata| inode(&it) == checkpoint.inode && it.len() >= checkpoint.offset;
            if fs::metadata(&file).is_ok_and(fits) {
                let reader = Self::new(path, &file, checkpoint.offset)?;
                if reader.checkpoint(checkpoint.offset).head == checkpoint.head {
                    return Ok(Some(reader));
                }
            }
        }
        Ok(None)
    }

    fn checkpoint(&self, offset: u64) -> Checkpoint {
        let head = &self.head[..offset.min(self.head.len() as u64) as usize];
        Checkpoint { inode: self.inode, head: xxh3_64(head), offset }
    }

    fn page(&mut self) -> io::Result<Option<Vec<Record>>> {
        // A writer has left the old file once it has written to the new one. That is looked at
        // first, so that the read below gets its last lines.
        let is_other = |it: Metadata| inode(&it) != self.inode && it.len() > 0;
        let is_replaced = fs::metadata(&self.path).is_ok_and(is_other);
        let bytes = Bytes::from(read_at(&mut self.file, self.offset, PAGE_BYTES)?);
        let is_cut = self.file.metadata()?.len() < self.offset
            || read_at(&mut self.file, 0, self.head.len() as u64)? != self.head;
        if is_cut || is_replaced && bytes.is_empty() {
            let has_rest = self.line.1 < self.offset;
            return Ok(has_rest.then(|| Vec::from_iter(self.end_line(Bytes::new(), self.offset))));
        }
        self.is_at_end = bytes.is_empty();
        self.head.extend(bytes.iter().take(HEAD_BYTES - self.head.len()));

        let (mut records, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', &bytes) {
            records.extend(self.end_line(bytes.slice(start..end), self.offset + end as u64 + 1));
            start = end + 1;
        }
        if self.line.0.len() <= MAX_LINE {
            self.line.0.extend_from_slice(&bytes[start..]);
        }
        self.offset += bytes.len() as u64;
        Ok(Some(records))
    }

    /// The record of the line that `rest` ends, unless it is blank.
    fn end_line(&mut self, rest: Bytes, next: u64) -> Option<Record> {
        let (begun, offset) = std::mem::replace(&mut self.line, (Vec::new(), next));
        let line = if begun.is_empty() { rest } else { [&begun[..], &rest].concat().into() };
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let (json, flaw) = match text.len() {
            _ if line.len() > MAX_LINE => {
                (&line[..SAMPLE_BYTES], Some("it is longer than 16 MiB".into()))
            }
            0 => return None,
            _ => (text, self.scanner.scan(text).err().map(|error| error.to_string())),
        };
        let flaw = flaw.map(|cause: String| {
            let cause =
                format!("{}: the line at byte {}: {cause}", self.path.display(), offset + 1);
            Failure::permanent(ErrorCode::InvalidJson, cause)
        });
        Some(Record {
            id: EventId(xxh3_128_with_seed(json, offset ^ self.inode.rotate_left(40))),
            json: line.slice_ref(json),
            position: next.to_string(),
            flaw,
            ..Record::default()
        })
    }
}

/// After the last whole line. A file that does not exist yet is new from its beginning.
fn end_of(path: &Path) -> io::Result<Checkpoint> {
    let len = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Checkpoint::default()),
        metadata => metadata?.len(),
    };
    let (mut reader, from) = (Reader::new(path, path, len)?, len.saturating_sub(MAX_LINE as u64));
    let last_break = memchr::memrchr(b'\n', &read_at(&mut reader.file, from, len - from)?);
    Ok(reader.checkpoint(last_break.map_or(from, |at| from + at as u64 + 1)))
}

fn read_at(file: &mut File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes =
        Vec::with_capacity(file.metadata()?.len().saturating_sub(offset).min(most) as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(metadata: &Metadata) -> u64 {
    let born =
        metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    born.map_or(0, |time| time.as_nanos() as u64)
}
