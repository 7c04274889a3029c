//! Slips in the way a pattern's lists are written.

use shiwake_compiler::{List, Outline, Patterns};
use shiwake_runtime::{Kind, Scanner, Value};

use super::{Check, Finding, Severity};
use crate::quoted;
use crate::shape::never_holds;

pub(super) fn check(patterns: &Patterns, text: &str, outline: &Outline) -> Vec<Finding> {
    let is_void = |list: &List| never_holds(patterns.condition(list.condition));
    let is_dead =
        super::has_fault_throughout(outline, |position| is_void(&outline.lists[position]));
    let mut findings = Vec::new();
    for list in &outline.lists {
        let mut note = |severity, check, message: String| {
            findings.push(Finding::new(severity, check, message).on(&patterns.keys(list.path)));
        };
        let written = &text[list.span.clone()];
        if is_void(list) && (is_dead || list.replaced_by.is_none()) {
            let (severity, effect) = match is_dead {
                true => (Severity::Error, "the rule can never match"),
                false => (Severity::Warning, "its branch of \"$or\" can never match"),
            };
            note(severity, Check::NeverMatches, format!("no value meets all of it, so {effect}"));
        }
        if let Some(later) = list.replaced_by.map(|later| &outline.lists[later])
            && later.condition != list.condition
        {
            let (first, second) = (excerpt(written), excerpt(&text[later.span.clone()]));
            let message = format!("{second} replaces the earlier {first}; they are not combined");
            note(Severity::Warning, Check::RepeatedKey, message);
        }
        if let Some(message) = written.contains('*').then(|| plain_star(written)).flatten() {
            note(Severity::Warning, Check::PlainStar, message);
        }
        if let Ok(key) = str::from_utf8(&patterns.paths()[list.path.index()].key)
            && is_operator(key, written)
        {
            let matcher = format!("[{{{key:?}:{}}}]", excerpt(written));
            let message = format!("this names a field {key:?}; for the operator write {matcher}");
            note(Severity::Warning, Check::OperatorAsKey, message);
        }
    }
    findings
}

/// `prefix` and its like are left out: events have fields of those names.
fn is_operator(key: &str, list: &str) -> bool {
    let first = list[1..].trim_start();
    match key {
        "numeric" => {
            first.starts_with("\"<") || first.starts_with("\">") || first.starts_with("\"=")
        }
        _ => matches!(key, "anything-but" | "equals-ignore-case" | "all-of"),
    }
}

/// Advice on the first `*` of a list that looks like a wildcard and is none.
fn plain_star(list: &str) -> Option<String> {
    let (wrapped, mut scanner) = (format!(r#"{{"list":{list}}}"#), Scanner::new());
    let document = scanner.scan(wrapped.as_bytes()).ok()?;
    let text = starred(document.root().get("list")?)?;
    let text = excerpt(&quoted(&text));
    Some(format!(r#"the * in {text} is an ordinary character; for any run use {{"wildcard":…}}"#))
}

fn starred(matcher: Value<'_>) -> Option<String> {
    match matcher.kind() {
        Kind::Array => matcher.elements().find_map(starred),
        Kind::Object => matcher.members().find_map(|(operator, operand)| {
            (!matches!(&*operator, "wildcard" | "regex" | "exactly")).then(|| starred(operand))?
        }),
        _ => matcher.as_str().filter(|text| text.contains('*')).map(String::from),
    }
}

/// The start of some JSON, on one line.
fn excerpt(json: &str) -> String {
    const LONGEST: usize = 60;
    let json = crate::raw_json(json.as_bytes());
    let (start, rest) = json.get().split_at(json.get().floor_char_boundary(LONGEST));
    format!("{start}{}", if rest.is_empty() { "" } else { "…" })
}
