//! Running buses.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use shiwake_config::Cause;
use shiwake_fanout::{Destination, Dispatched, Fanout, Route, Shipment};
use shiwake_runtime::RuleSet;
use tokio::runtime::Handle;

use crate::bus::{Bus, BusCounts};
use crate::slots::Slots;
use crate::store::Store;
use crate::{DeadLetters, Error, Filter, Result};

/// How long attempts in flight may go on once the router is closing.
const GRACE: Duration = Duration::from_secs(5);

/// The enabled rules of a bus, each with its targets.
pub type Rules = RuleSet<Arc<Route>>;

/// Buses, their rules and the deliveries in progress. It is cheap to clone.
///
/// Start one with [`on_disk`](Self::on_disk) or [`in_memory`](Self::in_memory), and end it with
/// [`close`](Self::close). One that is only dropped loses nothing, but may deliver some events again.
#[derive(Clone)]
pub struct Router(pub(crate) Arc<Inner>);

/// Whether events could be had again after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// They could not, so they are journalled.
    Once,
    /// They could, as from a file. Only deliveries that must wait are stored.
    Repeatable,
}

/// With the part of the journal that holds the shipment, if it was journalled.
pub(crate) type Submitted = (Dispatched, Option<Range<u64>>);

pub(crate) struct Identity {
    pub(crate) account: String,
    pub(crate) region: String,
    pub(crate) allow_aws_sources: bool,
}

pub(crate) struct Inner {
    pub(crate) identity: Identity,
    pub(crate) rules: shiwake_runtime::Builder,
    pub(crate) max_data: u64,
    pub(crate) buses: RwLock<BTreeMap<Arc<str>, Arc<Bus>>>,
    /// Keeps a rule's pattern and its route from coming from two changes.
    pub(crate) changing: Mutex<()>,
    pub(crate) slots: Slots,
    pub(crate) fanout: Fanout,
    pub(crate) store: Store,
    /// Read-locked during a submit, so that closing comes before or after all of it.
    pub(crate) is_closed: RwLock<bool>,
    pub(crate) checkpoint: tokio::sync::Mutex<()>,
    pub(crate) runtime: Handle,
}

impl Router {
    /// The destinations, with their counts and health.
    pub fn fanout(&self) -> &Fanout {
        &self.0.fanout
    }

    /// The local dead-letter store.
    pub fn dead_letters(&self) -> &DeadLetters {
        &self.0.store.dead_letters
    }

    /// The names of the buses.
    pub fn buses(&self) -> Vec<Arc<str>> {
        self.0.buses.read().keys().cloned().collect()
    }

    /// The enabled rules of a bus as they are now, for callers that match by themselves and then
    /// [`submit`](Self::submit).
    ///
    /// # Errors
    ///
    /// If there is no such bus.
    pub fn rules(&self, bus: &str) -> Result<Rules> {
        Ok(self.0.bus(bus)?.rules.snapshot())
    }

    /// What each bus has seen, by name.
    pub fn counts(&self) -> Vec<(Arc<str>, BusCounts)> {
        self.0.buses.read().values().map(|bus| (Arc::clone(&bus.name), bus.counts())).collect()
    }

    /// The account in envelopes and ARNs.
    pub fn account(&self) -> &str {
        &self.0.identity.account
    }

    /// The region in envelopes and ARNs.
    pub fn region(&self) -> &str {
        &self.0.identity.region
    }

    /// The dialect of patterns, and the limits on events.
    pub fn engine(&self) -> &shiwake_runtime::Builder {
        &self.0.rules
    }

    /// How the operator's HTTP, AWS and Kafka targets are made.
    pub fn remotes(&self) -> &shiwake_fanout::remote::Remotes {
        &self.0.slots.remotes
    }

    /// Makes all that has been delivered, dead-lettered or stored survive a power cut. A source
    /// calls this before it forgets its own copy.
    ///
    /// # Errors
    ///
    /// If a file cannot be synced.
    pub async fn sync(&self) -> io::Result<()> {
        // A sync that is under way has already marked its files as clean.
        let _only_one = self.0.checkpoint.lock().await;
        self.0.fanout.sync().await?;
        self.0.checkpoint().await
    }

    /// The bytes that count against [`max_data`](crate::Builder::max_data).
    pub fn stored_bytes(&self) -> u64 {
        self.0.store.bytes()
    }

    /// The size of each part of a destination's backlog.
    pub fn backlogs(&self) -> impl Iterator<Item = (Arc<Destination>, u64)> {
        let sizes = self.0.store.sizes().into_iter();
        sizes.filter_map(|(lane, bytes)| Some((self.0.fanout.owner(lane)?, bytes)))
    }

    /// Whether [`submit`](Self::submit) would take events now.
    ///
    /// # Errors
    ///
    /// If stored data has reached its bound, or the store has just failed.
    pub fn check_room(&self) -> Result<()> {
        self.0.check_room()
    }

    /// Starts the deliveries of events that the caller has matched. What is journalled here outlasts
    /// the process at once, and a power cut within a second.
    ///
    /// It does not look at the bound on stored data: call [`check_room`](Self::check_room) first.
    ///
    /// # Errors
    ///
    /// If the journal cannot be written, or the router is closed.
    pub fn submit(&self, shipment: Shipment, source: Source) -> Result<Dispatched> {
        Ok(self.0.dispatch(shipment, source)?.0)
    }

    /// Starts anew on the selected dead letters, and returns how many there are.
    ///
    /// # Errors
    ///
    /// If the store fails. No letter is lost then.
    pub async fn redrive(&self, filter: &Filter) -> Result<u64> {
        let _only_one = self.0.checkpoint.lock().await;
        let (router, filter) = (Arc::clone(&self.0), filter.clone());
        let redrive = tokio::task::spawn_blocking(move || {
            let count = router.store.dead_letters.redrive(&filter)?;
            router.take_redriven().map(|()| count)
        });
        Ok(redrive.await.map_err(io::Error::from)??)
    }

    /// Waits until every accepted event has been delivered or dead-lettered.
    pub async fn drain(&self) {
        self.0.fanout.idle().await;
    }

    /// Stops, and gives up the data folder. Attempts in flight get five seconds, and what is
    /// undelivered is kept for the next start.
    ///
    /// # Errors
    ///
    /// If that could not all be stored. What was journalled is still there.
    pub async fn close(&self) -> Result<()> {
        if std::mem::replace(&mut *self.0.is_closed.write(), true) {
            return Ok(());
        }
        let stopped = self.0.fanout.stop(GRACE).await;
        let _only_one = self.0.checkpoint.lock().await;
        let synced = self.0.checkpoint().await;
        self.0.store.close();
        Ok(stopped.and(synced)?)
    }
}

impl Inner {
    pub(crate) fn bus(&self, name: &str) -> Result<Arc<Bus>> {
        self.buses.read().get(name).cloned().ok_or_else(|| Error::Bus(self.unknown_bus(name)))
    }

    pub(crate) fn unknown_bus(&self, name: &str) -> Cause {
        let known = self.buses.read().keys().map(ToString::to_string).collect();
        Cause::UnknownBus { name: name.into(), known }
    }

    fn check_room(&self) -> Result<()> {
        self.fanout.check_storage()?;
        if self.store.bytes() < self.max_data {
            return Ok(());
        }
        Err(Error::Full { limit: self.max_data, largest: self.store.largest(&self.fanout) })
    }

    pub(crate) fn submit(&self, shipment: Shipment) -> Result<Submitted> {
        if !shipment.is_empty() {
            self.check_room()?;
        }
        self.dispatch(shipment, Source::Once)
    }

    fn dispatch(&self, shipment: Shipment, source: Source) -> Result<Submitted> {
        let is_closed = self.is_closed.read();
        if *is_closed {
            return Err(Error::Closed);
        }
        Ok(self.journal_and_dispatch(shipment, source)?)
    }

    /// For what was accepted before, which goes on while the router is full or closing.
    pub(crate) fn journal_and_dispatch(
        &self,
        shipment: Shipment,
        source: Source,
    ) -> io::Result<Submitted> {
        let is_journalled = source == Source::Once && !shipment.is_empty();
        let entry = if is_journalled { self.store.journal(&shipment)? } else { None };
        let (receipt, span) = entry.unzip();
        Ok((self.fanout.dispatch(shipment, receipt), span))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // Its tasks would keep the data folder locked for as long as they had retries to make.
        let fanout = self.fanout.clone();
        self.runtime.spawn(async move { fanout.stop(Duration::ZERO).await });
    }
}
