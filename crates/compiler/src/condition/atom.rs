//! The smallest parts of a list.

use super::{Literal, Test};

/// One matcher, or one value of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom<'a> {
    Literal(&'a Literal),
    Test(&'a Test),
}

impl<'a> Atom<'a> {
    /// The atoms of which one must accept a leaf for `test` to do so.
    pub(crate) fn of(test: &'a Test) -> impl Iterator<Item = Self> {
        test.parts().iter().flat_map(|part| {
            let (literals, other) = match part {
                Test::OneOf(set) => (set.literals(), None),
                _ => (&[][..], Some(Self::Test(part))),
            };
            literals.iter().map(Self::Literal).chain(other)
        })
    }

    pub(crate) fn to_test(self) -> Test {
        match self {
            Self::Literal(literal) => Test::any_of(vec![literal.clone()], Vec::new()),
            Self::Test(test) => test.clone(),
        }
    }
}
