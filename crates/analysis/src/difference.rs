//! Searches for an event that one pattern matches and another does not.
//!
//! For one alternative of the first, each path has a few candidate values that it allows. Each
//! alternative of the second must then fail on some path, which narrows that path's candidates.

use hashbrown::{HashMap, HashSet};
use shiwake_compiler::{Condition, Example, PathId, Patterns};

use crate::draft::{DEEPEST, Draft};
use crate::shape::{Alternative, Shape};
use crate::witness::{draft_of_both, spliced};

/// Tests of a matcher, for the whole search.
const STEPS: usize = 20_000_000;
/// What an event for the engine counts as, for each of its conditions.
const STEPS_PER_TRIAL: usize = 2_000;

/// Values of one path. `None` is absence.
type Candidates<'v> = Vec<Option<&'v Example>>;

/// An event that `is_confirmed` to match `wanted` and not `other`, if one is found.
pub(crate) fn find(
    patterns: &Patterns,
    wanted: &Shape<'_>,
    other: &Shape<'_>,
    mut is_confirmed: impl FnMut(&str) -> bool,
) -> Option<String> {
    let values = values_by_path(wanted.0.iter().chain(&other.0));
    let mut search = Search { values: &values, candidates: HashMap::new(), steps: STEPS };
    let mut confirm = |search: &mut Search<'_>, alternative: &Alternative<'_>, draft: Draft<'_>| {
        search.spend(STEPS_PER_TRIAL * alternative.0.len())?;
        Some(draft.finish()).filter(|event| is_confirmed(event))
    };
    let plain = wanted.0.iter().find_map(|alternative| {
        search.start(alternative)?;
        search.refute(&other.0)?;
        let mut draft = Draft::new(patterns);
        for (&path, candidates) in &search.candidates {
            candidates[0].inspect(|value| draft.set(path, value));
        }
        confirm(&mut search, alternative, draft)
    });
    // An absent path may have a leaf in an array element that the other conditions rule out.
    plain.or_else(|| {
        wanted.0.iter().find_map(|alternative| {
            let base = draft_of_both(patterns, alternative, alternative)?;
            let absent = alternative.0.iter().filter(|condition| condition.allows_absence);
            let depths =
                |path| (1..patterns.keys(path).len().min(DEEPEST)).map(move |depth| (path, depth));
            absent.flat_map(|condition| depths(condition.path).rev()).find_map(|(path, depth)| {
                search.spend(1)?;
                let mut draft = base.clone();
                draft.set_apart(path, &Example::Bare("null".into()), depth);
                confirm(&mut search, alternative, draft)
            })
        })
    })
}

fn values_by_path<'a>(
    alternatives: impl Iterator<Item = &'a Alternative<'a>>,
) -> HashMap<PathId, Vec<Example>> {
    let (mut conditions, mut seen) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
    for &condition in alternatives.flat_map(|alternative| &alternative.0) {
        if seen.insert(std::ptr::from_ref(condition)) {
            conditions.entry(condition.path).or_default().push(condition);
        }
    }
    let values = |conditions: Vec<&Condition>| {
        let all = conditions.iter().flat_map(|condition| condition.examples());
        let mut seen = HashSet::new();
        all.chain(spliced(&conditions)).filter(|value| seen.insert(value.clone())).collect()
    };
    conditions.into_iter().map(|(path, conditions)| (path, values(conditions))).collect()
}

struct Search<'v> {
    values: &'v HashMap<PathId, Vec<Example>>,
    /// None is empty. A path that is not here may still be anything.
    candidates: HashMap<PathId, Candidates<'v>>,
    steps: usize,
}

impl<'v> Search<'v> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_sub(steps);
        (self.steps > 0).then_some(())
    }

    fn start(&mut self, alternative: &Alternative<'_>) -> Option<()> {
        self.candidates.clear();
        for condition in &alternative.0 {
            let allowed = self.narrowed(condition, true)?;
            self.candidates.insert(condition.path, allowed);
        }
        Some(())
    }

    /// Narrows the candidates until none of `alternatives` holds. A failure leaves them as they were.
    fn refute(&mut self, alternatives: &[Alternative<'_>]) -> Option<()> {
        let [first, rest @ ..] = alternatives else { return Some(()) };
        // Trying other conditions is of no use if one fails already.
        if first.0.iter().any(|condition| self.narrowed(condition, true).is_none()) {
            return self.spend(1).and_then(|()| self.refute(rest));
        }
        first.0.iter().find_map(|condition| {
            let failing = self.narrowed(condition, false)?;
            let before = self.candidates.insert(condition.path, failing);
            self.refute(rest).or_else(|| {
                self.candidates.remove(&condition.path);
                self.candidates.extend(before.map(|before| (condition.path, before)));
                None
            })
        })
    }

    /// The candidates of a condition's path with which it `holds`, or fails, if there are any.
    fn narrowed(&mut self, condition: &Condition, holds: bool) -> Option<Candidates<'v>> {
        let values = &self.values[&condition.path];
        let count = self.candidates.get(&condition.path).map_or(values.len(), Vec::len);
        self.spend(count * condition.weight())?;
        let mut kept = match self.candidates.get(&condition.path) {
            Some(candidates) => candidates.clone(),
            None => [None].into_iter().chain(values.iter().map(Some)).collect(),
        };
        kept.retain(|value| {
            holds
                == value.map_or(condition.allows_absence, |value| condition.accepts(&value.leaf()))
        });
        Some(kept).filter(|kept| !kept.is_empty())
    }
}
