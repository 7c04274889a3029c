//! One running bus.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use shiwake_fanout::{Event, Route, Shipment};
use shiwake_runtime::{Builder, EventError, LiveMatcher, LiveRuleSet, RuleSet, Value};

use crate::Result;
use crate::router::Inner;

pub(crate) struct Bus {
    pub(crate) name: Arc<str>,
    pub(crate) rules: LiveRuleSet<Arc<Route>>,
    pub(crate) is_removed: AtomicBool,
    events: AtomicU64,
    matches: AtomicU64,
}

/// What a bus has seen since the start, from publishers and other buses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BusCounts {
    /// Valid events.
    pub events: u64,
    /// Pairs of an event and a rule that it matched.
    pub matches: u64,
}

impl Bus {
    pub(crate) fn new(name: Arc<str>, rules: RuleSet<Arc<Route>>) -> Arc<Self> {
        let (rules, is_removed) = (LiveRuleSet::new(rules), false.into());
        Arc::new(Self { name, rules, is_removed, events: 0.into(), matches: 0.into() })
    }

    pub(crate) fn empty(name: &str, builder: &Builder) -> Arc<Self> {
        let none: [(&str, &str, Arc<Route>); 0] = [];
        Self::new(name.into(), builder.compile_with_values(none).expect("no rule, so no fault"))
    }

    pub(crate) fn counts(&self) -> BusCounts {
        BusCounts { events: self.events.load(Relaxed), matches: self.matches.load(Relaxed) }
    }
}

/// One task's way to match the events of a bus.
pub(crate) struct Sorter {
    pub(crate) bus: Arc<Bus>,
    matcher: LiveMatcher<Arc<Route>>,
    /// Not yet added to the bus's.
    counts: BusCounts,
}

impl Sorter {
    pub(crate) fn new(bus: Arc<Bus>) -> Self {
        Self { matcher: bus.rules.matcher(), bus, counts: BusCounts::default() }
    }

    /// Follows the name, if the bus has been removed and made again.
    pub(crate) fn refresh(&mut self, router: &Inner) -> Result<()> {
        if self.bus.is_removed.load(Relaxed) {
            *self = Self::new(router.bus(&self.bus.name)?);
        }
        Ok(())
    }

    /// Adds `event` to `shipment` for each rule that it matches.
    #[inline]
    pub(crate) fn sort(
        &mut self,
        router: &Inner,
        event: Event<'_>,
        shipment: &mut Shipment,
    ) -> Result<(), EventError> {
        self.sort_among(router, event, shipment, |_| true)
    }

    /// The same, for only some of the rules.
    #[inline]
    pub(crate) fn sort_among(
        &mut self,
        router: &Inner,
        event: Event<'_>,
        shipment: &mut Shipment,
        is_wanted: impl Fn(&Route) -> bool,
    ) -> Result<(), EventError> {
        self.sort_draft(router, event.bytes, |_| true, event, shipment, is_wanted).map(drop)
    }

    /// The same, but it reads `draft`, which must mean the same as the event. If that is valid and
    /// not whole, it does nothing and returns false.
    #[inline]
    pub(crate) fn sort_draft(
        &mut self,
        router: &Inner,
        draft: &[u8],
        is_whole: impl FnOnce(Value<'_>) -> bool,
        event: Event<'_>,
        shipment: &mut Shipment,
        is_wanted: impl Fn(&Route) -> bool,
    ) -> Result<bool, EventError> {
        let found = self.matcher.current().evaluate(draft)?;
        if !is_whole(found.root()) {
            return Ok(false);
        }
        let routes = || found.values().filter(|route| is_wanted(route));
        if let Some(observer) = router.fanout.observer() {
            observer.matched(&self.bus.name, event, &mut routes());
        }
        shipment.push(event, routes().inspect(|_| self.counts.matches += 1));
        self.counts.events += 1;
        Ok(true)
    }

    /// Adds what has been sorted to the counts of the bus.
    pub(crate) fn report(&mut self) {
        let BusCounts { events, matches } = std::mem::take(&mut self.counts);
        self.bus.events.fetch_add(events, Relaxed);
        self.bus.matches.fetch_add(matches, Relaxed);
    }
}
