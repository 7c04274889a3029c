//! Checks that each token of a block may follow the one before it, with no loop over tokens.
//!
//! An *item* is a member of an object or an element of an array. With `next` for the first token
//! after each bit of a mask:
//!
//! - Values and keys start exactly at `next` of commas, colons and openers, except that a closer may
//!   follow an opener. So commas, colons and all other closers follow the end of a value.
//! - A colon follows a string that starts an item.
//!
//! What remains depends on the enclosing bracket, and `brackets` checks it by counting.

use fearless_simd::{prelude::*, u8x64};

use crate::Isa;
use crate::bits::{Carry, equal, merge_brackets};
use crate::strings::StringState;

/// The tokens of one block that later passes need.
pub(crate) struct Tokens {
    pub(crate) items: u64,
    pub(crate) colons: u64,
    pub(crate) brackets: u64,
    /// The first bytes of numbers and literals.
    pub(crate) scalars: u64,
    /// Nonzero if the block breaks the grammar.
    pub(crate) faults: u64,
}

/// The state of the grammar at a boundary between blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grammar {
    strings: StringState,
    scalar: Carry,
    item_due: Carry,
    value_due: Carry,
    key: Carry,
    colon_allowed: Carry,
}

impl Grammar {
    /// The state before the text, which starts like an element after a comma.
    pub(crate) fn new() -> Self {
        Self {
            strings: StringState::default(),
            scalar: Carry(0),
            item_due: Carry(1),
            value_due: Carry(1),
            key: Carry(0),
            colon_allowed: Carry(0),
        }
    }

    /// Whether the text so far ends in a comma or a colon.
    pub(crate) fn awaits_value(&self) -> bool {
        self.value_due.0 != 0
    }

    /// Steps over one block. Without `VALIDATE`, it finds only items and brackets.
    #[inline(always)]
    pub(crate) fn step<S: Simd, const VALIDATE: bool>(
        &mut self,
        isa: Isa,
        block: u8x64<S>,
    ) -> Tokens {
        let strings = self.strings.step::<S, VALIDATE>(isa, block);
        let outside = !strings.inside;
        let openers = equal(merge_brackets(block), b'{') & outside;
        let closers = equal(merge_brackets(block), b'}') & outside;
        let commas = equal(block, b',') & outside;
        let spaces = block.simd_le(b' ').to_bitmask() & outside;
        let brackets = openers | closers;
        let items = self.item_due.next(openers | commas, spaces) & !closers;
        if !VALIDATE {
            return Tokens { items, brackets, colons: 0, scalars: 0, faults: 0 };
        }

        let colons = equal(block, b':') & outside;
        let separators = commas | colons;
        let scalar_bytes = outside & !(strings.quotes | brackets | separators | spaces);
        let scalars = scalar_bytes & !self.scalar.after(scalar_bytes);
        let opening_quotes = strings.quotes & strings.inside;
        let starts = openers | opening_quotes | scalars;
        let due = items | self.value_due.next(separators, spaces);

        let (sum, carry) = strings.inside.overflowing_add((items & opening_quotes) | self.key.0);
        self.key.0 = u64::from(carry);
        let key_ends = sum & outside;
        let stray_colons = colons & !self.colon_allowed.next(key_ends, spaces);

        let faults = strings.faults | (starts ^ due) | stray_colons;
        Tokens { items, colons, brackets, scalars, faults }
    }
}
