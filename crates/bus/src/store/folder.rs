//! The data folder: its format version, its locks and who may read it.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::error::At;

const FORMAT: &str = "shiwake data 1\n";

/// Makes the folder if need be, and checks its format.
pub(super) fn prepare(folder: &Path) -> io::Result<()> {
    if !has_format(folder)? {
        make_folder(folder)?;
        let path = folder.join("format");
        let mut file = private().write(true).create(true).open(&path).at(&path)?;
        file.write_all(FORMAT.as_bytes()).and_then(|()| file.sync_all()).at(&path)?;
        sync_folder(folder)?;
        sync_folder(&folder.join(".."))?;
    }
    Ok(())
}

/// Whether the folder holds data yet.
///
/// # Errors
///
/// If that is of another format.
pub(super) fn has_format(folder: &Path) -> io::Result<bool> {
    match absent_if_missing(fs::read(folder.join("format"))).at(folder)?.as_deref() {
        None | Some([]) => Ok(false),
        Some(found) if found == FORMAT.as_bytes() => Ok(true),
        Some(found) => {
            let found = String::from_utf8_lossy(&found[..found.len().min(40)]);
            let cause = format!(
                "its format is {:?}, and this program reads {:?}",
                found.trim(),
                FORMAT.trim()
            );
            Err(io::Error::new(ErrorKind::Unsupported, cause)).at(folder)
        }
    }
}

/// A locked file, until it is dropped or the process ends.
pub(super) struct Lock(File);

impl Lock {
    /// Waits for the lock on the file at `path`.
    pub(super) fn wait_for(path: &Path) -> io::Result<Self> {
        let file = lock_file(path)?;
        file.lock().at(path).map(|()| Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do: a child process that is starting shares the file, and so the lock.
        drop(self.0.unlock());
    }
}

/// Takes the folder for this process.
pub(super) fn lock(folder: &Path) -> io::Result<Lock> {
    let file = lock_file(&folder.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Lock(file)),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => Err(io::Error::new(
            ErrorKind::ResourceBusy,
            "the data folder is in use by another process",
        )),
    }
    .at(folder)
}

fn lock_file(path: &Path) -> io::Result<File> {
    private().write(true).create(true).open(path).at(path)
}

/// Events may be confidential, so only the owner can read what is made.
pub(super) fn private() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(super) fn make_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at(path)
}

/// Makes the names in a folder outlast a power cut. Only Unix has a call for that.
pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { sync_if_there(File::open(path), File::sync_all).at(path) } else { Ok(()) }
}

pub(super) fn sync_file(path: &Path) -> io::Result<()> {
    sync_if_there(File::options().append(true).open(path), File::sync_data).at(path)
}

fn sync_if_there(opened: io::Result<File>, sync: fn(&File) -> io::Result<()>) -> io::Result<()> {
    absent_if_missing(opened)?.as_ref().map_or(Ok(()), sync)
}

/// Refuses a number in the name of the file at `path` that is larger than a router could have reached.
pub(super) fn check_name(number: u64, most: u64, path: &Path) -> io::Result<()> {
    let absurd = || io::Error::new(ErrorKind::InvalidData, "a number in its name is out of range");
    if number <= most { Ok(()) } else { Err(absurd()).at(path) }
}

pub(super) fn absent_if_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_though_its_file_is_shared() {
        let folder = tempfile::tempdir().unwrap();
        let first = lock(folder.path()).unwrap();
        let _as_in_a_child = first.0.try_clone().unwrap();
        assert!(lock(folder.path()).is_err());
        drop(first);
        assert!(lock(folder.path()).is_ok());
    }
}
