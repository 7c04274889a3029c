//! A template that is accepted gives JSON, whose shape no string in the event can change.
//!
//! The input is a template, a NUL, and the string.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde::de::IgnoredAny;
use serde_json::json;
use shiwake_fuzz::transform::{Context, Transform};
use shiwake_scanner::Scanner;

const PATHS: [(&str, &str); 5] =
    [("s", "$.id"), ("o", "$.o"), ("n", "$.n"), ("w", "$.*"), ("m", "$.missing")];

fuzz_target!(|input: &str| {
    let (template, text) = input.split_once('\0').unwrap_or((input, "\\\""));
    let Ok(transform) = Transform::template(template, &PATHS) else { return };
    let render = |text: &str| {
        let event = format!("{:#}", json!({"id": text, "o": {text: [text]}, "n": [1.5, null]}));
        let mut scanner = Scanner::new();
        let event = scanner.scan(event.as_bytes()).unwrap();
        let context = Context { rule_name: text, ..Context::default() };
        transform.apply(event.root(), &context).ok().flatten()
    };
    let Some(payload) = render(text) else { return };
    let payload = str::from_utf8(&payload).unwrap();
    for value in serde_json::Deserializer::from_str(payload).into_iter::<IgnoredAny>() {
        value.unwrap();
    }
    assert_eq!(shape(payload.as_bytes()), shape(&render("").unwrap()));
});

/// `json` with each string emptied.
fn shape(json: &[u8]) -> Vec<u8> {
    let (mut shape, mut is_inside) = (Vec::new(), false);
    let mut bytes = json.iter();
    while let Some(&byte) = bytes.next() {
        is_inside ^= byte == b'"';
        match byte {
            b'\\' if is_inside => _ = bytes.next(),
            _ if is_inside && byte != b'"' => {}
            _ => shape.push(byte),
        }
    }
    shape
}
