//! Wildcards, matched and scored by tracking which of their leading parts a string fits.

use std::collections::{BTreeSet, HashSet};

use crate::{Invalid, require};

const MAX_COMPLEXITY: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Star,
    Literal(char),
}

#[derive(Clone, Debug)]
pub(crate) struct Wildcard(Vec<Token>);

/// The lengths, in tokens, of the leading parts that the string read so far fits as a whole.
type Fitted = BTreeSet<usize>;

impl Wildcard {
    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        let mut tokens = Vec::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' if tokens.last() == Some(&Token::Star) => return Err("two stars in a row"),
                '*' => Token::Star,
                '\\' => match chars.next() {
                    Some(escaped @ ('*' | '\\')) => Token::Literal(escaped),
                    _ => return Err("a backslash before neither a star nor a backslash"),
                },
                _ => Token::Literal(c),
            });
        }
        Ok(Self(tokens))
    }

    pub(crate) fn accepts(&self, text: &str) -> bool {
        let mut fitted = self.start();
        for c in text.chars() {
            fitted = self.read(&fitted, Some(c));
        }
        fitted.contains(&self.0.len())
    }

    fn start(&self) -> Fitted {
        self.with_empty_stars(Fitted::from([0]))
    }

    /// Reads one more character. `None` is one that no wildcard holds.
    fn read(&self, fitted: &Fitted, c: Option<char>) -> Fitted {
        let mut next = Fitted::new();
        for &length in fitted {
            if self.0[..length].last() == Some(&Token::Star) {
                next.insert(length);
            }
            if self.literal_after(length).is_some_and(|next| Some(next) == c) {
                next.insert(length + 1);
            }
        }
        self.with_empty_stars(next)
    }

    fn with_empty_stars(&self, mut fitted: Fitted) -> Fitted {
        for length in fitted.clone() {
            if self.0.get(length) == Some(&Token::Star) {
                fitted.insert(length + 1);
            }
        }
        fitted
    }

    fn literal_after(&self, length: usize) -> Option<char> {
        match self.0.get(length)? {
            Token::Literal(c) => Some(*c),
            Token::Star => None,
        }
    }
}

/// Refuses wildcards if one string can fit too many of their non-empty leading parts.
/// A part that different wildcards share counts for each of them, as in Event Ruler.
/// It tries every string, taking as one those that fit the same parts.
pub(crate) fn check_complexity(wildcards: &[&Wildcard]) -> Result<(), Invalid> {
    let mut seen = HashSet::new();
    let mut pending: Vec<Vec<Fitted>> = vec![wildcards.iter().map(|w| w.start()).collect()];
    while let Some(state) = pending.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let each = || wildcards.iter().zip(&state);
        let parts = || each().flat_map(|(w, fitted)| fitted.iter().map(move |&length| (w, length)));
        let non_empty = parts().filter(|&(_, length)| length > 0);
        let distinct: BTreeSet<_> = non_empty.map(|(w, length)| (&w.0, length)).collect();
        require(distinct.len() <= MAX_COMPLEXITY, "too complex a wildcard")?;

        let telling = parts().map(|(w, length)| w.literal_after(length));
        for c in telling.chain([None]).collect::<BTreeSet<_>>() {
            pending.push(each().map(|(w, fitted)| w.read(fitted, c)).collect());
        }
    }
    Ok(())
}
