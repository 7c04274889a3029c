//! Where the console touches the path of events. With no page open, that is one read of a flag.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use parking_lot::Mutex;
use shiwake_fanout::{
    DeadLetter, Destination, Event, Message, Observer, Outcomes, Route, SlotName,
};

use super::watcher::Watcher;
use crate::wire::{ApiError, Code, Result};

const MOST_WATCHERS: usize = 8;

/// Tells the open pages what happens, and passes it all on to another observer.
pub(crate) struct Tap {
    next: Arc<dyn Observer>,
    is_open: AtomicBool,
    watchers: ArcSwap<Vec<Arc<Watcher>>>,
    /// Counts the watchers ever made. It is held while they change.
    made: Mutex<u64>,
}

/// Keeps a watcher on the tap, until it is dropped.
pub(super) struct Attached {
    tap: Arc<Tap>,
    pub(super) watcher: Arc<Watcher>,
}

impl Tap {
    pub(crate) fn before(next: Arc<dyn Observer>) -> Arc<Self> {
        Arc::new(Self { next, is_open: false.into(), watchers: ArcSwap::default(), made: 0.into() })
    }

    pub(super) fn attach(self: &Arc<Self>, make: impl FnOnce(u64) -> Watcher) -> Result<Attached> {
        let mut made = self.made.lock();
        if self.watchers.load().len() >= MOST_WATCHERS {
            let message = format!("{MOST_WATCHERS} consoles are open already. Close one of them.");
            return Err(ApiError::new(Code::Throttling, message));
        }
        *made += 1;
        let watcher = Arc::new(make(*made));
        self.change(|all| all.push(Arc::clone(&watcher)));
        Ok(Attached { tap: Arc::clone(self), watcher })
    }

    pub(super) fn find(&self, number: u64) -> Option<Arc<Watcher>> {
        self.watchers.load().iter().find(|watcher| watcher.number == number).cloned()
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<Arc<Watcher>>)) {
        let mut all = self.watchers.load().to_vec();
        edit(&mut all);
        self.is_open.store(!all.is_empty(), Relaxed);
        self.watchers.store(all.into());
    }

    fn tell(&self, tell: impl Fn(&Watcher)) {
        if self.is_open.load(Relaxed) {
            self.watchers.load().iter().for_each(|watcher| tell(watcher));
        }
    }

    #[inline(never)]
    fn offer(&self, bus: &str, event: Event<'_>, routes: &mut dyn Iterator<Item = &Arc<Route>>) {
        let (watchers, mut routes) = (self.watchers.load(), routes.peekable());
        let is_matched = routes.peek().is_some();
        let wants = |watcher: &&Arc<Watcher>| watcher.wants(bus, event.bytes, is_matched);
        let wanting = Vec::from_iter(watchers.iter().filter(wants));
        if wanting.is_empty() {
            return self.next.matched(bus, event, &mut routes);
        }
        let routes = Vec::from_iter(routes);
        wanting.iter().for_each(|watcher| watcher.keep(bus, event, &routes));
        self.next.matched(bus, event, &mut routes.into_iter());
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        let _only_one = self.tap.made.lock();
        self.tap.change(|all| all.retain(|other| !Arc::ptr_eq(other, &self.watcher)));
    }
}

impl Observer for Tap {
    fn matched(&self, bus: &str, event: Event<'_>, routes: &mut dyn Iterator<Item = &Arc<Route>>) {
        match self.is_open.load(Relaxed) {
            false => self.next.matched(bus, event, routes),
            true => self.offer(bus, event, routes),
        }
    }

    fn attempted(
        &self,
        to: &Destination,
        batch: &[Message<'_>],
        outcomes: &Outcomes,
        now: Timestamp,
    ) {
        self.tell(|watcher| watcher.attempted(batch, outcomes));
        self.next.attempted(to, batch, outcomes, now);
    }

    fn postponed(&self, slot: SlotName<'_>) {
        self.next.postponed(slot);
    }

    fn gave_up(&self, letter: &DeadLetter<'_>) {
        self.tell(|watcher| watcher.gave_up(letter));
        self.next.gave_up(letter);
    }
}
