//! The property: every way to ask the engine gives the reference matcher's answer.
//! The `engine` fuzz target includes this file.

use std::fmt::Display;

use shiwake_reference::{Event, Pattern};
use shiwake_runtime::{Dialect, EventError, Isa, Matcher, RuleId, RuleSet};

/// An event, with the reference's answer for it.
pub(crate) struct Question<'a> {
    pub(crate) event: &'a [u8],
    /// The positions of the patterns that match. `None` if the event is invalid.
    pub(crate) answer: Option<Vec<usize>>,
    /// Whether the event keeps the trusting matcher's contract.
    is_trustworthy: bool,
    /// False if the specification leaves the answer open.
    is_specified: bool,
}

impl<'a> Question<'a> {
    pub(crate) fn new(patterns: &[Pattern], event: &'a [u8]) -> Self {
        let Ok(parsed) = Event::parse(event) else {
            return Self { event, answer: None, is_trustworthy: false, is_specified: true };
        };
        let answer = (0..patterns.len()).filter(|&at| patterns[at].matches(&parsed)).collect();
        Self {
            event,
            answer: Some(answer),
            is_trustworthy: !parsed.json().has_repeated_or_dotted_key(),
            is_specified: !parsed.json().has_unspecified_number(),
        }
    }

    /// Asks in every way. The answers must be right if `is_bound`, and only have to come otherwise.
    fn ask(&self, matcher: &mut Matcher, who: &str, is_bound: bool) {
        let all = matcher.matches(self.event).map(positions);
        let evaluated = matcher.evaluate(self.event).map(|view| positions(view.rules()));
        let first = matcher.first_match(self.event).map(|id| id.map(RuleId::index));
        let any = matcher.matches_any(self.event);
        if is_bound && self.is_specified {
            self.assert_list(all, matcher.rules(), format_args!("{who}, matches"));
            self.assert_list(evaluated, matcher.rules(), format_args!("{who}, evaluate"));
            let expected = self.answer.as_ref().map(|hits| hits.first().copied());
            assert_eq!(first.ok(), expected, "{who}, first_match on {self}");
            assert_eq!(any.ok(), expected.map(|id| id.is_some()), "{who}, matches_any on {self}");
        }
    }

    fn assert_list(&self, got: Result<Vec<usize>, EventError>, rules: &RuleSet, who: impl Display) {
        match (got, &self.answer) {
            (Ok(got), Some(expected)) if got != *expected => {
                let is_wrong =
                    |id: &RuleId| got.contains(&id.index()) != expected.contains(&id.index());
                let Some(id) = rules.ids().find(is_wrong) else {
                    panic!("{who}: {got:?} is out of order or has repeats, on {self}");
                };
                let fault = if got.contains(&id.index()) { "wrongly matches" } else { "misses" };
                let (index, count, pattern) = (id.index(), rules.len(), rules.pattern(id));
                panic!("{who}: rule {index} of {count}\n{pattern}\n{fault}\n{self}");
            }
            (Ok(_), None) => panic!("{who} accepts the invalid {self}"),
            (Err(error), Some(_)) => panic!("{who} refuses with \"{error}\" the valid {self}"),
            _ => {}
        }
    }
}

impl Display for Question<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match str::from_utf8(self.event) {
            Ok(text) => f.write_str(text),
            Err(_) => write!(f, "b\"{}\"", self.event.escape_ascii()),
        }
    }
}

fn positions(hits: &[RuleId]) -> Vec<usize> {
    hits.iter().map(|id| id.index()).collect()
}

/// The reference's name for a dialect.
pub(crate) fn of_reference(dialect: Dialect) -> shiwake_reference::Dialect {
    match dialect {
        Dialect::Aws => shiwake_reference::Dialect::Aws,
        _ => shiwake_reference::Dialect::Extended,
    }
}

/// [`check_in`] the `aws` dialect.
pub(crate) fn check(
    isas: &[Isa],
    patterns: &[impl AsRef<str>],
    events: &[impl AsRef<[u8]> + Sync],
) -> usize {
    check_in(Dialect::Aws, isas, patterns, events)
}

/// Panics unless the engine agrees with the reference on every event, valid or not, with each of
/// `isas`. The patterns must be valid. Returns the number of matches.
pub(crate) fn check_in(
    dialect: Dialect,
    isas: &[Isa],
    patterns: &[impl AsRef<str>],
    events: &[impl AsRef<[u8]> + Sync],
) -> usize {
    let parse = |text: &_| {
        Pattern::parse_in(of_reference(dialect), AsRef::as_ref(text)).expect("a valid pattern")
    };
    let parsed: Vec<Pattern> = patterns.iter().map(parse).collect();
    let questions: Vec<_> = events.iter().map(|e| Question::new(&parsed, e.as_ref())).collect();
    for &isa in isas {
        let named = patterns.iter().enumerate().map(|(at, pattern)| (at.to_string(), pattern));
        let rules = RuleSet::builder()
            .dialect(dialect)
            .isa(isa)
            .compile(named)
            .unwrap_or_else(|e| panic!("{e}"));
        // The matchers are reused, so that what one event leaves behind meets the next.
        let (mut validating, mut trusting) = (rules.matcher(), rules.trusting_matcher());
        let trusting_name = format!("{}, trusting", isa.name());
        let batch = rules.match_batch(events);
        assert_eq!(batch.len(), events.len());
        for (question, hits) in questions.iter().zip(batch) {
            question.ask(&mut validating, isa.name(), true);
            question.ask(&mut trusting, &trusting_name, question.is_trustworthy);
            if question.is_specified {
                question.assert_list(hits.map(|hits| positions(&hits)), &rules, "match_batch");
            }
        }
    }
    questions.iter().flat_map(|question| &question.answer).map(Vec::len).sum()
}
