//! Matching one event after another.

use rayon::prelude::*;
use shiwake_scanner::{Document, EventError, EventErrorKind, Scanner, Value};
use smallvec::SmallVec;

use crate::event;
use crate::walk::{self, End, Goal};
use crate::{RuleId, RuleSet};

/// The rules that one event of a batch matches, each once, in the order of the rules.
pub type Matches = SmallVec<RuleId, 6>;

/// Matches events against a [`RuleSet`]. Keep one for each thread: once its buffers have grown to
/// fit the events, it does not allocate.
#[derive(Debug)]
pub struct Matcher<T = ()> {
    pub(crate) rules: RuleSet<T>,
    is_trusting: bool,
    /// Events to scan whole before the head alone is tried again.
    whole_scans_due: u8,
    scanner: Scanner,
    memory: Memory,
}

#[derive(Debug, Default)]
struct Memory {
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
            whole_scans_due: 0,
            scanner: Scanner::with(self.limits(), self.settings().isa),
            memory: Memory::default(),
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
        self.find(event, Goal::All)
    }

    /// Whether any rule matches. It stops at the first that it finds.
    ///
    /// # Errors
    /// As for [`matches`](Self::matches).
    #[inline]
    pub fn matches_any(&mut self, event: &[u8]) -> Result<bool, EventError> {
        Ok(!self.find(event, Goal::Any)?.is_empty())
    }

    /// The first rule, in the order they were given, that an event matches.
    ///
    /// # Errors
    /// As for [`matches`](Self::matches).
    #[inline]
    pub fn first_match(&mut self, event: &[u8]) -> Result<Option<RuleId>, EventError> {
        Ok(self.find(event, Goal::First)?.first().copied())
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
        let document = Self::scan(&mut self.scanner, self.is_trusting, event)?;
        self.memory.walk(&self.rules, &document, Goal::All)?;
        Ok(Evaluation { rules: &self.rules, hits: &self.memory.walk.hits, document })
    }

    #[inline(always)]
    fn find(&mut self, event: &[u8], goal: Goal) -> Result<&[RuleId], EventError> {
        if !(self.is_trusting && self.is_settled_by_head(event, goal)?) {
            let document = Self::scan(&mut self.scanner, self.is_trusting, event)?;
            self.memory.walk(&self.rules, &document, goal)?;
        }
        Ok(&self.memory.walk.hits)
    }

    /// Tries the head of a trusted event alone, unless that has failed of late.
    #[inline(always)]
    fn is_settled_by_head(&mut self, event: &[u8], goal: Goal) -> Result<bool, EventError> {
        if self.whole_scans_due > 0 {
            self.whole_scans_due -= 1;
            return Ok(false);
        }
        let is_settled = self.memory.walk(&self.rules, &self.scanner.scan_head(event)?, goal)?;
        if !is_settled {
            self.whole_scans_due = 15;
        }
        Ok(is_settled)
    }

    #[inline(always)]
    fn scan<'a>(
        scanner: &'a mut Scanner,
        is_trusting: bool,
        event: &'a [u8],
    ) -> Result<Document<'a>, EventError> {
        if is_trusting { scanner.scan_trusted(event) } else { scanner.scan(event) }
    }
}

impl Memory {
    /// Finds the hits. Returns false if they may rest on a part of the event that was not scanned.
    #[inline(always)]
    fn walk<T>(
        &mut self,
        rules: &RuleSet<T>,
        document: &Document<'_>,
        goal: Goal,
    ) -> Result<bool, EventError> {
        let (level, memory) = (rules.settings().isa.level(), (&mut self.event, &mut self.walk));
        let end = walk::run(level, rules.programs(), document, memory, goal);
        if self.walk.hits.len() > 1 {
            put_in_order(&mut self.walk.hits, &mut self.seen, rules.id_bound());
        }
        match end {
            End::TooAmbiguous => Err(EventError::new(EventErrorKind::TooAmbiguous, 0)),
            _ => Ok(end == End::Answered),
        }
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

/// An event and the rules that it matched. Reading it needs no second parse.
#[derive(Debug)]
pub struct Evaluation<'a, T = ()> {
    rules: &'a RuleSet<T>,
    hits: &'a [RuleId],
    document: Document<'a>,
}

impl<'a, T> Evaluation<'a, T> {
    /// The rules that matched, each once, in the order they were given.
    #[inline]
    pub fn rules(&self) -> &'a [RuleId] {
        self.hits
    }

    /// Their names.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a, T> {
        let rules = self.rules;
        self.hits.iter().map(|&id| rules.name(id))
    }

    /// Their values.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &'a T> + use<'a, T> {
        let rules = self.rules;
        self.hits.iter().map(|&id| rules.value(id))
    }

    /// The whole event.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        self.document.root()
    }

    /// The value at a path such as `detail.tenant`. See [`Value::get`].
    #[inline]
    pub fn field(&self, path: &str) -> Option<Value<'_>> {
        self.root().get(path)
    }
}
