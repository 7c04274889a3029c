//! The files that events come from.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const STDIN: &str = "-";

/// A file, or standard input. It is opened when its turn comes, as there may be thousands.
pub(crate) struct Input {
    path: PathBuf,
    /// Known for regular files only.
    pub(crate) len: Option<u64>,
}

impl Input {
    /// Fails on a file that cannot be read, before any output is written.
    pub(crate) fn check_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        if paths.is_empty() {
            return Ok(vec![Self::check(STDIN.as_ref())?]);
        }
        let check = |path: &PathBuf| Self::check(path).with_context(|| path.display().to_string());
        paths.iter().map(check).collect()
    }

    fn check(path: &Path) -> io::Result<Self> {
        let mut input = Self { path: path.into(), len: None };
        if input.is_stdin() {
            return Ok(input);
        }
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        // A named pipe is left alone: opening it would block, and closing it would stop its writer.
        if metadata.is_file() {
            File::open(path)?;
            input.len = Some(metadata.len());
        }
        Ok(input)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(if self.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> Cow<'_, str> {
        if self.is_stdin() { "<stdin>".into() } else { self.path.to_string_lossy() }
    }

    pub(crate) fn is_keyboard(&self) -> bool {
        self.is_stdin() && io::stdin().is_terminal()
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new(STDIN)
    }
}
