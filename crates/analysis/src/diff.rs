//! What changes between two versions of the rules.

use std::fmt;

use hashbrown::HashMap;
use serde::Serialize;
use shiwake_config::{Rule, Target};
use shiwake_runtime::{Builder, CompileError, Dialect, PatternError, RuleId, RuleSet};

use crate::compare::{Comparison, compare_sides};
use crate::raw_json;

/// What was done to a rule. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// Only the new version has it.
    Added,
    /// Only the old version has it.
    Removed,
    /// It was disabled.
    Enabled,
    /// It was enabled.
    Disabled,
    /// Its pattern or its targets are written differently.
    Changed,
}

/// One rule that differs between the versions.
#[derive(Clone, Debug, Serialize)]
pub struct Change<'a> {
    /// Its bus.
    pub bus: &'a str,
    /// Its name.
    pub rule: &'a str,
    /// What was done to it.
    pub edit: Edit,
    /// Whether both versions have it, with other targets.
    pub targets_differ: bool,
    /// What that does to its matches. A rule that is missing or disabled has none.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Its old and its new pattern, where it is in force.
    #[serde(skip)]
    patterns: [Option<&'a str>; 2],
}

/// The rules that differ: those of `new` in their order, then the removed ones. Rules are paired by
/// bus and name, except that two lone rules on one bus are paired whatever their names.
///
/// # Errors
/// If a changed rule has an invalid pattern.
pub fn diff<'a>(
    old: &'a [Rule],
    new: &'a [Rule],
    dialect: Dialect,
) -> Result<Vec<Change<'a>>, PatternError> {
    let key = |rule: &'a Rule| {
        (rule.bus(), if old.len() == 1 && new.len() == 1 { "" } else { &*rule.name })
    };
    let mut unpaired: HashMap<_, _> = old.iter().map(|rule| (key(rule), rule)).collect();
    let mut pairs: Vec<_> =
        new.iter().map(|rule| [unpaired.remove(&key(rule)), Some(rule)]).collect();
    pairs.extend(
        old.iter().filter(|rule| unpaired.contains_key(&key(rule))).map(|rule| [Some(rule), None]),
    );
    pairs.into_iter().filter_map(|pair| change(pair, dialect).transpose()).collect()
}

fn change(pair: [Option<&Rule>; 2], dialect: Dialect) -> Result<Option<Change<'_>>, PatternError> {
    let targets_differ = matches!(pair, [Some(old), Some(new)] if !have_same_targets(old, new));
    let (edit, rule) = match pair {
        [None, None] => return Ok(None),
        [None, Some(new)] => (Edit::Added, new),
        [Some(old), None] => (Edit::Removed, old),
        [Some(old), Some(new)] if old.enabled != new.enabled => {
            (if new.enabled { Edit::Enabled } else { Edit::Disabled }, new)
        }
        [Some(old), Some(new)] if targets_differ || !have_same_text(old, new) => {
            (Edit::Changed, new)
        }
        _ => return Ok(None),
    };
    let patterns = pair.map(|rule| rule.filter(|rule| rule.enabled).map(|rule| &*rule.pattern));
    let comparison = compare_sides(patterns, dialect)?;
    Ok(Some(Change {
        bus: rule.bus(),
        rule: &rule.name,
        edit,
        targets_differ,
        comparison,
        patterns,
    }))
}

fn have_same_text(old: &Rule, new: &Rule) -> bool {
    old.pattern == new.pattern
        || raw_json(old.pattern.as_bytes()).get() == raw_json(new.pattern.as_bytes()).get()
}

fn have_same_targets(old: &Rule, new: &Rule) -> bool {
    let is_kept = |a: &Target| {
        new.targets.iter().any(|b| (&a.id, &a.to, &a.options) == (&b.id, &b.to, &b.options))
    };
    old.targets.len() == new.targets.len() && old.targets.iter().all(is_kept)
}

/// Both versions of one bus's changed rules, compiled together so that each event is read once.
#[derive(Debug)]
pub struct Replay(RuleSet<Shift>);

/// A match that only one version of a rule has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    /// The position of the rule's [`Change`].
    pub change: usize,
    /// Whether it is the new version that has it.
    pub is_gained: bool,
}

impl Replay {
    /// # Errors
    /// If a pattern is not valid in the builder's dialect.
    pub fn new(changes: &[Change<'_>], bus: &str, builder: &Builder) -> Result<Self, CompileError> {
        let on_bus = changes.iter().enumerate().filter(|(_, change)| change.bus == bus);
        let rules = on_bus.flat_map(|(change, Change { rule, patterns, .. })| {
            [false, true].into_iter().zip(patterns).filter_map(move |(is_gained, pattern)| {
                let version = if is_gained { "new" } else { "old" };
                Some((format!("{version} {rule}"), (*pattern)?, Shift { change, is_gained }))
            })
        });
        builder.compile_with_values(rules).map(Self)
    }

    /// What to match events against.
    pub fn rules(&self) -> &RuleSet<Shift> {
        &self.0
    }

    /// The matches that an event gains and loses, given its hits among those rules.
    pub fn shifts(&self, hits: &[RuleId]) -> impl Iterator<Item = Shift> {
        let by_rule = hits.chunk_by(|&a, &b| self.0.value(a).change == self.0.value(b).change);
        by_rule.filter(|versions| versions.len() == 1).map(|versions| *self.0.value(versions[0]))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
