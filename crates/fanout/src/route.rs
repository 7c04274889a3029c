//! A rule's targets, ready to deliver to.

use std::fmt;
use std::sync::Arc;

use crate::{Destination, Prepare, RetryPolicy, SlotName};

/// Where the events that match one rule go.
#[derive(Debug)]
pub struct Route {
    /// The rule's bus.
    pub bus: Arc<str>,
    /// The rule's name.
    pub rule: Box<str>,
    /// The rule's ARN, for templates and dead letters.
    pub rule_arn: Box<str>,
    /// Its targets.
    pub slots: Box<[Slot]>,
}

impl Route {
    /// The full name of one of this route's slots.
    pub fn name<'a>(&'a self, slot: &'a Slot) -> SlotName<'a> {
        SlotName { bus: &self.bus, rule: &self.rule, target: &slot.id }
    }
}

/// One target of one rule. Many slots may share a destination.
#[derive(Clone)]
pub struct Slot {
    /// Unique within the rule.
    pub id: Box<str>,
    /// Where its messages go.
    pub destination: Arc<Destination>,
    /// Its transform and parameters.
    pub prepare: Option<Arc<dyn Prepare>>,
    /// Its own retry policy, in place of the default.
    pub retry: Option<RetryPolicy>,
    /// Where its final failures go, in place of the local store.
    pub dead_letter_queue: Option<Arc<Destination>>,
}

impl Slot {
    /// A slot that sends events as they are.
    pub fn new(id: impl Into<Box<str>>, destination: Arc<Destination>) -> Self {
        Self { id: id.into(), destination, prepare: None, retry: None, dead_letter_queue: None }
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} → {}", self.id, self.destination.label())
    }
}
