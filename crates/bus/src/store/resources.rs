//! Named tables of keys and values: rules, schedules, pipes and their checkpoints.
//!
//! All tables share one fjall keyspace, as `TABLE\0KEY`. So a new table costs no file, and a start
//! does not slow down with their number.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use parking_lot::{Mutex, RwLock};

use super::folder;
use crate::error::At;

const VERSION: &[u8] = b"1";
const MAX_KEY_BYTES: usize = 8 << 10;
const MEMTABLE_BYTES: u64 = 8 << 20;
const CACHE_BYTES: u64 = 16 << 20;
/// The least that fjall takes.
const JOURNAL_BYTES: u64 = 64 << 20;

/// Tables from text keys to bytes, sorted by key. It is cheap to clone. Its calls may block.
///
/// ```
/// use shiwake_bus::{Batch, Durability, Resources};
///
/// let resources = Resources::in_memory();
/// let mut batch = Batch::default();
/// batch.put("schedules", "eu/daily", "1").put("schedules", "us/daily", "2").delete("groups", "old");
/// resources.write(batch, Durability::Synced)?;
///
/// assert_eq!(resources.get("schedules", "us/daily")?, Some(b"2".into()));
/// let page = resources.scan("schedules", "eu/", None).take(100).collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(page, [("eu/daily".into(), b"1".into())]);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Resources(Arc<Tables>);

enum Tables {
    Disk { database: Database, keyspace: Keyspace, folder: Box<Path>, syncs: Syncs },
    Memory(RwLock<BTreeMap<String, Box<[u8]>>>),
}

#[derive(Default)]
struct Syncs {
    begun: AtomicU64,
    /// The number of the last that succeeded. It is held during a sync.
    ended: Mutex<u64>,
}

/// What a write must outlast once it has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// A power cut. Earlier writes become as safe.
    Synced,
    /// The end of the process. It takes microseconds.
    Written,
}

/// Changes to any tables, made all together or not at all. The last change to a key counts.
#[derive(Debug, Default)]
pub struct Batch(BTreeMap<String, Option<Vec<u8>>>);

impl Batch {
    /// Sets a key, of 8 KiB at most.
    pub fn put(&mut self, table: &str, key: &str, value: impl Into<Vec<u8>>) -> &mut Self {
        self.0.insert(full_key(table, key), Some(value.into()));
        self
    }

    /// Removes a key, if it is there.
    pub fn delete(&mut self, table: &str, key: &str) -> &mut Self {
        self.0.insert(full_key(table, key), None);
        self
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn full_key(table: &str, key: &str) -> String {
    [table, "\0", key].concat()
}

impl Resources {
    /// Tables that end with the process.
    pub fn in_memory() -> Self {
        Self(Arc::new(Tables::Memory(RwLock::default())))
    }

    /// The tables of a data folder, until the last clone is dropped.
    ///
    /// # Errors
    ///
    /// If they are in use, of another format, or cannot be read.
    pub fn on_disk(data: &Path) -> io::Result<Self> {
        folder::prepare(data)?;
        let folder = data.join("resources");
        folder::make_folder(&folder)?;
        folder::sync_folder(data)?;
        let open = || {
            let builder = Database::builder(&folder).worker_threads(1).cache_size(CACHE_BYTES);
            let database = builder.max_journaling_size(JOURNAL_BYTES).open()?;
            let options = || KeyspaceCreateOptions::default().max_memtable_size(MEMTABLE_BYTES);
            database.keyspace("tables", options).map(|keyspace| (database, keyspace))
        };
        let (database, keyspace) = in_folder(open(), &folder)?;
        let (folder, syncs) = (folder.into(), Syncs::default());
        let resources = Self(Arc::new(Tables::Disk { database, keyspace, folder, syncs }));
        match resources.get("", "version")? {
            None => resources.put("", "version", VERSION, Durability::Written)?,
            Some(version) if version == VERSION => {}
            Some(_) => {
                let cause = "its resources are in a format that this program does not read";
                return Err(io::Error::new(ErrorKind::Unsupported, cause)).at(data);
            }
        }
        Ok(resources)
    }

    /// The value of a key.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn get(&self, table: &str, key: &str) -> io::Result<Option<Vec<u8>>> {
        let key = full_key(table, key);
        match &*self.0 {
            _ if key.len() > MAX_KEY_BYTES => Ok(None),
            Tables::Disk { keyspace, folder, .. } => {
                Ok(in_folder(keyspace.get(key), folder)?.map(|value| value.to_vec()))
            }
            Tables::Memory(map) => Ok(map.read().get(&key).map(|value| value.to_vec())),
        }
    }

    /// A [`write`](Self::write) that sets one key.
    ///
    /// # Errors
    ///
    /// As for `write`.
    pub fn put(
        &self,
        table: &str,
        key: &str,
        value: impl Into<Vec<u8>>,
        durability: Durability,
    ) -> io::Result<()> {
        self.write(Batch([(full_key(table, key), Some(value.into()))].into()), durability)
    }

    /// A [`write`](Self::write) that removes one key.
    ///
    /// # Errors
    ///
    /// As for `write`.
    pub fn delete(&self, table: &str, key: &str, durability: Durability) -> io::Result<()> {
        self.write(Batch([(full_key(table, key), None)].into()), durability)
    }

    /// Makes a batch's changes.
    ///
    /// # Errors
    ///
    /// If a key is too long, or the disk fails. After the latter, every write fails until a restart.
    pub fn write(&self, Batch(changes): Batch, durability: Durability) -> io::Result<()> {
        if changes.keys().any(|key| key.len() > MAX_KEY_BYTES) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "a key is longer than 8 KiB"));
        }
        match &*self.0 {
            Tables::Disk { database, keyspace, folder, .. } => {
                let mut batch = database.batch().durability(Some(match durability {
                    Durability::Synced => PersistMode::SyncData,
                    Durability::Written => PersistMode::Buffer,
                }));
                for (key, value) in changes {
                    match value {
                        Some(value) => batch.insert(keyspace, key, value),
                        None => batch.remove(keyspace, key),
                    }
                }
                in_folder(batch.commit(), folder)
            }
            Tables::Memory(map) => {
                let mut map = map.write();
                for (key, value) in changes {
                    match value {
                        Some(value) => map.insert(key, value.into()),
                        None => map.remove(&key),
                    };
                }
                Ok(())
            }
        }
    }

    /// Makes all earlier writes outlast a power cut.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> io::Result<()> {
        let Tables::Disk { database, folder, syncs, .. } = &*self.0 else { return Ok(()) };
        // Callers queue here, and most find that a sync which began after their writes has ended.
        let needed = syncs.begun.load(SeqCst) + 1;
        let mut ended = syncs.ended.lock();
        if *ended < needed {
            let number = syncs.begun.fetch_add(1, SeqCst) + 1;
            in_folder(database.persist(PersistMode::SyncData), folder)?;
            *ended = number;
        }
        Ok(())
    }

    /// The keys that start with `prefix` and sort after `after`, in order, with their values. They
    /// are read as they are asked for. Writes may go on meanwhile, and may or may not be seen.
    pub fn scan(
        &self,
        table: &str,
        prefix: &str,
        after: Option<&str>,
    ) -> Box<dyn Iterator<Item = io::Result<(String, Vec<u8>)>> + '_> {
        let mut start = match after {
            Some(after) if after >= prefix => Excluded(full_key(table, after)),
            _ => Included(full_key(table, prefix)),
        };
        let (prefix, skipped) = (full_key(table, prefix), table.len() + 1);
        match &*self.0 {
            _ if matches!(&start, Included(key) | Excluded(key) if key.len() > MAX_KEY_BYTES) => {
                Box::new(std::iter::empty())
            }
            Tables::Disk { keyspace, folder, .. } => {
                // No UTF-8 text holds this byte.
                let end = [prefix.as_bytes(), &[0xff]].concat();
                let start = start.map(String::into_bytes);
                if matches!(&start, Excluded(after) if *after >= end) {
                    return Box::new(std::iter::empty());
                }
                Box::new(keyspace.range((start, Excluded(end))).map(move |pair| {
                    let (key, value) = in_folder(pair.into_inner(), folder)?;
                    Ok((String::from_utf8_lossy(&key[skipped..]).into(), value.to_vec()))
                }))
            }
            Tables::Memory(map) => Box::new(std::iter::from_fn(move || {
                let map = map.read();
                let rest: (Bound<&String>, _) = (start.as_ref(), Unbounded);
                let (key, value) = map.range::<String, _>(rest).next()?;
                start = Excluded(key.clone());
                key.starts_with(&prefix).then(|| Ok((key[skipped..].into(), value.to_vec())))
            })),
        }
    }
}

fn in_folder<T>(result: fjall::Result<T>, folder: &Path) -> io::Result<T> {
    result
        .map_err(|error| match error {
            fjall::Error::Io(error) => error,
            fjall::Error::Locked => {
                io::Error::new(ErrorKind::ResourceBusy, "it is in use by another process")
            }
            other => io::Error::other(other),
        })
        .at(folder)
}
