//! The trie of paths, and how a key of the event is found in it.

use super::PathId;
use crate::HeapSize;
use crate::condition::{first_bytes, hash_long, mix};

/// A node of the trie of paths.
#[derive(Clone, Debug)]
pub struct Path {
    /// The path without its last key. The root is its own parent.
    pub parent: PathId,
    /// The last key's [`hash_key`].
    pub hash: u32,
    /// The last key. It has no dot.
    pub key: Box<[u8]>,
    /// The key's first bytes, padded with zeros.
    head: u128,
}

impl Path {
    pub(crate) fn new(parent: PathId, key: &str) -> Self {
        let (key, window) = (key.as_bytes(), Self::window(key.as_bytes()));
        Self {
            parent,
            hash: hash_key(key, &window),
            key: key.into(),
            head: head(key.len(), &window),
        }
    }

    /// The window that [`hash_key`] needs, for a key that does not lie in the event's text.
    #[inline]
    pub fn window(key: &[u8]) -> [u8; 32] {
        let mut window = [0; 32];
        let len = key.len().min(window.len());
        window[..len].copy_from_slice(&key[..len]);
        window
    }

    /// Whether this is its last key. `window` is the key's first bytes, followed by anything.
    #[inline(always)]
    pub fn has_key(&self, key: &[u8], window: &[u8; 32]) -> bool {
        (key.len() == self.key.len()) & (head(key.len(), window) == self.head)
            && (key.len() <= size_of::<u128>() || key.last_chunk::<16>() == self.key.last_chunk())
            && (key.len() <= window.len() || *key == *self.key)
    }
}

/// Hashes a key. `window` is its first bytes, followed by anything. Keys that fit take no branch.
#[inline(always)]
pub fn hash_key(key: &[u8], window: &[u8; 32]) -> u32 {
    let len = key.len();
    if len >= window.len() {
        return hash_long(key) as u32;
    }
    let head = head(len, window);
    let last = window[len.saturating_sub(8)..].first_chunk().copied().map_or(0, u64::from_le_bytes);
    let last = std::hint::select_unpredictable(len > size_of::<u128>(), last, 0);
    mix(head as u64 ^ last.wrapping_add(len as u64), (head >> 64) as u64) as u32
}

#[inline(always)]
fn head(len: usize, window: &[u8; 32]) -> u128 {
    first_bytes(window.first_chunk().expect("the window is longer"), len)
}

impl HeapSize for Path {
    fn heap_size(&self) -> usize {
        self.key.len()
    }
}
