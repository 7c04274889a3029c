//! Users' bytes, as much of them as a page can use.

use serde::Serialize;

/// JSON goes to the page as text, since a browser would round its numbers and reorder its keys.
#[derive(Serialize)]
pub(super) struct Excerpt {
    pub(super) text: String,
    /// How many bytes are left off its end.
    cut: usize,
}

impl Excerpt {
    pub(super) fn new(bytes: &[u8], most: usize) -> Self {
        let kept = &bytes[..bytes.len().min(most)];
        Self { text: String::from_utf8_lossy(kept).into(), cut: bytes.len() - kept.len() }
    }
}
