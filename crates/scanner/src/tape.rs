//! The tape has an entry for each item, in the order of the text. A container's children come right
//! after it, and each child's count of descendants leads to the next:
//!
//! ```text
//! text          {"a":[1,{"b":2}],"c":3}
//! item          01    2 34       5
//! descendants   53    0 10       0
//! ```

use fearless_simd::{mask8x64, prelude::*, u8x64, u32x16, u64x8};

/// The offset of a member's key or of an element, and its number of descendants.
pub(crate) type Entry = [u32; 2];

/// Writes an entry at `at` for each bit of the mask of the block at `offset`. It writes whole runs,
/// spare entries too, so that most blocks take the same branches.
#[inline(always)]
pub(crate) fn record_items<S: Simd>(
    simd: S,
    (tape, at): (&mut [Entry], u32),
    mut mask: u64,
    offset: usize,
) {
    let mut at = at as usize;
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        const RUN: usize = 8;
        let end = at + mask.count_ones() as usize;
        let positions = u8x64::from_fn(simd, |index| index as u8);
        let mut positions = positions.compress(mask8x64::from_bitmask(simd, mask));
        let spread = u8x64::from_fn(simd, |i| if i % RUN == 0 { (i / RUN) as u8 } else { u8::MAX });
        loop {
            let starts: u64x8<S> = positions.swizzle_dyn_precise(spread).bitcast();
            let entries: u32x16<S> = (starts + offset as u64).bitcast();
            entries.store_slice(tape[at..at + RUN].as_flattened_mut());
            at += RUN;
            if at >= end {
                return;
            }
            positions = positions.slide::<RUN>(positions);
        }
    }
    const RUN: usize = 4;
    loop {
        for entry in &mut tape[at..at + RUN] {
            let entry_bits = (offset + mask.trailing_zeros() as usize) as u64;
            *entry = [entry_bits as u32, (entry_bits >> 32) as u32];
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            return;
        }
        at += RUN;
    }
}
