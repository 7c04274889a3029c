//! The local dead-letter store.
//!
//! A file is only appended to or replaced whole, under a lock that is held for just that. So any
//! process can list, purge and redrive while another delivers.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use shiwake_fanout::{DeadLetter, DeadLetterStore};

use super::folder::{self, Lock, absent_if_missing, private, sync_file, sync_folder};
use super::letter::{Filter, Letter, write_line};
use crate::error::At;

const LETTERS: &str = "dead-letters.jsonl";
const LOCK: &str = "dead-letters.lock";
/// The letters that stay, while the file is being replaced.
const KEPT: &str = "dead-letters.new";
/// Letters that wait for a router to take them.
const REDRIVE: &str = "redrive.jsonl";
/// Letters that a router is moving to its journal.
const REDRIVING: &str = "redriving.jsonl";

/// The events that could not be delivered, and had no dead-letter queue that took them.
pub struct DeadLetters {
    place: Place,
    bytes: AtomicU64,
    needs_sync: AtomicBool,
}

enum Place {
    Folder(PathBuf),
    Memory { letters: Mutex<Vec<u8>>, redrive: Mutex<Vec<u8>> },
}

impl DeadLetters {
    /// The store in a data folder, whether or not a router has that open.
    ///
    /// # Errors
    ///
    /// If the folder is of another format. One that does not exist holds no letters.
    pub fn open(folder: impl Into<PathBuf>) -> io::Result<Self> {
        let folder = folder.into();
        folder::has_format(&folder)?;
        Ok(Self::new(Some(folder)))
    }

    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        let memory = || Place::Memory { letters: Mutex::default(), redrive: Mutex::default() };
        Self {
            place: folder.map_or_else(memory, Place::Folder),
            bytes: 0.into(),
            needs_sync: false.into(),
        }
    }

    /// Calls `each` with the selected letters, oldest first, and the line of JSON that each is.
    ///
    /// # Errors
    ///
    /// If the store cannot be read, or `each` fails.
    pub fn list(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&Letter<'_>, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let visit = |letter: Option<Letter<'_>>, line: &[u8]| {
            letter
                .filter(|letter| filter.selects(letter))
                .map_or(Ok(()), |letter| each(&letter, line))
        };
        match &self.place {
            Place::Folder(folder) => for_each_line(read(&folder.join(LETTERS))?, visit),
            Place::Memory { letters, .. } => {
                let copy = letters.lock().clone();
                for_each_line(&copy[..], visit)
            }
        }
    }

    /// Deletes the selected letters, and returns how many there were.
    ///
    /// # Errors
    ///
    /// If the store cannot be rewritten. It is then as it was.
    pub fn purge(&self, filter: &Filter) -> io::Result<u64> {
        self.remove(filter, false)
    }

    /// Hands the selected letters back for delivery to the same targets, and returns how many. A
    /// running router takes them within a second, and else the next one to start. Invalid events stay.
    ///
    /// # Errors
    ///
    /// If the store cannot be rewritten. No letter is lost then.
    pub fn redrive(&self, filter: &Filter) -> io::Result<u64> {
        self.remove(filter, true)
    }

    fn remove(&self, filter: &Filter, to_redrive: bool) -> io::Result<u64> {
        let sort = |letters: &mut dyn BufRead, kept: &mut dyn Write, removed: &mut dyn Write| {
            let mut count = 0;
            for_each_line(letters, |letter, line| match letter {
                Some(letter)
                    if filter.selects(&letter) && (letter.event.is_some() || !to_redrive) =>
                {
                    count += 1;
                    if to_redrive { removed.write_all(line) } else { Ok(()) }
                }
                None if !to_redrive && *filter == Filter::default() => Ok(()),
                _ => kept.write_all(line),
            })?;
            kept.flush().and(removed.flush()).map(|()| count)
        };
        let folder = match &self.place {
            Place::Folder(folder) if folder.join(LETTERS).exists() => folder,
            Place::Folder(_) => return Ok(0),
            Place::Memory { letters, redrive } => {
                let (mut letters, mut kept) = (letters.lock(), Vec::new());
                let count = sort(&mut &letters[..], &mut kept, &mut *redrive.lock())?;
                self.bytes.store(kept.len() as u64, Relaxed);
                *letters = kept;
                return Ok(count);
            }
        };
        let _lock = lock(folder)?;
        let [letters, kept, redrive] = [LETTERS, KEPT, REDRIVE].map(|name| folder.join(name));
        let mut new = BufWriter::new(
            private().write(true).create(true).truncate(true).open(&kept).at(&kept)?,
        );
        let count = match to_redrive {
            true => sort(&mut read(&letters)?, &mut new, &mut BufWriter::new(append(&redrive)?.0)),
            false => sort(&mut read(&letters)?, &mut new, &mut io::sink()),
        };
        let count = count.at(folder)?;
        sync_file(&redrive)?;
        sync_file(&kept)?;
        sync_folder(folder)?;
        fs::rename(&kept, &letters).at(&letters)?;
        Ok(count)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Makes new letters outlast a power cut, and notices a purge by another process.
    pub(crate) fn sync(&self) -> io::Result<()> {
        let Place::Folder(folder) = &self.place else { return Ok(()) };
        let path = folder.join(LETTERS);
        self.bytes.store(fs::metadata(&path).map_or(0, |file| file.len()), Relaxed);
        if self.needs_sync.swap(false, Relaxed) {
            sync_file(&path)
                .and_then(|()| sync_folder(folder))
                .inspect_err(|_| self.needs_sync.store(true, Relaxed))?;
        }
        Ok(())
    }

    /// The letters that wait to be delivered again.
    pub(crate) fn redriven(&self) -> io::Result<Option<Redriven>> {
        let folder = match &self.place {
            Place::Folder(folder) => folder,
            Place::Memory { redrive, .. } => {
                let lines = mem::take(&mut *redrive.lock());
                return Ok((!lines.is_empty()).then_some(Redriven::Lines(lines)));
            }
        };
        let (waiting, taken) = (folder.join(REDRIVE), folder.join(REDRIVING));
        if !taken.exists() {
            if !waiting.exists() {
                return Ok(None);
            }
            let _lock = lock(folder)?;
            fs::rename(&waiting, &taken).at(&waiting)?;
        }
        Ok(Some(Redriven::File(taken)))
    }
}

impl DeadLetterStore for DeadLetters {
    fn put(&self, letters: &[DeadLetter<'_>]) -> io::Result<()> {
        let mut lines = Vec::new();
        letters.iter().for_each(|letter| write_line(letter, &mut lines));
        match &self.place {
            Place::Memory { letters, .. } => letters.lock().extend_from_slice(&lines),
            Place::Folder(folder) => {
                if self.bytes() == 0 {
                    folder::prepare(folder)?;
                }
                let (_lock, path) = (lock(folder)?, folder.join(LETTERS));
                let (mut file, size) = append(&path)?;
                file.write_all(&lines).inspect_err(|_| drop(file.set_len(size))).at(&path)?;
                self.needs_sync.store(true, Relaxed);
            }
        }
        self.bytes.fetch_add(lines.len() as u64, Relaxed);
        Ok(())
    }
}

/// Letters on their way back. In a file they stay until [`finish`](Self::finish).
pub(crate) enum Redriven {
    File(PathBuf),
    Lines(Vec<u8>),
}

impl Redriven {
    pub(crate) fn for_each(
        &self,
        mut each: impl FnMut(Letter<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let visit = |letter: Option<Letter<'_>>, _: &[u8]| letter.map_or(Ok(()), &mut each);
        match self {
            Self::File(path) => for_each_line(read(path)?, visit),
            Self::Lines(lines) => for_each_line(&lines[..], visit),
        }
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        match self {
            Self::File(path) => fs::remove_file(&path).at(&path),
            Self::Lines(_) => Ok(()),
        }
    }
}

fn lock(folder: &Path) -> io::Result<Lock> {
    Lock::wait_for(&folder.join(LOCK))
}

/// Opens a file to append to, and returns its size. A line that a crash cut short is ended first.
fn append(path: &Path) -> io::Result<(File, u64)> {
    let open = || {
        let mut file = private().read(true).append(true).create(true).open(path)?;
        let mut last = *b"\n";
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        let size = file.stream_position()?;
        Ok((file, size))
    };
    open().at(path)
}

/// What the file holds now, which is nothing if it does not exist.
fn read(path: &Path) -> io::Result<Box<dyn BufRead>> {
    Ok(match absent_if_missing(File::open(path)).at(path)? {
        Some(file) => {
            let size = file.metadata().at(path)?.len();
            Box::new(BufReader::with_capacity(64 << 10, file.take(size)))
        }
        None => Box::new(Cursor::new([])),
    })
}

/// A line that is not a letter was cut short, and its delivery was still pending then.
fn for_each_line(
    mut lines: impl BufRead,
    mut visit: impl FnMut(Option<Letter<'_>>, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut line = Vec::new();
    while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        visit(serde_json::from_slice(&line).ok(), &line)?;
        line.clear();
    }
    Ok(())
}
