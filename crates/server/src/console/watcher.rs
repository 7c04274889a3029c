//! One open page's share of the traffic.
//!
//! Two allowances bound its cost: one for the events that its pattern is tried on, and one for those
//! that it keeps. While either is spent, events go by unseen and the page is told so. Both grow only
//! when the page takes its news, so one that stops reading soon costs nothing.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use hashbrown::HashMap;
use parking_lot::Mutex;
use shiwake_fanout::{DeadLetter, Event, EventId, Message, Outcomes, Route, SlotName};
use shiwake_runtime::Matcher;

use super::excerpt::Excerpt;
use super::sighting::{Payload, Progress, Sighting, State};

/// How often a page takes its news.
pub(super) const TICK: Duration = Duration::from_millis(100);
/// What is added to each allowance at a tick, in bytes. One holds a hundred ticks' worth at most.
const TRIED_A_TICK: isize = 512 << 10;
const KEPT_A_TICK: isize = 48 << 10;
const SAVED_TICKS: isize = 100;
/// What it takes to try a pattern on an event, besides its text.
const TRY_COST: usize = 256;

/// The latest events are followed, up to this cost: about a thousand small ones.
const FOLLOWED_COST: usize = 10 << 20;
const MOST_PAYLOAD_BYTES: usize = 64 << 10;

/// Which events a page wants.
#[derive(Default)]
pub(super) struct Selection {
    pub(super) bus: Option<String>,
    pub(super) only_unmatched: bool,
    pub(super) pattern: Option<Mutex<Matcher>>,
}

impl Selection {
    pub(super) fn selects(&self, seen: &Sighting) -> bool {
        self.allows(&seen.bus, !seen.routes.is_empty()) && self.fits(seen.event.text.as_bytes())
    }

    fn allows(&self, bus: &str, is_matched: bool) -> bool {
        !(self.only_unmatched && is_matched) && self.bus.as_deref().is_none_or(|only| only == bus)
    }

    fn fits(&self, event: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.lock().matches_any(event) == Ok(true))
    }
}

/// Bytes that may be spent. The last event may overdraw it, so none is too large to be seen.
struct Allowance {
    left: AtomicIsize,
    step: isize,
}

impl Allowance {
    fn new(step: isize) -> Self {
        Self { left: (step * SAVED_TICKS).into(), step }
    }

    fn is_spent(&self) -> bool {
        self.left.load(Relaxed) <= 0
    }

    /// Whether it is overdrawn by as much as it can hold.
    fn is_exhausted(&self) -> bool {
        self.left.load(Relaxed) <= -self.step * SAVED_TICKS
    }

    fn spend(&self, bytes: usize) {
        self.left.fetch_sub(bytes.cast_signed(), Relaxed);
    }

    fn grow(&self) {
        self.left.update(Relaxed, Relaxed, |left| (left + self.step).min(self.step * SAVED_TICKS));
    }
}

pub(super) struct Watcher {
    pub(super) number: u64,
    selection: ArcSwap<Selection>,
    tried: Allowance,
    kept: Allowance,
    has_skipped: AtomicBool,
    followed: Mutex<Followed>,
}

#[derive(Default)]
struct Followed {
    /// Oldest first.
    events: VecDeque<Arc<Sighting>>,
    by_id: HashMap<EventId, Arc<Sighting>>,
    cost: usize,
    /// How many of the last events the page has yet to get.
    unsent: usize,
    /// By the event, its rule's position and the target's id.
    progress: BTreeMap<(EventId, usize, Box<str>), Progress>,
    is_reselected: bool,
}

/// What a page has yet to be told.
pub(super) struct News {
    pub(super) events: Vec<Arc<Sighting>>,
    pub(super) progress: Vec<Progress>,
    pub(super) has_skipped: bool,
    /// A new selection, with all the events that it must be tried on.
    pub(super) reselected: Option<(Arc<Selection>, Vec<Arc<Sighting>>)>,
}

impl Watcher {
    pub(super) fn new(number: u64, selection: Selection) -> Self {
        Self {
            number,
            selection: ArcSwap::from_pointee(selection),
            tried: Allowance::new(TRIED_A_TICK),
            kept: Allowance::new(KEPT_A_TICK),
            has_skipped: false.into(),
            followed: Mutex::default(),
        }
    }

    pub(super) fn select(&self, selection: Selection) {
        self.selection.store(selection.into());
        self.followed.lock().is_reselected = true;
    }

    /// Once an allowance is spent this writes nothing that is shared, so threads do not contend.
    pub(super) fn wants(&self, bus: &str, event: &[u8], is_matched: bool) -> bool {
        let is_spent = self.kept.is_spent() || self.tried.is_spent();
        if is_spent && self.has_skipped.load(Relaxed) {
            return false;
        }
        let selection = self.selection.load();
        if !selection.allows(bus, is_matched) {
            return false;
        }
        if is_spent {
            self.has_skipped.store(true, Relaxed);
            return false;
        }
        if selection.pattern.is_some() {
            self.tried.spend(TRY_COST + event.len());
        }
        selection.fits(event)
    }

    pub(super) fn keep(&self, bus: &str, event: Event<'_>, routes: &[&Arc<Route>]) {
        let seen = Arc::new(Sighting::new(bus, event, routes));
        self.kept.spend(seen.cost());
        self.followed.lock().push(seen);
    }

    pub(super) fn attempted(&self, batch: &[Message<'_>], outcomes: &Outcomes) {
        let mut followed = self.followed.lock();
        for (index, message) in batch.iter().enumerate() {
            let Some(progress) = followed.progress(message.event.id, message.slot) else {
                continue;
            };
            progress.attempts += 1;
            match outcomes.of(index) {
                Ok(()) => progress.reach(State::Delivered, None),
                Err(failure) => progress.reach(State::Retrying, failure),
            }
            progress.payload = match message.prepared.and_then(|made| made.payload.as_ref()) {
                None => Some(Payload::Event),
                // An outcome is always told. Only its payload can be left out.
                Some(_) if self.kept.is_exhausted() => None,
                Some(made) => {
                    let made = Excerpt::new(made, MOST_PAYLOAD_BYTES);
                    self.kept.spend(made.text.len());
                    Some(Payload::Made(made))
                }
            };
        }
    }

    pub(super) fn gave_up(&self, letter: &DeadLetter<'_>) {
        if let Some(progress) = self.followed.lock().progress(letter.event.id, letter.slot) {
            progress.reach(State::Dead, Some(&letter.failure));
        }
    }

    /// Call it once a [`TICK`].
    pub(super) fn take_news(&self) -> News {
        self.tried.grow();
        self.kept.grow();
        let Followed { events, unsent, progress, is_reselected, .. } = &mut *self.followed.lock();
        News {
            events: events.range(events.len() - mem::take(unsent)..).cloned().collect(),
            progress: mem::take(progress).into_values().collect(),
            has_skipped: self.has_skipped.swap(false, Relaxed),
            reselected: mem::take(is_reselected)
                .then(|| (self.selection.load_full(), events.iter().cloned().collect())),
        }
    }
}

impl Followed {
    fn push(&mut self, seen: Arc<Sighting>) {
        // A bus target that is retried brings the same event again.
        if self.by_id.try_insert(seen.id, Arc::clone(&seen)).is_err() {
            return;
        }
        self.cost += seen.cost();
        self.events.push_back(seen);
        while let Some(oldest) = self.events.pop_front_if(|_| self.cost > FOLLOWED_COST) {
            self.cost -= oldest.cost();
            self.by_id.remove(&oldest.id);
        }
        self.unsent = self.events.len().min(self.unsent + 1);
    }

    /// `None` if the page does not show this delivery.
    fn progress(&mut self, id: EventId, slot: SlotName<'_>) -> Option<&mut Progress> {
        let rule =
            self.by_id.get(&id)?.routes.iter().position(|route| *route.rule == *slot.rule)?;
        Some(
            self.progress
                .entry((id, rule, slot.target.into()))
                .or_insert_with(|| Progress::new(id, slot)),
        )
    }
}
