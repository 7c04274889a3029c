//! Telling a slip of the pen from another word.

/// Comparing longer texts would take long, and nobody types them.
const LONGEST: usize = 128;
/// In a shorter word, one other letter makes another word.
const SHORTEST_WITH_SLIP: usize = 6;

/// Whether two different texts are likely to be meant as one: they differ only in case and
/// separators, or by one letter more. Different digits make different names.
pub(crate) fn are_alike(a: &str, b: &str) -> bool {
    if a == b || a.len().max(b.len()) > LONGEST || a.len().abs_diff(b.len()) > 4 {
        return false;
    }
    let letters = |text: &str| text.replace(['-', '_', ' '], "").to_lowercase();
    let (a, b) = (letters(a), letters(b));
    a == b
        || a.len().max(b.len()) >= SHORTEST_WITH_SLIP
            && a.len().abs_diff(b.len()) <= 1
            && a.matches(char::is_numeric).eq(b.matches(char::is_numeric))
            && strsim::osa_distance(&a, &b) == 1
}
