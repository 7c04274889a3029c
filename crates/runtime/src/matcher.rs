//! Matching one event after another.

use rayon::prelude::*;
use shiwake_scanner::{Document, EventError, Scanner, Value};
use smallvec::SmallVec;

use crate::event::{self, Reader};
use crate::walk::{self, Goal, Walk};
use crate::{RuleId, RuleSet};

/// The rules that one event of a batch matches, each once, in the order of the rules.
pub type Matches = SmallVec<RuleId, 6>;

/// Matches events against a [`RuleSet`]. Keep one for each thread: once its buffers have grown to
/// fit the events, it does not allocate.
#[derive(Debug)]
pub struct Matcher<T = ()> {
    pub(crate) rules: RuleSet<T>,
    is_trusting: bool,
    scanner: Scanner,
    event: event::Memory,
    walk: walk::Memory,
    /// A bit for each rule, all clear between events.
    seen: Vec<u64>,
}

impl<T> RuleSet<T> {
    /// A matcher that validates each event in full.
    pub fn matcher(&self) -> Matcher<T> {
        Matcher {
            rules: self.clone(),
            is_trusting: false,
            scanner: Scanner::with(self.limits(), self.settings().isa),
            event: event::Memory::default(),
            walk: walk::Memory::default(),
            seen: Vec::new(),
        }
    }

    /// A matcher for events known to be well-formed JSON with no repeated or dotted keys. It skips
    /// validation, and stops reading once the answer is known. For other input its answer is
    /// unspecified, but it does not panic.
    pub fn trusting_matcher(&self) -> Matcher<T> {
        Matcher { is_trusting: true, ..self.matcher() }
    }

    /// Matches many events on the current rayon pool, and gives one result for each.
    ///
    /// ```
    /// # use shiwake_runtime::RuleSet;
    /// let rules = RuleSet::compile([("one", r#"{"n":[1]}"#)])?;
    /// let results = rules.match_batch(&[r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":"#]);
    /// let counts: Vec<_> = results.into_iter().map(|hits| hits.ok().map(|hits| hits.len())).collect();
    /// assert_eq!(counts, [Some(1), Some(0), None]);
    /// # Ok::<(), shiwake_runtime::CompileError>(())
    /// ```
    pub fn match_batch(
        &self,
        events: &[impl AsRef<[u8]> + Sync],
    ) -> Vec<Result<Matches, EventError>>
    where
        T: Send + Sync,
    {
        // Enough events to pay for a matcher, and few enough for the threads to end together.
        let events = events.par_iter().with_min_len(64).with_max_len(2048);
        let matches = |matcher: &mut Matcher<T>, event: &_| {
            matcher.matches(AsRef::as_ref(event)).map(Matches::from)
        };
        events.map_init(|| self.matcher(), matches).collect()
    }
}

impl<T> Matcher<T> {
    /// The rules that it matches against.
    pub fn rules(&self) -> &RuleSet<T> {
        &self.rules
    }

    /// The rules that an event matches, each once, in the order they were given.
    ///
    /// # Errors
    /// If the event is not exactly one JSON object, or passes a limit.
    #[inline]
    pub fn matches(&mut self, event: &[u8]) -> Result<&[RuleId], EventError> {
        Ok(self.run(event, Goal::All)?.hits)
    }

    /// Whether any rule matches. It stops at the first that it finds.
    ///
    /// # Errors
    /// As for [`matches`](Self::matches).
    #[inline]
    pub fn matches_any(&mut self, event: &[u8]) -> Result<bool, EventError> {
        Ok(!self.run(event, Goal::Any)?.hits.is_empty())
    }

    /// The first rule, in the order they were given, that an event matches.
    ///
    /// # Errors
    /// As for [`matches`](Self::matches).
    #[inline]
    pub fn first_match(&mut self, event: &[u8]) -> Result<Option<RuleId>, EventError> {
        Ok(self.run(event, Goal::First)?.hits.first().copied())
    }

    /// Matches an event, and keeps it open for reading. A trusting matcher reads it to the end.
    ///
    /// ```
    /// # use shiwake_runtime::RuleSet;
    /// let rules = RuleSet::builder().compile_with_values([("paid", r#"{"paid":[true]}"#, 7)])?;
    /// let mut matcher = rules.matcher();
    /// let view = matcher.evaluate(br#"{"paid":true,"order":{"id":"a1"}}"#)?;
    /// assert!(view.names().eq(["paid"]) && view.values().eq([&7]));
    /// assert_eq!(view.field("order.id").unwrap().as_str().unwrap(), "a1");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`matches`](Self::matches).
    #[inline]
    pub fn evaluate<'a>(&'a mut self, event: &'a [u8]) -> Result<Evaluation<'a, T>, EventError> {
        let mut run = self.run(event, Goal::All)?;
        while run.document.scan_more()? {}
        Ok(Evaluation(run))
    }

    #[inline(always)]
    fn run<'m: 'e, 'e>(
        &'m mut self,
        event: &'e [u8],
        goal: Goal,
    ) -> Result<Run<'m, 'e, T>, EventError> {
        let mut document = if self.is_trusting {
            self.scanner.scan_trusted(event)?
        } else {
            self.scanner.scan(event)?
        };
        self.walk.hits.clear();
        let mut reader =
            Reader::new(&mut document, &mut self.event, self.rules.settings().isa.level());
        for layer in self.rules.layers() {
            Walk::run((&layer.table.automaton, &layer.places), &mut reader, &mut self.walk, goal);
            if goal == Goal::Any && !self.walk.hits.is_empty() {
                break;
            }
        }
        if let Some(error) = reader.error.take() {
            return Err(error);
        }
        drop(reader);
        if self.walk.hits.len() > 1 {
            put_in_order(&mut self.walk.hits, &mut self.seen, self.rules.id_bound());
        }
        Ok(Run { rules: &self.rules, hits: &self.walk.hits, document })
    }
}

/// Sorts hits and drops repeats. All are below `id_bound`.
#[inline(never)]
fn put_in_order(hits: &mut Vec<RuleId>, seen: &mut Vec<u64>, id_bound: usize) {
    let words = id_bound.div_ceil(64);
    if hits.len() <= 16.max(words / 8) {
        hits.sort_unstable();
        return hits.dedup();
    }
    seen.resize(words, 0);
    for hit in hits.drain(..) {
        seen[hit.index() / 64] |= 1 << (hit.index() % 64);
    }
    for (first, word) in (0..).step_by(64).zip(seen) {
        while *word != 0 {
            hits.push(RuleId(first + word.trailing_zeros()));
            *word &= *word - 1;
        }
    }
}

/// A matched event. Its hits borrow only the matcher.
#[derive(Debug)]
struct Run<'m, 'e, T> {
    rules: &'m RuleSet<T>,
    hits: &'m [RuleId],
    document: Document<'e>,
}

/// An event and the rules that it matched. Reading it needs no second parse.
#[derive(Debug)]
pub struct Evaluation<'a, T = ()>(Run<'a, 'a, T>);

impl<'a, T> Evaluation<'a, T> {
    /// The rules that matched, each once, in the order they were given.
    #[inline]
    pub fn rules(&self) -> &'a [RuleId] {
        self.0.hits
    }

    /// Their names.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a, T> {
        let rules = self.0.rules;
        self.0.hits.iter().map(|&id| rules.name(id))
    }

    /// Their values.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &'a T> + use<'a, T> {
        let rules = self.0.rules;
        self.0.hits.iter().map(|&id| rules.value(id))
    }

    /// The whole event.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        self.0.document.root()
    }

    /// The value at a path such as `detail.tenant`. See [`Value::get`].
    #[inline]
    pub fn field(&self, path: &str) -> Option<Value<'_>> {
        self.root().get(path)
    }
}
