//! Files of events: formats, encodings and limits.

use crate::sandbox::Sandbox;

const TWO_RESULTS: &str =
    "{\"event\":1,\"rules\":[\"one\",\"small\"]}\n{\"event\":2,\"rules\":[]}\n";

#[test]
fn every_layout_and_encoding_gives_the_same_results() {
    let layouts = [
        ("lines", "{\"n\":1}\n{\"n\":\"仕\"}\n"),
        ("lines", "\r\n{\"n\":1}\r\n\r\n{\"n\":5}"),
        ("json", "{\"n\":1}{\"n\":5}"),
        ("json", "{\r\n  \"n\": 1\r\n}\r\n{\r\n  \"n\": 5\r\n}\r\n"),
        ("json", "[{\"n\":1},{\"n\":5}]"),
        ("json", "[\n  {\n    \"n\": 1\n  },\n  {\n    \"n\": 5\n  }\n]\n"),
    ];
    for (format, text) in layouts {
        let marked = format!("\u{feff}{text}");
        let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [Vec::from(text), marked.into(), little, big] {
            let sandbox = Sandbox::new().with("stdin", &bytes).with("in.json", &bytes);
            for input in ["in.json", "-", &format!("--format {format}")] {
                let run = sandbox.run(&format!("match -r rules.jsonl {input}"));
                assert_eq!(run.quiet(0), TWO_RESULTS, "{input}: {}", bytes.escape_ascii());
            }
        }
    }
}

#[test]
fn the_extension_decides_unless_the_flag_does() {
    let sandbox = Sandbox::new().with("in.jsonl", "{\"n\":1}{\"n\":5}");
    let run = sandbox.run("match -r rules.jsonl in.jsonl");
    assert!(run.status == 1 && run.stdout.contains(r#""byte":8"#), "{run:?}");
    assert!(run.stderr.ends_with("try --format json\n"), "{run:?}");
    assert_eq!(sandbox.run("match -r rules.jsonl --format json in.jsonl").quiet(0), TWO_RESULTS);
}

#[test]
fn pretty_printed_json_is_read_under_the_extension_for_lines() {
    for text in ["{\n  \"n\": 1\n}\n{\n  \"n\": 5\n}\n", "[\r\n\t{\"n\":1},\r\n\t{\"n\":5}\r\n]"] {
        let run = Sandbox::new().with("in.jsonl", text).run("match -r rules.jsonl in.jsonl");
        assert_eq!(run.quiet(0), TWO_RESULTS);
    }
}

#[test]
fn events_count_across_inputs_and_lines_within_each() {
    let sandbox =
        Sandbox::new().with("a", "[{},{}]").with("stdin", "{}\n").with("b", b"\n{\"n\":\"\xff\"}");
    let stdout = sandbox.run("match -r rules.jsonl a - b").quiet(1);
    let last = r#"{"event":4,"error":"invalid UTF-8","file":"b","line":2,"byte":7}"#;
    assert_eq!(stdout.lines().nth(3), Some(last));
}

#[test]
fn an_empty_input_is_fine_and_a_truncated_one_is_not() {
    assert_eq!(Sandbox::new().run("match -r rules.jsonl").quiet(0), "");
    for text in ["{}\n{\"n\":", "[{}", "[{},", "{}{\"n\":\"x", "{\n}\n{\n"] {
        let stdout = Sandbox::new().with("stdin", text).run("match -r rules.jsonl").quiet(1);
        assert!(
            stdout.starts_with("{\"event\":1,\"rules\":[]}\n{\"event\":2,\"error\":"),
            "{stdout}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_the_run_before_any_output() {
    let sandbox = Sandbox::new().with("good", "{}");
    assert!(
        sandbox.run("match -r rules.jsonl good absent").refusal().starts_with("shiwake: absent: ")
    );
}

fn nested(depth: usize) -> String {
    format!("{{\"a\":{}{}}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1))
}

#[test]
fn the_default_limits_hold() {
    let large = format!("{{\"a\":\"{}\"}}\n", "x".repeat(64 << 20));
    let events = [nested(1000), nested(1001), nested(200_000), large, "{\"n\":1}".into()];
    let sandbox = Sandbox::new().with("in.jsonl", events.concat());
    let stdout = sandbox.run("match -r rules.jsonl in.jsonl").quiet(1);
    let expected = ["[]", "1000 levels", "1000 levels", "limit of 67108864 bytes", "\"one\""];
    assert_eq!(stdout.lines().count(), expected.len());
    assert!(stdout.lines().zip(expected).all(|(line, part)| line.contains(part)), "{stdout}");
}

#[test]
fn the_limits_are_settings() {
    let sandbox = Sandbox::new().with("stdin", nested(2000));
    let run = |flags: &str| sandbox.run(&format!("match -r rules.jsonl {flags}"));
    assert!(run("--max-depth 2000").quiet(0).contains("\"rules\""));
    assert!(run("--max-depth 1999").quiet(1).contains("limit of 1999 levels"));
    assert!(run("--max-depth 2000 --max-event-bytes 1KiB").stdout.contains("limit of 1024 bytes"));
}
