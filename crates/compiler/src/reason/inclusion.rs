//! Proofs that one test accepts all that another does, or nothing that it does.
//!
//! `true` is a proof, and `false` only means that none was found. Each step takes one of the two
//! tests apart, so the time is at most the product of their sizes.

use crate::Condition;
use crate::condition::{Anchor, Atom, Domain, IgnoreCase, Interval, Test, folded};

/// Stands for any run of text. No UTF-8 has it, so only a star can match it.
const ANY_RUN: u8 = 0xff;

/// One matcher, or one value, of a condition's list.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a>(Atom<'a>);

impl Condition {
    /// It accepts a leaf when one of these does. `{"exists":false}` is not among them.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        Atom::of(&self.test).map(Part).filter(|Part(atom)| !is_void(*atom))
    }

    /// Whether it is proved to accept every leaf that `part` does.
    pub fn includes(&self, Part(atom): Part<'_>) -> bool {
        includes(&self.test, atom)
    }

    /// Whether it is proved to accept every leaf.
    pub fn accepts_all(&self) -> bool {
        includes(&self.test, Atom::Test(&Test::Always))
    }

    /// Whether it is proved to accept no string.
    pub fn refuses_strings(&self) -> bool {
        are_apart(&self.test, &Test::Affix(Anchor::Start, Box::default()))
    }

    /// The number of its matchers, with all exact values as one. A proof's time grows with it.
    pub fn weight(&self) -> usize {
        weight(&self.test)
    }
}

fn weight(test: &Test) -> usize {
    match test {
        Test::Either(tests) | Test::All(tests) => 1 + tests.iter().map(weight).sum::<usize>(),
        Test::Not(test) => 1 + weight(test),
        _ => 1,
    }
}

/// Whether it accepts nothing, as an `all-of` of two prefixes may.
fn is_void(atom: Atom<'_>) -> bool {
    /// Keeps the search for two tests that exclude each other from taking long.
    const MOST_WEIGHT: usize = 64;
    match atom {
        Atom::Test(all @ Test::All(tests)) if weight(all) <= MOST_WEIGHT => {
            tests.iter().any(|test| are_apart(test, all))
        }
        _ => false,
    }
}

fn includes_all(outer: &Test, inner: &Test) -> bool {
    Atom::of(inner).all(|atom| includes(outer, atom))
}

fn includes(outer: &Test, inner: Atom<'_>) -> bool {
    let inner = match inner {
        Atom::Literal(literal) => return outer.accepts(&literal.example().leaf()),
        Atom::Test(test) => test,
    };
    if let Test::Within(interval) = inner
        && is_spanned(*interval, outer.parts())
    {
        return true;
    }
    outer.parts().iter().any(|part| match (part, inner) {
        _ if part == inner => true,
        (Test::Always, _) => true,
        (Test::All(tests), _) => tests.iter().all(|test| includes_all(test, inner)),
        // What one part of a list leaves out, another may take.
        (Test::Not(excluded), _) => Atom::of(excluded).all(|atom| match atom {
            Atom::Literal(literal) => {
                let value = literal.example();
                !inner.accepts(&value.leaf()) || outer.accepts(&value.leaf())
            }
            Atom::Test(excluded) => are_apart(excluded, inner),
        }),
        (_, Test::All(tests)) => tests.iter().any(|test| includes_all(part, test)),
        (Test::IgnoreCase(outer), Test::IgnoreCase(inner)) => {
            let text = anchored(inner.anchor, inner.operand.as_bytes());
            let window = outer.anchor.window(&text, outer.operand.len());
            window.is_some_and(|window| window.eq_ignore_ascii_case(outer.operand.as_bytes()))
        }
        (Test::Affix(..) | Test::Wildcard(_) | Test::IgnoreCase(_), _) => {
            stencil(inner).is_some_and(|text| part.accepts(&crate::Leaf::string(&text)))
        }
        _ => false,
    })
}

/// Whether the intervals among `tests` leave no gap in `interval`.
fn is_spanned(interval: Interval, tests: &[Test]) -> bool {
    let mut spans: Vec<_> = tests
        .iter()
        .filter_map(|test| match test {
            Test::Within(other) if other.domain == interval.domain => Some((other.low, other.high)),
            _ => None,
        })
        .collect();
    spans.sort_unstable();
    let mut next = interval.low;
    for (low, high) in spans {
        if low <= next && high >= interval.high {
            return true;
        } else if low <= next {
            next = next.max(high + 1);
        }
    }
    false
}

/// Whether no leaf passes both.
fn are_apart(a: &Test, b: &Test) -> bool {
    match (a, b) {
        (Test::Either(tests), other) | (other, Test::Either(tests)) => {
            tests.iter().all(|test| are_apart(test, other))
        }
        (Test::OneOf(set), other) | (other, Test::OneOf(set)) => {
            !set.literals().iter().any(|literal| other.accepts(&literal.example().leaf()))
        }
        (Test::Not(excluded), other) | (other, Test::Not(excluded))
            if !matches!(other, Test::All(_)) =>
        {
            includes_all(excluded, other)
        }
        (Test::All(tests), other) | (other, Test::All(tests)) => {
            tests.iter().any(|test| are_apart(test, other))
        }
        (Test::Within(a), Test::Within(b)) => {
            a.domain != b.domain || a.high < b.low || b.high < a.low
        }
        (Test::Within(Interval { domain: Domain::Number, .. }), other)
        | (other, Test::Within(Interval { domain: Domain::Number, .. })) => {
            stencil(other).is_some()
        }
        _ => {
            let folds = matches!(a, Test::IgnoreCase(_)) || matches!(b, Test::IgnoreCase(_));
            let form = |test| if folds { folded_stencil(test) } else { stencil(test) };
            form(a).zip(form(b)).is_some_and(|(a, b)| {
                differ(a.iter(), b.iter()) || differ(a.iter().rev(), b.iter().rev())
            })
        }
    }
}

/// Whether two stencils differ before either has a free run.
fn differ<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> bool {
    let (a, b) = (a.map(Some).chain([None]), b.map(Some).chain([None]));
    a.zip(b).take_while(|(a, b)| ![a, b].contains(&&Some(&ANY_RUN))).any(|(a, b)| a != b)
}

/// For a test that accepts only strings: a text that all of them fit, with [`ANY_RUN`] where they vary.
fn stencil(test: &Test) -> Option<Vec<u8>> {
    Some(match test {
        Test::Affix(anchor, affix) => anchored(*anchor, affix),
        Test::Wildcard(wildcard) => wildcard.pieces.join(&ANY_RUN),
        Test::Expression(expression) => expression.outline.pieces.join(&ANY_RUN),
        Test::IgnoreCase(IgnoreCase { anchor, operand, .. }) => {
            let has_no_case = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphabetic();
            let fixed = operand.bytes().map(|byte| if has_no_case(&byte) { byte } else { ANY_RUN });
            anchored(*anchor, &Vec::from_iter(fixed))
        }
        Test::Within(interval) if interval.domain != Domain::Number => vec![ANY_RUN],
        _ => return None,
    })
}

/// The same for their folded forms.
fn folded_stencil(test: &Test) -> Option<Vec<u8>> {
    if let Test::IgnoreCase(test) = test {
        return Some(anchored(test.anchor, &folded(test.operand.as_bytes())));
    }
    let pieces: Vec<_> = stencil(test)?.split(|&byte| byte == ANY_RUN).map(folded).collect();
    Some(pieces.join(&ANY_RUN))
}

fn anchored(anchor: Anchor, text: &[u8]) -> Vec<u8> {
    anchor.surround(text, &[ANY_RUN])
}
