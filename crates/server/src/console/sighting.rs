//! An event that a page shows, and what becomes of its deliveries.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use shiwake_fanout::{Event, EventId, Failure, Route, Slot, SlotName};

use super::excerpt::Excerpt;
use crate::targets::Targets;

/// Any event of `PutEvents` fits.
const MOST_EVENT_BYTES: usize = 1280 << 10;
const MOST_RULES: usize = 50;
/// What it takes to show an event, besides its text, and then each of its rules.
const EVENT_COST: usize = 8 << 10;
const RULE_COST: usize = 512;

pub(super) struct Sighting {
    pub(super) id: EventId,
    pub(super) bus: Box<str>,
    pub(super) event: Excerpt,
    /// The first few of those that matched.
    pub(super) routes: Vec<Arc<Route>>,
    more_rules: usize,
    time: Timestamp,
    is_forwarded: bool,
}

impl Sighting {
    pub(super) fn new(bus: &str, event: Event<'_>, routes: &[&Arc<Route>]) -> Self {
        Self {
            id: event.id,
            bus: bus.into(),
            event: Excerpt::new(event.bytes, MOST_EVENT_BYTES),
            routes: routes.iter().copied().take(MOST_RULES).cloned().collect(),
            more_rules: routes.len().saturating_sub(MOST_RULES),
            time: event.arrival,
            is_forwarded: event.forwarded,
        }
    }

    /// The work and the memory that it takes, counted in bytes.
    pub(super) fn cost(&self) -> usize {
        EVENT_COST + self.event.text.len() + RULE_COST * self.routes.len()
    }

    pub(super) fn describe(&self, targets: &Targets) -> Value {
        let delivery = |Slot { id, destination, .. }: &Slot| {
            json!({
                "target": id,
                "destination": destination.label(),
                "captured": targets.is_captured(destination),
            })
        };
        let rule = |route: &Arc<Route>| {
            let deliveries = Vec::from_iter(route.slots.iter().map(delivery));
            json!({"name": route.rule, "deliveries": deliveries})
        };
        json!({
            "id": self.id.to_string(),
            "time": self.time.as_millisecond(),
            "bus": self.bus,
            "forwarded": self.is_forwarded,
            "event": self.event,
            "rules": Vec::from_iter(self.routes.iter().map(rule)),
            "moreRules": self.more_rules,
        })
    }
}

/// What has become of one delivery since the page was last told.
#[derive(Default, Serialize)]
pub(super) struct Progress {
    id: String,
    rule: String,
    target: String,
    pub(super) attempts: u32,
    state: State,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) payload: Option<Payload>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    #[default]
    Delivered,
    Retrying,
    Dead,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Payload {
    /// The event, unchanged.
    Event,
    #[serde(untagged)]
    Made(Excerpt),
}

impl Progress {
    pub(super) fn new(id: EventId, SlotName { rule, target, .. }: SlotName<'_>) -> Self {
        Self { id: id.to_string(), rule: rule.into(), target: target.into(), ..Self::default() }
    }

    pub(super) fn reach(&mut self, state: State, failure: Option<&Failure>) {
        (self.state, self.error) = (state, failure.map(Failure::to_string));
    }
}
