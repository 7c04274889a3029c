//! The `extended` dialect.

use fastrand::Rng;
use rayon::prelude::*;
use shiwake_reference::cases::{self, Outcome};
use shiwake_reference::generate::{Family, Scenario, mutate_pattern, seeds};
use shiwake_runtime::{Dialect, Isa};

use crate::{agreement, joined, listings, outcome, verdict};

fn refusal(pattern: &str) -> String {
    Dialect::Extended.check(pattern).unwrap_err().to_string()
}

#[test]
fn cases() {
    listings::check_in(Dialect::Extended, include_str!("cases/extended.txt"));
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn valid_aws_patterns_mean_the_same() {
    let mut cases = cases::conformance();
    cases.retain(|case| case.expect != Outcome::InvalidPattern);
    cases::check(&cases, |pattern, event| outcome::in_dialect(Dialect::Extended, pattern, event));
}

#[test]
fn aws_names_the_dialect_that_has_an_operator() {
    for name in ["contains", "regex", "all-of", "not"] {
        let error = Dialect::Aws.check(&format!(r#"{{"a":[{{"{name}":"b"}}]}}"#)).unwrap_err();
        let expected =
            format!(r#"a[0]: AWS has no operator "{name}"; the "extended" dialect has it"#);
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn random_rule_sets_agree() {
    let sizes =
        |family| seeds(8).map(move |seed| (family, seed, [2, 9, 40, 200][seed as usize % 4]));
    let runs: Vec<_> = Family::extended().into_iter().flat_map(sizes).collect();
    let matches = runs.into_par_iter().map(|(family, seed, size)| {
        let Scenario { patterns, events } = Scenario::generate(family, seed, size, 12);
        let rng = &mut Rng::with_seed(seed);
        for pattern in patterns.iter().take(9) {
            verdict::check(&mutate_pattern(rng, pattern).unwrap());
        }
        agreement::check_in(Dialect::Extended, &[Isa::best()], &patterns, &events)
    });
    assert!(matches.sum::<usize>() > 1000);
}

/// An expression over two letters, with groups nested up to `depth` deep.
fn expression(rng: &mut Rng, depth: usize) -> String {
    let part = |rng: &mut Rng| {
        let atom = match rng.u32(..3) {
            0 if depth > 0 => {
                format!("({}|{})", expression(rng, depth - 1), expression(rng, depth - 1))
            }
            _ => rng.choice(["a", "b", "ab", ".", "[^a]", "(?i:A)", "é"]).unwrap().into(),
        };
        format!(
            "(?:{atom}){}",
            rng.choice(["", "", "", "?", "*", "+", "{2}", "{0,2}", "{2,}"]).unwrap()
        )
    };
    (0..rng.usize(..4)).map(|_| part(rng)).collect()
}

#[test]
fn nested_expressions_agree_on_all_short_strings() {
    let letter = |bits: u32, place: u32| if bits >> place & 1 == 0 { 'a' } else { 'b' };
    let texts =
        (1..64_u32).map(|bits| String::from_iter((0..bits.ilog2()).map(|at| letter(bits, at))));
    let texts = texts.chain(["a\\nb".into(), "aéb".into(), "ab".repeat(32), "ab".repeat(300)]);
    let events: Vec<_> = texts.map(|text| format!(r#"{{"k":"{text}"}}"#)).collect();
    for seed in seeds(2) {
        let rng = &mut Rng::with_seed(seed);
        let patterns = (0..120).map(|_| {
            let (start, end) =
                (rng.choice(["", "^", "^"]).unwrap(), rng.choice(["", "$", "$"]).unwrap());
            format!(r#"{{"k":[{{"regex":"{start}{}{end}"}}]}}"#, expression(rng, 2))
        });
        let longest = [32, 33].map(|count| format!(r#"{{"k":[{{"regex":"^(a.){{{count}}}$"}}]}}"#));
        let patterns: Vec<_> = patterns.chain(longest).collect();
        assert!(agreement::check_in(Dialect::Extended, &[Isa::best()], &patterns, &events) > 500);
    }
}

#[test]
fn patterns_near_the_length_limit_work() {
    let fields = |value: &str| joined(0..40_000, |key| format!(r#""k{key}":{value}"#));
    let wide = format!(r#"{{{},"$or":[{{"a":[1]}},{{"b":[1]}}]}}"#, fields("[1]"));
    let dotted = "a.".repeat(200_000);
    let long = joined(0..30_000, |piece| format!(r#"{{"wildcard":"*-{piece}-*"}}"#));
    for (pattern, event) in [
        (wide, format!(r#"{{{},"b":1}}"#, fields("1"))),
        (format!(r#"{{"{dotted}":[1]}}"#), format!(r#"{{"{dotted}":1}}"#)),
        (format!(r#"{{"a":[{long}]}}"#), r#"{"a":"x-29999-x"}"#.into()),
    ] {
        assert_eq!(outcome::in_dialect(Dialect::Extended, &pattern, &event), Outcome::Match);
    }
}

#[test]
fn limits() {
    let string = |len: usize| format!(r#"{{"a":["{}"]}}"#, "x".repeat(len - 10));
    assert_eq!(Dialect::Extended.check(&string(1 << 20)), Ok(()));
    assert!(refusal(&string((1 << 20) + 1)).contains("longer than 1048576 characters"));

    let nots = |depth| format!(r#"{{"a":[{}1{}]}}"#, r#"{"not":"#.repeat(depth), "}".repeat(depth));
    assert!(!verdict::check(&nots(32)) && !verdict::check(&nots(33)));
    assert_eq!(Dialect::Extended.check(&nots(32)), Ok(()));
    assert!(refusal(&nots(33)).contains("nest more than 32 deep"));

    let fields = |count| joined(0..count, |key| format!(r#""k{key}":[1]"#));
    let branches = joined(0..1000, |value| format!(r#"{{"a":[{value}]}}"#));
    assert!(
        refusal(&format!(r#"{{{},"$or":[{branches}]}}"#, fields(1001)))
            .contains("1000000 conditions")
    );
    assert!(
        refusal(&format!(r#"{{"{}":{{{}}}}}"#, "a".repeat(500_000), fields(40))).contains("16 MiB")
    );
    assert!(
        refusal(&format!(r#"{{"a":[{{"regex":"{}"}}]}}"#, "a".repeat(8193))).contains("8192 bytes")
    );
}
