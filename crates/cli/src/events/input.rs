//! The files that events come from.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use shiwake_config::expand;

const STDIN: &str = "-";

/// A file, or standard input. It is opened when its turn comes, as there may be thousands.
pub(crate) struct Input {
    path: PathBuf,
    /// Known for regular files only.
    pub(crate) len: Option<u64>,
}

impl Input {
    /// The files that `paths` name, with folders and globs expanded. Each must be readable.
    pub(super) fn find_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let stdin = [PathBuf::from(STDIN)];
        let output = Handle::stdout().ok();
        let mut inputs = Vec::new();
        for given in if paths.is_empty() { &stdin } else { paths } {
            if given == STDIN {
                inputs.push(Self { path: given.clone(), len: None });
                continue;
            }
            for path in expand(given).with_context(|| given.display().to_string())? {
                let file = open_if_regular(&path).with_context(|| path.display().to_string())?;
                // Reading the output would never end.
                if file.is_some() && file == output {
                    ensure!(path != *given, "{}: this input is also the output", path.display());
                    continue;
                }
                let len = file.and_then(|file| Some(file.as_file().metadata().ok()?.len()));
                inputs.push(Self { path, len });
            }
        }
        Ok(inputs)
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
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

    pub(crate) fn is_stdin(&self) -> bool {
        self.path == Path::new(STDIN)
    }
}

/// A named pipe is left alone: opening it would block, and closing it would stop its writer.
fn open_if_regular(path: &Path) -> io::Result<Option<Handle>> {
    fs::metadata(path)?.is_file().then(|| Handle::from_path(path)).transpose()
}
