//! What a refusal says, and where the limits fall.

use shiwake_scanner::{EventError, EventErrorKind, Isa, Limits, Scanner};

fn refusal(limits: Limits, text: impl AsRef<[u8]>) -> Option<EventError> {
    let scan = |isa| Scanner::with(limits, isa).scan(text.as_ref()).err();
    let mut verdicts: Vec<_> = Isa::available().into_iter().map(scan).collect();
    verdicts.dedup();
    assert_eq!(verdicts.len(), 1, "{verdicts:?}");
    verdicts.remove(0)
}

#[test]
fn an_error_points_at_the_first_fault() {
    let split_at_fault: [(&[u8], &[u8]); 8] = [
        (br#"{"a":1,"#, b"}"),
        (br#"{"a" "#, b"1}"),
        (b"{\n  \"a\": [1,\n  2", b"}}"),
        (br#"{"a":1} "#, b"x"),
        (br#"{"a":"b"#, b""),
        (br#"{"a":"b"#, b"\xff\",}"),
        (br#"{"a":"#, b",\"\xff\"}"),
        ("{\"日本\":".as_bytes(), b"?}"),
    ];
    for (before, after) in split_at_fault {
        let text = [before, after].concat();
        let error = refusal(Limits::default(), &text).unwrap();
        assert_eq!(error.offset(), before.len(), "{error} in {}", text.escape_ascii());
    }
}

#[test]
fn other_values_are_not_objects() {
    for text in ["", " \n", "[]", "1", "\"{}\"", "null"] {
        let error = refusal(Limits::default(), text).unwrap();
        assert_eq!(error.kind(), &EventErrorKind::NotAnObject, "{text}");
    }
}

#[test]
fn the_size_limit_is_exact() {
    let limits = Limits { max_bytes: 100, ..Limits::default() };
    assert_eq!(refusal(limits, format!("{:100}", "{}")), None);
    let error = refusal(limits, format!("{:101}", "{}")).unwrap();
    assert_eq!(error.kind(), &EventErrorKind::TooLarge { limit: 100 });
}

#[test]
fn the_depth_limit_is_exact_and_counts_the_root() {
    for (opener, closer) in [("[", "]"), (r#"{"":"#, "}")] {
        let nested = |inner| format!(r#"{{"":{}0{}}}"#, opener.repeat(inner), closer.repeat(inner));
        for limit in [1, 2, 63, 64, 65, 1000, 20_000] {
            let limits = Limits { max_depth: limit, ..Limits::default() };
            assert_eq!(refusal(limits, nested(limit - 1)), None, "{limit}");
            let error = refusal(limits, nested(limit)).unwrap();
            assert_eq!(error.kind(), &EventErrorKind::TooDeep { limit });
        }
    }
}
