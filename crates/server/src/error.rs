//! Why a server could not start, reload or stop.

use std::io;
use std::net::SocketAddr;

use shiwake_config::Problems;

/// Why a server could not start, reload or stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The files are wrong, or clash with what the API has made. Nothing has changed.
    #[error(transparent)]
    Files(#[from] Problems),
    /// The data folder cannot be used.
    #[error(transparent)]
    Storage(#[from] io::Error),
    /// The router failed in another way.
    #[error(transparent)]
    Router(shiwake_bus::Error),
    /// The address cannot be listened on.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A setting is unsafe or wrong.
    #[error("{0}")]
    Setting(String),
}

impl From<shiwake_bus::Error> for Error {
    fn from(error: shiwake_bus::Error) -> Self {
        match error {
            shiwake_bus::Error::Rules(problems) => Self::Files(problems),
            shiwake_bus::Error::Storage(error) => Self::Storage(error),
            other => Self::Router(other),
        }
    }
}
