//! Wildcards, as the literal pieces between their stars.

use std::fmt;

use memchr::memmem;

use super::Anchor;
use crate::{HeapSize, quoted};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wildcard {
    /// One more than the stars. Only the first and the last may be empty.
    pub(crate) pieces: Box<[Box<[u8]>]>,
}

impl Wildcard {
    /// Returns the cause and the fix if `text` is not a wildcard.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (mut pieces, mut piece) = (Vec::new(), Vec::new());
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'*' if piece.is_empty() && !pieces.is_empty() => {
                    return Err("a wildcard cannot have two * in a row; one * already spans any run");
                }
                b'*' => pieces.push(std::mem::take(&mut piece).into()),
                b'\\' => piece.push(bytes.next().filter(|next| matches!(next, b'*' | b'\\')).ok_or(
                    r#"in a wildcard, a backslash escapes only * or a backslash; for a plain one write \\\\ in JSON"#,
                )?),
                _ => piece.push(byte),
            }
        }
        pieces.push(piece.into());
        Ok(Self { pieces: pieces.into() })
    }

    /// Accepts the strings that have `piece`.
    pub(crate) fn containing(piece: &str) -> Self {
        let pieces: &[&str] = if piece.is_empty() { &["", ""] } else { &["", piece, ""] };
        Self { pieces: pieces.iter().map(|piece| piece.as_bytes().into()).collect() }
    }

    pub(crate) fn longest_piece(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).max().unwrap_or(0)
    }

    /// Takes each middle piece at its first place. That leaves the most for the rest, so the time is
    /// linear.
    pub(crate) fn accepts(&self, text: &[u8]) -> bool {
        let [first, middle @ .., last] = &*self.pieces else {
            return *self.pieces[0] == *text;
        };
        let Some(mut between) = text.get(first.len()..text.len().saturating_sub(last.len())) else {
            return false;
        };
        Anchor::Start.holds(text, first)
            && Anchor::End.holds(text, last)
            && middle.iter().all(|piece| {
                find(between, piece).map(|at| between = &between[at + piece.len()..]).is_some()
            })
    }
}

/// The first place of `piece`, which is not empty.
#[inline]
fn find(text: &[u8], piece: &[u8]) -> Option<usize> {
    /// In a longer text, setting up a searcher pays, and keeps the time linear.
    const SHORT: usize = 128;
    if text.len() > SHORT {
        return memmem::find(text, piece);
    }
    let (first, last) = (piece[0], piece[piece.len() - 1]);
    let fits =
        |window: &[u8]| (window[0] == first) & (window[piece.len() - 1] == last) && window == piece;
    text.windows(piece.len()).position(fits)
}

impl HeapSize for Wildcard {
    fn heap_size(&self) -> usize {
        self.pieces.iter().map(|piece| size_of_val(piece) + piece.len()).sum()
    }
}

impl fmt::Display for Wildcard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pieces: Vec<String> =
            self.pieces.iter().map(|piece| quoted(piece).to_string()).collect();
        write!(f, "wildcard {}", pieces.join("*"))
    }
}
