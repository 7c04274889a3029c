//! Cases written out in full: those in `cases/`, and the examples of the manual.

use std::collections::BTreeSet;

use shiwake_reference::cases::{self, Case, Outcome};
use shiwake_runtime::{Dialect, Isa};

use crate::{agreement, outcome};

fn check(listing: &str) {
    check_in(Dialect::Aws, listing);
}

/// Runs cases on the reference, on the engine one at a time, and on the engine as one rule set.
pub(crate) fn check_in(dialect: Dialect, listing: &str) {
    let cases = cases::parse(listing);
    let reference = agreement::of_reference(dialect);
    cases::check(&cases, |pattern, event| Outcome::in_dialect(reference, pattern, event));
    cases::check(&cases, |pattern, event| outcome::in_dialect(dialect, pattern, event));
    let valid = || cases.iter().filter(|case| case.expect != Outcome::InvalidPattern);
    let distinct =
        |text: fn(&Case) -> &String| Vec::from_iter(BTreeSet::from_iter(valid().map(text)));
    let (patterns, events) = (distinct(|case| &case.pattern), distinct(|case| &case.event));
    agreement::check_in(dialect, &Isa::available(), &patterns, &events);
}

#[test]
fn the_same_element_rule() {
    check(include_str!("cases/arrays.txt"));
}

#[test]
fn differences_from_event_ruler() {
    check(include_str!("cases/differences.txt"));
}

#[test]
fn ignoring_case_is_one_way() {
    let operands_accepted_and_rejected = [
        ("s", "s S", "ſ"),
        ("k", "k K", "\u{212a}"),
        ("ß", "ß SS", "ss ẞ"),
        ("ſ", "ſ S", "s"),
        ("İ", "İ i\u{307}", "i"),
        ("ı", "ı I", "i"),
        ("Σ", "Σ σ", "ς"),
        ("ς", "ς Σ", "σ"),
    ];
    let mut listing = String::new();
    for (operand, accepted, rejected) in operands_accepted_and_rejected {
        let whole = format!(r#"{{"equals-ignore-case":"{operand}"}}"#);
        let forms = [
            (format!(r#"{{"prefix":{whole}}}"#), ("", "-"), ["match", "no-match"]),
            (format!(r#"{{"suffix":{whole}}}"#), ("-", ""), ["match", "no-match"]),
            (format!(r#"{{"anything-but":{whole}}}"#), ("", ""), ["no-match", "match"]),
            (whole, ("", ""), ["match", "no-match"]),
        ];
        for (matcher, (before, after), outcomes) in forms {
            listing += &format!("pattern {{\"a\":[{matcher}]}}\n");
            for (texts, outcome) in [accepted, rejected].into_iter().zip(outcomes) {
                for text in texts.split(' ') {
                    listing += &format!("{outcome} {{\"a\":\"{before}{text}{after}\"}}\n");
                }
            }
        }
    }
    check(&listing);
}

#[test]
fn examples_in_the_manual() {
    let page = include_str!("../../../../docs/patterns.md");
    let (aws, extended) = page.split_once("## The extended dialect").unwrap();
    for (dialect, part) in [(Dialect::Aws, aws), (Dialect::Extended, extended)] {
        let blocks = part.split("```text").skip(1);
        check_in(
            dialect,
            &String::from_iter(blocks.map(|block| block.split_once("```").unwrap().0)),
        );
    }
}
