//! Results, `--count` and `--print`.

use crate::sandbox::Sandbox;

const MIXED: &str = "{\"n\": 1}\r\n{\"n\":}\n  {\"n\":2.0}\n{ \"n\":9 }";

#[test]
fn the_examples_give_the_documented_results() {
    let sandbox = Sandbox::new()
        .with("rules.jsonl", include_str!("../../../../examples/rules.jsonl"))
        .with("events.jsonl", include_str!("../../../../examples/events.jsonl"));
    let expected = r#"{"event":1,"rules":["ec2-running"]}
{"event":2,"rules":[]}
{"event":3,"rules":["s3"]}
{"event":4,"rules":["order-placed"]}
{"event":5,"rules":["s3","order-placed"]}
"#;
    assert!(include_str!("../../../../docs/cli.md").contains(expected));
    for flags in ["", " --trust-input", " --dialect aws --threads 1"] {
        let run = sandbox.run(&format!("match -r rules.jsonl events.jsonl{flags}"));
        assert_eq!(run.quiet(0), expected);
    }
}

#[test]
fn an_invalid_event_gets_a_line_and_the_rest_go_on() {
    let expected = r#"{"event":1,"rules":["one","small"]}
{"event":2,"error":"invalid JSON: expected value","file":"in","line":2,"byte":6}
{"event":3,"rules":["small"]}
{"event":4,"rules":[]}
"#;
    assert_eq!(Sandbox::new().with("in", MIXED).run("match -r rules.jsonl in").quiet(1), expected);
}

#[test]
fn count_lists_every_rule() {
    let run = Sandbox::new().with("stdin", MIXED).run("match -r rules.jsonl --count");
    let totals =
        r#"{"events":4,"matched":2,"matches":3,"invalid":1,"rules":{"one":1,"small":2,"never":0}}"#;
    assert_eq!((run.status, run.stdout), (1, format!("{totals}\n")));
    assert_eq!(run.stderr, "shiwake: <stdin>:2:6: event 2: invalid JSON: expected value\n");
}

#[test]
fn print_copies_valid_events_unchanged() {
    let sandbox = Sandbox::new().with("in", MIXED).with("array", "[{\n \"n\": 1\n}, {\"n\":5}]");
    let matched = sandbox.run("match -r rules.jsonl --print matched in array");
    assert_eq!(matched.stdout, "{\"n\": 1}\r\n  {\"n\":2.0}\n{\n \"n\": 1\n}\n");
    let unmatched = sandbox.run("match -r rules.jsonl --print unmatched in array");
    assert_eq!(unmatched.stdout, "{ \"n\":9 }\n{\"n\":5}\n");
    for run in [matched, unmatched] {
        assert!(run.status == 1 && run.stderr.starts_with("shiwake: in:2:6: "), "{run:?}");
    }
    assert!(
        sandbox.run("match -r rules.jsonl --print matched --count").refusal().contains("--count")
    );
}

#[test]
fn names_are_escaped() {
    let rule = r#"{"name":"a\"\\\u001b仕","pattern":{"n":[1]}}"#;
    let sandbox = Sandbox::new().with("odd", rule).with("stdin", r#"{"n":1}"#);
    assert!(sandbox.run("match -r odd").quiet(0).contains(r#"["a\"\\\u001b仕"]"#));
    assert!(sandbox.run("match -r odd --count").quiet(0).contains(r#"{"a\"\\\u001b仕":1}"#));
}

#[test]
fn any_number_of_threads_gives_the_same_output() {
    let (mut events, mut expected) = (String::new(), String::new());
    for number in 1..=20_000 {
        events += &format!("{{\"n\":{},\"pad\":\"{}\"}}\n", number % 4, "x".repeat(number % 300));
        let rules = [r#""small""#, r#""one","small""#, r#""small""#, ""][number % 4];
        expected += &format!("{{\"event\":{number},\"rules\":[{rules}]}}\n");
    }
    let sandbox = Sandbox::new().with("in", events);
    for threads in [1, 2, 7] {
        let run = sandbox.run(&format!("match -r rules.jsonl --threads {threads} in"));
        assert!(run.quiet(0) == expected, "{threads} threads");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let sandbox = Sandbox::new().with("stdin", "{}");
    let output = sandbox.command("match -r rules.jsonl").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"shiwake: cannot write to standard output: "));
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("completions bash").quiet(0).contains("--trust-input"));
    sandbox.run("man man1").quiet(0);
    let page = std::fs::read_to_string(sandbox.path().join("man1/shiwake-match.1")).unwrap();
    assert!(page.contains(r"\-\-trust\-input"), "{page}");
}
