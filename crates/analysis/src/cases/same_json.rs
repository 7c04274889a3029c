//! Equality of JSON values. Numbers compare exactly, which they would not as `serde_json::Value`.

use shiwake_compiler::Leaf;
use shiwake_runtime::{Kind, Scanner, Value};

/// Whether `got` is one JSON value, equal to the valid `expected`.
pub(super) fn is_same_json(expected: &str, got: &[u8]) -> bool {
    let pair = [br#"{"pair":["#, expected.as_bytes(), b",", got, b"]}"].concat();
    serde_json::from_slice::<serde::de::IgnoredAny>(got).is_ok()
        && Scanner::new().scan(&pair).is_ok_and(|document| {
            let both = document.root().get("pair").into_iter().flat_map(Value::elements);
            matches!(Vec::from_iter(both)[..], [expected, got] if are_equal(expected, got))
        })
}

fn are_equal(a: Value<'_>, b: Value<'_>) -> bool {
    let mut pending = vec![(a, b)];
    while let Some((a, b)) = pending.pop() {
        let [(keys, values), (other_keys, other_values)] = [a, b].map(children);
        let is_same = match a.kind() {
            kind if kind != b.kind() => false,
            Kind::Number => Leaf::number(a.raw()).equals(&Leaf::number(b.raw())),
            _ => {
                a.as_str() == b.as_str() && keys == other_keys && values.len() == other_values.len()
            }
        };
        if !is_same {
            return false;
        }
        pending.extend(values.into_iter().zip(other_values));
    }
    true
}

/// An object's keys and values in the order of the keys, or an array's elements.
fn children(value: Value<'_>) -> (Vec<String>, Vec<Value<'_>>) {
    let mut members: Vec<_> =
        value.members().map(|(key, value)| (key.into_owned(), value)).collect();
    members.sort_by(|a, b| a.0.cmp(&b.0));
    let (keys, mut values): (_, Vec<_>) = members.into_iter().unzip();
    values.extend(value.elements());
    (keys, values)
}
