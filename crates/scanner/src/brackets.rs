//! Pairs the brackets, and gives each container its number of descendants.
//!
//! Between one bracket and the next the enclosing container does not change. If it is an object,
//! each item there needs a colon; if it is an array, none may have one. `grammar` allows at most one
//! colon for each item, so comparing two counts settles it.

use std::hint::select_unpredictable;

use crate::bits::{BLOCK, CHUNK};
use crate::grammar::Tokens;
use crate::tape::Entry;

/// The items and colons of the text before one block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) items: u32,
    pub(crate) colons: u32,
}

/// The brackets of a chunk.
pub(crate) struct Brackets<'a> {
    /// The text from the chunk's start.
    pub(crate) text: &'a [u8],
    pub(crate) tokens: &'a Tokens,
    pub(crate) occupied: u64,
    pub(crate) before: &'a [Counts; CHUNK],
}

/// A container that is not closed yet.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Open {
    /// The item whose value it is.
    pub(crate) item: u32,
    opener: u32,
}

/// The state of the pass after a bracket.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nesting {
    pub(crate) depth: u32,
    /// Items and colons up to and including that bracket.
    pub(crate) items: u32,
    colons: u32,
}

/// Why the pass stopped.
pub(crate) enum Stop {
    /// It ran out of brackets, inside the root object or just after it.
    End,
    Malformed,
    /// At this offset in the chunk.
    TooDeep {
        offset: usize,
    },
}

impl Nesting {
    /// Visits a chunk's brackets without branching on their kind. `stack[d]` is the container at
    /// depth `d`; it needs room for each bracket, or for one more than `max_depth`.
    #[inline(always)]
    pub(crate) fn pair<const VALIDATE: bool>(
        &mut self,
        Brackets { text, tokens, occupied, before }: Brackets<'_>,
        (stack, max_depth): (&mut [Open], u32),
        tape: &mut [Entry],
    ) -> Stop {
        let mut state = *self;
        let mut faults = 0;
        let mut brackets = tokens.brackets.bits(occupied);
        while let Some((block, mask)) = brackets.next() {
            let offset = block * BLOCK + mask.trailing_zeros() as usize;
            let byte = u32::from(text[offset]);
            let opens = byte & 2 != 0;
            let so_far = mask ^ mask.wrapping_sub(1);
            let items = before[block].items + (tokens.items[block] & so_far).count_ones();
            let depth = state.depth as usize;
            let [parent, child] = &mut stack[depth..depth + 2] else { unreachable!() };
            if VALIDATE {
                let colons = before[block].colons + (tokens.colons[block] & so_far).count_ones();
                let keys =
                    select_unpredictable(parent.opener == u32::from(b'{'), items - state.items, 0);
                faults |= keys ^ (colons - state.colons);
                faults |= select_unpredictable(opens, 0, (parent.opener + 2) ^ byte);
                state.colons = colons;
            }
            state.items = items;
            // Only an opener needs the first write, and only a closer the second. The spare ones
            // are overwritten before they are read.
            let last_item = items - 1;
            *child = Open { item: last_item, opener: byte };
            let [_, descendants] = &mut tape[parent.item as usize];
            *descendants = last_item - parent.item;
            state.depth = state.depth.wrapping_add(byte & 2).wrapping_sub(1);
            if state.depth.wrapping_sub(1) >= max_depth {
                if state.depth > 0 {
                    return Stop::TooDeep { offset };
                }
                faults |= u32::from(brackets.next().is_some());
                break;
            }
        }
        *self = state;
        if faults == 0 { Stop::End } else { Stop::Malformed }
    }
}
