//! What can go wrong with a router.

use std::io;
use std::path::{Path, PathBuf};

use shiwake_config::{Cause, Problems};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a router could not start, change or take events.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Rules or targets are wrong. Nothing has changed.
    #[error(transparent)]
    Rules(#[from] Problems),
    /// A bus does not exist, or cannot have that name.
    #[error(transparent)]
    Bus(Cause),
    /// The data folder cannot be used. What was accepted before stays. The kind is
    /// [`ResourceBusy`](io::ErrorKind::ResourceBusy) if another process has the folder.
    #[error(transparent)]
    Storage(#[from] io::Error),
    /// Stored data has reached its bound. Try again once some has been delivered or purged.
    #[error("stored data has reached its limit of {limit} bytes; the largest part is {largest}")]
    Full {
        /// The bound.
        limit: u64,
        /// Whose backlog takes the most room.
        largest: String,
    },
    /// The router has been closed.
    #[error("the router is closed")]
    Closed,
}

/// Puts a file's name in an error's message.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> io::Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> io::Result<T> {
        self.map_err(|cause| io::Error::new(cause.kind(), AtPath { path: path.into(), cause }))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
struct AtPath {
    path: PathBuf,
    cause: io::Error,
}
