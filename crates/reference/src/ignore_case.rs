//! Comparing without case. Only the operand is folded, one code point at a time.

/// What is left of `text` after each way in which `operand` can stand for a start of it.
fn remainders<'a>(operand: &str, text: &'a str) -> Vec<&'a str> {
    let mut rests = vec![text];
    for c in operand.chars() {
        if rests.is_empty() {
            break;
        }
        let forms = [c.to_string(), c.to_lowercase().collect(), c.to_uppercase().collect()];
        rests = rests
            .iter()
            .flat_map(|rest| forms.iter().filter_map(|form| rest.strip_prefix(form)))
            .collect();
        rests.sort_unstable_by_key(|rest| rest.len());
        rests.dedup();
    }
    rests
}

pub(crate) fn equals(operand: &str, text: &str) -> bool {
    remainders(operand, text).contains(&"")
}

pub(crate) fn is_prefix(operand: &str, text: &str) -> bool {
    !remainders(operand, text).is_empty()
}

pub(crate) fn is_suffix(operand: &str, text: &str) -> bool {
    operand.is_empty() || text.char_indices().any(|(start, _)| equals(operand, &text[start..]))
}
