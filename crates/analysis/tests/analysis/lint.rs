//! Each check finds its fault, and leaves sound rules alone.

use std::path::Path;

use shiwake_analysis::{
    Check, Dialect, Envelope, Finding, LintOptions, Severity, lint, lint_pattern, lint_rules,
};
use shiwake_config::{ALL_EVENTS, Config, Rule};

fn extended() -> LintOptions {
    LintOptions { dialect: Dialect::Extended, ..LintOptions::default() }
}

/// Each as `severity check`, leaving out AWS's refusals.
fn kinds(pattern: &str, options: &LintOptions) -> String {
    let findings =
        lint_pattern(pattern, options).into_iter().filter(|f| f.check != Check::AwsRefuses);
    Vec::from_iter(findings.map(|f| format!("{} {}", f.severity, f.check))).join(", ")
}

/// Each as `rule check other`, leaving out AWS's refusals.
fn pairs(rules: &[Rule]) -> Vec<String> {
    let line = |f: Finding| {
        format!("{} {} {}", f.rule.unwrap_or_default(), f.check, f.other.unwrap_or_default())
    };
    let findings = lint_rules(rules, &extended()).into_iter();
    findings.filter(|f| f.check != Check::AwsRefuses).map(line).collect()
}

#[test]
fn faults_of_one_pattern() {
    for (pattern, expected) in [
        (r#"{"source":"a"}"#, "error invalid"),
        (r#"{"a":[{"all-of":[{"prefix":"a"},{"prefix":"b"}]}]}"#, "error never-matches"),
        (r#"{"a":[{"all-of":[{"numeric":[">",5]},{"numeric":["<=",5]}]}]}"#, "error never-matches"),
        (r#"{"$or":[{"a":[{"all-of":[1,2]}]},{"b":[1]}]}"#, "warning never-matches"),
        (r#"{"a":[{"all-of":[1,2]},{"exists":false}]}"#, ""),
        (r#"{"a":[{"all-of":[{"prefix":"a"},{"suffix":"b"}]}]}"#, ""),
        (r#"{"detail_type":["x"]}"#, "error misspelt-key"),
        (r#"{"Source":["a"],"DetailType":["x"]}"#, "error misspelt-key, error misspelt-key"),
        (r#"{"source":["a"],"details":{"a":[1],"b":[1]}}"#, "error misspelt-key"),
        (r#"{"source":["aws.ec2"],"state":["running"]}"#, "error not-in-envelope"),
        (r#"{"source":["shop"],"state":["paid"]}"#, "warning not-in-envelope"),
        (r#"{"source":["aws.s3"],"account":[111122223333]}"#, "error not-in-envelope"),
        (r#"{"source":["a"],"detail":[{"exists":true}]}"#, "error not-in-envelope"),
        (r#"{"detail-type":[{"exists":false}]}"#, "error not-in-envelope"),
        (r#"{"source":["aws.s3"],"replay-name":[{"exists":false}]}"#, ""),
        (r#"{"level":["error"],"id":[5]}"#, ""),
        (r#"{"a":[{"prefix":"a"}],"a":[{"suffix":"b"}]}"#, "warning repeated-key"),
        (r#"{"a":{"b":[1]},"$or":[{"a.b":[2]},{"c":[3]}]}"#, "warning repeated-key"),
        (r#"{"$or":[{"a":[1]},{"a":[2]}]}"#, ""),
        (r#"{"a":["logs/*"]}"#, "warning plain-star"),
        (r#"{"a":[{"anything-but":{"prefix":["a","b*"]}}]}"#, "warning plain-star"),
        (r#"{"a":[{"wildcard":"a*"},{"exactly":"*"},{"regex":"a*b"}]}"#, ""),
        (r#"{"total":{"numeric":[">",100]}}"#, "warning operator-as-key"),
        (r#"{"total":{"numeric":[100]}}"#, ""),
    ] {
        assert_eq!(kinds(pattern, &extended()), expected, "{pattern}");
    }
}

#[test]
fn the_envelope_can_be_demanded_or_waived() {
    let with = |envelope| LintOptions { envelope, ..LintOptions::default() };
    assert_eq!(kinds(r#"{"level":["error"]}"#, &with(Envelope::Always)), "error not-in-envelope");
    assert_eq!(kinds(ALL_EVENTS, &with(Envelope::Always)), "");
    assert_eq!(kinds(r#"{"detail_type":["x"]}"#, &with(Envelope::Never)), "");
}

#[test]
fn overlap_counts_only_for_one_target_on_one_bus() {
    let (wide, narrow) = (r#"{"a":[{"prefix":"x"}]}"#, r#"{"a":["x1","x2"],"b":[1]}"#);
    let rules = [
        Rule::new("narrow", narrow).to("stdout:"),
        Rule::new("wide", wide).to("file:a").to("stdout:"),
        Rule::new("respelt", r#"{"$or":[{"a":[{"wildcard":"x*"}]},{"a":["xy"]}]}"#).to("file:a"),
        Rule::new("other-target", narrow).to("file:b"),
        Rule::new("other-bus", narrow).on_bus("b").to("stdout:"),
        Rule { enabled: false, ..Rule::new("disabled", wide).to("file:b") },
    ];
    assert_eq!(pairs(&rules), ["narrow covered wide", "respelt duplicate wide"]);
}

#[test]
fn the_order_of_branches_does_not_hide_a_duplicate() {
    let rules = [
        Rule::new("first", r#"{"$or":[{"a":[1]},{"b":[2]}]}"#),
        Rule::new("swapped", r#"{"$or":[{"b":[2]},{"a":[1]},{"b":[2]}]}"#),
    ];
    assert_eq!(pairs(&rules), ["swapped duplicate first"]);
}

#[test]
fn an_absence_in_an_array_is_not_taken_for_a_cover() {
    let rule = |name, pattern| Rule::new(name, pattern).to("stdout:");
    let rules = [
        rule("absent", r#"{"r":{"y":[{"exists":false}]}}"#),
        rule("same-array", r#"{"r":{"x":[1],"y":[{"exists":false}]}}"#),
        rule("other-key", r#"{"s":[1],"r":{"y":[{"exists":false}]}}"#),
    ];
    assert_eq!(pairs(&rules), ["other-key covered absent"]);
}

#[test]
fn covers_are_found_among_many_rules() {
    let rule = |name: String, pattern: String| Rule::new(&name, &pattern).to("stdout:");
    let threshold = |n| rule(format!("t{n}"), format!(r#"{{"n":[{{"numeric":[">",{n}]}}]}}"#));
    let tenant = |n| rule(format!("k{n}"), format!(r#"{{"k":["{n}"]}}"#));
    let mut rules: Vec<_> = (0..1500).rev().map(threshold).chain((0..1500).map(tenant)).collect();
    rules.push(rule("last".into(), r#"{"k":["777"],"z":[1]}"#.into()));
    let found = pairs(&rules);
    assert_eq!(found.len(), 1499 + 1);
    assert!(found.contains(&"last covered k777".into()));
    assert!(!found.iter().any(|line| line.starts_with("t0 ")));
}

#[test]
fn second_hops_come_with_an_event() {
    let rule = |name, bus, pattern, to| Rule::new(name, pattern).on_bus(bus).to(to);
    let a_by_arn = "arn:aws:events:us-east-1:000000000000:event-bus/a";
    let rules = [
        rule("there", "a", r#"{"n":[{"numeric":[">",5]}]}"#, "bus:b"),
        rule("back", "b", r#"{"n":[{"numeric":["<",7]}],"k":["x"]}"#, a_by_arn),
        rule("apart", "c", r#"{"n":[9]}"#, "bus:b"),
        rule("onward", "d", r#"{"n":[1]}"#, "bus:b"),
        rule("itself", "e", r#"{"n":[1]}"#, "bus:e"),
    ];
    let expected =
        ["there loop back", "back loop there", "onward second-hop back", "itself loop itself"];
    assert_eq!(pairs(&rules), expected);
    let example = lint_rules(&rules, &extended()).remove(0).example.unwrap();
    assert_eq!(example.get(), r#"{"k":"x","n":6}"#);
}

#[test]
fn what_aws_would_refuse() {
    let wildcard = |n| Rule::new(&format!("w{n}"), &format!(r#"{{"a":[{{"wildcard":"*{n}*"}}]}}"#));
    let mut rules = vec![
        Rule::new("two words", r#"{"a":[1]}"#),
        Rule::new("extended", r#"{"a":[{"contains":"b"}]}"#),
        Rule::new("long", &format!(r#"{{"a":["{}"]}}"#, "x".repeat(2039))),
    ];
    rules.extend((1..=31).map(wildcard));
    let messages = lint_rules(&rules, &extended()).into_iter().map(|f| f.message);
    assert_eq!(
        Vec::from_iter(messages),
        [
            r#"AWS would refuse the pattern: a[0]: AWS has no operator "contains"; the "extended" dialect has it"#,
            "it has 2049 characters; AWS's default quota is 2048",
            r#"AWS would refuse the name "two words": use up to 64 letters, digits, '.', '-' and '_'"#,
            r#"bus "default" has 31 rules with a wildcard; AWS allows 30"#,
        ]
    );
}

#[test]
fn files_and_targets_are_checked_without_their_secrets() {
    let file = r#"{"name":"a","pattern":{"a":[1]},"targets":[{"to":"${SHIWAKE_UNSET_A}"}]}
        {"name":"b","pattern":{"a":[1],"b":[1]},"targets":[{"to":"${SHIWAKE_UNSET_B}"}]}
        {"name":"c","pattern":{"a":2}}
        {"name":"d","pattern":{"a":[3]},"targets":[{"to":"stdout:","input_path":"detail"}]}
        {"name":"d","pattern":{"a":[4]}}
        {"name":"e","pattern":{"a":[5]},"targets":[{"to":"out.jsonl"}]}
        {"name":"f","pattern":{"a":[6]},"targets":[{"to":"bus:typo"}]}
        {"name":"g","pattern":{"a":[7]},"targets":[{"to":"arn:aws:ecs:us-east-1:111122223333:cluster/c"}]}"#;
    let mut config = Config::default();
    config.read("rules.jsonl".as_ref(), file.as_bytes());
    let findings = lint(config, &LintOptions::default()).unwrap();
    let found = findings.iter().map(|f| format!("{} {} {}", f.line.unwrap(), f.severity, f.check));
    let expected = "3 error invalid, 4 error invalid-target, 5 error invalid, 6 error invalid-target, \
                    7 warning invalid-target, 8 warning invalid-target";
    assert_eq!(Vec::from_iter(found).join(", "), expected);
}

#[test]
#[ignore = "needs the real patterns in ../shared"]
fn real_patterns_have_two_misspelt_keys() {
    let mut config = Config::default();
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    config.load(&shared.join("workloads/real-patterns.jsonl"));
    let findings = lint(config, &LintOptions::default()).unwrap();
    let errors: Vec<_> = findings.iter().filter(|f| f.severity == Severity::Error).collect();
    assert_eq!(errors.len(), 2, "{findings:#?}");
    for Finding { check, rule, path, .. } in errors {
        assert_eq!((*check, path.as_deref()), (Check::MisspeltKey, Some("detail_type")));
        assert!(rule.as_ref().unwrap().ends_with("misspelt-key"));
    }
}
