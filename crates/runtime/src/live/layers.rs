//! Makes one version of the rules from another.
//!
//! A version is a stack of layers: a large one, then smaller ones with the rules that came later.
//! A change retires the old rule where it lies, and compiles the new one into the top layer.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Change;
use crate::rules::{Layer, Table, Threads};
use crate::{RuleId, RuleSet};

/// A top layer with this many rules is left as it is, and the next change starts another.
const FULL_TOP: usize = 32;
/// Each layer costs each event a walk. With this many, they are merged and no more are started.
const MOST_LAYERS: usize = 4;
/// All layers are merged when later and retired rules pass this share of the first layer's.
const REBUILD_SHARE: usize = 16;

struct Rule<'a, T> {
    id: RuleId,
    name: &'a str,
    pattern: &'a str,
    value: &'a T,
}

/// The version after `changes`, whose patterns must be valid.
pub(super) fn change<T: Clone>(rules: &RuleSet<T>, changes: &[Change<T>]) -> RuleSet<T> {
    let mut layers = rules.layers().to_vec();
    let mut id_bound = rules.id_bound() as u32;
    let mut added = HashMap::<&str, Rule<'_, T>>::new();
    for Change { name, rule } in changes {
        let old_id = added.remove(&**name).map(|rule| rule.id);
        let old_id = old_id.or_else(|| layers.iter_mut().find_map(|layer| layer.retire(name)));
        if let Some((pattern, value)) = rule {
            let id = old_id.unwrap_or(RuleId(id_bound));
            id_bound = id_bound.max(id.0 + 1);
            added.insert(name, Rule { id, name, pattern, value });
        }
    }
    if !added.is_empty() {
        let is_crowded = layers.len() >= MOST_LAYERS;
        let top = layers.pop_if(|top| is_crowded || top.len() < FULL_TOP);
        let (table, ids) = compile(rules, top.iter().flat_map(rules_of).chain(added.into_values()));
        layers.push(Layer::new(table, Some(ids)));
    }
    RuleSet::from_layers(rules.settings().clone(), layers, id_bound)
}

/// The first of the layers that should be merged, if any should.
pub(super) fn first_to_merge<T>(rules: &RuleSet<T>) -> Option<usize> {
    let layers = rules.layers();
    let stored: usize = layers.iter().map(|layer| layer.table.len() as usize).sum();
    // A rule that came and went leaves only its id, but ids must not run out either.
    let clutter = stored.max(rules.id_bound()) - layers[0].len();
    if clutter > FULL_TOP + layers[0].len() / REBUILD_SHARE {
        Some(0)
    } else {
        (layers.len() >= MOST_LAYERS).then_some(1)
    }
}

/// The same rules, with the layers from `first` on as one.
pub(super) fn merge<T: Clone>(rules: &RuleSet<T>, first: usize) -> RuleSet<T> {
    let (kept, merged) = rules.layers().split_at(first);
    let (table, ids) = compile(rules, merged.iter().flat_map(rules_of));
    let settings = rules.settings().clone();
    if kept.is_empty() {
        return RuleSet::from_table(settings, table);
    }
    let layers = [kept, &[Layer::new(table, Some(ids))]].concat();
    RuleSet::from_layers(settings, layers, rules.id_bound() as u32)
}

fn rules_of<T>(Layer { table, program }: &Layer<T>) -> impl Iterator<Item = Rule<'_, T>> {
    (0..table.len()).filter_map(|number| {
        let (name, pattern) = (table.name(number), table.pattern(number));
        Some(Rule { id: program.id(number)?, name, pattern, value: table.value(number) })
    })
}

fn compile<'a, T: Clone + 'a>(
    set: &RuleSet<T>,
    rules: impl Iterator<Item = Rule<'a, T>>,
) -> (Table<T>, Arc<[RuleId]>) {
    let mut rules: Vec<_> = rules.collect();
    rules.sort_by_key(|rule| rule.id);
    let rows = rules.iter().map(|rule| (rule.name, rule.pattern, rule.value.clone()));
    let table = Table::compile(rows, set.settings().dialect, Threads::Caller)
        .expect("the patterns have been checked, and a name is live in one layer only");
    (table, rules.iter().map(|rule| rule.id).collect())
}
