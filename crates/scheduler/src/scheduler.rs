//! Adding, changing and removing schedules.

use std::io;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use shiwake_bus::{Resources, Router};
use shiwake_config::DEFAULT_BUS;
use shiwake_fanout::{Directory, Route, SlotName};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::call::Outlet;
use crate::expression::second_of;
use crate::store::{BATCH, Changes, Store, Stored};
use crate::table::{Entry, Table};
use crate::timer::Turn;
use crate::timetable::{Progress, Timetable};
use crate::{Definition, Fault, When};

/// What dead letters and metrics give as the bus of a schedule's deliveries. No bus can have this name.
const SCHEDULER_BUS: &str = "aws.scheduler";

type Reader = Box<dyn Fn(&[u8]) -> Result<Definition, Fault> + Send + Sync>;

/// Schedules, and the timer that fires them through a router. It is cheap to clone.
///
/// Schedules are named `GROUP/NAME`. A change outlasts the process once its call has returned, and a
/// power cut after [`Resources::sync`]. Calls that are not `async` may block.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) router: Router,
    pub(crate) store: Store,
    read: Reader,
    bus: Arc<str>,
    /// Held while the store is written, so that the two agree. The fan-out asks for it while it holds
    /// its routes, so those are never asked for under it.
    pub(crate) table: Mutex<Table>,
    pub(crate) turn: Arc<tokio::sync::Mutex<Turn>>,
    /// The next call has come nearer.
    pub(crate) changed: Notify,
    pub(crate) stopping: CancellationToken,
}

impl Scheduler {
    /// A scheduler that stores only how far each schedule has got, so [`put`](Self::put) them again
    /// after each start. Do that before [`Router::start`], which needs their targets.
    pub fn new(router: Router, resources: Resources) -> Self {
        Self::with_reader(
            router,
            resources,
            Box::new(|_| Err(Fault::of("document", "unknown form"))),
        )
    }

    /// A scheduler that also keeps a document for each schedule, and loads those that it has kept.
    /// `read` turns one back into its schedule. One that it refuses is logged, and does not fire.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub fn load(
        router: Router,
        resources: Resources,
        read: impl Fn(&[u8]) -> Result<Definition, Fault> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let scheduler = Self::with_reader(router, resources, Box::new(read));
        let inner = &scheduler.0;
        for stored in inner.store.all() {
            let ((name, document), progress) = stored?;
            match (inner.read)(&document) {
                Ok(definition) => {
                    let table = &mut inner.table.lock();
                    let entry = inner.entry(table, &name, definition, progress);
                    inner.install(table, entry, progress, Changes::default())?;
                }
                Err(cause) => tracing::error!(name, %cause, "a stored schedule cannot run"),
            }
        }
        Ok(scheduler)
    }

    fn with_reader(router: Router, resources: Resources, read: Reader) -> Self {
        let inner = Arc::new(Inner {
            router,
            store: Store(resources),
            read,
            bus: SCHEDULER_BUS.into(),
            table: Mutex::default(),
            turn: Arc::default(),
            changed: Notify::new(),
            stopping: CancellationToken::new(),
        });
        inner.router.fanout().set_directory(Arc::new(Routes(Arc::downgrade(&inner))));
        Self(inner)
    }

    /// Adds or replaces a schedule. If its expression, zone, dates and state stay the same, it goes on
    /// where it was. Otherwise it starts anew: a rate, and an `at` in the past, then fire at once.
    /// Pending deliveries follow it to its new target.
    ///
    /// # Errors
    ///
    /// If the store fails. Nothing changes then.
    pub fn put(
        &self,
        name: &str,
        definition: Definition,
        document: Option<Vec<u8>>,
    ) -> io::Result<()> {
        let (table, mut changes) = (&mut self.0.table.lock(), Changes::default());
        let earlier = match document {
            Some(document) => {
                changes.set_document(name, document);
                table.get(name).map(|entry| entry.timetable.progress)
            }
            None => self.0.progress(table, name)?,
        };
        let entry = self.0.entry(table, name, definition, earlier);
        self.0.install(table, entry, earlier, changes)
    }

    /// Starts, changes or ends the schedule of a rule on the default bus. Call it after each change
    /// of the rule: it starts only once the rule has a target, so that its first fire is not lost.
    ///
    /// # Errors
    ///
    /// If the store fails. Nothing changes then.
    pub fn set_rule(&self, rule: &str, when: Option<When>) -> io::Result<()> {
        let route = self.0.router.fanout().route(DEFAULT_BUS, rule);
        let table = &mut self.0.table.lock();
        let earlier = self.0.progress(table, rule)?;
        match when {
            None if earlier.is_some() => self.0.remove(table, &[rule]),
            Some(when) if earlier.is_some() || route.is_some_and(|it| !it.slots.is_empty()) => {
                let entry = Entry::rule(rule, Timetable::new(when, true, self.0.now(), earlier));
                self.0.install(table, entry, earlier, Changes::default())
            }
            _ => Ok(()),
        }
    }

    /// Removes a schedule, if it is there. Its pending deliveries become dead letters.
    ///
    /// # Errors
    ///
    /// If the store fails. Nothing changes then.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        self.0.remove(&mut self.0.table.lock(), &[name])
    }

    /// Removes each schedule of a group that has a document.
    ///
    /// # Errors
    ///
    /// If the store fails. Some may be gone then.
    pub fn remove_group(&self, group: &str) -> io::Result<()> {
        let mut names = self.documents(&format!("{group}/"), None).map(|stored| Ok(stored?.0));
        loop {
            let some = names.by_ref().take(BATCH).collect::<io::Result<Vec<_>>>()?;
            if some.is_empty() {
                return Ok(());
            }
            self.0.remove(&mut self.0.table.lock(), &some)?;
        }
    }

    /// The document of a schedule.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub fn document(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        self.0.store.document(name)
    }

    /// The documents whose names start with `prefix` and sort after `after`, in order.
    pub fn documents(
        &self,
        prefix: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = io::Result<Stored>> + use<'_> {
        self.0.store.documents(prefix, after)
    }

    /// How many schedules and scheduled rules there are.
    pub fn count(&self) -> usize {
        self.0.table.lock().len()
    }
}

impl Inner {
    pub(crate) fn now(&self) -> i64 {
        second_of(self.router.fanout().clock().now())
    }

    fn progress(&self, table: &Table, name: &str) -> io::Result<Option<Progress>> {
        match table.get(name) {
            Some(entry) => Ok(Some(entry.timetable.progress)),
            None => self.store.progress(name),
        }
    }

    fn entry(
        &self,
        table: &mut Table,
        name: &str,
        Definition { when, call, enabled, deletes_itself }: Definition,
        earlier: Option<Progress>,
    ) -> Entry {
        let bare = Entry::rule(name, Timetable::new(when, enabled, self.now(), earlier));
        Entry {
            outlet: Some(table.share(call.outlet)),
            members: call.members,
            deletes_itself,
            ..bare
        }
    }

    fn install(
        &self,
        table: &mut Table,
        entry: Entry,
        earlier: Option<Progress>,
        mut changes: Changes,
    ) -> io::Result<()> {
        // Progress that goes on may count a fire that is not in the journal yet. The timer stores it.
        let progress = entry.timetable.progress;
        if !earlier.is_some_and(|earlier| earlier.is_of_same_run(&progress)) {
            changes.set_progress(&entry.name, progress);
        }
        self.store.write(changes)?;
        if table.put(entry) {
            self.changed.notify_one();
        }
        Ok(())
    }

    fn remove(&self, table: &mut Table, names: &[impl AsRef<str>]) -> io::Result<()> {
        let mut changes = Changes::default();
        names.iter().for_each(|name| changes.remove(name.as_ref()));
        self.store.write(changes)?;
        names.iter().for_each(|name| drop(table.remove(name.as_ref())));
        Ok(())
    }

    /// A route for one schedule. It lives only as long as the deliveries that are in memory.
    pub(crate) fn route(&self, name: &str, slot: String, outlet: &Arc<Outlet>) -> Arc<Route> {
        let (region, account) = (self.router.region(), self.router.account());
        Arc::new(Route {
            bus: Arc::clone(&self.bus),
            rule: name.into(),
            rule_arn: ["arn:aws:scheduler:", region, ":", account, ":schedule/", name]
                .concat()
                .into(),
            slots: [outlet.slot(slot)].into(),
        })
    }

    fn outlet(&self, name: &str, slot: &str) -> Option<Arc<Outlet>> {
        if let Some(entry) = self.table.lock().get(name).filter(|entry| entry.slot_id() == slot) {
            return entry.outlet.clone();
        }
        let document = self.store.completed(name, slot).ok()??;
        (self.read)(&document).ok().map(|definition| definition.call.outlet.into())
    }
}

/// Finds the targets of retries, of redriven letters and of what an earlier run left.
struct Routes(Weak<Inner>);

impl Directory for Routes {
    fn route(&self, SlotName { bus, rule, target }: SlotName<'_>) -> Option<Arc<Route>> {
        let inner = self.0.upgrade().filter(|_| bus == SCHEDULER_BUS)?;
        Some(inner.route(rule, target.into(), &inner.outlet(rule, target)?))
    }
}
