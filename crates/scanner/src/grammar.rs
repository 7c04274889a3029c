//! Checks that each token may follow the one before it, with no loop over tokens.
//!
//! An *item* is a member of an object or an element of an array. With `next` for the first token
//! after each bit of a mask:
//!
//! - Values and keys start exactly at `next` of commas, colons and openers, except that a closer may
//!   follow an opener. So commas, colons and all other closers follow the end of a value.
//! - A colon follows a string that starts an item.
//!
//! What remains depends on the enclosing bracket, and `brackets` checks it by counting.

use fearless_simd::prelude::*;

use crate::bits::{Bits, Carry, Column, LANES, occupied};
use crate::classes::{BACKSLASHES, CLOSERS, COLONS, COMMAS, Classes, OPENERS, QUOTES, SPACES};
use crate::scalars::ScalarState;
use crate::strings::StringState;

/// The tokens of one chunk that later passes need.
#[derive(Debug, Default)]
pub(crate) struct Tokens {
    pub(crate) items: Column,
    pub(crate) colons: Column,
    pub(crate) brackets: Column,
    /// The first bytes of literals and exponents.
    pub(crate) words: Column,
    pub(crate) in_strings: Column,
    pub(crate) escapes: Column,
}

/// A bit for each block of the chunk that has such a token, or a fault.
#[derive(Clone, Copy, Default)]
pub(crate) struct Occupied {
    pub(crate) brackets: u64,
    pub(crate) words: u64,
    pub(crate) escapes: u64,
    pub(crate) faults: u64,
}

/// The state of the grammar at a boundary between groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grammar {
    strings: StringState,
    scalars: ScalarState,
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
            scalars: ScalarState::default(),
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

    /// Steps over the `blocks` of a chunk. Without `VALIDATE`, it finds only items and brackets.
    #[inline(always)]
    pub(crate) fn step<S: Simd, const VALIDATE: bool>(
        &mut self,
        simd: S,
        (classes, blocks): (&Classes, usize),
        tokens: &mut Tokens,
    ) -> Occupied {
        let mut found = Occupied::default();
        let mut faults = Bits::splat(simd, 0);
        for first in (0..blocks.div_ceil(LANES)).map(|group| group * LANES) {
            let group = classes.group(simd, first);
            let strings = self.strings.step(group.of(QUOTES), group.of(BACKSLASHES));
            let outside = !strings.inside;
            let openers = group.of(OPENERS) & outside;
            let closers = group.of(CLOSERS) & outside;
            let commas = group.of(COMMAS) & outside;
            let spaces = group.of(SPACES) & outside;
            let brackets = openers | closers;
            let items = self.item_due.next(openers | commas, spaces) & !closers;
            tokens.items.store(first, items);
            tokens.brackets.store(first, brackets);
            found.brackets |= occupied(brackets) << first;
            if !VALIDATE {
                continue;
            }

            let colons = group.of(COLONS) & outside;
            let separators = commas | colons;
            let scalar_bytes = outside & !(strings.quotes | brackets | separators | spaces);
            let scalars = self.scalars.step(group, scalar_bytes);
            let opening_quotes = strings.quotes & strings.inside;
            let starts = openers | opening_quotes | scalars.starts;
            let due = items | self.value_due.next(separators, spaces);
            let key_ends = self.key.past(items & opening_quotes, strings.inside);
            let stray_colons = colons & !self.colon_allowed.next(key_ends, spaces);
            faults |= (starts ^ due) | stray_colons | scalars.faults;

            tokens.colons.store(first, colons);
            tokens.words.store(first, scalars.words);
            tokens.in_strings.store(first, strings.inside);
            tokens.escapes.store(first, strings.escapes);
            found.words |= occupied(scalars.words) << first;
            found.escapes |= occupied(strings.escapes) << first;
        }
        Occupied { faults: occupied(faults), ..found }
    }
}
