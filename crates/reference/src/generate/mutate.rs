//! Small damage to valid input. Some results are still valid, and the rest only just are not.

use fastrand::Rng;

use super::{Style, object, one_in, pick, pick_word, values::Values};
use crate::{Json, pattern::RESERVED_INSIDE_OR};

const TOKENS: &str = r#"{ } [ ] , : " \ \\ \" \u \u00 \ud83d \udc00 \b \f \x - + . e E 0 1 9 00 -0 1e5 .5 true false null tru nul True NaN {} [] "" "k": ,"k":0 // ' é"#;

/// Whitespace, control bytes, a byte-order mark, and UTF-8 that is cut short, overlong, a
/// surrogate or out of range.
const BYTES: &[&[u8]] = &[
    b" ",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\x0b",
    b"\x0c",
    b"\x1f",
    b"\x7f",
    b"\xef\xbb\xbf",
    b"\x80",
    b"\xc3",
    b"\xe6\x97",
    b"\xf0\x9f\x98",
    b"\xc0\xaf",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
    b"\xff",
];

const OPERANDS: &str = r"= < <= > >= != ** a**b \ \a \* *a*a*a*a* *a*a*a*a*a *:*:*:*:*:* 10.0.0.0/8 10.0.0.0/32 10.0.0.0/008 10.0.0.0/+8 10.0.0.0/ ::/0 ::/127 ::/128";

/// Changes, adds, drops or repeats a few bytes of a JSON text.
pub fn mutate_bytes(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    for _ in 0..*pick(rng, &[1, 1, 1, 2, 3]) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + pick(rng, &[0, 0, 1, 1, 1, 2, 8]));
        let replacement = match rng.u32(..16) {
            0 => {
                bytes.truncate(start);
                continue;
            }
            1..4 => Vec::new(),
            4 => bytes[start..end].repeat(2),
            5 => bytes[start..end].iter().map(|byte| byte ^ 1 << rng.u32(..8)).collect(),
            6 => vec![rng.u8(..)],
            7..10 => pick(rng, BYTES).to_vec(),
            _ => pick_word(rng, TOKENS).into(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

/// Changes one key or value of a pattern, and keeps it well-formed JSON. `None` if it was not.
pub fn mutate_pattern(rng: &mut Rng, pattern: &str) -> Option<String> {
    let mut pattern = Json::parse_object(pattern.as_bytes()).ok()?;
    mutate_within(rng, &mut pattern);
    Some(Style::default().write(rng, &pattern))
}

fn mutate_within(rng: &mut Rng, value: &mut Json) {
    let descend = !one_in(rng, 6);
    match value {
        Json::Object(members) if !members.is_empty() => {
            let at = rng.usize(..members.len());
            match rng.u32(..5) {
                _ if descend => mutate_within(rng, &mut members[at].1),
                0 => drop(members.remove(at)),
                1 => members.push(members[at].clone()),
                _ => members[at].0 = keyword(rng).to_owned(),
            }
        }
        Json::Array(elements) if !elements.is_empty() => {
            let at = rng.usize(..elements.len());
            match rng.u32(..5) {
                _ if descend => mutate_within(rng, &mut elements[at]),
                0 => drop(elements.remove(at)),
                1 => elements.push(elements[at].clone()),
                2 => elements.rotate_left(at),
                3 => elements[at] = Json::Array(vec![elements[at].clone()]),
                _ => *value = elements.remove(at),
            }
        }
        _ => {
            *value = match rng.u32(..8) {
                0 => Json::Array(Vec::new()),
                1 => Json::Array(vec![value.clone()]),
                2 => object(keyword(rng), value.clone()),
                3 => Json::String(String::new()),
                4 | 5 => Json::String(pick_word(rng, OPERANDS).to_owned()),
                _ => Values::Any.draw(rng),
            }
        }
    }
}

fn keyword(rng: &mut Rng) -> &'static str {
    let words =
        if one_in(rng, 4) { "$or $or Prefix contains not all-of" } else { RESERVED_INSIDE_OR };
    pick_word(rng, words)
}
