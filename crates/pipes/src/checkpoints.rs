//! How far a pipe has come in each of its lanes.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shiwake_bus::{Batch, Durability, Resources};
use shiwake_fanout::{ErrorCode, Failure};
use tokio::task::spawn_blocking;
use xxhash_rust::xxh3::xxh3_64;

const TABLE: &str = "pipe-checkpoints";
const VERSION: u32 = 1;

/// Keys are `PIPE/SOURCE/LANE`, so a pipe that is pointed at another source starts afresh.
#[derive(Clone)]
pub(crate) struct Checkpoints {
    resources: Resources,
    prefix: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    at: T,
}

impl Checkpoints {
    pub(crate) fn new(resources: &Resources, pipe: &str, from: &str) -> Self {
        let prefix = format!("{pipe}/{:016x}/", xxh3_64(from.as_bytes()));
        Self { resources: resources.clone(), prefix }
    }

    /// Each lane that has a checkpoint, by name.
    pub(crate) async fn load<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>, Failure> {
        let Self { resources, prefix } = self.clone();
        let scan = move || resources.scan(TABLE, &prefix, None).collect::<io::Result<Vec<_>>>();
        let parse = |(key, value): (String, Vec<u8>)| match serde_json::from_slice(&value) {
            Ok(Stored { version: VERSION, at }) => Ok((key[self.prefix.len()..].into(), at)),
            _ => Err(own_fault("a checkpoint is in a format that this program does not read")),
        };
        blocking(scan).await?.into_iter().map(parse).collect()
    }

    /// Sets and removes checkpoints, all at once. One that a power cut takes only repeats records,
    /// so most need no sync.
    pub(crate) async fn save<T: Serialize>(
        &self,
        changes: &[(&str, Option<T>)],
        durability: Durability,
    ) -> Result<(), Failure> {
        let mut batch = Batch::default();
        for (lane, at) in changes {
            let key = [&*self.prefix, lane].concat();
            match at {
                Some(at) => {
                    let stored = serde_json::to_vec(&Stored { version: VERSION, at });
                    batch.put(TABLE, &key, stored.map_err(own_fault)?)
                }
                None => batch.delete(TABLE, &key),
            };
        }
        let resources = self.resources.clone();
        blocking(move || resources.write(batch, durability)).await
    }
}

/// Adds the removal of a pipe's checkpoints to `batch`. The pipe must have stopped.
///
/// # Errors
///
/// If the store cannot be read.
pub fn forget_checkpoints(resources: &Resources, pipe: &str, batch: &mut Batch) -> io::Result<()> {
    for checkpoint in resources.scan(TABLE, &format!("{pipe}/"), None) {
        batch.delete(TABLE, &checkpoint?.0);
    }
    Ok(())
}

/// A failure on our side. It uses up no retry.
pub(crate) fn own_fault(cause: impl std::fmt::Display) -> Failure {
    Failure::transient(ErrorCode::InternalError, cause)
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    spawn_blocking(work).await.map_err(own_fault)?.map_err(own_fault)
}
