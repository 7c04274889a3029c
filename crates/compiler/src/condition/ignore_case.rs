//! Comparison that ignores case: each character of the operand stands for itself, its lower case or
//! its upper case. The event's string is taken as it is.

use super::Anchor;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IgnoreCase {
    pub(crate) anchor: Anchor,
    pub(crate) operand: Box<str>,
    is_ascii: bool,
}

impl IgnoreCase {
    pub(crate) fn new(anchor: Anchor, operand: &str) -> Self {
        Self { anchor, operand: operand.into(), is_ascii: operand.is_ascii() }
    }

    #[inline]
    pub(crate) fn accepts(&self, text: &[u8]) -> bool {
        if self.is_ascii {
            let part = self.anchor.window(text, self.operand.len());
            return part.is_some_and(|part| part.eq_ignore_ascii_case(self.operand.as_bytes()));
        }
        let mut characters = self.operand.chars();
        // No spelling of a character starts or ends another, so there is never a choice to undo.
        let rest = match self.anchor {
            Anchor::End => {
                characters.rev().try_fold(text, |rest, c| strip(c, |part| rest.strip_suffix(part)))
            }
            _ => characters.try_fold(text, |rest, c| strip(c, |part| rest.strip_prefix(part))),
        };
        rest.is_some_and(|rest| rest.is_empty() || self.anchor != Anchor::Whole)
    }
}

/// Gives `take` each spelling of `character` until it takes one.
fn strip<T>(character: char, take: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    let spell = |spelling: &mut dyn Iterator<Item = char>| {
        // A mapping has at most three characters.
        let mut bytes = [0; 3 * char::MAX_LEN_UTF8];
        let len = spelling.fold(0, |len, c| len + c.encode_utf8(&mut bytes[len..]).len());
        take(&bytes[..len])
    };
    spell(&mut [character].into_iter())
        .or_else(|| spell(&mut character.to_lowercase()))
        .or_else(|| spell(&mut character.to_uppercase()))
}

/// Replaces `folded` with a form of `text` in which all spellings of a character are equal. Some
/// other strings become equal too, so it can only pick candidates.
#[inline]
pub(crate) fn fold_case(text: &[u8], folded: &mut Vec<u8>) {
    folded.clear();
    if text.is_ascii() {
        return folded.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for character in text.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
        let mut push = |c: char| folded.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        match character {
            // ASCII, and the East Asian scripts, which have no case, need no search of the tables.
            ..='\x7f' | '\u{2e00}'..='\u{a63f}' | '\u{ac00}'..='\u{faff}' => {
                push(character.to_ascii_lowercase())
            }
            _ => character
                .to_lowercase()
                .flat_map(char::to_uppercase)
                .flat_map(char::to_lowercase)
                .for_each(push),
        }
    }
}

/// [`fold_case`] into a new buffer.
pub(crate) fn folded(text: &[u8]) -> Vec<u8> {
    let mut folded = Vec::new();
    fold_case(text, &mut folded);
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_character_fold_alike_and_never_nest() {
        let fold = |text: &str| folded(text.as_bytes());
        let has_case = |&c: &char| c.to_lowercase().ne([c]) || c.to_uppercase().ne([c]);
        for c in ('\0'..=char::MAX).filter(has_case) {
            let spellings =
                [c.to_string(), c.to_lowercase().to_string(), c.to_uppercase().to_string()];
            for a in &spellings {
                assert_eq!(fold(a), fold(&spellings[0]), "{c:?}");
                for b in spellings.iter().filter(|&b| b != a) {
                    assert!(!a.starts_with(b) && !a.ends_with(b), "{c:?}");
                }
            }
        }
    }
}
