//! A file or standard output as a target: one payload a line.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use memchr::memchr2;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::pieces::{add_piece, with_next_byte, write_pieces};
use crate::{BatchLimits, ErrorCode, Failure, Message, Outcomes, Target};

/// Below this, the system's work for each piece costs more than a copy.
const SMALL_PIECE: usize = 256;

/// Appends each payload to a file, on a line of its own.
///
/// A regular file is opened for each batch. So any number of them can be targets, and one that has
/// been rotated or deleted is made anew.
#[derive(Debug)]
pub struct FileTarget {
    /// `None` is standard output.
    path: Option<PathBuf>,
    /// Unknown at first, and after a failure.
    kind: Mutex<Option<Kind>>,
}

#[derive(Clone, Debug)]
enum Kind {
    Regular,
    /// A write to a pipe or terminal can block for any time, so it gets a thread of its own.
    Stream(Arc<File>),
}

impl FileTarget {
    /// The file and its folders are made for the first message.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), kind: Mutex::default() }
    }

    /// Writes to standard output.
    pub fn stdout() -> Self {
        Self { path: None, kind: Mutex::default() }
    }

    async fn write(&self, batch: &[Message<'_>]) -> io::Result<()> {
        let Some(path) = &self.path else {
            let lines = gather(batch);
            return spawn_blocking(move || io::stdout().write_all(&lines)).await?;
        };
        let known = self.kind.lock().take();
        let kind = match known {
            Some(kind) => kind,
            None => {
                let path = path.clone();
                spawn_blocking(move || prepare(&path)).await??
            }
        };
        match (kind.clone(), lines_in_place(batch)) {
            (Kind::Regular, Some(mut pieces)) => write_pieces(open(path)?, &mut pieces)?,
            (Kind::Regular, None) => open(path)?.write_all(&gather(batch))?,
            (Kind::Stream(stream), _) => {
                let lines = gather(batch);
                spawn_blocking(move || (&*stream).write_all(&lines)).await??;
            }
        }
        *self.kind.lock() = Some(kind);
        Ok(())
    }
}

#[async_trait]
impl Target for FileTarget {
    fn limits(&self) -> BatchLimits {
        BatchLimits::default()
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        self.write(batch).await.map_err(judge).into()
    }

    async fn sync(&self) -> io::Result<()> {
        let Some(path) = self.path.clone().filter(|path| path.is_file()) else { return Ok(()) };
        spawn_blocking(move || open(&path)?.sync_data()).await?
    }
}

fn gather(batch: &[Message<'_>]) -> Vec<u8> {
    let mut lines =
        Vec::with_capacity(batch.iter().map(|message| message.payload().len() + 1).sum());
    for message in batch {
        append_on_one_line(&mut lines, message.payload());
        lines.push(b'\n');
    }
    lines
}

/// The batch's lines where they lie, if all are there and gathering them would cost more.
fn lines_in_place<'a>(batch: &[Message<'a>]) -> Option<Vec<IoSlice<'a>>> {
    let (mut pieces, mut bytes) = (Vec::with_capacity(batch.len()), 0);
    for message in batch {
        let buffer = message.buffer.filter(|_| message.prepared.is_none())?;
        let line =
            with_next_byte(message.event.bytes, buffer).filter(|line| line.ends_with(b"\n"))?;
        add_piece(&mut pieces, line, buffer);
        bytes += line.len();
    }
    (bytes >= pieces.len() * SMALL_PIECE).then(|| pieces.into_iter().map(IoSlice::new).collect())
}

fn open(path: &Path) -> io::Result<File> {
    let open = || File::options().append(true).create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

fn prepare(path: &Path) -> io::Result<Kind> {
    let mut file = open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(Kind::Stream(file.into()));
    }
    if last_byte(path).is_ok_and(|last| last != b'\n') {
        // A crash or a full disk cut the last line short. It must not spoil the next one.
        file.write_all(b"\n")?;
    }
    Ok(Kind::Regular)
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut last) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last[0])
}

fn judge(error: io::Error) -> Failure {
    use ErrorKind::*;
    match error.kind() {
        PermissionDenied | ReadOnlyFilesystem => {
            Failure::permanent(ErrorCode::NoPermissions, error)
        }
        NotFound | NotADirectory | IsADirectory | AlreadyExists | InvalidFilename => {
            Failure::permanent(ErrorCode::NoResource, error)
        }
        BrokenPipe => Failure::transient(ErrorCode::NoResource, error),
        _ => Failure::transient(ErrorCode::ErrorFromTarget, error),
    }
}

/// Appends JSON without its line breaks and the indentation after them. They can only be outside
/// strings, so the value is the same. The quoted lines of a text template keep their breaks.
///
/// ```
/// let mut line = Vec::new();
/// shiwake_fanout::append_on_one_line(&mut line, b"{\r\n  \"a\": 1\r\n}");
/// assert_eq!(line, br#"{"a": 1}"#);
/// ```
#[inline]
pub fn append_on_one_line(line: &mut Vec<u8>, mut json: &[u8]) {
    if json.first() != Some(&b'"') {
        while let Some(at) = memchr2(b'\n', b'\r', json) {
            line.extend_from_slice(&json[..at]);
            json = json[at..].trim_ascii_start();
        }
    }
    line.extend_from_slice(json);
}
