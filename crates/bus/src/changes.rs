//! Changing buses and rules while events flow. Nothing here is stored.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use shiwake_config::{BusKind, Cause, Problems, Rule};
use shiwake_fanout::Route;
use shiwake_runtime::{Change, PatternError, RuleErrorKind};

use crate::bus::Bus;
use crate::{Error, Result, Router};

/// A pattern that [`Router::check_pattern`] has passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(Arc<str>);

/// One change for [`Router::apply`].
#[derive(Clone, Debug)]
pub enum RuleChange {
    /// Adds or replaces the rule that the route names. With no pattern it matches nothing, and its
    /// pending deliveries go on.
    Put(Arc<Route>, Option<Pattern>),
    /// Removes a rule. Its backlog becomes dead letters.
    Remove {
        /// Its bus.
        bus: Box<str>,
        /// Its name.
        rule: Box<str>,
    },
}

impl Router {
    /// Adds a bus, unless it exists.
    ///
    /// # Errors
    ///
    /// If no bus can have this name.
    pub fn add_bus(&self, name: &str) -> Result<()> {
        BusKind::of(name).ok_or_else(|| Error::Bus(Cause::BusName(name.into())))?;
        self.0.buses.write().entry(name.into()).or_insert_with(|| Bus::empty(name, &self.0.rules));
        Ok(())
    }

    /// Removes a bus, if there is one of this name. Remove its rules first.
    pub fn remove_bus(&self, name: &str) {
        if let Some(bus) = self.0.buses.write().remove(name) {
            bus.is_removed.store(true, Relaxed);
        }
    }

    /// Adds or replaces a rule, from the next event on. Pending deliveries follow their targets' ids,
    /// and go on if the rule is disabled.
    ///
    /// # Errors
    ///
    /// If the rule is wrong or its bus does not exist. Nothing changes then.
    pub fn put_rule(&self, rule: &Rule) -> Result<()> {
        self.0.bus(rule.bus())?;
        let mut problems = rule.check();
        let route = self.0.route(rule, &mut problems);
        let pattern = self.check_pattern(&rule.pattern);
        let pattern = pattern.map_err(|cause| problems.push(rule.problem(Cause::Pattern(cause))));
        if !problems.is_empty() {
            return Err(Problems(problems).into());
        }
        self.apply([RuleChange::Put(route, pattern.ok().filter(|_| rule.enabled))])
    }

    /// Removes a rule, and returns whether there was one. Its backlog becomes dead letters.
    ///
    /// # Errors
    ///
    /// If there is no such bus.
    pub fn remove_rule(&self, bus: &str, name: &str) -> Result<bool> {
        let was_there = self.0.fanout.route(bus, name).is_some();
        self.apply([RuleChange::Remove { bus: bus.into(), rule: name.into() }]).map(|()| was_there)
    }

    /// Checks a pattern in this router's dialect.
    ///
    /// # Errors
    ///
    /// What is wrong with it.
    pub fn check_pattern(&self, text: &str) -> Result<Pattern, PatternError> {
        if let Err(refused) = self.0.rules.compile([("", text)]) {
            for error in refused.errors() {
                if let RuleErrorKind::Pattern(cause) = error.kind() {
                    return Err(cause.clone());
                }
            }
        }
        Ok(Pattern(text.into()))
    }

    /// Makes changes in order, from the next event on. An event sees all those of its bus, or none.
    ///
    /// # Errors
    ///
    /// If a bus does not exist. Nothing changes then.
    pub fn apply(&self, changes: impl IntoIterator<Item = RuleChange>) -> Result<()> {
        let changes = Vec::from_iter(changes);
        let _changing = self.0.changing.lock();
        let mut by_bus = BTreeMap::<&str, Vec<_>>::new();
        for change in &changes {
            let (bus, change) = match change {
                RuleChange::Put(route, Some(Pattern(text))) => {
                    (&*route.bus, Change::put(&route.rule, text, Arc::clone(route)))
                }
                RuleChange::Put(route, None) => (&*route.bus, Change::remove(&route.rule)),
                RuleChange::Remove { bus, rule } => (&**bus, Change::remove(rule)),
            };
            by_bus.entry(bus).or_default().push(change);
        }
        let by_bus = by_bus.into_iter().map(|(name, changes)| Ok((self.0.bus(name)?, changes)));
        let by_bus = by_bus.collect::<Result<Vec<_>>>()?;
        for change in &changes {
            match change {
                RuleChange::Put(route, _) => self.0.fanout.put_route(Arc::clone(route)),
                RuleChange::Remove { bus, rule } => drop(self.0.fanout.remove_route(bus, rule)),
            }
        }
        for (bus, changes) in by_bus {
            bus.rules.apply(changes).expect("each pattern has been checked");
        }
        Ok(())
    }
}
