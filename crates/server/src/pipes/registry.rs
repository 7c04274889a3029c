//! Every pipe, and keeping each in the state that it should be in.
//!
//! A change is stored and noted at once. A task then settles it: it stops the old run, which may
//! take as long as a batch does, and starts the new one. Those of one pipe take turns.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use shiwake_bus::{Batch, Durability};
use shiwake_pipes::{Pipe, Redrive, Running, forget_checkpoints};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::convert;
use super::definition::{DELETED, RUNNING, STOPPED, Stored};
use super::metrics::Scrape;
use crate::wire::{ApiError, Result};
use crate::{Error, Server};

const TABLE: &str = "pipes";
/// How long a pipe counts as starting while its source does not answer.
const LONGEST_START: Duration = Duration::from_secs(4);
/// How long batches in flight may go on once the server is closing.
const GRACE: Duration = Duration::from_secs(5);

pub(super) type Entries = BTreeMap<String, Entry>;

#[derive(Default)]
pub(crate) struct Pipes {
    pub(super) entries: Arc<Mutex<Entries>>,
    /// Until the rules are in place, a bus would drop what a pipe gave it.
    may_run: CancellationToken,
}

pub(super) struct Entry {
    pub(super) stored: Stored,
    pub(super) is_from_file: bool,
    /// Or why a stored pipe cannot run, as after a start with other flags.
    pub(super) compiled: Result<Compiled>,
    /// `CREATING` and the like, until the last change is settled.
    transition: Option<&'static str>,
    changes: u64,
    run: Arc<tokio::sync::Mutex<Option<Running>>>,
}

pub(super) struct Compiled {
    pub(super) settings: shiwake_config::Pipe,
    pub(super) pipe: Pipe,
    _redrive: Redrive,
}

impl Compiled {
    pub(super) fn new(settings: shiwake_config::Pipe, pipe: Pipe) -> Self {
        Self { settings, _redrive: pipe.accept_redrives(), pipe }
    }
}

/// Checks a pipe of the API. It changes nothing.
pub(super) fn check(
    server: &Server,
    name: &str,
    stored: &Stored,
) -> Result<(shiwake_config::Pipe, Pipe)> {
    let settings = convert::settings(server, name, &stored.definition)?;
    convert::compile(server, &settings).map(|pipe| (settings, pipe))
}

fn compile(server: &Server, name: &str, stored: &Stored) -> Result<Compiled> {
    let checked = check(server, name, stored);
    let checked = checked.inspect_err(|error| tracing::warn!(pipe = name, %error, "it cannot run"));
    checked.map(|(settings, pipe)| Compiled::new(settings, pipe))
}

impl Entry {
    pub(super) fn new(stored: Stored, is_from_file: bool, compiled: Result<Compiled>) -> Self {
        Self { stored, is_from_file, compiled, transition: None, changes: 0, run: Arc::default() }
    }

    pub(super) fn desired(&self) -> &str {
        self.stored.definition.desired()
    }

    pub(super) fn state(&self) -> &'static str {
        match (self.transition, &self.compiled) {
            (Some(transition), _) => transition,
            _ if self.desired() != RUNNING => STOPPED,
            (None, Ok(_)) => RUNNING,
            (None, Err(_)) => "START_FAILED",
        }
    }

    pub(super) fn reason(&self) -> Option<String> {
        match &self.compiled {
            Ok(compiled) => compiled.pipe.meter().trouble(),
            Err(error) => Some(error.message.clone()),
        }
    }

    /// Starts to settle the change that has just been made.
    pub(super) fn settle(
        &mut self,
        server: &Server,
        name: &str,
        transition: &'static str,
    ) -> JoinHandle<()> {
        (self.transition, self.changes) = (Some(transition), self.changes + 1);
        let (server, name, run, change) =
            (server.clone(), name.to_owned(), self.run.clone(), self.changes);
        tokio::spawn(async move {
            let settled = async {
                server.pipes.may_run.cancelled().await;
                settle(&server, &name, &mut *run.lock().await, change).await
            };
            if let Some(Err(error)) = server.stopping.run_until_cancelled(settled).await {
                tracing::error!(pipe = name, %error, "it cannot be deleted");
            }
        })
    }
}

async fn settle(server: &Server, name: &str, run: &mut Option<Running>, change: u64) -> Result<()> {
    let with_entry = |act: &mut dyn FnMut(&mut Entry)| {
        // If another change has come since, its task does the rest.
        let mut entries = server.pipes.entries.lock();
        entries.get_mut(name).filter(|entry| entry.changes == change).map(act).is_some()
    };
    if !with_entry(&mut |_| ()) {
        return Ok(());
    }
    if let Some(old) = run {
        old.stop().await;
    }
    *run = None;
    let mut is_deleted = false;
    with_entry(&mut |entry| {
        is_deleted = entry.desired() == DELETED;
        let wanted = entry.compiled.as_ref().ok().filter(|_| entry.desired() == RUNNING);
        *run = wanted.map(|compiled| compiled.pipe.start(&server.resources));
    });
    if is_deleted {
        let name = name.to_owned();
        return server.blocking(move |server| Ok(remove(server, &name, change)?)).await;
    }
    if let Some(new) = run {
        drop(timeout(LONGEST_START, new.started()).await);
    }
    with_entry(&mut |entry| entry.transition = None);
    Ok(())
}

/// A pipe that has only left the files keeps its checkpoints, in case it comes back.
fn remove(server: &Server, name: &str, change: u64) -> io::Result<()> {
    let mut entries = server.pipes.entries.lock();
    let Some(entry) = entries.get(name).filter(|entry| entry.changes == change) else {
        return Ok(());
    };
    if !entry.is_from_file {
        let mut batch = Batch::default();
        forget_checkpoints(&server.resources, name, batch.delete(TABLE, name))?;
        server.resources.write(batch, Durability::Synced)?;
    }
    entries.remove(name);
    Ok(())
}

pub(super) fn store(server: &Server, name: &str, stored: &Stored) -> Result<()> {
    let json = serde_json::to_vec(stored).map_err(ApiError::internal)?;
    Ok(server.resources.put(TABLE, name, json, Durability::Synced)?)
}

/// Reads the stored pipes. They wait for [`start`].
pub(crate) fn load(server: &Server) -> Result<(), Error> {
    let mut entries = server.pipes.entries.lock();
    for pair in server.resources.scan(TABLE, "", None) {
        let (name, json) = pair?;
        let stored = serde_json::from_slice(&json).ok();
        let stored = stored
            .filter(|stored: &Stored| stored.version == Stored::VERSION)
            .ok_or_else(|| {
                io::Error::other(format!(
                    "pipe {name} is in a format that this program does not read"
                ))
            })?;
        let compiled = compile(server, &name, &stored);
        let mut entry = Entry::new(stored, false, compiled);
        match entry.desired() {
            RUNNING => drop(entry.settle(server, &name, "STARTING")),
            DELETED => drop(entry.settle(server, &name, "DELETING")),
            _ => {}
        }
        entries.insert(name, entry);
    }
    Ok(())
}

pub(crate) fn start(server: &Server) {
    let scrape = Scrape {
        entries: Arc::downgrade(&server.pipes.entries),
        clock: server.settings.clock.clone(),
    };
    server.metrics.registry.write().register_collector(Box::new(scrape));
    server.pipes.may_run.cancel();

    let (server, mut changed) = (server.clone(), server.targets.changed.subscribe());
    tokio::spawn(server.stopping.clone().run_until_cancelled_owned(async move {
        while changed.changed().await.is_ok() {
            drop(server.blocking(follow_api_destinations).await);
        }
    }));
}

/// Restarts each pipe whose API destination or connection has changed.
fn follow_api_destinations(server: &Server) -> Result<()> {
    for (name, entry) in &mut *server.pipes.entries.lock() {
        if entry.is_from_file || entry.desired() == DELETED {
            continue;
        }
        let settings = convert::settings(server, name, &entry.stored.definition).ok();
        if settings.as_ref() != entry.compiled.as_ref().ok().map(|compiled| &compiled.settings) {
            entry.compiled = compile(server, name, &entry.stored);
            entry.settle(server, name, "UPDATING");
        }
    }
    Ok(())
}

/// Stops every pipe. Call it once the server is stopping.
pub(crate) async fn close(server: &Server) {
    let entries = std::mem::take(&mut *server.pipes.entries.lock());
    let stop = |entry: &Entry| {
        let run = Arc::clone(&entry.run);
        async move {
            if let Some(run) = run.lock().await.take() {
                drop(timeout(GRACE, run.stop()).await);
            }
        }
    };
    JoinSet::from_iter(entries.values().map(stop)).join_all().await;
    // Redriven letters that are in flight still need their routes.
    *server.pipes.entries.lock() = entries;
}
