//! The trie of paths, and how a key of the event is found in it.

use fearless_simd::{prelude::*, u8x32};

use super::PathId;
use crate::HeapSize;
use crate::condition::hash_long;

/// A node of the trie of paths.
#[derive(Clone, Debug)]
pub struct Path {
    /// The path without its last key. The root is its own parent.
    pub parent: PathId,
    /// The last key's [`hash_key`].
    pub hash: u32,
    /// The last key. It has no dot.
    pub key: Box<[u8]>,
    /// The key and its closing quote, if it is short and needs no escape. Else no UTF-8 at all.
    written: [u8; 32],
    /// A bit for each byte of `written` that counts.
    counted: u32,
}

impl Path {
    pub(crate) fn new(parent: PathId, key: &[u8]) -> Self {
        let (mut written, mut counted) = ([u8::MAX; 32], u32::MAX);
        if key.len() < written.len() && !key.contains(&b'"') && !key.contains(&b'\\') {
            written[..key.len()].copy_from_slice(key);
            written[key.len()] = b'"';
            counted >>= 31 - key.len();
        }
        Self { parent, hash: hash_key(key), key: key.into(), written, counted }
    }

    /// Whether its last key, with no escape and with the closing quote, starts `window`.
    #[inline(always)]
    pub fn key_starts<S: Simd>(&self, simd: S, window: &[u8; 32]) -> bool {
        let same =
            u8x32::load_array_ref(simd, window).simd_eq(u8x32::load_array(simd, self.written));
        !same.to_bitmask() as u32 & self.counted == 0
    }
}

/// Hashes a key.
pub fn hash_key(key: &[u8]) -> u32 {
    let mut window = [b'"'; 32];
    if key.len() >= window.len() {
        return hash_long(key) as u32;
    }
    window[..key.len()].copy_from_slice(key);
    hash_short_key(&window, key.len())
}

/// The same, with no branch, for the key of `len` bytes that starts `window` and is shorter.
#[inline(always)]
pub fn hash_short_key(window: &[u8; 32], len: usize) -> u32 {
    /// For each length: where the key's last word starts, and the bits of a word past its end.
    const LAYOUTS: [[u8; 2]; 32] = {
        let mut layouts = [[0; 2]; 32];
        let mut len = 0;
        while len < 32_u8 {
            layouts[len as usize] = [len.saturating_sub(8), 8 * 8_u8.saturating_sub(len)];
            len += 1;
        }
        // The empty key is taken as its closing quote.
        layouts[0][1] = 56;
        layouts
    };
    let [last, spare] = LAYOUTS[len % 32];
    let last = usize::from(last).min(24);
    let word = |at: usize| u64::from_le_bytes(*window[at..].first_chunk().expect("a word fits"));
    // Products carry only upward, so one shift drops the spare bytes of all three words.
    let sum = word(0)
        .wrapping_add(word(last / 2).wrapping_mul(0x2545_f492))
        .wrapping_add(word(last).wrapping_mul(0x4f6c_dd1e))
        .wrapping_shl(spare.into());
    ((sum ^ sum >> 32).wrapping_mul(0x7f4a_7c15) >> 24) as u32
}

impl HeapSize for Path {
    fn heap_size(&self) -> usize {
        self.key.len()
    }
}
