//! A file or standard output as a target: one payload a line.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use memchr::memchr2;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::{BatchLimits, ErrorCode, Failure, Message, Outcomes, Target};

/// Small enough that the lines are still in the processor's cache when the system copies them.
const BATCH_BYTES: usize = 256 << 10;

thread_local! {
    static LINES: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Appends each payload to a file, on a line of its own.
#[derive(Debug)]
pub struct FileTarget {
    /// `None` is standard output.
    path: Option<PathBuf>,
    open: Mutex<Option<Arc<Output>>>,
}

#[derive(Debug)]
struct Output {
    file: File,
    /// A write to a pipe or terminal can block for any time, so it gets a thread of its own.
    is_regular: bool,
}

impl FileTarget {
    /// The file and its folders are made for the first message.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), open: Mutex::default() }
    }

    /// Writes to standard output.
    pub fn stdout() -> Self {
        Self { path: None, open: Mutex::default() }
    }

    async fn write(&self, batch: &[Message<'_>]) -> io::Result<()> {
        let fill = |mut lines: Vec<u8>| {
            for message in batch {
                append_on_one_line(&mut lines, message.payload());
                lines.push(b'\n');
            }
            lines
        };
        let Some(path) = &self.path else {
            let lines = fill(Vec::new());
            return spawn_blocking(move || io::stdout().write_all(&lines)).await?;
        };
        let known = self.open.lock().clone();
        let output = match known {
            Some(output) => output,
            None => {
                let path = path.clone();
                let output = Arc::new(spawn_blocking(move || open(&path)).await??);
                Arc::clone(self.open.lock().insert(output))
            }
        };
        if !output.is_regular {
            let lines = fill(Vec::new());
            return spawn_blocking(move || (&output.file).write_all(&lines)).await?;
        }
        let mut lines = fill(LINES.take());
        let written = (&output.file).write_all(&lines);
        if written.is_err() {
            // Opening it again ends a line that was cut short. What went before must still be synced.
            drop(output.file.sync_data());
            *self.open.lock() = None;
        }
        lines.clear();
        lines.shrink_to(2 * BATCH_BYTES);
        LINES.set(lines);
        written
    }
}

#[async_trait]
impl Target for FileTarget {
    fn limits(&self) -> BatchLimits {
        BatchLimits { bytes: BATCH_BYTES, ..BatchLimits::default() }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        self.write(batch).await.map_err(judge).into()
    }

    async fn sync(&self) -> io::Result<()> {
        let Some(output) = self.open.lock().clone().filter(|output| output.is_regular) else {
            return Ok(());
        };
        spawn_blocking(move || output.file.sync_data()).await?
    }
}

fn open(path: &Path) -> io::Result<Output> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::options().append(true).create(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 && last_byte(path).is_ok_and(|last| last != b'\n') {
        // A crash cut the last line short. It must not spoil the next one.
        file.write_all(b"\n")?;
    }
    Ok(Output { file, is_regular: metadata.is_file() })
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
