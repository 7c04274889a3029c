//! Every kind of token and fault, slid across the edges at which the scanner carries state.

use crate::agreement::Scanners;

const BLOCK: usize = 64;
/// Where a bitmap with one bit for each block starts its second word.
const PAGE: usize = BLOCK * 64;

const VALID: &[&[u8]] = &[
    b"0",
    b"-0",
    b"-12.50e+03",
    b"1E-2",
    b"0.0e0",
    b"123456789012345678901234567890",
    b"true",
    b"false",
    b"null",
    b"{}",
    b"[]",
    b"[ ]",
    b"{ }",
    b"[[],{}]",
    b"[1,true,null]",
    b"\t\r\n [ 1 , { \"k\" : \"v\" } ] ",
    br#"{"a":{"b":[{"c":[]}]},"a":0}"#,
    br#"{"":""}"#,
    br#"{"\"":{"\\":1}}"#,
    br#""""#,
    br#""{[:,]} 1e""#,
    br#""\\""#,
    br#""\\\"""#,
    br#""\\\\""#,
    br#""\\u12""#,
    br#""\/\b\f\n\r\t""#,
    br#""\u00e9\u0000\uFFFF""#,
    br#""\ud83d\uDE00""#,
    br#""\ud83d""#,
    br#""\ude00\ud83d\n""#,
    br#""\ud83d\ud83d\ude00""#,
    "\"é日😀\u{7f}\u{10ffff}\"".as_bytes(),
];

const INVALID: &[&[u8]] = &[
    b"",
    b"-",
    b"+1",
    b"01",
    b"-01",
    b"00",
    b"1.",
    b".5",
    b"-.5",
    b"1.e1",
    b"1e",
    b"1e+",
    b"1e+-1",
    b"1.2.3",
    b"1e2e3",
    b"1e2.3",
    b"1-2",
    b"--1",
    b"0x1",
    b"1 2",
    b"1a",
    b"e1",
    b"NaN",
    b"1\"\"",
    b"tru",
    b"truee",
    b"true1",
    b"trUe",
    b"fals",
    b"falsy",
    b"falsee",
    b"nul",
    b"nulll",
    b"null null",
    b"[",
    b"]",
    b"{",
    b"}",
    b"[}",
    b"{]",
    b"[[}]",
    b"[,]",
    b"[1,]",
    b"[,1]",
    b"[1,,2]",
    b"[1:2]",
    b"[][]",
    b"{}1",
    b"1{}",
    b"{,}",
    b"{1:2}",
    b"{[]}",
    b":1",
    b"1,",
    br#"["a":1]"#,
    br#"{"a"}"#,
    br#"{"a":}"#,
    br#"{"a",1}"#,
    br#"{"a"::1}"#,
    br#"{"a":1,}"#,
    br#"{"a":1,2}"#,
    br#"{"a":1,"b"}"#,
    br#"{"a":"b":1}"#,
    br#"{"a":1"b":2}"#,
    br#"{"a" "b":1}"#,
    br#"""#,
    br#""a""b""#,
    br#""a"1"#,
    br#""\""#,
    br#""\\"""#,
    br#"\"a""#,
    br#""\x""#,
    br#""\U0041""#,
    br#""\u""#,
    br#""\u123""#,
    br#""\u12g4""#,
    br#""\u+123""#,
    br#""\ud83d\ude0""#,
    b"'a'",
    b"\"\n\"",
    b"\"\t\"",
    b"\"\0\"",
    b"\"\x1f\"",
    b"\x0b1",
    b"\x0c1",
    b"1\0",
    b"\xc2\xa01",
    b"\"\x80\"",
    b"\"\xc3\"",
    b"\"\xe6\x97\"",
    b"\"\xf0\x9f\x98\"",
    b"\"\xc0\xaf\"",
    b"\"\xed\xa0\x80\"",
    b"\"\xf4\x90\x80\x80\"",
    b"\"\xff\"",
    b"\"\\\xc3\xa9\"",
];

/// An object in which `value` starts at byte `at`, after a long string or after whitespace, and
/// comes last or does not.
fn placed(value: &[u8], at: usize, layout: usize) -> Vec<u8> {
    let head = match layout & 1 {
        0 => format!(r#"{{"{}":"#, "k".repeat(at - 4)),
        _ => format!(r#"{{"":{}"#, " ".repeat(at - 4)),
    };
    let tail = if layout & 2 == 0 { "}" } else { r#","z":[0]}"# };
    [head.as_bytes(), value, tail.as_bytes()].concat()
}

fn slide(values: &[&[u8]], valid: bool) {
    let mut scanners = Scanners::new();
    for value in values {
        let mut check = |at, layout| {
            let verdict = scanners.check(&placed(value, at, layout));
            assert_eq!(verdict, valid, "{}", value.escape_ascii());
        };
        for at in 4..4 + BLOCK {
            (0..4).for_each(|layout| check(at, layout));
        }
        for at in PAGE - value.len() - 1..=PAGE + 1 {
            check(at, at);
        }
    }
}

#[test]
fn valid_values_pass_at_every_alignment() {
    slide(VALID, true);
}

#[test]
fn faults_are_found_at_every_alignment() {
    slide(INVALID, false);
}

#[test]
fn runs_longer_than_a_block_carry_over() {
    let mut scanners = Scanners::new();
    for length in (1..3 * BLOCK).chain(PAGE - 8..PAGE + 2) {
        let (digits, spaces) = ("1".repeat(length), " ".repeat(length));
        let cases = [
            (format!(r#""{}""#, "\\".repeat(length)), length % 2 == 0),
            (format!("[{digits}.{digits}e{digits}]"), true),
            (format!("1.{digits}.1"), false),
            (format!("1e{digits}e1"), false),
            (format!("1e{digits}.1"), false),
            (format!("[{spaces}1{spaces},{spaces}{{{spaces}}}]"), true),
            (format!("[1{spaces}1]"), false),
            (format!("[1,{spaces}]"), false),
            (format!(r#"{{"{digits}"{spaces}:1}}"#), true),
            (format!(r#"{{"{digits}"{spaces},1}}"#), false),
            (format!(r#"["{digits}"{spaces}:1]"#), false),
        ];
        for (value, valid) in cases {
            assert_eq!(scanners.check(&placed(value.as_bytes(), 4, 0)), valid, "{value}");
        }
    }
}

#[test]
fn only_whitespace_may_surround_the_object() {
    let mut scanners = Scanners::new();
    for length in (0..2 * BLOCK + 2).chain(PAGE - 3..PAGE + 2) {
        let spaces = " ".repeat(length);
        assert!(scanners.check(format!("{spaces}{{}}").as_bytes()));
        assert!(scanners.check(format!("{{}}{spaces}").as_bytes()));
        for stray in ["{}", "}", "]", ",", ":", "1", "\"", "\"\"", ",{}", "\0", "\u{feff}"] {
            assert!(!scanners.check(format!("{{}}{spaces}{stray}").as_bytes()));
            assert!(!scanners.check(format!("{stray}{spaces}{{}}").as_bytes()));
        }
        for other in ["", "[]", "[{}]", "1", "null", "\"{}\""] {
            assert!(!scanners.check(format!("{spaces}{other}").as_bytes()));
        }
    }
}

#[test]
fn a_text_cut_short_is_refused() {
    let mut scanners = Scanners::new();
    let text = [br#"{"":["#, VALID.join(&b',').as_slice(), b"]}"].concat();
    assert!(scanners.check(&text));
    for end in 0..text.len() {
        assert!(!scanners.check(&text[..end]));
    }
}

#[test]
fn closers_match_their_openers_at_any_depth() {
    let mut scanners = Scanners::new();
    let mut rng = fastrand::Rng::with_seed(0);
    for depth in [1, 2, 31, 32, 33, 63, 64, 65, 127, 128, 129, 300] {
        let levels = (0..depth).map(|_| if rng.bool() { ("[0,", "]") } else { (r#"{"k":"#, "}") });
        let (openers, mut closers): (String, Vec<&str>) = levels.unzip();
        closers.reverse();
        let text = |closers: &[&str]| format!(r#"{{"k":{openers}0{},"z":0}}"#, closers.concat());
        assert!(scanners.check(text(&closers).as_bytes()));
        for level in 0..depth {
            let mut closers = closers.clone();
            closers[level] = if closers[level] == "]" { "}" } else { "]" };
            assert!(!scanners.check(text(&closers).as_bytes()));
        }
    }
}

#[test]
fn every_byte_is_classed_right_in_every_context() {
    let mut scanners = Scanners::new();
    let contexts = [
        ("", "1"),
        ("", ""),
        ("1", ""),
        ("1", "1"),
        ("1e", "1"),
        ("[1", "1]"),
        ("[", ""),
        ("", "]"),
        ("", "rue"),
        ("nul", ""),
        ("\"", "\""),
        ("\"\\", "\""),
        ("\"\\u00", "0\""),
        ("{\"k\"", "1}"),
    ];
    for (before, after) in contexts {
        let is_valid = |byte: &u8| {
            let value = [before.as_bytes(), &[*byte], after.as_bytes()].concat();
            scanners.check(&placed(&value, 4, 0))
        };
        let valid = (0..=u8::MAX).filter(is_valid).count();
        assert!((1..128).contains(&valid), "{valid} bytes fit between {before} and {after}");
    }
}
