//! All destinations, and what they share.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use xxhash_rust::xxh3::Xxh3Default;

use crate::routes::Routes;
use crate::{Backlog, Clock, DeadLetter, DeadLetterStore, Destination, Event, Lane, Receipt};
use crate::{Directory, Endpoint, Observer, Route, Shipment, SlotName, from_fn};

/// Publishers pause when a destination's queue holds this much, and it overflows at twice this.
const QUEUE_BYTES: usize = 4 << 20;
/// With many destinations, each gets a share of this instead, down to the least.
const ALL_QUEUES_BYTES: usize = 64 << 20;
const LEAST_QUEUE_BYTES: usize = 1 << 20;
/// How long a queued delivery may keep the journal from being trimmed.
const LONGEST_IN_MEMORY: Duration = Duration::from_secs(5);
/// How long intake stays closed after the store has failed.
const FAULT_LASTS: Duration = Duration::from_secs(2);

/// Delivers shipments. It is cheap to clone. See the [crate](crate) for an example.
#[derive(Clone)]
pub struct Fanout(Arc<Shared>);

/// Settings for a [`Fanout`].
pub struct Builder {
    backlog: Arc<dyn Backlog>,
    dead_letters: Arc<dyn DeadLetterStore>,
    clock: Clock,
    give_up_after: Option<Duration>,
    observer: Option<Arc<dyn Observer>>,
}

pub(crate) struct Shared {
    pub(crate) backlog: Arc<dyn Backlog>,
    dead_letters: Arc<dyn DeadLetterStore>,
    pub(crate) clock: Clock,
    pub(crate) started: Timestamp,
    pub(crate) give_up_after: Option<Duration>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) routes: RwLock<Routes>,
    destinations: Mutex<Destinations>,
    queue_bytes: AtomicUsize,
    buried: AtomicU64,
    fault: Mutex<Option<(io::Error, Instant)>>,
    /// No attempt begins any more.
    pub(crate) stopping: CancellationToken,
    /// Attempts in flight are abandoned.
    pub(crate) halted: CancellationToken,
    pub(crate) tasks: TaskTracker,
    /// Those of `tasks` that are not waiting for the clock.
    pub(crate) awake: TaskTracker,
    /// The clock's owner waits for each attempt, so none is held back in real time.
    pub(crate) is_stepped: AtomicBool,
    runtime: Handle,
}

#[derive(Default)]
struct Destinations {
    by_hash: HashMap<u128, Arc<Destination>>,
    made: u32,
}

impl Builder {
    /// Sets the clock for ages and retries. Rate limits and targets' timeouts run in real time.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// For a run that should end: once a destination has failed for this long with no success, its
    /// deliveries become dead letters. Slots with a retry policy of their own keep to that.
    pub fn give_up_after(self, patience: Option<Duration>) -> Self {
        Self { give_up_after: patience, ..self }
    }

    /// Sets who is told of matches and deliveries.
    pub fn observer(self, observer: Option<Arc<dyn Observer>>) -> Self {
        Self { observer, ..self }
    }

    /// Makes a fan-out whose tasks run on `runtime`, which needs its time driver.
    pub fn build(self, runtime: Handle) -> Fanout {
        let (tasks, awake) = (TaskTracker::new(), TaskTracker::new());
        // A closed tracker still takes tasks, and can be waited on until it is empty.
        tasks.close();
        awake.close();
        Fanout(Arc::new(Shared {
            backlog: self.backlog,
            dead_letters: self.dead_letters,
            started: self.clock.now(),
            clock: self.clock,
            give_up_after: self.give_up_after,
            observer: self.observer,
            routes: RwLock::default(),
            destinations: Mutex::default(),
            queue_bytes: AtomicUsize::new(QUEUE_BYTES),
            buried: AtomicU64::new(0),
            fault: Mutex::default(),
            stopping: CancellationToken::new(),
            halted: CancellationToken::new(),
            tasks,
            awake,
            is_stepped: AtomicBool::new(false),
            runtime,
        }))
    }
}

impl Fanout {
    /// Starts from the two stores that every fan-out needs.
    pub fn builder(backlog: Arc<dyn Backlog>, dead_letters: Arc<dyn DeadLetterStore>) -> Builder {
        Builder {
            backlog,
            dead_letters,
            clock: Clock::default(),
            give_up_after: None,
            observer: None,
        }
    }

    /// The clock that events' arrival should be read from.
    pub fn clock(&self) -> &Clock {
        &self.0.clock
    }

    /// Who is told of matches and deliveries.
    pub fn observer(&self) -> Option<&dyn Observer> {
        self.0.observer.as_deref()
    }

    /// The destination that `key` stands for. If it is new, `make` is called.
    ///
    /// # Errors
    ///
    /// Those of `make`.
    pub fn destination<E>(
        &self,
        key: impl Hash,
        make: impl FnOnce() -> Result<Endpoint, E>,
    ) -> Result<Arc<Destination>, E> {
        let mut hasher = Xxh3Default::new();
        key.hash(&mut hasher);
        self.destination_by_hash(hasher.digest128(), |known| !known.label().is_empty(), make)
    }

    fn destination_by_hash<E>(
        &self,
        hash: u128,
        will_do: fn(&Destination) -> bool,
        make: impl FnOnce() -> Result<Endpoint, E>,
    ) -> Result<Arc<Destination>, E> {
        let mut all = self.0.destinations.lock();
        if let Some(known) = all.by_hash.get(&hash).filter(|known| will_do(known)) {
            return Ok(Arc::clone(known));
        }
        // A stand-in has no target. It gives up its key, and keeps its lanes until it has read them.
        let lanes = if all.by_hash.contains_key(&hash) { fastrand::u128(..) } else { hash };
        let destination = Arc::new(Destination::new(all.made, lanes, make()?));
        all.made += 1;
        if let Some(stand_in) = all.by_hash.insert(hash, Arc::clone(&destination)) {
            all.by_hash.insert(lanes, stand_in);
        }
        let share = ALL_QUEUES_BYTES / all.by_hash.len();
        self.0.queue_bytes.store(share.clamp(LEAST_QUEUE_BYTES, QUEUE_BYTES), Relaxed);
        Ok(destination)
    }

    /// Every destination, in the order they were made. One with an empty label has no target, and
    /// only passes on what an earlier run left.
    pub fn destinations(&self) -> Vec<Arc<Destination>> {
        let mut all: Vec<_> = self.0.destinations.lock().by_hash.values().cloned().collect();
        all.sort_unstable_by_key(|destination| destination.number);
        all
    }

    /// The destination whose backlog `lane` is part of.
    pub fn owner(&self, lane: Lane) -> Option<Arc<Destination>> {
        let all = self.0.destinations.lock();
        // Only one that was made after a stand-in for it has other lanes than its key's.
        let mut candidates =
            all.by_hash.get(&lane.destination).into_iter().chain(all.by_hash.values());
        candidates.find(|each| each.lane(lane.level) == lane).cloned()
    }

    /// Makes `route` the one that its rule's pending deliveries follow.
    pub fn put_route(&self, route: Arc<Route>) {
        self.0.routes.write().insert(route);
    }

    /// Forgets a rule. Its deliveries in the backlog become dead letters as their turn comes.
    pub fn remove_route(&self, bus: &str, rule: &str) -> Option<Arc<Route>> {
        self.0.routes.write().remove(bus, rule)
    }

    /// Has `directory` asked about each pending delivery whose rule has no route here.
    pub fn set_directory(&self, directory: Arc<dyn Directory>) {
        self.0.routes.write().directory = Some(directory);
    }

    /// The current route of a rule.
    pub fn route(&self, bus: &str, rule: &str) -> Option<Arc<Route>> {
        self.0.routes.read().find(bus, rule).cloned()
    }

    /// Adds one delivery to `shipment`, if the slot exists.
    pub fn address(&self, shipment: &mut Shipment, event: Event<'_>, slot: SlotName<'_>) -> bool {
        let routes = self.0.routes.read();
        let found = routes.find_slot(slot);
        found.map(|(route, slot)| shipment.push_for_slot(event, &route, slot)).is_some()
    }

    /// Starts on what the backlog holds from earlier runs. Call it once all routes are in place.
    pub fn resume(&self) {
        for lane in self.0.backlog.lanes() {
            // A lane that no destination owns is only read: each delivery goes where its slot points.
            let stand_in = || Ok::<_, !>(Endpoint::new("", from_fn(|_| Ok(()))));
            let Ok(destination) = self.destination_by_hash(lane.destination, |_| true, stand_in);
            destination.note_stocked(lane.level.min(Lane::LEVELS - 1), &self.0);
        }
    }

    /// Queues a shipment's deliveries. It never waits for a target: what does not fit in memory is
    /// written to the backlog. `receipt` is settled once none of them depends on the caller's copy.
    pub fn dispatch(&self, shipment: Shipment, receipt: Option<Receipt>) -> Dispatched {
        let mut dispatched = Dispatched { behind: Vec::new(), bytes: self.0.queue_bytes() };
        if shipment.is_empty() {
            receipt.inspect(Receipt::settle);
            return dispatched;
        }
        let now = Instant::now();
        for (destination, parcel) in shipment.into_cargo(receipt).parcels() {
            destination.accept(parcel, now, &self.0);
            if destination.is_worth_waiting_for(dispatched.bytes) {
                dispatched.behind.push(Arc::clone(destination));
            }
        }
        dispatched
    }

    /// Whether more may be dispatched.
    ///
    /// # Errors
    ///
    /// A store has just failed, so deliveries that must wait are piling up in memory.
    pub fn check_storage(&self) -> io::Result<()> {
        match &*self.0.fault.lock() {
            Some((error, at)) if at.elapsed() < FAULT_LASTS => Err(copy(error)),
            _ => Ok(()),
        }
    }

    /// Makes [`check_storage`](Self::check_storage) report a failure that the caller has met.
    pub fn note_storage_fault(&self, error: &io::Error) {
        self.0.note_fault(error);
    }

    /// Adds letters to the local store.
    ///
    /// # Errors
    ///
    /// Those of the store.
    pub fn bury(&self, letters: &[DeadLetter<'_>]) -> io::Result<()> {
        self.0.bury(letters)
    }

    /// How many letters have gone to the local store since the start.
    pub fn buried(&self) -> u64 {
        self.0.buried.load(Relaxed)
    }

    /// Moves deliveries that have long been queued to the backlog. Call it every second or so. It
    /// may block.
    pub fn spill_stale(&self) {
        for destination in self.destinations() {
            destination.spill_older_than(LONGEST_IN_MEMORY, &self.0);
        }
    }

    /// Forgets destinations that no slot uses and that have nothing left to do.
    pub fn prune(&self) {
        let is_needed = |destination: &Arc<Destination>| {
            Arc::strong_count(destination) > 1 || destination.needs_sync.load(Relaxed)
        };
        self.0.destinations.lock().by_hash.retain(|_, destination| is_needed(destination));
    }

    /// Makes all that has been delivered survive a power cut.
    ///
    /// # Errors
    ///
    /// The first of a target's [`sync`](crate::Target::sync).
    pub async fn sync(&self) -> io::Result<()> {
        for destination in self.destinations() {
            if destination.needs_sync.swap(false, Relaxed) {
                let failed = |_: &io::Error| destination.needs_sync.store(true, Relaxed);
                destination.target.sync().await.inspect_err(failed)?;
            }
        }
        Ok(())
    }

    /// Waits until nothing is queued, in flight or in the backlog.
    pub async fn idle(&self) {
        self.0.tasks.wait().await;
    }

    /// Waits until nothing more can happen at the clock's present time, and returns when the next
    /// retry is due. With that, the owner of a manual clock can move it from one retry to the next.
    /// From the first call on, a destination that is down gets every attempt, not only probes.
    pub async fn settle(&self) -> Option<Timestamp> {
        self.0.is_stepped.store(true, Relaxed);
        loop {
            self.0.awake.wait().await;
            if self.0.tasks.is_empty() {
                return None;
            }
            let now = self.0.clock.now();
            let destinations = self.destinations();
            let next = destinations.iter().filter_map(|each| each.next_retry(now, &self.0)).min();
            if next.is_none_or(|next| next > now) && self.0.awake.is_empty() {
                return next.filter(|&next| next < Timestamp::MAX);
            }
        }
    }

    /// Stops for good. Attempts in flight get `grace` to end, and all else goes to the backlog.
    ///
    /// # Errors
    ///
    /// The backlog could not take everything. Receipts for the rest stay unsettled.
    pub async fn stop(&self, grace: Duration) -> io::Result<()> {
        self.0.stopping.cancel();
        drop(tokio::time::timeout(grace, self.idle()).await);
        self.0.halted.cancel();
        self.idle().await;
        let spills = self.destinations().into_iter().map(|each| each.spill_all(&self.0));
        spills.fold(Ok(()), Result::and)
    }
}

/// The destinations that a shipment found short of room.
#[must_use = "without a pause, a burst overflows to the backlog"]
pub struct Dispatched {
    behind: Vec<Arc<Destination>>,
    bytes: usize,
}

impl Dispatched {
    /// Whether [`pause`](Self::pause) would return at once.
    pub fn has_room(&self) -> bool {
        self.behind.is_empty()
    }

    /// Lets fast destinations catch up, which is cheaper than the backlog. It waits 100 ms at most
    /// for each. One that keeps publishers waiting overflows, and is not waited for until it has
    /// caught up.
    pub async fn pause(self, fanout: &Fanout) {
        for destination in self.behind {
            let drained = destination.drained.notified();
            if !destination.is_worth_waiting_for(self.bytes / 2) {
                continue;
            }
            let start = Instant::now();
            let timed_out =
                tokio::time::timeout(destination.patience.left(), drained).await.is_err();
            // The only destination holds up no other.
            if fanout.0.destinations.lock().by_hash.len() > 1 {
                destination.patience.spend(start.elapsed());
            }
            if timed_out {
                destination.spill_older_than(Duration::ZERO, &fanout.0);
            }
        }
    }
}

impl Shared {
    pub(crate) fn queue_bytes(&self) -> usize {
        self.queue_bytes.load(Relaxed)
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(task, &self.runtime);
    }

    pub(crate) fn bury(&self, letters: &[DeadLetter<'_>]) -> io::Result<()> {
        if !letters.is_empty() {
            self.watch_for_fault(self.dead_letters.put(letters))?;
            self.buried.fetch_add(letters.len() as u64, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn watch_for_fault<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.note_fault(error))
    }

    fn note_fault(&self, error: &io::Error) {
        *self.fault.lock() = Some((copy(error), Instant::now()));
    }
}

fn copy(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}
