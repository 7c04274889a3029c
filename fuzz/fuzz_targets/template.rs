//! A template that is accepted gives JSON, whose shape no string in the event can change.
//!
//! The input is a template, a NUL, and the string. It is tried as a rule's template and as a pipe's.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde::de::IgnoredAny;
use serde_json::json;
use shiwake_fanout::transform::{Context, InlineTemplate, PipeContext, Transform};
use shiwake_scanner::{Scanner, Value};

const PATHS: [(&str, &str); 5] =
    [("s", "$.id"), ("o", "$.o"), ("n", "$.n"), ("w", "$.*"), ("m", "$.missing")];

fuzz_target!(|input: &str| {
    let (template, text) = input.split_once('\0').unwrap_or((input, "\\\""));
    if let Ok(transform) = Transform::template(template, &PATHS) {
        check(text, |root, rule_name| {
            let payload = transform.apply(root, &Context { rule_name, ..Context::default() });
            Some(payload.ok()??.into())
        });
    }
    if let Ok(inline) = InlineTemplate::new(template) {
        check(text, |root, pipe_name| {
            let record = Some(root.raw());
            let context = PipeContext { pipe_name, record, ..PipeContext::default() };
            let rendered = inline.render(root, &context).ok()?;
            assert!(str::from_utf8(&rendered.bytes).is_ok());
            rendered.is_json.then_some(rendered.bytes)
        });
    }
});

fn check(text: &str, render: impl Fn(Value<'_>, &str) -> Option<Vec<u8>>) {
    let render = |text: &str| {
        let event = format!("{:#}", json!({"id": text, "o": {text: [text]}, "n": [1.5, null]}));
        render(Scanner::new().scan(event.as_bytes()).unwrap().root(), text)
    };
    let Some(payload) = render(text) else { return };
    let payload = str::from_utf8(&payload).unwrap();
    for value in serde_json::Deserializer::from_str(payload).into_iter::<IgnoredAny>() {
        value.unwrap();
    }
    assert_eq!(shape(payload.as_bytes()), shape(&render("").unwrap()));
}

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
