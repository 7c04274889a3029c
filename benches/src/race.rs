//! Times contestants against each other.
//!
//! They take turns, one pass each, so a change of clock speed or a noisy neighbour reaches them
//! all. Each keeps its best pass, because noise only ever adds time.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shiwake_runtime::Matcher;

use crate::Events;

/// One round warms buffers and caches; the best is then taken from at least two more.
const MIN_ROUNDS: usize = 3;

/// One timed run over some items, which are events or rules.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// How long it took.
    pub time: Duration,
    /// How many items it covered.
    pub items: usize,
    /// What it counted, such as matches. A contestant counts the same in every pass.
    pub count: usize,
}

impl Pass {
    /// Times `work`, which covers `items` items and returns its count.
    pub fn time(items: usize, work: impl FnOnce() -> Result<usize>) -> Result<Self> {
        let start = Instant::now();
        let count = work()?;
        Ok(Self { time: start.elapsed(), items, count })
    }

    /// Nanoseconds per item.
    pub fn nanos(&self) -> f64 {
        self.time.as_nanos() as f64 / self.items as f64
    }

    /// How many times as fast as `other` this pass was, item for item.
    pub fn speed_over(&self, other: &Self) -> f64 {
        other.nanos() / self.nanos()
    }
}

/// Something that runs a pass on demand.
pub struct Contestant<'a>(Box<dyn FnMut() -> Result<Pass> + 'a>);

impl<'a> Contestant<'a> {
    /// A contestant that times itself, and so can leave its preparations out.
    pub fn new(pass: impl FnMut() -> Result<Pass> + 'a) -> Self {
        Self(Box::new(pass))
    }

    /// Calls `step` on each event, and counts the sum of what it returns.
    pub fn each(events: &'a Events, mut step: impl FnMut(&[u8]) -> Result<usize> + 'a) -> Self {
        Self::new(move || Pass::time(events.count(), || events.tally(&mut step)))
    }

    /// Matches each event, and counts the matches.
    pub fn matching(events: &'a Events, mut matcher: Matcher) -> Self {
        Self::new(move || Pass::time(events.count(), || events.matches(&mut matcher)))
    }
}

/// Runs rounds until `budget` is spent, and returns each contestant's best pass.
pub fn race_all(budget: Duration, contestants: &mut [Contestant]) -> Result<Vec<Pass>> {
    let start = Instant::now();
    let mut round =
        || contestants.iter_mut().map(|Contestant(pass)| pass()).collect::<Result<Vec<_>>>();
    let mut bests = round()?;
    let mut rounds = 1;
    while rounds < MIN_ROUNDS || start.elapsed() < budget {
        for (best, pass) in bests.iter_mut().zip(round()?) {
            ensure!(
                pass.count == best.count,
                "one pass counted {} and another {}",
                best.count,
                pass.count
            );
            best.time = best.time.min(pass.time);
        }
        rounds += 1;
    }
    Ok(bests)
}

/// [`race_all`] for a fixed number of contestants.
pub fn race<const N: usize>(
    budget: Duration,
    mut contestants: [Contestant; N],
) -> Result<[Pass; N]> {
    let bests = race_all(budget, &mut contestants)?;
    Ok(std::array::from_fn(|index| bests[index]))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Reports the given (milliseconds, count) pairs, and logs each turn.
    fn scripted(name: char, passes: [(u64, usize); 3], log: &RefCell<String>) -> Contestant<'_> {
        let mut passes = passes.into_iter();
        Contestant::new(move || {
            log.borrow_mut().push(name);
            let (millis, count) = passes.next().expect("three rounds at most");
            Ok(Pass { time: Duration::from_millis(millis), items: 1, count })
        })
    }

    #[test]
    fn contestants_take_turns_and_keep_their_best_pass() {
        let log = RefCell::default();
        let a = scripted('a', [(9, 1), (2, 1), (5, 1)], &log);
        let b = scripted('b', [(9, 7), (9, 7), (8, 7)], &log);
        let [a, b] = race(Duration::ZERO, [a, b]).unwrap();
        assert_eq!(*log.borrow(), "ababab");
        assert_eq!(a.speed_over(&b), 4.0);
    }

    #[test]
    fn a_count_that_changes_between_passes_is_an_error() {
        let log = RefCell::default();
        let unsteady = scripted('a', [(1, 4), (1, 4), (1, 5)], &log);
        let error = race(Duration::ZERO, [unsteady]).unwrap_err();
        assert_eq!(error.to_string(), "one pass counted 4 and another 5");
    }
}
