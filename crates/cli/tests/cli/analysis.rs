//! `explain`, `lint`, `diff`, `test` and `graph`.

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

fn lines(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ended(status: i32, stdout: &str, summary: &str) -> Run {
    Run { status, stdout: stdout.into(), stderr: format!("shiwake: {summary}\n") }
}

#[test]
fn explain_shows_the_nearest_misses_and_the_matches() {
    let sandbox = Sandbox::new().with("stdin", r#"{"n":["X",2]}"#);
    let expected = r#"event 1 matches 1 of 3 rules
  miss  never
    ✗ n wants ["x"], has "X", 2
      the letter case differs
  match small
    ✓ n wants [{"numeric":["<",3]}], has 2, "X"
  1 more missed; --all shows them
"#;
    assert_eq!(sandbox.run("explain -r rules.jsonl --nearest 1").quiet(0), expected);

    let one = lines(&sandbox.run("explain -r rules.jsonl --rule one --json").quiet(0)).remove(0);
    assert_eq!(
        (&one["event"], &one["omitted"], &one["rules"][0]["rule"]),
        (&json!(1), &json!(0), &json!("one"))
    );
    assert!(sandbox.run("explain -r rules.jsonl --rule two").refusal().contains("no enabled rule"));
}

#[test]
fn explain_goes_on_past_an_invalid_event() {
    let run = Sandbox::new()
        .with("e.jsonl", "{\"n\":}\n{\"n\":1}\n")
        .run("explain -r rules.jsonl e.jsonl");
    assert_eq!(run.status, 1);
    assert!(run.stderr.starts_with("shiwake: e.jsonl:1:6: event 1:"), "{run:?}");
    assert!(run.stdout.starts_with("event 2 matches 2 of 3 rules"), "{run:?}");
}

#[test]
fn colour_comes_on_request_and_never_from_the_input() {
    let sandbox = Sandbox::new().with("stdin", "{\"a\\u001b[2J\":\"\u{9b}\"}");
    let args = r#"explain -p {"a\u001b[2J":[1]}"#;
    assert!(!sandbox.run(args).quiet(0).contains(['\x1b', '\u{9b}']));
    let output = sandbox.command(args).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output();
    let coloured = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(coloured.contains("\x1b[31m") && !coloured.contains("\x1b[2J"), "{coloured:?}");
}

#[test]
fn the_extended_dialect_is_a_flag() {
    let sandbox = Sandbox::new().with("stdin", r#"{"a":"abc"}"#);
    let args = r#"match -p {"a":[{"contains":"b"}]}"#;
    assert!(sandbox.run(args).refusal().contains(r#"the "extended" dialect has it"#));
    let output = sandbox.run(&format!("{args} --dialect extended")).quiet(0);
    assert_eq!(lines(&output), [json!({"event": 1, "rules": ["p1"]})]);
}

#[test]
fn lint_fails_on_errors_and_if_strict_on_warnings() {
    let sandbox = Sandbox::new()
        .with("bad.jsonl", r#"{"name":"a","pattern":{"detail_type":["x"]}}"#)
        .with("odd.json", r#"{"key":["logs/*"]}"#);
    let finding = "bad.jsonl:1: error: rule \"a\": detail_type: no EventBridge event can match: \
                   the envelope spells it \"detail-type\" [misspelt-key]\n";
    assert_eq!(
        sandbox.run("lint bad.jsonl"),
        ended(1, finding, "1 rule: 1 error, 0 warnings, 0 notes")
    );
    assert_eq!(
        sandbox.run("lint rules.jsonl"),
        ended(0, "", "3 rules: 0 errors, 0 warnings, 0 notes")
    );

    let run = sandbox.run("lint odd.json --json");
    assert_eq!((run.status, &lines(&run.stdout)[0]["check"]), (0, &json!("plain-star")));
    assert_eq!(sandbox.run("lint odd.json --strict").status, 1);
    assert_eq!(sandbox.run(r#"lint {"a":1}"#).status, 1);
    assert!(sandbox.run("lint missing.jsonl").refusal().contains("missing.jsonl"));
}

#[test]
fn diff_gives_verdicts_and_counts_events() {
    let new = r#"{"name":"one","pattern":{"n":[1.0]}}
{"name":"small","pattern":{"n":[{"numeric":["<=",3]}]},"targets":[{"to":"stdout:"}]}"#;
    let events = "{\"n\":1}\n{\"n\":3}\n{\"n\":\"x\"}\n{\"n\":3.0}\n";
    let sandbox = Sandbox::new().with("new.jsonl", new).with("stdin", events);
    let expected = r#"same      one
wider     small
  gains {"n":3}
  gains 2 of the events: 2, 4
removed   never
  loses {"n":"x"}
  loses 1 of the events: 3
"#;
    let summary = "3 rules changed; matches in 4 events: 2 gained, 1 lost";
    assert_eq!(sandbox.run("diff rules.jsonl new.jsonl -"), ended(0, expected, summary));
    assert_eq!(sandbox.run("diff new.jsonl new.jsonl"), ended(0, "", "0 rules changed"));

    let run = sandbox.run(r#"diff {"n":[1,2]} {"n":[1]} --json"#);
    let change = json!({"bus": "default", "rule": "p1", "edit": "changed", "targets_differ": false,
                        "relation": "narrower", "loses": {"n": 2}});
    assert_eq!(lines(&run.stdout), [change]);
    assert!(sandbox.run(r#"diff rules.jsonl {"n":1}"#).refusal().contains("needs [ ]"));
}

#[test]
fn the_example_of_test_passes() {
    let run = Sandbox::new()
        .with("t/routing.yaml", include_str!("../../../../examples/routing.yaml"))
        .with("t/a.yaml", include_str!("../../../../examples/routing.test.yaml"))
        .run("test t/a.yaml");
    let expected = "pass t/a.yaml:4 an upload is archived\npass t/a.yaml:8 an order is announced\n";
    assert_eq!(run, ended(0, expected, "2 cases: 2 passed, 0 failed"));
}

#[test]
fn test_reports_each_unmet_expectation() {
    let rules = r#"{"name":"r","pattern":{"n":[1]},"targets":[{"to":"${SHIWAKE_UNSET}","input_path":"$.d"}]}"#;
    let cases = r#"{"event":{"n":1,"d":{"a":1,"b":"\u0041"}},"payloads":[{"rule":"r","json":{"b":"A","a":1.0}}]}
{"event":{"n":1},"payloads":[{"rule":"r","json":null},{"rule":"r","text":"null"}]}
{"event_file":"e.json","payloads":[{"rule":"r","json":9007199254740992}]}
{"event":{"n":"1"},"matches":["r"],"misses":["typo"]}
{"event":{"n":1},"only":true}"#;
    let sandbox = Sandbox::new().with("r.jsonl", rules).with("c.jsonl", cases);
    let sandbox = sandbox.with("e.json", r#"{"n":1,"d":9007199254740993}"#);
    let run = sandbox.run("test c.jsonl -r r.jsonl --json");
    assert_eq!((run.status, &*run.stderr), (1, "shiwake: 5 cases: 2 passed, 3 failed\n"));
    let failures = Vec::from_iter(lines(&run.stdout).iter().map(|case| case["failures"].clone()));
    assert_eq!(failures[2][0]["got"], "9007199254740993");
    assert_eq!(failures[3][0]["explanation"]["conditions"][0]["cause"]["kind"], "quoted");
    assert_eq!(failures[3][1]["message"], r#"bus "default" has no rule "typo""#);
    assert_eq!(failures[4][0]["message"], r#"rule "r" should not match"#);
}

#[test]
fn test_refuses_cases_that_could_not_fail() {
    for (cases, cause) in [
        ("cases:\n  - event: {n: 1}\n", "c.yaml:2: the case expects nothing"),
        ("cases:\n  - event: {n: 1}\n    match: [one]\n", "c.yaml:3: unknown field `match`"),
        ("cases: []\n", "c.yaml:1: the file holds no case"),
    ] {
        let message =
            Sandbox::new().with("c.yaml", cases).run("test c.yaml -r rules.jsonl").refusal();
        assert!(message.contains(cause), "{message}");
    }
}

const FLOW: &str = r#"
rules:
  - name: 'a"<b>'
    pattern: {source: [shop, Pipe back]}
    targets: [{to: "https://user:secret@example.com/secret"}, {to: "file:queue"}]
schedules:
  - {name: tick, expression: rate(1 hour), target: {to: "file:queue"}}
pipes:
  - {name: back, from: "file:queue", target: {to: "bus:default"}}
"#;

#[test]
fn graph_draws_the_flow_without_secrets() {
    let sandbox = Sandbox::new().with("flow.yaml", FLOW);
    let expected = r#"flowchart LR
  n0[("default")]
  n1(["shop"])
  n2(["Pipe back"])
  n3{{"a#34;#60;b#62;"}}
  n4["https://example.com"]
  n5["file:queue"]
  n6[/"tick: rate(1 hour)"/]
  n7>"back"]
  n1 --> n0
  n2 --> n0
  n0 --> n3
  n3 --> n4
  n3 --> n5
  n6 --> n5
  n5 --> n7
  n7 --> n0
"#;
    assert_eq!(sandbox.run("graph flow.yaml").quiet(0), expected);
    let dot = sandbox.run("graph flow.yaml --format dot").quiet(0);
    assert!(
        dot.contains(r#"n3 [shape=hexagon, label="a\"<b>"]"#) && dot.contains("n7 -> n0"),
        "{dot}"
    );
    let json = sandbox.run("graph flow.yaml --json").quiet(0);
    assert_eq!(
        lines(&json)[0]["nodes"][7],
        json!({"kind": "pipe", "label": "back", "enabled": true})
    );
    assert!(!dot.contains("secret") && !json.contains("secret"));
}

#[test]
fn lint_follows_loops_through_pipes() {
    let loops = |flow: &str| {
        let findings = lines(&Sandbox::new().with("f.yaml", flow).run("lint f.yaml --json").stdout);
        Vec::from_iter(
            findings.into_iter().filter(|f| f["check"] == "loop").map(|f| f["pipe"].clone()),
        )
    };
    assert_eq!(loops(FLOW), ["back"]);
    assert_eq!(loops(&FLOW.replace(", Pipe back", "")), [""; 0]);
}

#[test]
fn a_template_needs_no_arns() {
    let sandbox = Sandbox::new().with("t.yaml", include_str!("../../../../examples/template.yaml"));
    assert_eq!(sandbox.run("lint t.yaml"), ended(0, "", "3 rules: 0 errors, 0 warnings, 0 notes"));
    let graph = sandbox.run("graph t.yaml --format dot").quiet(0);
    assert!(graph.contains("Queue.Arn>"), "{graph}");
}
