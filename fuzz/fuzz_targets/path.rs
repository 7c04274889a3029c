//! The parser of paths never panics, and a path that it accepts selects what a tree walk does.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use shiwake_fanout::transform::{Context, JsonPath, Transform};
use shiwake_scanner::Scanner;

// The keys are in order, as `Value` sorts them.
const EVENT: &str = r#"{ "0": [], "a": { "a": [1, {"b": "\" "}, [[null]]], "b": {} },
    "b": [ {"a": true}, {"a": [0]} ], "é": "a" }"#;

fuzz_target!(|text: &str| {
    let path = match text.parse::<JsonPath>() {
        Ok(path) => path,
        Err(error) => return assert!((1..=text.chars().count().max(1)).contains(&error.column())),
    };
    let printed = path.to_string();
    assert_eq!(printed.parse(), Ok(path));

    let mut payload = Vec::new();
    let mut scanner = Scanner::new();
    let event = scanner.scan(EVENT.as_bytes()).unwrap();
    Transform::path(text).unwrap().render(event.root(), &Context::default(), &mut payload).unwrap();
    assert_eq!(str::from_utf8(&payload).unwrap(), walk(text).to_string());
});

fn walk(path: &str) -> Value {
    let mut found: Vec<Value> = vec![EVENT.parse().unwrap()];
    let mut is_list = false;
    for step in path.split(['.', '[']).skip(1) {
        let is_wildcard = matches!(step, "*" | "*]");
        is_list |= is_wildcard;
        let index = step.strip_suffix(']').and_then(|digits| digits.parse::<usize>().ok());
        let children = |value: Value| match (value, index) {
            (Value::Array(elements), _) if is_wildcard => elements,
            (Value::Object(members), _) if is_wildcard => members.into_values().collect(),
            (value, Some(index)) => Vec::from_iter(value.get(index).cloned()),
            (value, None) => Vec::from_iter(value.get(step).cloned()),
        };
        found = found.into_iter().flat_map(children).collect();
    }
    if is_list { found.into() } else { found.pop().into() }
}
