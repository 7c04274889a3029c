//! Strings that a condition refuses, but that its author may have meant.

use crate::Condition;
use crate::condition::{Atom, Leaf, Test, Wildcard, folded};

use super::Example;

impl Condition {
    /// The exact strings in its list.
    pub fn strings(&self) -> impl Iterator<Item = String> {
        Atom::of(&self.test).filter_map(|atom| match atom {
            Atom::Literal(literal) if let Example::String(text) = literal.example() => Some(text),
            _ => None,
        })
    }

    /// Whether it would accept a string if letter case did not count.
    pub fn accepts_in_any_case(&self, text: &str) -> bool {
        let form = folded(text.as_bytes());
        let recased = [text.to_lowercase(), text.to_uppercase()];
        self.strings().any(|wanted| folded(wanted.as_bytes()) == form)
            || self.test.parts().iter().any(|part| match part {
                Test::Affix(anchor, affix) => anchor.holds(&form, &folded(affix)),
                Test::Wildcard(Wildcard { pieces }) => {
                    let pieces = pieces.iter().map(|piece| folded(piece).into()).collect();
                    Wildcard { pieces }.accepts(&form)
                }
                Test::Expression(_) => {
                    recased.iter().any(|text| part.accepts(&Leaf::string(text.as_bytes())))
                }
                _ => false,
            })
    }

    /// Whether it would accept a string if the `*` in its exact strings stood for any run.
    pub fn accepts_with_stars(&self, text: &str) -> bool {
        let fits = |wanted: &str| Wildcard::parse(wanted).is_ok_and(|w| w.accepts(text.as_bytes()));
        self.strings().any(|wanted| wanted.contains('*') && fits(&wanted))
    }
}
