//! `-r`, `-p`, `--bus`, and bad rules.

use crate::sandbox::Sandbox;

const SHOP: &str = r#"{"name":"one","bus":"shop","pattern":{"n":[{"exists":true}]}}"#;

#[test]
fn inline_patterns_follow_the_files_rules() {
    let sandbox = Sandbox::new().with("stdin", r#"{"n":1}"#);
    let run = sandbox.run(r#"match -p {"n":[2]} -r rules.jsonl -p {"n":[1]}"#);
    assert_eq!(run.quiet(0), "{\"event\":1,\"rules\":[\"one\",\"small\",\"p2\"]}\n");
}

#[test]
fn events_enter_one_bus() {
    let sandbox = Sandbox::new().with("shop", SHOP).with("stdin", r#"{"n":2}"#);
    let cases = [
        (r#"-r shop -p {"n":[2]}"#, r#"["one","p1"]"#),
        ("-r shop -r rules.jsonl", r#"["small"]"#),
        ("-r shop -r rules.jsonl --bus shop", r#"["one"]"#),
    ];
    for (flags, rules) in cases {
        assert!(sandbox.run(&format!("match {flags}")).quiet(0).contains(rules), "{flags}");
    }
    let refusal = sandbox.run("match -r shop --bus shpo").refusal();
    assert_eq!(
        refusal,
        "shiwake: no enabled rule is on bus \"shpo\"; give --bus one of [\"shop\"]\n"
    );
}

#[test]
fn there_must_be_a_rule() {
    let sandbox = Sandbox::new().with("empty", "\n");
    assert!(sandbox.run("match").refusal().contains("--rules"));
    assert!(sandbox.run("match -r empty").refusal().contains("no enabled rule"));
}

#[test]
fn all_bad_rules_are_reported_and_nothing_runs() {
    let bad = r#"{"name":"a","pattern":{"detail":{"state":"on"}}}
{"name":"b","patern":{"n":[1]}}
{"name":"small","pattern":{"n":[1]}}"#;
    let sandbox = Sandbox::new().with("bad", bad).with("stdin", "{}");
    let refusal = sandbox.run("match -r rules.jsonl -r bad -r absent -p {").refusal();
    let starts = [
        r#"bad:1: rule "a": detail.state: "#,
        r#"bad:2: rule "b": unknown key "patern"; did you mean "pattern"?"#,
        r#"bad:3: rule "small": bus "default" already has a rule of this name, at rules.jsonl:2"#,
        "absent: ",
        r#"command line: rule "p1": "#,
        "5 problems in the rules",
    ];
    assert_eq!(refusal.lines().count(), starts.len(), "{refusal}");
    for (line, start) in refusal.lines().zip(starts) {
        assert!(line.starts_with(&format!("shiwake: {start}")), "{line}");
    }
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let bad = r#"{"name":"\u001b[2J","pattern":{"\u009b\n\u0007":1},"\r":0}"#;
    let refusal = Sandbox::new().with("bad", bad).run("match -r bad -r \x1b[0m").refusal();
    assert_eq!(refusal.matches(char::is_control).collect::<String>(), "\n\n\n\n", "{refusal:?}");
}

#[test]
fn the_automaton_prints_with_its_memory() {
    let stdout = Sandbox::new().run("automaton -r rules.jsonl").quiet(0);
    assert!(stdout.contains("small") && stdout.contains("\nrules: 3\nmemory: "), "{stdout}");
}

#[test]
fn a_template_gives_the_documented_results_and_routes_once_it_has_addresses() {
    let sandbox = Sandbox::new()
        .with("t.yaml", include_str!("../../../../examples/template.yaml"))
        .with("in", include_str!("../../../../examples/events.jsonl"));
    let totals = sandbox.run("match -r t.yaml --param State=stopped in --count").quiet(0);
    assert!(
        totals.contains("ec2-stopped")
            && include_str!("../../../../docs/inputs.md").contains(&totals)
    );
    assert!(sandbox.run("route -r t.yaml in").refusal().contains("--param Queue.Arn=VALUE"));
    let run = sandbox.run("route -r t.yaml --param Queue.Arn=stdout: --param Worker.Arn=file:w in");
    assert!(run.status == 0 && run.stdout.contains("running"), "{run:?}");
    assert_eq!(std::fs::read_to_string(sandbox.path().join("w")).unwrap().lines().count(), 4);
}

#[test]
fn a_templates_account_is_the_flags_and_never_the_default() {
    let template = "Resources: {R: {Type: AWS::Events::Rule, Properties: {EventPattern: {a: [!Ref AWS::AccountId]}}}}";
    let sandbox = Sandbox::new().with("t", template).with("stdin", r#"{"a":"7"}"#);
    assert!(sandbox.run("match -r t").refusal().contains("--param AWS::AccountId=VALUE"));
    for flag in ["--account 7", "--param AWS::AccountId=7"] {
        assert!(sandbox.run(&format!("match -r t {flag}")).quiet(0).contains(r#"["R"]"#));
    }
}
